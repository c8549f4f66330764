// Package coefcuda is package coef on a GPU: it writes the same bytes, and refuses the same data.
// Coefficients and data stay in device memory. kernels/coef.cu has the kernels.
package coefcuda

import (
	"cmp"
	"unsafe"

	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/cudadriver"
)

// As in kernels/coef.cu.
const (
	encodingSize, decodingSize = 378160, 115584

	warpSize, threads, modelThreads, symbolThreads, listThreads, contextThreads = 32, 256, 64, 128, 96, 352
)

// An Image is a coef.Image whose blocks are on the device, at a multiple of 16 bytes.
// Images of one shape should share their Components.
type Image struct {
	Across, MCUs int
	Components   []coef.Component
	Blocks       cudadriver.Pointer
}

// A Group is the images of one call of coef.Coder, with at most 2²² blocks, and their data. That
// may have any alignment, but the whole words that it touches must be readable.
type Group struct {
	Images []Image
	Data   cudadriver.Pointer
	Size   int
}

// A Coder works on one stream. A call takes about as long for a hundred groups as for one.
//
// Its device memory grows as needed, and lasts until the device is closed: 0.7 MB a group and
// 4 bytes a symbol to encode, and about 15 bytes a block either way.
type Coder struct {
	// Launched, if set, is told of each kernel once it is queued.
	Launched func(kernel string)
	// Spare is memory that a call may overwrite, from Encode to Write too, to need less of its own.
	Spare []Memory
	// ShortStreams is as in coef.Coder.
	ShortStreams bool

	device *cudadriver.Device
	module *cudadriver.Module
	stream *cudadriver.Stream
	err    error

	plan
	at                                             addresses
	staging                                        []byte
	unused                                         []Memory // what this call has left of Spare
	description, models, streams, scratch, symbols buffer
}

// New returns a coder. module is the device's kernels.Coef.
func New(device *cudadriver.Device, module *cudadriver.Module, stream *cudadriver.Stream) *Coder {
	return &Coder{device: device, module: module, stream: stream}
}

// Encode codes the groups, waits, and sets each one's Size. Write then delivers the data.
func (c *Coder) Encode(groups []Group) error {
	c.begin(groups, encodingSize)
	sections := len(c.sections)
	c.launch("plan_streams", sections, threads, uint64(coef.StreamWork(c.ShortStreams)))
	c.launch("pick_samples", len(groups), threads)
	for round := range uint64(rounds) {
		c.launch("observe_samples", fitBlocks*len(groups), modelThreads, round)
		c.launch("solve_weights", len(groups), listThreads)
	}
	planned := make([]addresses, 1)
	c.download(bytesOf(planned), c.description.address)
	symbols := uint64(c.reserve(&c.symbols, 4*int(planned[0].symbols)))

	c.launch("list_symbols", sections, symbolThreads, symbols)
	c.launch("count_tokens", sections, threads, symbols)
	c.launch("write_header", len(groups), contextThreads)
	c.launch("encode_streams", (sections*coef.MaxStreams+warpSize-1)/warpSize, warpSize, symbols, uint64(sections))
	c.launch("place_streams", len(groups), threads)
	c.download(bytesOf(c.groups), c.at.groups)
	for i := range groups {
		groups[i].Size = int(c.groups[i].size)
	}
	return c.err
}

// Write queues the copy of what Encode has just made to each group's Data, unless that is 0.
func (c *Coder) Write(groups []Group) {
	for i := range groups {
		c.groups[i].data = groups[i].Data
	}
	c.upload(c.at.groups, bytesOf(c.groups))
	c.launch("copy_data", len(c.sections)+len(groups), threads, uint64(c.symbols.address), uint64(len(c.sections)))
}

// Decode fills the groups' blocks from their data, waits, and tells which groups are malformed.
// Their blocks hold anything. The error is the device's.
func (c *Coder) Decode(groups []Group) (malformed []bool, err error) {
	c.begin(groups, decodingSize)
	c.launch("read_header", len(groups), contextThreads)
	c.launch("decode_streams", len(c.sections), modelThreads)
	c.download(bytesOf(c.groups), c.at.groups)
	malformed = make([]bool, len(groups))
	for i := range malformed {
		malformed[i] = c.groups[i].failed != 0
	}
	return malformed, c.err
}

