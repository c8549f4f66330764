package send

import (
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/shift"
	"github.com/warp/warp/transfer/internal/source"
	"github.com/warp/warp/transfer/internal/spans"
)

// Files are indexed at once so that small ones share their round trips. Large ones go one at a
// time, since each takes its whole size at the receiver from its first chunk on.
const (
	maxIndexedFiles = 512
	maxIndexedBytes = 1 << 30
)

// An indexer comes before the checker for a file of which the receiver has an outdated version.
// It fetches the signatures of that, so that the checker can look for shifted content.
type indexer struct {
	session *session.Session
	checker *checker
	queue   *session.Queue[*file]
	blocks  *semaphore.Weighted // of all windows; a file takes more than its own to keep the limits above
}

func newIndexer(s *session.Session, checker *checker) *indexer {
	return &indexer{s, checker, session.NewQueue[*file](), semaphore.NewWeighted(protocol.MaxSignedBlocks)}
}

func (x *indexer) run() error {
	return x.queue.Drain(x.session.Ctx, func(f *file) error {
		window := shift.NewWindow(f.source.Size, f.content.answer.OldSize)
		counted := min(max(f.source.Size, maxIndexedBytes/maxIndexedFiles), maxIndexedBytes)
		blocks := max(window.MaxBlocks(f.source.Size), counted*protocol.MaxSignedBlocks/maxIndexedBytes)
		if err := x.blocks.Acquire(x.session.Ctx, blocks); err != nil {
			return err
		}
		x.session.Go(func() error {
			defer x.blocks.Release(blocks)
			return x.index(f, window)
		})
		return nil
	}, nil)
}

// index hands the file to the checker a segment at a time, each with its index.
func (x *indexer) index(f *file, window *shift.Window) error {
	size := f.source.Size
	notKept := spans.Set(f.content.answer.Kept).Missing(protocol.Chunks(size))
	for start := int64(0); start < protocol.Chunks(size) && !f.content.isClosed(); start += shift.SegmentChunks {
		end := min(start+shift.SegmentChunks, protocol.Chunks(size))
		r := request{file: f, chunks: spans.Set{{Start: start, End: end}}}
		for len(notKept) > 0 && notKept[0].End <= start {
			notKept = notKept[1:]
		}
		if len(notKept) > 0 && notKept[0].Start < end {
			if err := x.fill(f, window, window.Slide(start*protocol.ChunkSize, min(end*protocol.ChunkSize, size))); err != nil {
				return err
			}
			r.index = window.Index()
		}
		if err := x.checker.start(r); err != nil {
			return err
		}
	}
	return nil
}

// fill sends all requests for signatures, and then waits for the replies.
func (x *indexer) fill(f *file, window *shift.Window, requests []protocol.Sign) error {
	x.session.Counts.Checks.Add(1)
	defer x.session.Counts.Checks.Add(-1)
	replies := make([]<-chan []protocol.Signature, len(requests))
	for i, request := range requests {
		request.Entry = f.content.id
		replies[i] = f.signs.ask(&f.content, request.First, &request)
	}
	for i, reply := range replies {
		select {
		case <-x.session.Ctx.Done():
			return x.session.Ctx.Err()
		case signatures := <-reply:
			window.Fill(requests[i], signatures)
		}
	}
	return nil
}

func (f *file) signed(m *protocol.Signatures) error {
	if !f.signs.answer(m.First, m.Blocks) {
		return failure.Violation("signatures of %q that were not asked for", f.source.Path)
	}
	return nil
}

// A patch is a chunk of which the receiver copies a part from its old file. The rest travels as a short piece.
type patch struct {
	copies shift.Copies
	hash   protocol.Hash // of the whole chunk
	file   *source.File
}

// search adds claims for those missing chunks of which the old file seems to hold all or part.
// It returns the chunks that are still missing, and a patch for each claim that leaves literals.
func (c *checker) search(f *file, index *shift.Index, claims []protocol.Claim, missing spans.Set) ([]protocol.Claim, spans.Set, map[int64]*patch, error) {
	defer c.session.Load.Engine.Since(time.Now())
	matcher := index.NewMatcher(f.source.File, f.source.Size)
	defer matcher.Close()
	var unmatched spans.Set
	patches := map[int64]*patch{}
	for chunk := range missing.All {
		content, copies, err := matcher.Match(chunk)
		if err != nil {
			return nil, nil, nil, err
		}
		if len(copies) == 0 {
			unmatched.Add(chunk)
			continue
		}
		piece := protocol.PieceOf(f.content.id, f.source.Size, chunk)
		if copies.Length() < piece.Length {
			patches[chunk] = &patch{copies, protocol.HashPiece(piece, content), f.source.File}
		}
		claims = append(claims, protocol.Claim{Chunk: chunk, Hash: copies.Hash(piece, content), Copies: copies})
	}
	return claims, unmatched, patches, nil
}

func (p *patch) ReadChunk(chunk int64, dst []byte) error {
	return p.copies.ReadLiterals(dst, p.file, chunk)
}

func (p *patch) Release() { p.file.Release() }
