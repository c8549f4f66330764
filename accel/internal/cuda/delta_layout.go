package cuda

import (
	"encoding/binary"
	"slices"
	"structs"
	"unsafe"

	"github.com/warp/warp/internal/deltaplan"
	"github.com/warp/warp/protocol"
)

// This file mirrors kernels/delta/plan.cuh.

// A difference that exceeds one of these is the CPU's work.
const (
	maxSections = 16
	maxSegments = 2048
	maxRuns     = 2048
	maxLists    = 32 << 10
)

const (
	partValues       = 64 << 10
	maxParts         = protocol.ChunkSize/partValues + maxSections
	deltaScratchSize = 4311808
	zeros            = 1<<32 - 1 // as a move's source
)

// deltaTables are the start of a frame's scratch memory. The host fills a copy in pinned
// memory, and uploads as much of each member as is in use.
type deltaTables struct {
	_        structs.HostLayout
	plan     deltaPlan
	segments segmentTable
	lists    [maxLists]byte
}

type segmentTable struct {
	_     structs.HostLayout
	count uint32
	list  [maxSegments]struct{ start, length, valueSize, changes uint32 }
}

type deltaSection struct {
	_                                          structs.HostLayout
	method, valueType, valueSize, exponentBits uint32
	offset, count, firstPart, partCount        uint32
	dataOffset, dataSize                       uint32
}

// A move says where bytes come from, up to the next move's place.
type move struct{ to, from uint32 }

type deltaPlan struct {
	_                                                  structs.HostLayout
	sectionCount, partCount, gatherCount, scatterCount uint32
	arraysSize, extentsSize, runsSize, sizeLimit       uint32
	sections                                           [maxSections]deltaSection
	sectionOfPart                                      [maxParts]uint32
	moves                                              [2*maxRuns + maxSections + 2]move
}

// suitsGPU reports whether the kernels can code a layout.
func suitsGPU(l *deltaplan.Layout) bool {
	return len(l.Sections) <= maxSections && len(l.Runs) <= maxRuns &&
		!slices.ContainsFunc(l.Sections, func(s deltaplan.Section) bool { return !s.Method.UsesBase() })
}

// set fills the table, and returns the part of it that is in use.
func (t *segmentTable) set(segments []deltaplan.Segment) []byte {
	t.count = uint32(len(segments))
	for i, s := range segments {
		t.list[i].start, t.list[i].length, t.list[i].valueSize = uint32(s.Start), uint32(s.Length), uint32(s.Type.Size())
	}
	return startOf(t, unsafe.Offsetof(t.list)+uintptr(t.count)*unsafe.Sizeof(t.list[0]))
}

// set plans for a layout that suits the GPU, or an empty one, and returns the part of the plan
// that is in use. The sections' data starts at dataOffset.
func (p *deltaPlan) set(l *deltaplan.Layout, dataOffset int) []byte {
	p.sectionCount, p.partCount, p.arraysSize = uint32(len(l.Sections)), 0, 0
	var next [maxSections]uint32 // where each section's next run goes in the arrays
	for i, s := range l.Sections {
		size := uint32(s.Length + s.Padding())
		section := deltaSection{
			method: uint32(s.Method), valueType: uint32(s.Type), valueSize: uint32(s.Type.Size()), exponentBits: uint32(s.Type.ExponentBits()),
			offset: p.arraysSize, count: size / uint32(s.Type.Size()), firstPart: p.partCount,
			dataOffset: uint32(dataOffset), dataSize: uint32(s.Size),
		}
		for ; s.Method == deltaplan.Dense && section.partCount*partValues < section.count; section.partCount++ {
			p.sectionOfPart[p.partCount] = uint32(i)
			p.partCount++
		}
		p.sections[i], next[i] = section, p.arraysSize
		p.arraysSize, dataOffset = p.arraysSize+size, dataOffset+s.Size
	}

	gather, scatter := p.moves[:0], make([]move, 0, len(l.Runs)+1)
	var start uint32
	for _, r := range l.Runs {
		if r.Length > 0 {
			gather, scatter = append(gather, move{next[r.Section], start}), append(scatter, move{start, next[r.Section]})
			next[r.Section], start = next[r.Section]+uint32(r.Length), start+uint32(r.Length)
		}
	}
	for i, s := range l.Sections {
		if s.Padding() > 0 {
			gather = append(gather, move{next[i], zeros})
		}
	}
	gather, scatter = append(gather, move{p.arraysSize, zeros}), append(scatter, move{start, zeros})
	slices.SortFunc(gather, func(a, b move) int { return int(a.to) - int(b.to) })
	p.gatherCount, p.scatterCount = uint32(len(gather)), uint32(copy(p.moves[len(gather):], scatter))
	return startOf(p, unsafe.Offsetof(p.moves)+uintptr(len(gather)+len(scatter))*unsafe.Sizeof(move{}))
}

// setLists writes the extents and the runs as they travel, and returns them. Both lists
// fit at their limits.
func (t *deltaTables) setLists(extents []byte, runs []deltaplan.Run) []byte {
	lists := binary.AppendUvarint(append(t.lists[:0], extents...), uint64(len(runs)))
	for _, r := range runs {
		lists = binary.AppendUvarint(binary.AppendUvarint(lists, uint64(r.Section)), uint64(r.Length))
	}
	t.plan.extentsSize, t.plan.runsSize = uint32(len(extents)), uint32(len(lists)-len(extents))
	return lists
}

func startOf[T any](value *T, size uintptr) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), size)
}
