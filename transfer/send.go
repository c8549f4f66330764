package transfer

import (
	"cmp"
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/autocodec"
	"github.com/warp/warp/transfer/internal/lanes"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/source"
)

// The sender's flow. All steps run at once, each on different entries:
//
//  1. Offer each entry as the walk finds it (send_offer.go).
//  2. The receiver answers with the chunks that it may already have.
//  3. Hash those afresh, and learn which of them differ (send_check.go).
//  4. Pack the missing and differing chunks into frames (send_pack.go), read
//     and seal those (send_frames.go), and put them in the outbox, from which
//     the lanes pull.
//  5. End the entry with its size and hash (send_entry.go).
//  6. The receiver settles it with a result.
//  7. The receiver says Done once everything is on stable storage.

// Send sends the files and directory trees at paths to the end that calls
// Receive. It returns nil only when that end has verified and stored them all.
func Send(ctx context.Context, paths []string, options SendOptions) (Summary, error) {
	tree, err := source.New(paths, cmp.Or(options.StreamName, "stdin"), options.Exclude, options.FollowLinks)
	if err != nil {
		return Summary{}, usageError{err}
	}
	codec, err := options.check(paths)
	if err != nil {
		return Summary{}, err
	}
	if err := tree.Exists(); err != nil {
		return Summary{}, err
	}
	if options.To != "" {
		if err := options.reachBySSH([]string{options.To}, protocol.Receiver, options.Far); err != nil {
			return Summary{}, err
		}
	}
	e, err := openEndpoint(&options.Options, protocol.Sender)
	if err != nil {
		return Summary{}, err
	}
	return e.run(ctx, func(s *session) error { return newSender(s, &options, tree, codec).play() })
}

// check returns the codec that the options fix, or nil for auto.
func (o *SendOptions) check(paths []string) (*protocol.Codec, error) {
	const minLimit = 1000
	if o.Limit != 0 && o.Limit < minLimit {
		return nil, usagef("a limit of %d bytes a second is too low: give at least 1k, with a unit, such as 50M", o.Limit)
	}
	for _, path := range paths {
		if path == source.StreamPath && o.Stream == nil {
			return nil, usagef("the path - needs a stream")
		}
	}
	if o.Slide != nil {
		if err := o.Slide.Check(); err != nil {
			return nil, usageError{err}
		}
	}
	if normal(o.Codec) == "auto" {
		return nil, nil
	}
	codec, err := protocol.ParseCodec(o.Codec)
	if err != nil {
		return nil, usageError{err}
	}
	return &codec, nil
}

type sender struct {
	*session
	options *SendOptions
	tree    *source.Tree
	sealer  *accel.Sealer
	codec   *protocol.Codec // nil leaves it to chooser
	chooser *autocodec.Chooser
	outbox  *lanes.Outbox // nil until the receiver accepts

	entryRoom, dirRoom, checkRoom *semaphore.Weighted
	surveys                       *queue[*outgoing]
	wanted                        *queue[demand]

	mu         sync.Mutex
	pending    map[uint64]*outgoing
	linkHashes map[uint64]protocol.Hash // of arrived files that hard links may refer to
	finished   bool                     // every entry has been offered
	verdict    protocol.Bottleneck
}

func newSender(s *session, options *SendOptions, tree *source.Tree, codec *protocol.Codec) *sender {
	return &sender{
		session: s, options: options, tree: tree, codec: codec,
		sealer:     accel.NewSealer(s.link.SendKey),
		entryRoom:  semaphore.NewWeighted(protocol.MaxPendingEntries),
		dirRoom:    semaphore.NewWeighted(protocol.MaxPendingDirs),
		checkRoom:  semaphore.NewWeighted(protocol.MaxCheckedChunks),
		surveys:    newQueue[*outgoing](),
		wanted:     newQueue[demand](),
		pending:    map[uint64]*outgoing{},
		linkHashes: map[uint64]protocol.Hash{},
	}
}

func (s *sender) play() error {
	s.link.Send(&protocol.Manifest{Names: s.tree.Names()})
	return s.run(s.handle, func() protocol.Message { return &protocol.Bye{Bottleneck: s.verdict} })
}

func (s *sender) handle(m protocol.Message) error {
	if accept, ok := m.(*protocol.Accept); ok != (s.outbox == nil) {
		return violation("%T out of turn", m)
	} else if ok {
		s.begin(accept.Window)
		return nil
	}
	switch m := m.(type) {
	case *protocol.Answer:
		return s.answered(m)
	case *protocol.Checked:
		return s.checked(m)
	case *protocol.Ack:
		content, err := s.outbox.Ack(m.Frame)
		s.done.Add(content)
		s.report.moved.Add(content)
		return err
	case *protocol.Result:
		return s.settle(m)
	case *protocol.Rebuilt:
		return s.rebuilt(m)
	case *protocol.Done:
		return s.conclude(m)
	}
	return violation("%T sent to a sender", m)
}

func (s *sender) begin(window int) {
	s.start = time.Now()
	s.report.begin()
	s.outbox = lanes.NewOutbox(window, s.link.RTT, s.options.Limit, s.engine.Release, &s.report.wire)
	s.chooser = autocodec.New(s.link.RTT, s.outbox.Receipts)
	s.tasks.Go(func() {
		defer s.outbox.Close()
		s.outbox.Tune(s.ctx, s.link.Transports, cmp.Or(s.Lanes, s.link.Peer.Lanes), s.link.WantLanes)
	})
	s.eachLane(func(lane *link.Lane) { s.outbox.Carry(s.ctx, lane, lane.Transport) })
	s.spawn(s.offerAll)
	s.spawn(func() error { return s.surveys.drain(s.ctx, s.survey, nil) })
	s.spawn(s.packFrames)
}

func (s *sender) conclude(done *protocol.Done) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.finished || len(s.pending) > 0 {
		return violation("done before every entry was settled")
	}
	elapsed := time.Since(s.start)
	s.verdict = bottleneck(elapsed, &s.load, done)
	if limit := float64(s.options.Limit); limit > 0 && float64(s.report.wire.Total()) > 0.7*limit*elapsed.Seconds() {
		s.verdict = protocol.RateLimit
	}
	s.bottleneck = s.verdict.String()
	return errFinished
}
