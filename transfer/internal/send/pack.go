package send

import (
	"runtime"
	"slices"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/shift"
	"github.com/warp/warp/transfer/internal/spans"
)

// A request asks a stage to deal with some chunks of a file.
type request struct {
	file   *file
	chunks spans.Set
	packed func() // if set, called when the packer is done with the chunks

	index   *shift.Index     // for the checker: the old file's blocks, if it is to look for them
	patches map[int64]*patch // for the packer: the chunks of which only literals travel
	reader  chunkReader      // for the packer, if set: reads the one chunk as a difference or a repeat
	run     *pinnedRun       // the packer's: the run that it is handing out, if any
}

// A packer puts chunks into frames. A full chunk fills a frame; small files
// and the ends of large ones share one.
type packer struct {
	session *session.Session
	framer  *framer
	bases   *baseChecker // nil without a base
	queue   *session.Queue[request]

	shared []chunk
	length int        // of shared
	large  []*request // these take turns, since a file takes only one write at a time
}

// size returns about how many bytes the chunks have.
func (r request) size() int64 {
	return min(r.chunks.Count()*protocol.ChunkSize, r.file.source.Size)
}

func newPacker(s *session.Session, framer *framer) *packer {
	return &packer{session: s, framer: framer, queue: session.NewQueue[request]()}
}

// push may be called from any goroutine, and does not wait.
func (p *packer) push(r request) {
	p.session.Engine.Expect(r.size())
	if !p.bases.take(r) {
		p.queue.Push(r)
	}
}

func (p *packer) run() error {
	defer func() {
		releaseChunks(p.shared)
		for _, r := range p.large {
			r.finish()
		}
	}()
	return p.queue.Drain(p.session.Ctx, p.add, p.idle)
}

func (p *packer) add(r request) error {
	r.file.source.File.Retain()
	if r.chunks.Count() == 1 {
		defer r.finish()
		return p.packNext(&r)
	}
	p.large = append(p.large, &r)
	if err := p.flush(); err != nil { // or files that are all but sent would wait for this one
		return err
	}
	for len(p.large) >= min(max(runtime.GOMAXPROCS(0)/2, 1), 8) {
		if err := p.takeTurns(); err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) idle() error {
	err := p.flush()
	for err == nil && len(p.large) > 0 && p.queue.Empty() {
		if err = p.takeTurns(); err == nil {
			err = p.flush()
		}
	}
	return err
}

func (p *packer) takeTurns() error {
	for _, r := range p.large {
		if err := p.packNext(r); err != nil {
			return err
		}
	}
	p.large = slices.DeleteFunc(p.large, func(r *request) bool {
		if len(r.chunks) == 0 {
			r.finish()
		}
		return len(r.chunks) == 0
	})
	return nil
}

func (r *request) finish() {
	if r.run != nil {
		r.run.Release()
	}
	r.file.source.File.Release()
	if r.packed != nil {
		r.packed()
	}
}

func (p *packer) packNext(r *request) error {
	f, reader := r.file, r.file.source.File
	if _, again := r.reader.(*repeat); f.content.isClosed() && !again {
		r.chunks = nil
		return nil
	}
	piece := protocol.PieceOf(f.content.id, f.source.Size, r.chunks.TakeFirst())
	next := chunk{&f.content, piece, reader}
	if r.reader != nil {
		next.reader = r.reader
	}
	if patch := r.patches[int64(piece.Chunk)]; patch != nil {
		piece.Length -= patch.copies.Length()
		next.piece, next.reader = piece, patch
	}
	if piece.Length == protocol.ChunkSize {
		if run := p.runOf(r, int64(piece.Chunk)); run != nil {
			run.retain()
			next.reader = run
		} else {
			reader.Retain()
		}
		return p.framer.send([]chunk{next})
	}
	mixes := len(p.shared) > 0 && p.shared[0].hasBase() != next.hasBase()
	if mixes || len(p.shared) == protocol.MaxPieces || protocol.NextPieceOffset(p.length)+piece.Length > protocol.ChunkSize {
		if err := p.flush(); err != nil {
			return err
		}
	}
	reader.Retain()
	p.shared = append(p.shared, next)
	p.length = protocol.NextPieceOffset(p.length) + piece.Length
	return nil
}

func (p *packer) flush() error {
	chunks := p.shared
	p.shared, p.length = nil, 0
	return p.framer.send(chunks)
}
