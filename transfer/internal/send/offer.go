package send

import (
	"context"
	"iter"
	"time"

	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/source"
)

// A walk that ends sooner than this needs no second one to count the bytes.
const countDelay = 10 * time.Second

// An offerer walks the tree, and offers what it finds.
type offerer struct {
	session *session.Session
	job     *Job
	entries *table
	indexer *indexer
	checker *checker
	packer  *packer
	framer  *framer

	next   uint64 // the number of the next entry
	hashes linkHashes
}

func (o *offerer) run() error {
	walking, walked := context.WithCancel(o.session.Ctx)
	defer walked()
	o.session.Go(func() error {
		o.countBytes(walking)
		return nil
	})
	o.hashes = linkHashes{}
	links := newOutsideLinks(o.job.Tree.Names())
	for found, slide := range o.walk() {
		links.add(found)
		if found.Problem != nil {
			skip(o.session, found.Path, found.Problem)
		} else if err := o.offer(found, slide); err != nil {
			return err
		}
	}
	for _, notice := range o.job.Tree.Filter.Notices() {
		o.session.Notice(notice)
	}
	if notice := links.notice(); notice != "" && !o.job.Options.FollowLinks {
		o.session.Notice(notice)
	}
	o.entries.finish()
	o.session.Link.Send(&protocol.Finish{})
	return nil
}

func (o *offerer) walk() iter.Seq2[*source.Entry, Slide] {
	if o.job.Slides != nil {
		return o.job.Slides.Walk(o.session, o.job.Tree)
	}
	return func(yield func(*source.Entry, Slide) bool) {
		o.job.Tree.Walk(func(found *source.Entry) bool { return yield(found, nil) })
	}
}

// skip tells both ends of something that cannot be offered.
func skip(s *session.Session, path string, problem error) {
	reason := unreadableReason(problem)
	s.Link.Send(&protocol.Omit{Path: path, Reason: reason})
	s.Record(session.Outcome{Path: path, Status: protocol.Skipped, Reason: reason})
}

func (o *offerer) offer(found *source.Entry, from Slide) error {
	e := &entry{id: o.next, source: found, kind: o.kindOf(found, from)}
	o.next++
	if err := o.entries.add(o.session.Ctx, e); err != nil {
		return err
	}
	o.session.Link.Send(&found.Offer)
	if slide, ok := e.kind.(*slide); ok {
		return slide.send()
	}
	return nil
}

func (o *offerer) kindOf(found *source.Entry, from Slide) kind {
	s := o.session
	newContent := func(size int64) content { return content{link: s.Link, id: o.next, path: found.Path, size: size} }
	switch {
	case from != nil:
		s.Counts.Unbounded.Store(true)
		ctx, cancel := context.WithCancel(s.Ctx)
		return &slide{session: s, framer: o.framer, source: from, content: newContent(unknownSize), hasAnswer: make(chan struct{}), ctx: ctx, cancel: cancel}
	case found.Kind == protocol.File:
		s.Counts.Offered.Add(found.Size)
		found.File.Waiting = s.Engine.WaitingForDisk
		return &file{session: s, indexer: o.indexer, checker: o.checker, packer: o.packer, hashes: o.hashes, source: found, content: newContent(found.Size)}
	case found.Kind == protocol.Stream:
		return &stream{session: s, framer: o.framer, reader: o.job.Options.Stream, hasBase: o.job.Base != nil, content: newContent(unknownSize)}
	case found.Kind == protocol.Hardlink:
		return hardlink{session: s, target: found.LinkTo, hashes: o.hashes}
	}
	return bare{s}
}

// countBytes sizes a job with more entries than may be offered at once, so that its time left can be told.
// A sync knows its size from its listing.
func (o *offerer) countBytes(walking context.Context) {
	if o.job.whole != nil || wait.Sleep(walking, countDelay) != nil {
		return
	}
	var total int64
	for found := range o.job.Tree.Walk {
		if walking.Err() != nil {
			return
		}
		if found.File != nil {
			total += found.Size
		}
	}
	o.session.Counts.Counted.Store(total)
	o.session.Link.Send(&protocol.Total{Bytes: total})
}
