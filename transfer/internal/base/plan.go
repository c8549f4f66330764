package base

import (
	"io"
	"sort"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/tensor"
)

// minFileSize is that from which a difference can repay the check of its base.
const minFileSize = 256

// A Plan says where each part of a file has its counterpart in the base.
type Plan struct {
	*View
	// Foreign says that the file has tensors, and the base none of them.
	Foreign bool
	regions []region // in order
}

// A region is a tensor, or what lies between two, that has a counterpart.
type region struct {
	start int64 // in the file
	place       // in the base
	dtype string
	key   uint32 // 0 if it is matched by offset
}

// Plan matches a file's tensors by name, type and shape, and its other bytes by offset.
// A file whose header cannot be read has no tensors.
func (v *View) Plan(file io.ReaderAt, size int64) *Plan {
	p := &Plan{View: v}
	if size < minFileSize {
		return p
	}
	tensors, _ := tensor.List(file, size)
	p.Foreign = len(tensors) > 0
	var end int64
	for _, t := range tensors {
		p.addByOffset(end, t.Offset, "")
		end = t.Offset + t.Length
		key := key(t)
		if at, found := v.find(key); found && at.length == t.Length {
			p.regions, p.Foreign = append(p.regions, region{t.Offset, at, t.DType, key}), false
		} else if !v.ownHasTensors() {
			p.addByOffset(t.Offset, end, t.DType)
		}
	}
	p.addByOffset(end, size, "")
	return p
}

func (p *Plan) addByOffset(start, end int64, dtype string) {
	own := p.own()
	if end = min(end, own.length); start < end {
		p.regions = append(p.regions, region{start: start, place: place{own.file, start, end - start}, dtype: dtype})
	}
}

// Extents returns those of the given bytes of the file, as offsets from few starting points.
// They are short on the wire, and need the receiver's base to be laid out like this one.
func (p *Plan) Extents(start int64, length int) []protocol.Extent {
	var anchor region
	return p.extents(start, length, func(r region) (uint32, int64, bool) {
		if r.file == p.own().file {
			return 0, r.offset, true
		}
		if r.file != anchor.file || r.offset < anchor.offset {
			anchor = r
		}
		return anchor.key, r.offset - anchor.offset, true
	})
}

// TensorExtents is Extents for a receiver whose base has another header, order or sharding:
// it names each tensor, and leaves out all else.
func (p *Plan) TensorExtents(start int64, length int) []protocol.Extent {
	return p.extents(start, length, func(r region) (uint32, int64, bool) { return r.key, 0, r.key != 0 })
}

// extents cuts the regions to the given bytes. address says how to refer to a region's start, if at all.
func (p *Plan) extents(start int64, length int, address func(region) (key uint32, offset int64, ok bool)) (extents []protocol.Extent) {
	// alignment is a multiple of every value's size.
	const alignment = 4
	end := start + int64(length)
	first := sort.Search(len(p.regions), func(i int) bool { return p.regions[i].start+p.regions[i].length > start })
	for _, r := range p.regions[first:] {
		if r.start >= end || len(extents)+2 > protocol.MaxExtents {
			break
		}
		key, offset, ok := address(r)
		add := func(from, to int64, dtype string) {
			if ok && from < to {
				extents = append(extents, protocol.Extent{Start: int(from - start), Length: int(to - from), Tensor: key, Offset: offset + from - r.start, DType: dtype})
			}
		}
		from, to := max(r.start, start), min(r.start+r.length, end)
		aligned := min(from+(r.start-from)&(alignment-1), to)
		if r.dtype == "" {
			aligned = from
		}
		add(from, aligned, "") // the rest of a value that a chunk's start has cut
		add(aligned, to, r.dtype)
	}
	return extents
}
