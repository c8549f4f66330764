package transfer

import (
	"time"

	"github.com/warp/warp/protocol"
)

type check struct {
	entry  *incoming
	claims []protocol.Claim
}

func (r *receiver) queueCheck(m *protocol.Check) error {
	e, err := r.useFile(m.Entry)
	if e == nil {
		return err
	}
	if r.checkedChunks.Add(int64(len(m.Claims))) > protocol.MaxCheckedChunks {
		return violation("more checks at once than the limit")
	}
	for _, claim := range m.Claims {
		hole := claim.Hole && e.offer.Sparse && claim.Chunk < protocol.Chunks(e.offer.Size)
		if e.file == nil || !hole && (claim.Hole || !e.kept.Has(claim.Chunk)) {
			return violation("check of chunk %d of %q, which is neither kept nor a hole", claim.Chunk, e.path())
		}
	}
	r.checks.Add(1)
	r.toCheck.push(check{e, m.Claims})
	return nil
}

func (r *receiver) startCheck(c check) error {
	return r.work(func() error {
		buffer, err := r.engine.Buffer(r.ctx)
		if err != nil {
			return err
		}
		defer r.engine.Release(buffer)
		reply := &protocol.Checked{Entry: c.entry.id, Chunk: c.claims[0].Chunk}
		for i, claim := range c.claims {
			matched, err := r.match(c.entry, claim, buffer)
			if err != nil {
				return err
			}
			if !matched {
				reply.Differing |= 1 << i
			}
		}
		r.checks.Add(-1)
		r.checkedChunks.Add(-int64(len(c.claims)))
		r.link.Send(reply)
		return r.doneWith(c.entry)
	})
}

// match uses the receiver's own data for a chunk, if that has the claimed hash.
func (r *receiver) match(e *incoming, claim protocol.Claim, buffer []byte) (bool, error) {
	piece := protocol.PieceOf(e.id, e.offer.Size, claim.Chunk)
	piece.Hash = claim.Hash
	length := piece.Length
	has := func(data []byte) bool {
		defer r.load.engine.since(time.Now())
		return protocol.HashPiece(piece, data) == claim.Hash
	}
	start := time.Now()
	data, use := buffer[:length], e.file.Keep
	found, err := e.file.ReadKept(claim.Chunk, data)
	r.load.disk.since(start)
	if err != nil {
		return false, r.fail(e, err)
	}
	if !found || !has(data) {
		if data, use = zeroChunk[:length], e.file.Write; !claim.Hole || e.file.CompareOnly() || !has(data) {
			return false, nil
		}
	}
	if err := e.add(piece); err != nil {
		return false, err
	}
	r.done.Add(int64(length))
	if !claim.Hole {
		r.matched.Add(int64(length))
		e.mu.Lock()
		e.reused += int64(length)
		e.mu.Unlock()
	}
	defer r.load.disk.since(time.Now())
	return true, r.fail(e, use(claim.Chunk, data))
}
