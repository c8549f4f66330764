package send

import (
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/chunkbuf"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/shift"
	"github.com/warp/warp/transfer/internal/spans"
	"github.com/warp/warp/transfer/internal/store"
)

// A checker finds out which of the chunks that the receiver kept are right, which chunks
// are holes, and what an old file holds at other offsets. It passes the rest to the packer.
type checker struct {
	session *session.Session
	packer  *packer
	queue   *session.Queue[request]
	// A chunk keeps its slot until it has matched or is packed, which bounds how far checking runs ahead of sending.
	slots *semaphore.Weighted
}

func newChecker(s *session.Session, packer *packer) *checker {
	return &checker{s, packer, session.NewQueue[request](), semaphore.NewWeighted(protocol.MaxCheckedChunks)}
}

func (c *checker) push(f *file, chunks spans.Set) {
	c.session.Engine.Expect(request{file: f, chunks: f.content.answer.Kept}.size())
	c.queue.Push(request{file: f, chunks: chunks})
}

func (c *checker) run() error {
	return c.queue.Drain(c.session.Ctx, c.start, nil)
}

// start hands the chunks to workers, in groups that fit one message.
func (c *checker) start(r request) error {
	f, reader := r.file, r.file.source.File
	reader.Retain()
	defer reader.Release()
	if f.source.Size == 0 {
		if err := reader.ReadEmpty(); err != nil {
			f.content.unreadable(err)
		}
		f.content.setSize(0)
		return nil
	}
	for _, span := range r.chunks {
		for start := span.Start; start < span.End && !f.content.isClosed(); start += protocol.MaxCheckChunks {
			group := protocol.Span{Start: start, End: min(start+protocol.MaxCheckChunks, span.End)}
			if err := c.slots.Acquire(c.session.Ctx, group.End-group.Start); err != nil {
				return err
			}
			reader.Retain()
			if err := c.session.Work(func() error { defer reader.Release(); return c.check(f, group, r.index) }); err != nil {
				reader.Release()
				return err
			}
		}
	}
	return nil
}

// check sends the hashes of a group of chunks, and leaves a goroutine to wait for the reply.
func (c *checker) check(f *file, group protocol.Span, index *shift.Index) error {
	s := c.session
	buffer, err := s.Engine.Buffer(s.Ctx)
	if err != nil {
		return err
	}
	defer s.Engine.Release(buffer)
	s.Counts.Checks.Add(1)
	claims, missing, byGPU, err := c.hash(f, group, buffer)
	var patches map[int64]*patch
	if err == nil && index != nil {
		claims, missing, patches, err = c.search(f, index, claims, missing)
	}
	if err != nil {
		f.content.unreadable(err)
	}
	reply := f.sendCheck(claims)
	s.Go(func() error {
		defer s.Counts.Checks.Add(-1)
		select {
		case <-s.Ctx.Done():
		case differing, answered := <-reply:
			if answered {
				missing = c.countMatches(f, claims, differing, missing, patches)
				s.Report.GPU.Add(sizeExcept(f, byGPU, missing))
			}
			c.sendMissing(request{file: f, chunks: missing, patches: patches}, group)
		}
		return nil
	})
	return nil
}

// hash hashes the chunks of group that are holes or kept. The others are missing.
func (c *checker) hash(f *file, group protocol.Span, buffer []byte) (claims []protocol.Claim, missing, byGPU spans.Set, err error) {
	for chunk := group.Start; chunk < group.End && !f.content.isClosed(); chunk++ {
		start, piece := time.Now(), protocol.PieceOf(f.content.id, f.source.Size, chunk)
		hole, err := f.source.File.IsHole(chunk)
		if err != nil {
			return nil, nil, nil, err
		}
		if !hole && !spans.Set(f.content.answer.Kept).Has(chunk) {
			missing.Add(chunk)
			continue
		}
		hash, err := c.packer.framer.fleet.hashOnce(f.source.File, piece.Chunk, nil, func() (protocol.Hash, error) {
			data := chunkbuf.Zeros(piece.Length)
			if !hole {
				data = buffer[:piece.Length]
				if err := f.source.File.ReadChunk(chunk, data); err != nil {
					return protocol.Hash{}, err
				}
			}
			c.session.Load.Disk.Since(start)
			hash, onGPU := c.session.Hash(piece, data)
			if onGPU {
				byGPU.Add(chunk)
			}
			return hash, nil
		})
		if err != nil {
			return nil, nil, nil, err
		}
		claims = append(claims, protocol.Claim{Chunk: chunk, Hash: hash, Hole: hole})
	}
	return claims, missing, byGPU, nil
}

// sizeExcept returns the bytes in those of the chunks that are not missing.
func sizeExcept(f *file, chunks, missing spans.Set) (size int64) {
	for chunk := range chunks.All {
		if !missing.Has(chunk) {
			size += int64(protocol.ChunkLength(f.source.Size, chunk))
		}
	}
	return size
}

// countMatches takes the chunks that matched as sent, and adds the others to missing.
func (c *checker) countMatches(f *file, claims []protocol.Claim, differing uint64, missing spans.Set, patches map[int64]*patch) spans.Set {
	for i, claim := range claims {
		if differing>>i&1 != 0 {
			missing.Add(claim.Chunk)
			delete(patches, claim.Chunk)
			continue
		}
		length, patch := int64(protocol.ChunkLength(f.source.Size, claim.Chunk)), patches[claim.Chunk]
		if patch != nil {
			length = int64(patch.copies.Length())
		}
		c.session.Counts.Done.Add(length)
		if !claim.Hole {
			c.session.Counts.Matched.Add(length)
			f.reused.Add(length)
		}
		if patch != nil {
			missing.Add(claim.Chunk)
		} else {
			f.content.add(claim.Chunk, claim.Hash)
		}
	}
	return missing
}

func (c *checker) sendMissing(r request, group protocol.Span) {
	f, missing := r.file, r.chunks
	if len(missing) > 0 && f.content.answer.CompareOnly {
		f.content.abandon(protocol.Conflict, store.ErrDiffers.Error())
	}
	release := func() { c.slots.Release(group.End - group.Start) }
	if len(missing) == 0 || f.content.isClosed() {
		release()
		return
	}
	r.packed = release
	c.packer.push(r)
}
