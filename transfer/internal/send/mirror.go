package send

import (
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/warp/warp/internal/filter"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/attrs"
	"github.com/warp/warp/transfer/internal/chmod"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/mirror"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/source"
)

// NewSyncJob returns the sending half of a sync of the file or tree at path, whose top is offered under name.
func NewSyncJob(path, name string, options *session.SyncOptions, selection *filter.Filter) (*Job, error) {
	codec, err := CheckOptions(&options.SendOptions)
	if err != nil {
		return nil, err
	}
	changes, err := chmod.Parse(options.Chmod)
	if err != nil {
		return nil, failure.Usage(err)
	}
	// A link is followed here, so that "SRC" and "SRC/" mean the same.
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, fmt.Errorf("cannot sync %q: %w", path, failure.Cause(err))
	}
	reader := &attrs.Reader{Options: attrs.Options{Owners: options.Owners, Xattrs: options.Xattrs}}
	part := &source.Part{Path: resolved, Name: name, Filter: selection, FollowLinks: options.FollowLinks, Growing: options.Growing}
	part.Describe = func(path string, info fs.FileInfo) (uint32, *protocol.Attributes, error) {
		attributes, err := reader.Read(path, info)
		return changes.Apply(source.ModeBits(info), info.IsDir()), attributes, err
	}
	base, err := OpenBase(options.Base)
	if err != nil {
		return nil, err
	}
	return &Job{Options: &options.SendOptions, Tree: part.Tree(), Codec: codec, Base: base, whole: part}, nil
}

// A sync leaves ssh's pipe once it has this much to do. For less, finding a direct path takes longer than it saves.
const (
	directBytes    = 2 << 20
	directListings = 16
)

// A lister has the receiver of a sync compare the source with its own tree, before anything is offered.
type lister struct {
	*mirror.Lister
	session *session.Session
	whole   *source.Part
	answers int
	wanted  *mirror.Wanted // nil until every listing has its answer
}

func startListing(s *session.Session, whole *source.Part) *lister {
	l := &lister{session: s, whole: whole}
	l.Lister = mirror.NewLister(whole, func(a mirror.Assumed) { s.Record(a.Outcome(whole.Name)) })
	s.Mirrors = true
	s.Report.Accepted()
	s.Counts.Checks.Add(1)
	s.Go(func() error { return l.List(s.Ctx, s.Link.Send, l.reportUnmatched) })
	return l
}

func (l *lister) reportUnmatched() {
	for _, notice := range l.whole.Filter.Notices() {
		l.session.Notice(notice)
	}
	for _, path := range l.whole.Filter.Missing() {
		skip(l.session, l.whole.Name+"/"+path, filter.ErrMissing)
	}
}

// compared narrows the job to what the receiver wants, once that is known.
func (s *sender) compared(m *protocol.Compared) (err error) {
	l := s.lister
	l.wanted, err = l.Compared(m)
	if l.answers++; l.answers >= directListings || l.WantedBytes() >= directBytes {
		s.session.Link.GoDirect()
	}
	if l.wanted == nil {
		return err
	}
	s.session.Counts.Checks.Add(-1)
	if !l.wanted.Any() {
		s.entries.finish() // the receiver goes straight on to Done
		return nil
	}
	job, part := *s.job, *l.whole
	part.Names = l.wanted.In
	job.Tree, s.job = part.Tree(), &job
	total := s.session.Counts.Done.Load() + l.wanted.Bytes // what is assumed counts as done
	s.session.Counts.Counted.Store(total)
	s.session.Link.Send(&protocol.Total{Bytes: total})
	return nil
}

// handleSync takes the messages that a sync adds, or allows without Accept. It reports whether m is one.
func (s *sender) handleSync(m protocol.Message) (handled bool, err error) {
	if s.lister.wanted == nil {
		if compared, ok := m.(*protocol.Compared); ok {
			return true, s.compared(compared)
		}
		return true, failure.Violation("%T out of turn", m)
	}
	switch m := m.(type) {
	case *protocol.Deleted:
		for _, deletion := range m.Entries {
			s.session.RecordDeletion(deletion)
		}
		return true, nil
	case *protocol.Done:
		return true, s.done(m)
	case *protocol.Accept:
		if !s.lister.wanted.Any() {
			return true, failure.Violation("%T out of turn", m)
		}
		s.session.Link.AwaitDirect(s.session.Ctx)
	}
	return false, nil
}
