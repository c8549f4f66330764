package receive

import (
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/chunkbuf"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/shift"
)

// maxWaitingCopies bounds the memory for copies whose literals have not come. Beyond it, chunks are sent whole.
const maxWaitingCopies = 1 << 21

// A signer answers requests for the signatures of old files.
type signer struct {
	session   *session.Session
	entries   *table
	finalizer *finalizer
	queue     *session.Queue[func() error]
	blocks    atomic.Int64 // in unanswered requests
}

func newSigner(s *session.Session, entries *table, finalizer *finalizer) *signer {
	return &signer{session: s, entries: entries, finalizer: finalizer, queue: session.NewQueue[func() error]()}
}

// push queues a request, and does not wait.
func (g *signer) push(m *protocol.Sign) error {
	e, err := g.entries.refContent(m.Entry)
	if e == nil {
		return err
	}
	f, isFile := e.kind.(*file)
	if !isFile || (m.First+int64(m.Count)-1)*int64(m.BlockSize) >= f.oldSize {
		return failure.Violation("signatures of blocks that %q does not have", e.path())
	}
	if g.blocks.Add(int64(m.Count)) > protocol.MaxSignedBlocks {
		return failure.Violation("more signatures at once than the limit")
	}
	g.queue.Push(func() error { return g.sign(e, f, m) })
	return nil
}

func (g *signer) run() error {
	return g.queue.Drain(g.session.Ctx, g.session.Work, nil)
}

func (g *signer) sign(e *entry, f *file, m *protocol.Sign) error {
	s := g.session
	buffer, err := s.Engine.Buffer(s.Ctx)
	if err != nil {
		return err
	}
	defer s.Engine.Release(buffer)
	s.Counts.Checks.Add(1)
	defer s.Counts.Checks.Add(-1)
	defer s.Load.Disk.Since(time.Now())
	reply := &protocol.Signatures{Entry: e.id, First: m.First}
	// What cannot be read has no signatures, and so is sent.
	_ = f.store.ViewOld(func(old io.ReaderAt) (err error) {
		reply.Blocks, err = shift.SignFile(old, f.oldSize, m, buffer[:cap(buffer)])
		return err
	})
	g.blocks.Add(-int64(m.Count))
	s.Link.Send(reply)
	g.finalizer.release(e)
	return nil
}

// validCopies reports whether a claim with copies is possible for the file.
func (f *file) validCopies(size int64, claim protocol.Claim) bool {
	return !claim.Hole && !f.kept.Has(claim.Chunk) && claim.Chunk < protocol.Chunks(size) &&
		shift.Copies(claim.Copies).Valid(protocol.ChunkLength(size, claim.Chunk), f.oldSize)
}

func (f *file) readCopies(copies shift.Copies, content []byte) error {
	return f.store.ViewOld(func(old io.ReaderAt) error { return copies.Read(content, old) })
}

// matchCopies accepts a claim's copies if their bytes have the claimed hash. It stores a chunk
// that they fill, and leaves any other until its literals come.
func (c *checker) matchCopies(e *entry, f *file, claim protocol.Claim, buffer []byte) (bool, error) {
	s, copies, piece := c.session, shift.Copies(claim.Copies), protocol.PieceOf(e.id, e.offer.Size, claim.Chunk)
	content, start := buffer[:piece.Length], time.Now()
	readable := f.readCopies(copies, content) == nil
	s.Load.Disk.Since(start)
	var onGPU bool
	piece.Hash, onGPU = s.Hash(piece, copies.Join(content))
	partly := copies.Length() < piece.Length
	if !readable || piece.Hash != claim.Hash || partly && !f.patches.add(claim.Chunk, copies, &c.waitingCopies) {
		return false, nil
	}
	length := int64(copies.Length())
	s.Counts.Done.Add(length)
	if onGPU {
		s.Report.GPU.Add(length)
	}
	s.Counts.Matched.Add(length)
	f.reused.Add(length)
	if partly {
		return true, nil
	}
	if err := e.content.add(piece); err != nil {
		return false, err
	}
	use := f.store.Write
	if copies.Unmoved(claim.Chunk, piece.Length) {
		use = f.store.Keep // the file may yet prove unchanged
	}
	defer s.Load.Disk.Since(time.Now())
	return true, c.finalizer.skipOnError(e, use(claim.Chunk, content))
}

// patches holds the copies of those chunks of a file that await their literals.
type patches struct {
	mu      sync.Mutex
	byChunk map[int64]shift.Copies
	waiting *atomic.Int64 // counts the copies of all files
}

// add reports whether the limit allows the copies to wait.
func (p *patches) add(chunk int64, copies shift.Copies, waiting *atomic.Int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if waiting.Load() > maxWaitingCopies || p.byChunk[chunk] != nil {
		return false
	}
	if p.byChunk == nil {
		p.byChunk, p.waiting = map[int64]shift.Copies{}, waiting
	}
	p.byChunk[chunk] = copies
	waiting.Add(int64(len(copies)))
	return true
}

func (p *patches) take(chunk int64) shift.Copies {
	p.mu.Lock()
	defer p.mu.Unlock()
	copies := p.byChunk[chunk]
	if copies != nil {
		delete(p.byChunk, chunk)
		p.waiting.Add(-int64(len(copies)))
	}
	return copies
}

// close forgets the copies of a file that was skipped.
func (p *patches) close() {
	for chunk := range p.byChunk {
		p.take(chunk)
	}
}

// writeLiterals joins a piece with the copies that await it, and writes the chunk that they make.
func (o *opener) writeLiterals(e *entry, f *file, copies shift.Copies, chunk int64, literals []byte, written func()) error {
	piece := protocol.PieceOf(e.id, e.offer.Size, chunk)
	if copies.Length()+len(literals) != piece.Length {
		return failure.Violation("chunk %d of %q does not fit between its copies", chunk, e.path())
	}
	buffer := chunkbuf.Get()
	defer chunkbuf.Put(buffer)
	content := buffer[:piece.Length]
	if err := f.readCopies(copies, content); err != nil {
		written()
		defer o.finalizer.release(e)
		return o.finalizer.skipOnError(e, err)
	}
	copies.PlaceLiterals(content, literals)
	piece.Hash = protocol.HashPiece(piece, content)
	return o.writeChunk(e, piece, content, written)
}
