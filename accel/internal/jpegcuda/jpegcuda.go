// Package jpegcuda writes and reads the JPEG packing on a GPU, for a batch of frames at a time.
// The host reads markers and headers and compresses the literals, with package jpegpack. The
// kernels do all the work on coefficients.
//
// To pack:
//
//  1. Prepare finds a frame's scans and their restart markers (prepare.go).
//  2. The kernels find where MCUs start in each share of a scan (pack.go).
//  3. The host joins the shares into spans, and those into groups (spans.go).
//  4. The kernels decode the groups, check that the same bytes come back, and compress them (pack.go).
//
// Unpacking is the last step in reverse (unpack.go). Memory is fixed, whatever the frames hold: a
// batch is cut into rounds whose tables and shares fit, and a round into passes whose blocks do.
package jpegcuda

import (
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/warp/warp/internal/coef/coefcuda"
	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/jpegpack"
)

// A Coder's memory holds any one group, and nearly any one frame's tables and shares.
const (
	maxTables, maxLayouts, maxShares, maxSpans = 8192, 2 * jpegpack.MaxHeaders, 1 << 17, 2 * jpegpack.MaxSpans
	// A pass takes about as long whatever its size, so it has as many blocks as fit in this
	// share of the device's free memory, within the limits.
	blocksShare, minBlocks, maxBlocks = 64, 1 << 19, 6 << 20
)

// An amount counts what takes up a Coder's memory.
type amount struct {
	tables, layouts, shares, spans, blocks int
}

// take reports whether a had enough.
func (a *amount) take(b amount) bool {
	*a = amount{a.tables - b.tables, a.layouts - b.layouts, a.shares - b.shares, a.spans - b.spans, a.blocks - b.blocks}
	return min(a.tables, a.layouts, a.shares, a.spans, a.blocks) >= 0
}

// fitting cuts items, each of which fits alone, into the longest runs that fit.
func fitting[T interface{ needs() amount }](items []T, room amount) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for len(items) > 0 {
			count, left := 0, room
			for count < len(items) && left.take(items[count].needs()) {
				count++
			}
			if !yield(items[:count]) {
				return
			}
			items = items[count:]
		}
	}
}

// A Frame is some content and its packing, each in pinned memory and on the device. The
// kernels read up to 16 KiB past the device's content, and ignore what they find.
type Frame struct {
	Content, Packed     []byte
	ContentAt, PackedAt cudadriver.Pointer
	// Size is the packing's after Pack, or 0 unless that is less than the content's.
	Size int
	// Err says why the packing is malformed, or is errors.ErrUnsupported if the frame is the CPU's.
	Err error

	intervals  []interval
	shareCount int
	limit      int // the packing is of no use unless it is smaller
	book       codebook
	shares     []share // its part of the round's
	firstShare int     // where that starts
	groups     []group
}

func (f *Frame) needs() amount {
	return amount{tables: len(f.book.tables), layouts: len(f.book.layouts), shares: f.shareCount}
}

// checkNeeds leaves a frame with thousands of tables or very short restart intervals to the CPU.
func (f *Frame) checkNeeds() {
	if len(f.book.tables) > maxTables || f.shareCount > maxShares {
		f.Err = errors.ErrUnsupported
	}
}

// A group is one of the packing's, with its frame.
type group struct {
	jpegpack.Group
	frame  *Frame
	shares []shareRange // by span, when packing
}

func (g group) needs() amount { return amount{spans: len(g.Spans), blocks: g.Blocks} }

// A Coder is the memory for one stream. It is for one goroutine at a time.
type Coder struct {
	// Launched, if set, is called after each launch, to time it.
	Launched func(kernel string)

	room          amount
	stream        *cudadriver.Stream
	module        *cudadriver.Module
	coef          *coefcuda.Coder
	codes, blocks cudadriver.Pointer
	tables        mirror[jpeg.Table]
	layouts       mirror[layout]
	shares        mirror[share]
	cuts          mirror[uint32]
	spans         mirror[span]
}

