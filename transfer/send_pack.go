package transfer

import (
	"runtime"
	"slices"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/spans"
)

// A demand is chunks that the receiver needs.
type demand struct {
	entry  *outgoing
	chunks spans.Set
	packed func() // optional
}

func (s *sender) want(d demand) {
	s.engine.Expect(min(d.chunks.Count()*protocol.ChunkSize, d.entry.Size))
	s.wanted.push(d)
}

// A packer puts wanted chunks into frames. A full chunk fills a frame; small
// files and the ends of large ones share one.
type packer struct {
	*sender
	shared []part
	length int       // of shared
	large  []*demand // these take turns, since a file takes only one write at a time
}

func (s *sender) packFrames() error {
	p := &packer{sender: s}
	defer func() {
		releaseParts(p.shared)
		for _, d := range p.large {
			d.finish()
		}
	}()
	return s.wanted.drain(s.ctx, p.add, p.idle)
}

func (p *packer) add(d demand) error {
	d.entry.File.Retain()
	if d.chunks.Count() == 1 {
		defer d.finish()
		return p.packNext(&d)
	}
	p.large = append(p.large, &d)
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
	for err == nil && len(p.large) > 0 && p.wanted.empty() {
		if err = p.takeTurns(); err == nil {
			err = p.flush()
		}
	}
	return err
}

func (p *packer) takeTurns() error {
	for _, d := range p.large {
		if err := p.packNext(d); err != nil {
			return err
		}
	}
	p.large = slices.DeleteFunc(p.large, func(d *demand) bool {
		if len(d.chunks) == 0 {
			d.finish()
		}
		return len(d.chunks) == 0
	})
	return nil
}

func (d *demand) finish() {
	d.entry.File.Release()
	if d.packed != nil {
		d.packed()
	}
}

func (p *packer) packNext(d *demand) error {
	e := d.entry
	if e.isClosed() {
		d.chunks = nil
		return nil
	}
	piece := protocol.PieceOf(e.id, e.Size, d.chunks.TakeFirst())
	if piece.Length == protocol.ChunkSize {
		e.File.Retain()
		return p.sendFrame([]part{{e, piece, e.File}})
	}
	if len(p.shared) == protocol.MaxPieces || protocol.NextPieceOffset(p.length)+piece.Length > protocol.ChunkSize {
		if err := p.flush(); err != nil {
			return err
		}
	}
	e.File.Retain()
	p.shared = append(p.shared, part{e, piece, e.File})
	p.length = protocol.NextPieceOffset(p.length) + piece.Length
	return nil
}

func (p *packer) flush() error {
	parts := p.shared
	p.shared, p.length = nil, 0
	return p.sendFrame(parts)
}
