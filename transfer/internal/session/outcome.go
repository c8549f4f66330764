package session

import (
	"strings"

	"github.com/warp/warp/protocol"
)

// An Outcome is how an entry ended, as both ends report it.
type Outcome struct {
	Path    string
	Kind    protocol.Kind
	Status  protocol.Status
	Change  protocol.Change
	Target  string // of a symbolic link
	Reason  string
	Size    int64
	Hash    protocol.Hash
	Reused  int64
	Lossy   bool
	Assumed bool // by a sync, from its size and time. Its Path has no top-level name
}

// Record counts an outcome, and tells the user of it unless it is a directory that arrived.
func (s *Session) Record(o Outcome) {
	file := File{Path: o.Path, Size: o.Size, Status: o.Status.String(), Reason: o.Reason, Lossy: o.Lossy}
	if o.Assumed {
		file.Status = statusAssumed
		s.Counts.Offered.Add(o.Size)
		s.Counts.Done.Add(o.Size)
		s.Counts.Matched.Add(o.Size)
	} else {
		file.Path = s.Shown(o.Path)
	}
	if o.Status.Arrived() && o.Kind != protocol.Directory {
		file.Change = s.countChange(o).String()
	}
	switch {
	case !o.Status.Arrived():
		s.Counts.Skipped.Add(1)
	case o.Kind == protocol.Directory:
		return
	case o.Kind == protocol.Symlink:
		Emit(s.Report, s.Report.options.Link, Link{Path: file.Path, Target: o.Target, Status: file.Status, Change: file.Change, DryRun: s.Counts.DryRun.Load()})
		return
	default:
		file.BLAKE3 = o.Hash
		s.Counts.Files.Add(1)
		s.Counts.Bytes.Add(o.Size)
		s.Counts.Reused.Add(o.Reused)
	}
	s.reportFile(file)
}

// Shown returns an entry's path as the user is told it, which in a sync starts below the destination.
func (s *Session) Shown(path string) string {
	if _, below, ok := strings.Cut(path, "/"); ok && s.Mirrors {
		return below
	}
	return path
}

// countChange infers the change where the receiver has stated none, as an older one does not.
func (s *Session) countChange(o Outcome) protocol.Change {
	switch {
	case o.Change != protocol.NoChange || o.Status != protocol.Transferred:
	case o.Reused > 0:
		o.Change = protocol.Updated
	default:
		o.Change = protocol.Added
	}
	s.Counts.Changes[o.Change].Add(1)
	return o.Change
}

// RecordDeletion counts and reports a name that a sync has deleted, or has failed to.
func (s *Session) RecordDeletion(d protocol.Deletion) {
	file := File{Path: d.Path, Size: d.Size, Status: statusDeleted, Change: statusDeleted}
	if d.Reason == "" {
		s.Counts.Deleted.Add(1)
	} else {
		file.Status, file.Change, file.Reason = protocol.Skipped.String(), "", d.Reason
		s.Counts.Skipped.Add(1)
	}
	s.reportFile(file)
}

func (s *Session) reportFile(file File) {
	file.DryRun = s.Counts.DryRun.Load()
	Emit(s.Report, s.Report.options.File, file)
}
