package send

import (
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/source"
)

// An entry has been offered and has no result yet.
type entry struct {
	id     uint64
	source *source.Entry
	kind   kind
}

// A kind is what differs between entries: a file, a stream, a slide, a hardlink, or a bare entry.
// Its methods are called by the goroutine that reads messages, so they must not wait.
type kind interface {
	// finalize stops any work on the entry, and completes and records its outcome.
	finalize(session.Outcome) error
}

// hasContent is a kind that is sent in chunks.
type hasContent interface {
	// answered starts to send what the receiver has asked for.
	answered(*protocol.Answer) error
}

// A bare entry is a directory or a symbolic link: its offer says all.
type bare struct{ session *session.Session }

func (b bare) finalize(o session.Outcome) error {
	b.session.Record(o)
	return nil
}

// linkHashes holds, by entry, the hashes of the files that hard links may refer to.
// Only the goroutine that reads messages uses it.
type linkHashes map[uint64]protocol.Hash

// A hardlink is another name of a file, whose result comes first.
type hardlink struct {
	session *session.Session
	target  uint64
	hashes  linkHashes
}

func (h hardlink) finalize(o session.Outcome) error {
	o.Hash = h.hashes[h.target]
	h.session.Record(o)
	return nil
}