// begin uploads the plan in one piece, which starts with the addresses of its parts.
func (c *Coder) begin(groups []Group, modelSize int) {
	c.err, c.unused = nil, append(c.unused[:0], c.Spare...)
	c.set(groups)
	c.reserve(&c.models, modelSize*len(groups))
	summaries := summarySize * max(c.summaries, c.fitSummaries)
	c.at = addresses{
		streams:   c.reserve(&c.streams, streamSize*coef.MaxStreams*len(c.sections)),
		summaries: c.reserve(&c.scratch, summaries+regionSize*c.picks+4*coef.RegionSide*len(c.regions)),
	}
	c.at.picks = c.at.summaries + cudadriver.Pointer(summaries)
	c.at.rows = c.at.picks + cudadriver.Pointer(regionSize*c.picks)

	head := bytesOf(unsafe.Slice(&c.at, 1))
	parts := []struct {
		address *cudadriver.Pointer
		data    []byte
	}{ // those with pointers first, for their alignment
		{&c.at.groups, bytesOf(c.groups)},
		{&c.at.images, bytesOf(c.images)},
		{&c.at.components, bytesOf(c.components)},
		{&c.at.regions, bytesOf(c.regions)},
		{&c.at.sections, bytesOf(c.sections)},
	}
	c.staging = append(c.staging[:0], head...)
	for _, part := range parts {
		*part.address, c.staging = cudadriver.Pointer(len(c.staging)), append(c.staging, part.data...)
	}
	start := c.reserve(&c.description, len(c.staging))
	for _, part := range parts {
		*part.address += start
	}
	copy(c.staging, head)
	c.upload(start, c.staging)
}

// Memory is on the device, at a multiple of 16 bytes.
type Memory struct {
	Address cudadriver.Pointer
	Size    int
}

// A buffer is spare memory, or else its own, which grows.
type buffer struct {
	address cudadriver.Pointer
	own     Memory
}

// reserve leaves what a buffer outgrows to the device's Close, so it takes more than it is asked for.
func (c *Coder) reserve(b *buffer, size int) cudadriver.Pointer {
	size = (size + 15) &^ 15
	best := -1
	for i, m := range c.unused {
		if m.Size >= size && (best < 0 || m.Size < c.unused[best].Size) {
			best = i
		}
	}
	if best >= 0 {
		m := &c.unused[best]
		b.address, *m = m.Address, Memory{m.Address + cudadriver.Pointer(size), m.Size - size}
		return b.address
	}
	if size > b.own.Size && c.err == nil {
		var address cudadriver.Pointer
		if address, c.err = c.device.Alloc(size + size/2); c.err == nil {
			b.own = Memory{address, size + size/2}
		}
	}
	b.address = b.own.Address
	return b.address
}

func bytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}

// upload is done with data when it returns, since the driver stages memory that is not pinned.
func (c *Coder) upload(to cudadriver.Pointer, data []byte) {
	if c.err == nil {
		c.stream.Upload(to, data)
	}
}

// download sleeps first, because the copy itself would spin.
func (c *Coder) download(data []byte, from cudadriver.Pointer) {
	if c.err = cmp.Or(c.err, c.stream.Wait()); c.err == nil {
		c.stream.Download(data, from)
		c.err = c.stream.Wait()
	}
}

// launch passes the plan and the groups' models before the arguments.
func (c *Coder) launch(name string, blocks, threads int, arguments ...uint64) {
	if c.err != nil || blocks == 0 {
		return
	}
	arguments = append([]uint64{uint64(c.description.address), uint64(c.models.address)}, arguments...)
	c.stream.Launch(c.module, name, cudadriver.Shape{X: blocks, Y: 1, Threads: threads}, arguments...)
	if c.Launched != nil {
		c.Launched(name)
	}
}