// New returns a coder that queues the kernels of module, which is kernels.JPEG, on the stream
// that coef uses.
func New(device *cudadriver.Device, module *cudadriver.Module, stream *cudadriver.Stream, coef *coefcuda.Coder) (c *Coder, err error) {
	free, err := device.FreeMemory()
	if err != nil {
		return nil, err
	}
	blocks := int(min(max(free/blocksShare/int64(blockSize), minBlocks), maxBlocks))
	c = &Coder{room: amount{maxTables, maxLayouts, maxShares, maxSpans, blocks}, stream: stream, module: module, coef: coef}
	if c.blocks, err = device.Alloc(blocks*blockSize + maxTables*codesSize); err != nil {
		return nil, err
	}
	c.codes = c.blocks + cudadriver.Pointer(blocks*blockSize)
	return c, errors.Join(c.tables.alloc(device, maxTables), c.layouts.alloc(device, maxLayouts),
		c.shares.alloc(device, maxShares), c.cuts.alloc(device, maxShares/cutShares+2), c.spans.alloc(device, maxSpans))
}

// launch queues a kernel with a thread block for each perBlock of count items.
func (c *Coder) launch(name string, count, perBlock, threads int, items cudadriver.Pointer, argument uint64) {
	if count == 0 {
		return
	}
	shape := cudadriver.Shape{X: (count + perBlock - 1) / perBlock, Y: 1, Threads: threads}
	c.stream.Launch(c.module, name, shape, uint64(c.layouts.device), uint64(c.codes), uint64(items), argument)
	if c.Launched != nil {
		c.Launched(name)
	}
}

// loadCodes gives the device a round's tables and layouts.
func (c *Coder) loadCodes(round []*Frame) {
	c.tables.host, c.layouts.host = c.tables.host[:0], c.layouts.host[:0]
	for _, f := range round {
		c.tables.host, c.layouts.host = f.book.appendTo(c.tables.host, c.layouts.host)
	}
	c.tables.upload(c.stream)
	c.layouts.upload(c.stream)
	c.launch("build_codes", len(c.tables.host), 1, 32, c.tables.device, 0)
}

// loadSpans gives the device a pass's spans, whose blocks lie end to end, and describes them for coefcuda.
func (c *Coder) loadSpans(pass []group) []coefcuda.Group {
	groups, blocks := make([]coefcuda.Group, len(pass)), c.blocks
	c.spans.host = c.spans.host[:0]
	for i, g := range pass {
		groups[i].Images = make([]coefcuda.Image, len(g.Spans))
		for j, s := range g.Spans {
			groups[i].Images[j] = coefcuda.Image{Across: s.Across, MCUs: s.MCUs, Components: s.Components, Blocks: blocks}
			c.spans.host = append(c.spans.host, span{
				bytes: g.frame.ContentAt + cudadriver.Pointer(s.Start), blocks: blocks, layout: g.frame.book.number(s.Header),
				size: uint32(s.Size), mcus: uint32(s.MCUs), skip: uint32(s.Skip), first: uint32(s.First), marker: uint32(s.Marker),
			})
			blocks += cudadriver.Pointer(s.Blocks() * blockSize)
		}
	}
	c.spans.upload(c.stream)
	return groups
}

// runSpans queues a kernel on the pass's spans, and the download of its verdicts.
func (c *Coder) runSpans(kernel string) {
	c.launch(kernel, len(c.spans.host), 1, writeThreads, c.spans.device, 0)
	c.spans.download(c.stream)
}

// failSpans sets the error of each frame that has a span which failed.
func (c *Coder) failSpans(pass []group, err error) {
	spans := c.spans.host
	for _, g := range pass {
		if g.frame.Err == nil && slices.ContainsFunc(spans[:len(g.Spans)], func(s span) bool { return s.failed != 0 }) {
			g.frame.Err = err
		}
		spans = spans[len(g.Spans):]
	}
}

func groupsOf(frames []*Frame) (groups []group) {
	for _, f := range frames {
		groups = append(groups, f.groups...)
	}
	return groups
}

// A hostScratch serves one frame's step on the host.
type hostScratch struct {
	coder    jpegpack.RestCoder
	recorder jpegpack.Recorder
	rest     []byte
}

var hostScratches = sync.Pool{New: func() any { return new(hostScratch) }}

func (f *Frame) onHost(step func(*Frame, *hostScratch)) {
	scratch := hostScratches.Get().(*hostScratch)
	defer hostScratches.Put(scratch)
	step(f, scratch)
}

// eachOnHost runs a step for all frames at once, since the stream is idle until the last is done.
func eachOnHost(frames []*Frame, step func(*Frame, *hostScratch)) {
	var running sync.WaitGroup
	for _, f := range frames {
		running.Go(func() { f.onHost(step) })
	}
	running.Wait()
}
