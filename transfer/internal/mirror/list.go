package mirror

import (
	"context"
	"fmt"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/source"
	"github.com/warp/warp/transfer/internal/stamp"
)

// maxListingSize ends a listing early whose entries have long targets or attributes.
const maxListingSize = 256 << 10

// A Lister lists a source for one session, and gathers what the receiver wants.
type Lister struct {
	source     *source.Part
	unanswered chan *listing // never closed
	groups     map[stamp.ID]uint64
	linkCost   int

	// These belong to the caller of Compared.
	classifier classifier
	wanted     Wanted
}

type listing struct {
	protocol.Listing
	paths []string
	size  int
}

// NewLister returns a lister that tells assume of each entry that need not be offered.
func NewLister(whole *source.Part, assume func(Assumed)) *Lister {
	l := &Lister{source: whole, unanswered: make(chan *listing, protocol.MaxListings), groups: map[stamp.ID]uint64{}}
	l.classifier = classifier{assume: assume, want: l.wanted.add}
	return l
}

// List walks the source, and sends listings no further ahead than the protocol allows. It calls
// walked before it sends the last.
func (l *Lister) List(ctx context.Context, send func(protocol.Message), walked func()) error {
	s := &scanner{top: l.source.Path, filter: l.source.Filter, followLinks: l.source.FollowLinks}
	defer s.close()
	f, err := s.start()
	if err != nil {
		return fmt.Errorf("cannot read %q: %w", l.source.Path, failure.Cause(err))
	}
	if l.source.Filter.Shared() && !f.isDir() {
		return errShardOfFile
	}
	f.name = l.source.Name
	own := share{l.source.Filter.Shard(), map[stamp.ID]bool{}}
	for f != nil {
		batch := &listing{paths: make([]string, 0, protocol.MaxListed)}
		batch.Entries = make([]protocol.Listed, 0, protocol.MaxListed)
		for ; f != nil && len(batch.paths) < protocol.MaxListed && batch.size < maxListingSize; f = s.next() {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if f.excluded || !own.has(f) {
				continue
			}
			e := l.describe(f)
			if e.Partial {
				s.skip()
			}
			batch.Entries, batch.paths = append(batch.Entries, e), append(batch.paths, f.path)
			batch.size += len(e.Name) + len(e.Target) + e.Attributes.Size()
		}
		if batch.Last = f == nil; batch.Last {
			walked()
		}
		select {
		case l.unanswered <- batch:
			send(&batch.Listing)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// describe lists what cannot be sent as partial. The transfer then tries it again, and names the cause.
func (l *Lister) describe(f *found) protocol.Listed {
	e := protocol.Listed{Depth: f.depth, Name: f.name, Partial: true}
	if f.info == nil {
		return e
	}
	path := local(l.source.Path, f.path)
	var err, linkErr error
	e.Mode, e.Attributes, err = l.source.Describe(path, f.info)
	switch e.ModTime = f.info.ModTime(); {
	case f.info.IsDir():
		e.Kind = protocol.Directory
	case source.IsLink(path, f.info):
		e.Kind = protocol.Symlink
		e.Target, linkErr = source.Readlink(path)
	case !f.info.Mode().IsRegular() || f.info.Size() > protocol.MaxFileSize:
		return e
	default:
		e.Size, e.Group = f.info.Size(), l.group(f)
	}
	e.Partial = f.partial || err != nil || linkErr != nil
	return e
}

// group numbers the files that have several names, for as long as the limit allows.
func (l *Lister) group(f *found) uint64 {
	s := stamp.Of(f.info)
	if s.Links < 2 || l.linkCost+protocol.LinkCost(f.path) > protocol.MaxLinkedBytes {
		return 0
	}
	if l.linkCost += protocol.LinkCost(f.path); l.groups[s.ID] == 0 {
		l.groups[s.ID] = uint64(len(l.groups) + 1)
	}
	return l.groups[s.ID]
}

// WantedBytes returns the size of the files that are wanted so far.
func (l *Lister) WantedBytes() int64 { return l.wanted.Bytes }

// Compared takes the receiver's next answer. After the last, it returns what is to be offered.
func (l *Lister) Compared(m *protocol.Compared) (*Wanted, error) {
	var batch *listing
	select {
	case batch = <-l.unanswered:
	default:
		return nil, failure.Violation("verdicts on no listing")
	}
	count := 0
	for _, run := range m.Runs {
		count += run.Count
	}
	if count != len(batch.Entries) {
		return nil, failure.Violation("%d verdicts on %d entries", count, len(batch.Entries))
	}
	i := 0
	for _, run := range m.Runs {
		for end := i + run.Count; i < end; i++ {
			e, verdict := &batch.Entries[i], run.Verdict
			if e.Partial {
				verdict = protocol.Wanted
				l.wanted.addAll(batch.paths[i])
			}
			l.classifier.add(batch.paths[i], e, verdict)
		}
	}
	if !batch.Last {
		return nil, nil
	}
	l.classifier.finish()
	return &l.wanted, nil
}
