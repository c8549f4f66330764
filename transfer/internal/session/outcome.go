package session

import "github.com/warp/warp/protocol"

// An Outcome is how an entry ended, as both ends report it.
type Outcome struct {
	Path   string
	Kind   protocol.Kind
	Status protocol.Status
	Reason string
	Size   int64
	Hash   protocol.Hash
	Reused int64
	Lossy  bool
}

// Record counts an outcome, and tells the user of it unless it is a directory or a symbolic link that arrived.
func (s *Session) Record(o Outcome) {
	file := File{Path: o.Path, Size: o.Size, Status: o.Status.String(), Reason: o.Reason, Lossy: o.Lossy}
	switch {
	case !o.Status.Arrived():
		s.Counts.Skipped.Add(1)
	case o.Kind == protocol.Directory || o.Kind == protocol.Symlink:
		return
	default:
		file.BLAKE3 = o.Hash
		s.Counts.Files.Add(1)
		s.Counts.Bytes.Add(o.Size)
		s.Counts.Reused.Add(o.Reused)
	}
	emit(s.Report, s.Report.options.File, file)
}
