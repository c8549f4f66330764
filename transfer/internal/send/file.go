package send

import (
	"sync"
	"sync/atomic"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/source"
	"github.com/warp/warp/transfer/internal/spans"
)

// A file is a regular file, whose chunks can be read in any order.
type file struct {
	session *session.Session
	checker *checker
	packer  *packer
	hashes  linkHashes
	source  *source.Entry
	content content
	reused  atomic.Int64

	mu      sync.Mutex
	replies map[int64]chan uint64 // by the first chunk of each unanswered check
}

// answered divides the chunks into those to check and those to send.
func (f *file) answered(m *protocol.Answer) error {
	if err := f.content.setAnswer(m, f.source.Size); err != nil {
		return err
	}
	if m.InOrder {
		f.session.BeginStream()
	}
	chunks, kept := protocol.Chunks(f.source.Size), spans.Set(m.Kept)
	if chunks == 0 || f.source.Sparse && !m.InOrder {
		f.checker.push(f, spans.Below(chunks)) // which finds the holes, too
		return nil
	}
	if len(kept) > 0 {
		f.checker.push(f, kept)
	}
	if missing := kept.Missing(chunks); len(missing) > 0 {
		f.packer.push(request{file: f, chunks: missing})
	}
	return nil
}

// sendCheck returns a channel that yields the reply, or is closed if none will come.
func (f *file) sendCheck(claims []protocol.Claim) <-chan uint64 {
	reply := make(chan uint64, 1)
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(claims) == 0 || !f.content.sendIfOpen(&protocol.Check{Entry: f.content.id, Claims: claims}) {
		close(reply)
		return reply
	}
	if f.replies == nil {
		f.replies = map[int64]chan uint64{}
	}
	f.replies[claims[0].Chunk] = reply
	return reply
}

func (f *file) checked(m *protocol.Checked) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	reply := f.replies[m.Chunk]
	if reply == nil {
		return failure.Violation("reply to a check of %q that was not made", f.source.Path)
	}
	delete(f.replies, m.Chunk)
	reply <- m.Differing
	return nil
}

func (f *file) finalize(o session.Outcome) error {
	if err := f.content.close(&o); err != nil {
		return err
	}
	f.mu.Lock()
	for _, reply := range f.replies {
		close(reply)
	}
	f.replies = nil
	f.mu.Unlock()
	if f.source.Linked {
		f.hashes[f.content.id] = o.Hash
	}
	o.Reused = f.reused.Load()
	f.session.Record(o)
	return nil
}
