package receive

import (
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/session"
)

// estimateTimeout is how long the question waits for a sender whose disk is stuck.
const estimateTimeout = 10 * time.Second

// confirm asks the user whether to accept the names, and reports true if nobody is to be asked.
func (r *receiver) confirm(names []string) bool {
	switch options := r.job.Options; {
	case options.ConfirmOffer != nil:
		offer := r.estimate(names)
		return r.session.Ctx.Err() == nil && options.ConfirmOffer(offer)
	case options.Confirm != nil:
		return options.Confirm(names)
	}
	return true
}

// estimate asks the sender how much it has to send.
func (r *receiver) estimate(names []string) session.Offer {
	offer := session.Offer{Names: names}
	if !r.session.Link.Has(protocol.Estimates) {
		return offer
	}
	r.session.Link.Send(&protocol.Estimate{})
	select {
	case m := <-r.estimates:
		offer.Files, offer.Bytes, offer.Exact = m.Files, m.Bytes, m.Exact
	case <-time.After(estimateTimeout):
	case <-r.session.Ctx.Done():
	}
	return offer
}

// estimated takes the sender's answer, which may come too late to be of use.
func (r *receiver) estimated(m *protocol.Estimate) {
	select {
	case r.estimates <- m:
	default:
	}
}
