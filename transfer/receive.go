package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/spans"
	"github.com/warp/warp/transfer/internal/store"
)

// The receiver's flow, which mirrors the sender's:
//
//  1. Accept the top-level names.
//  2. Make each offered directory and link, and answer each offered file with
//     the chunks that may be here already (receive_offer.go).
//  3. Compare those with the sender's fresh hashes (receive_check.go).
//  4. Open the frames that the lanes bring, write and acknowledge them
//     (receive_frames.go).
//  5. Give a file its name once its chunks merge into the hash that the sender
//     ended it with (receive_entry.go).
//  6. Finish each directory after its entries (receive_settle.go).
//  7. Flush everything, and say Done.

// streamWindow bounds the frames that ordered output holds back in memory.
const streamWindow = 64

// Receive stores what the end that calls Send offers in the directory out, which
// it creates if need be. It returns nil only when all of it is verified and on
// stable storage.
func Receive(ctx context.Context, out string, options ReceiveOptions) (Summary, error) {
	if _, err := options.slideSuffix(); err != nil {
		return Summary{}, err
	}
	if len(options.From) > 0 {
		if err := options.reachBySSH(options.From, protocol.Sender, options.Far); err != nil {
			return Summary{}, err
		}
	}
	e, err := openEndpoint(&options.Options, protocol.Receiver)
	if err != nil {
		return Summary{}, err
	}
	var confirmed []string
	return e.run(ctx, func(s *session) error { return newReceiver(s, &options, cmp.Or(out, "."), &confirmed).play() })
}

type receiver struct {
	*session
	options   *ReceiveOptions
	out       string
	confirmed *[]string    // the names that the user has accepted in an earlier session
	store     *store.Store // nil for a stream
	toCheck   *queue[check]
	toCommit  *queue[*incoming]

	rebuilding    sync.Mutex // one slide at a time, to bound the memory
	accepted      atomic.Bool
	checkedChunks atomic.Int64 // in unanswered checks
	forged        atomic.Int64 // frames in a row that failed authentication

	// These belong to the goroutine that reads messages.
	topNames map[string]bool // those of the manifest that have not been offered yet
	stack    []*incoming     // the destination, and the directories in which offers may still come
	linkCost int

	mu          sync.Mutex
	offers      uint64
	pending     map[uint64]*incoming
	pendingDirs int
	linkTargets map[uint64]*linkTarget
	opened      spans.Set // frame numbers
}

func newReceiver(s *session, options *ReceiveOptions, out string, confirmed *[]string) *receiver {
	return &receiver{
		session: s, options: options, out: out, confirmed: confirmed,
		pending:     map[uint64]*incoming{},
		linkTargets: map[uint64]*linkTarget{},
		toCheck:     newQueue[check](),
		toCommit:    newQueue[*incoming](),
	}
}

func (r *receiver) play() error {
	err := r.run(r.handle, nil)
	for _, e := range r.pending {
		e.release()
	}
	if r.store != nil {
		r.store.Close()
	}
	return err
}

func (r *receiver) handle(m protocol.Message) error {
	if manifest, ok := m.(*protocol.Manifest); ok && r.topNames == nil {
		return r.consider(manifest.Names)
	}
	if !r.accepted.Load() {
		return violation("%T out of turn", m)
	}
	switch m := m.(type) {
	case *protocol.Offer:
		return r.take(m)
	case *protocol.Omit:
		r.record(outcome{path: m.Path, status: protocol.Skipped, reason: m.Reason})
		return nil
	case *protocol.Check:
		return r.queueCheck(m)
	case *protocol.End:
		return r.ended(m)
	case *protocol.Abandon:
		return r.abandoned(m)
	case *protocol.Total:
		r.counted.Store(m.Bytes)
		return nil
	case *protocol.Finish:
		return r.leave(0)
	case *protocol.Bye:
		if r.stored.Load() {
			r.bottleneck = m.Bottleneck.String()
			return errFinished
		}
	}
	return violation("%T out of turn", m)
}

// consider asks the user on another goroutine, so that the link stays watched.
// Nothing waits for that one: a prompt cannot be interrupted.
func (r *receiver) consider(names []string) error {
	r.topNames = map[string]bool{}
	for _, name := range names {
		r.topNames[name] = true
	}
	if r.options.Stream != nil && len(names) != 1 {
		return errNotOneFile
	}
	if err := r.options.checkAsked(names); err != nil {
		return err
	}
	confirm, answer := r.options.Confirm, make(chan bool, 1)
	if confirm == nil || slices.Equal(names, *r.confirmed) {
		answer <- true
	} else {
		go func() { answer <- confirm(names) }()
	}
	r.spawn(func() error {
		select {
		case <-r.ctx.Done():
			return nil
		case yes := <-answer:
			if !yes {
				return errors.New("the receiver declined the transfer")
			}
			*r.confirmed = names
			return r.accept()
		}
	})
	return nil
}

func (r *receiver) accept() (err error) {
	top, window := &incoming{users: 1, offer: &protocol.Offer{Kind: protocol.Directory}}, streamWindow
	if r.options.Stream == nil {
		if r.store, err = store.Open(r.out, r.options.Overwrite, r.report.notice); err != nil {
			return fmt.Errorf("cannot use %q as the destination: %w", r.out, cause(err))
		}
		top.dir, window = r.store.Top, protocol.MaxWindow
	}
	r.stack = []*incoming{top}
	r.receiveFrames()
	r.spawn(func() error { return r.toCheck.drain(r.ctx, r.startCheck, nil) })
	r.spawn(r.commitQueued)
	r.report.begin()
	r.accepted.Store(true)
	r.link.Send(&protocol.Accept{Window: window})
	return nil
}

func (r *receiver) conclude() error {
	r.syncing.Store(true)
	start := time.Now()
	if r.store != nil {
		if err := r.store.Sync(); err != nil {
			return fmt.Errorf("cannot flush %q to stable storage: %w", r.out, cause(err))
		}
	}
	engine, disk := r.load.delays()
	r.stored.Store(true)
	r.link.Send(&protocol.Done{Engine: engine, Disk: disk + time.Since(start)})
	return nil
}
