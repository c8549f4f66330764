package send

import (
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
	indexer *indexer
	checker *checker
	packer  *packer
	hashes  linkHashes
	source  *source.Entry
	content content
	reused  atomic.Int64

	base       fileBase
	identified bool
	checks     replies[uint64]               // by first chunk
	signs      replies[[]protocol.Signature] // by first block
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
	if m.OldSize > 0 && chunks > 0 && !m.InOrder {
		f.indexer.queue.Push(f)
		return nil
	}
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
	if len(claims) == 0 {
		reply := make(chan uint64)
		close(reply)
		return reply
	}
	return f.checks.ask(&f.content, claims[0].Chunk, &protocol.Check{Entry: f.content.id, Claims: claims})
}

func (f *file) checked(m *protocol.Checked) error {
	if !f.checks.answer(m.Chunk, m.Differing) {
		return failure.Violation("reply to a check of %q that was not made", f.source.Path)
	}
	return nil
}

func (f *file) finalize(o session.Outcome) error {
	if err := f.content.close(&o); err != nil {
		return err
	}
	f.checks.close()
	f.base.checks.close()
	f.signs.close()
	if f.source.Linked {
		f.hashes[f.content.id] = o.Hash
	}
	o.Reused = f.reused.Load()
	f.session.Record(o)
	return nil
}
