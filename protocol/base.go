package protocol

import (
	"encoding/binary"
	"errors"

	"github.com/warp/warp/internal/deltaplan"
)

// Limits on differences from a base.
const (
	MaxExtents      = 1024 // in one frame or one CheckBase
	MaxCheckedBases = 512  // unanswered CheckBases
)

// ErrWrongBase reports an authentic frame that holds a difference from another base than
// the one given. The frame's Number and Pieces are set, so they can be asked for again.
var ErrWrongBase = errors.New("the base is not the sender's")

// An Extent says where in the base to find the counterpart of some content.
type Extent struct {
	Start, Length int    // in the content
	Tensor        uint32 // the key of a tensor, or 0 for the file at the entry's own path
	Offset        int64  // from the start of that; an extent may run on past a tensor's end
	// DType is the type of the values that begin at Start, as safetensors names it, or
	// empty if that is not known. Only Seal reads it.
	DType string
}

var valueTypes = map[string]deltaplan.Type{
	"BF16": deltaplan.BFloat16, "F16": deltaplan.Float16, "F32": deltaplan.Float32,
	"F8_E4M3": deltaplan.Float8E4M3, "F8_E5M2": deltaplan.Float8E5M2,
	"I8": deltaplan.Int8, "U8": deltaplan.Int8, "I16": deltaplan.Int16, "U16": deltaplan.Int16,
}

// joinExtents merges each extent into the one before, if it continues that one in the
// same piece and in the base.
func joinExtents(extents []Extent, pieces []Piece) (joined []Extent) {
	pieceStart := 0
	for _, e := range extents {
		for len(pieces) > 1 && e.Start >= pieceStart+pieces[0].Length {
			pieceStart, pieces = NextPieceOffset(pieceStart+pieces[0].Length), pieces[1:]
		}
		if len(joined) > 0 && e.Start > pieceStart {
			last := &joined[len(joined)-1]
			if e.Start == last.Start+last.Length && e.Tensor == last.Tensor && e.Offset == last.Offset+int64(last.Length) {
				last.Length += e.Length
				continue
			}
		}
		e.DType = ""
		joined = append(joined, e)
	}
	return joined
}

// extents codes a list that is in order, and within content of the given length.
func (w *wire) extents(extents *[]Extent, length int) {
	end := 0
	list(w, "extent", extents, MaxExtents, func(e *Extent) {
		gap := e.Start - end
		number(w, "extent's start", &gap, length-end)
		number(w, "extent's length", &e.Length, length-end-gap)
		w.fixed32(&e.Tensor)
		if number(w, "extent's offset", &e.Offset, MaxFileSize); w.decoding {
			e.Start = end + gap
		}
		if end = e.Start + e.Length; e.Length == 0 {
			w.fail("empty extent")
		}
	})
	if len(*extents) == 0 {
		w.fail("no extent")
	}
}

// contentCheck condenses the pieces' hashes, for a frame to tell whether its base was the right one.
func contentCheck(pieces []Piece) (check uint64) {
	for _, p := range pieces {
		check = check*0x9e3779b97f4a7c15 + binary.LittleEndian.Uint64(p.Hash[:])
	}
	return check
}

// Base comes before the first offer, and says that the sender has a base.
type Base struct {
	Name string // the last component of its path
}

func (m *Base) fields(w *wire) { w.name(&m.Name) }

// CheckBase asks whether the receiver's base has the same counterpart of a chunk as the sender's.
type CheckBase struct {
	Entry   uint64
	Chunk   int64
	Hash    Hash     // of the extents' bytes with zeros between them, as if they were the chunk
	Extents []Extent // within the chunk
}

func (m *CheckBase) fields(w *wire) {
	w.uint64(&m.Entry)
	w.chunk(&m.Chunk)
	w.hash(&m.Hash)
	if !w.decoding {
		m = &CheckBase{Extents: joinExtents(m.Extents, nil)}
	}
	w.extents(&m.Extents, ChunkSize)
}

// CheckedBase answers CheckBase.
type CheckedBase struct {
	Entry uint64
	Chunk int64
	Same  bool
}

func (m *CheckedBase) fields(w *wire) {
	w.uint64(&m.Entry)
	w.chunk(&m.Chunk)
	w.flag(&m.Same)
}

// Resend asks for a chunk again, as it is: its difference did not fit the receiver's base.
type Resend struct {
	Entry uint64
	Chunk int64
}

func (m *Resend) fields(w *wire) {
	w.uint64(&m.Entry)
	w.chunk(&m.Chunk)
}
