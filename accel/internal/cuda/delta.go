package cuda

import (
	"errors"
	"math"
	"slices"
	"unsafe"

	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/deltaplan"
	"github.com/warp/warp/kernels"
	"github.com/warp/warp/protocol"
)

// deltaPacking codes frames as differences from their base, if all their sections are sparse
// or dense. The host divides a frame into sections exactly as the CPU's coder does.
var deltaPacking = &packing{
	number: 3, ptx: kernels.Delta, scratch: deltaScratchSize, frames: 24, streams: 4,
	prepareSeal: prepareDeltaSeal, prepareOpen: prepareDeltaOpen, newPacker: newDeltaPacker,
}

// The kernels of kernels/delta.cu.
var (
	countChanges = stage{{"count_changes", 32, 256}}
	gatherBoth   = stage{{"gather_both", 64, 256}}
	encodeBy     = [...]stage{
		deltaplan.Sparse: {{"encode_sparse", maxSections, 512}},
		deltaplan.Dense:  {{"fit_dense", maxSections, 512}, {"encode_dense", maxParts + maxSections, warp}},
	}
	assembleDifference = stage{{"lay_out_difference", 1, 1}, {"copy_difference", 16, 256}}

	gatherBase = stage{{"gather_base", 64, 256}}
	decodeBy   = [...]stage{
		deltaplan.Sparse: {{"decode_sparse", maxSections, 512}},
		deltaplan.Dense:  {{"decode_dense_model", maxSections, warp}, {"decode_dense", maxParts, warp}},
	}
	scatterContent = stage{{"scatter_content", 64, 256}}
)

// A deltaDraft is what can be planned of a difference before its changes are counted.
type deltaDraft struct {
	extents  []byte
	segments []deltaplan.Segment
}

func prepareDeltaSeal(r *request) error {
	extents, segments := protocol.PlanDifference(r.frame)
	if extents == nil || len(segments) > maxSegments || len(r.frame.Base) < len(r.frame.Content) ||
		slices.ContainsFunc(segments, func(s deltaplan.Segment) bool { return s.NoBase }) {
		return errors.ErrUnsupported
	}
	r.plan = deltaDraft{extents, segments}
	return nil
}

func prepareDeltaOpen(r *request) error {
	if !suitsGPU(&r.preview.Difference.Layout) || len(r.frame.Base) != r.preview.ContentLength {
		return errors.ErrUnsupported
	}
	return nil
}

type deltaPacker struct {
	*batch
	tables []deltaTables
}

func newDeltaPacker(b *batch) (packer, error) {
	tables, _, err := allocShared[deltaTables](b.device, len(b.jobs))
	return deltaPacker{b, tables}, err
}

// table pairs part of a frame's tables with its place on the device.
func (p deltaPacker) table(frame int, part []byte) cudadriver.Copy {
	offset := uintptr(unsafe.Pointer(&part[0])) - uintptr(unsafe.Pointer(&p.tables[frame]))
	return cudadriver.Copy{Host: part, Device: p.scratchAt(frame, int(offset))}
}

func (p deltaPacker) bases(requests []*request) (copies []cudadriver.Copy) {
	for i, r := range requests {
		copies = append(copies, cudadriver.Copy{Host: r.frame.Base[:len(r.frame.Content)], Device: p.at(i, stagingOffset)})
	}
	return copies
}

func (p deltaPacker) pack(requests []*request) error {
	if err := p.count(requests); err != nil {
		return err
	}
	var copies []cudadriver.Copy
	var stages [len(encodeBy)]stage
	var layout deltaplan.Layout
	for i, r := range requests {
		t, draft := &p.tables[i], r.plan.(deltaDraft)
		if layout.Assign(draft.segments); !suitsGPU(&layout) {
			r.err, layout = errors.ErrUnsupported, deltaplan.Layout{}
		}
		for _, s := range layout.Sections {
			stages[s.Method] = encodeBy[s.Method]
		}
		// Only blocks can be tried against the difference here, so it must clearly beat any other codec.
		if t.plan.sizeLimit = math.MaxUint32; blockCodec(r.frame.Codec) != r.frame.Codec {
			t.plan.sizeLimit = uint32(len(r.frame.Content) / 64)
		}
		copies = append(copies, p.table(i, t.plan.set(&layout, 0)), p.table(i, t.setLists(draft.extents, layout.Runs)))
	}
	p.stream.UploadAll(copies)
	p.run(p.packingModule, 0, len(requests), gatherBoth, slices.Concat(stages[:]...), assembleDifference)
	return nil
}

// count uploads the bases, and waits for the changes of every segment.
func (p deltaPacker) count(requests []*request) error {
	var tables []cudadriver.Copy
	for i, r := range requests {
		tables = append(tables, p.table(i, p.tables[i].segments.set(r.plan.(deltaDraft).segments)))
	}
	p.stream.UploadAll(append(p.bases(requests), tables...))
	p.run(p.packingModule, 0, len(requests), countChanges)
	p.stream.DownloadAll(tables)
	err := p.stream.Wait()
	for i, r := range requests {
		segments := r.plan.(deltaDraft).segments
		for k := range segments {
			segments[k].Changes = int(p.tables[i].segments.list[k].changes)
		}
	}
	return err
}

// unpack relies on the headers that the host has read. They are within the format's limits,
// and authentic if the frame is.
func (p deltaPacker) unpack(requests []*request) error {
	copies := p.bases(requests)
	var stages [len(decodeBy)]stage
	for i, r := range requests {
		header := &r.preview.Difference
		for _, s := range header.Sections {
			stages[s.Method] = decodeBy[s.Method]
		}
		copies = append(copies, p.table(i, p.tables[i].plan.set(&header.Layout, header.Size)))
	}
	p.stream.UploadAll(copies)
	p.run(p.packingModule, 0, len(requests), gatherBase, slices.Concat(stages[:]...), scatterContent)
	return nil
}
