// Package slidecuda computes slide pyramids on a GPU. Each step is a launch or a few over
// the whole batch; kernels/slides.cu has the kernels in the same order.
package slidecuda

import (
	"cmp"
	"image"
	"math/bits"
	"sync"
	"unsafe"

	"github.com/warp/warp/internal/coef/coefcuda"
	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/planar"
	"github.com/warp/warp/kernels"
)

const (
	threads = 256
	// The transforms take many registers, for which small thread blocks find room beside other kernels sooner.
	dctThreads = 64
	cell       = 16 // the pixels that one thread takes
)

// A GPU is a device with the kernels loaded. Close frees its machines too.
type GPU struct {
	*cudadriver.Device
	module     *cudadriver.Module
	coefModule func() (*cudadriver.Module, error)
}

// Open returns the GPU with the given ordinal, or says why it cannot be used.
func Open(ordinal int) (*GPU, error) {
	device, err := cudadriver.Open(ordinal)
	if err != nil {
		return nil, err
	}
	module, err := device.Load(kernels.Slides)
	if err != nil {
		device.Close()
		return nil, err
	}
	return &GPU{device, module, sync.OnceValues(func() (*cudadriver.Module, error) { return device.Load(kernels.Coef) })}, nil
}

type machine struct {
	gpu                      *GPU
	stream                   *cudadriver.Stream
	err                      error
	tile, capacity, families int

	list, results, refining buffer
	coder
	coef   *coefcuda.Coder
	pixels []coefcuda.Memory // the stacks and samples, which are idle while the context model runs
}

// A buffer is device memory that grows.
type buffer struct {
	address uint64
	size    int
}

// NewMachine returns a machine with a stream of its own, for batches of up to capacity families.
func (g *GPU) NewMachine(tile, capacity int) imaging.Machine {
	stream, err := g.NewStream()
	m := &machine{gpu: g, stream: stream, err: err, tile: tile, capacity: capacity}
	m.slots = m.alloc(capacity * imaging.FamilySlots * m.tileBlocks() * blockSize)
	m.samples = m.allocPixels(capacity * 16 * 3 * tile * tile)
	return m
}

// reserve leaves what a buffer outgrows to Close, so it takes more than it is asked for.
func (m *machine) reserve(b *buffer, size int) uint64 {
	if size > b.size {
		b.size = size + size/2
		b.address = m.alloc(b.size)
	}
	return b.address
}

func (m *machine) alloc(size int) uint64 {
	address, err := m.gpu.Alloc(size)
	m.err = cmp.Or(m.err, err)
	return uint64(address)
}

// allocHost returns an empty buffer with room for size bytes. It stays valid after Close.
func (m *machine) allocHost(size int) []byte {
	// The device fills pinned memory with no copy by the driver, but that lasts until Close.
	const leastPinned, mostPinned = 2 << 20, 16 << 20
	if size > mostPinned {
		return make([]byte, 0, 2*size) // growing by less would touch many more pages
	}
	memory := make([]byte, max(1<<bits.Len(uint(size-1)), leastPinned))
	clear(memory)         // the driver would take the page faults under its lock
	_ = m.gpu.Pin(memory) // copies are only slower without
	return memory[:0]
}

func (m *machine) allocPixels(size int) uint64 {
	address := m.alloc(size)
	m.pixels = append(m.pixels, coefcuda.Memory{Address: cudadriver.Pointer(address), Size: size})
	return address
}

func bytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}

// upload is done with data when it returns, since the driver stages memory that is not pinned.
func (m *machine) upload(to uint64, data []byte) {
	if m.err == nil {
		m.stream.Upload(cudadriver.Pointer(to), data)
	}
}

func (m *machine) put(b *buffer, data []byte) uint64 {
	m.upload(m.reserve(b, len(data)), data)
	return b.address
}

// download sleeps first. A queued copy would spin, or if data is pinned hold up other streams' copies.
func (m *machine) download(data []byte, from uint64) {
	if m.Wait() == nil {
		m.stream.Download(data, cudadriver.Pointer(from))
	}
	if m.Wait() != nil {
		clear(data)
	}
}

func (m *machine) Wait() error {
	if m.stream != nil {
		m.err = cmp.Or(m.err, m.stream.Wait())
	}
	return m.err
}

// launch runs a kernel with a thread for each of work items, for each of count things.
func (m *machine) launch(name string, count, work int, arguments ...uint64) {
	m.launchIn(threads, name, count, work, arguments...)
}

// launchIn takes the most threads in a thread block.
func (m *machine) launchIn(most int, name string, count, work int, arguments ...uint64) {
	if m.err == nil && count > 0 {
		size := min((work+warpSize-1)/warpSize*warpSize, most)
		m.stream.Launch(m.gpu.module, name, cudadriver.Shape{X: (work + size - 1) / size, Y: count, Threads: size}, arguments...)
	}
}

func (m *machine) side(s imaging.Stack) int { return s.Span * m.tile }
func (m *machine) area(s imaging.Stack) int { return m.side(s) * m.side(s) }

// shape packs what kernels need to find a stack's tiles.
func (m *machine) shape(s imaging.Stack) uint64 {
	return uint64(m.tile<<16 | s.Span<<8 | s.Channels)
}

func (m *machine) NewStack(span, channels int) imaging.Stack {
	s := imaging.Stack{Span: span, Channels: channels}
	s.Handle = m.allocPixels(m.capacity * channels * m.area(s))
	return s
}

func (m *machine) Begin(families int) { m.families = families }

func (m *machine) Read(s imaging.Stack, family int) planar.Image {
	whole := planar.New(m.side(s), m.side(s), s.Channels)
	m.download(whole.Pix, s.Handle+uint64(family*len(whole.Pix)))
	return whole
}

func (m *machine) Extend(s imaging.Stack, sizes []image.Point) {
	var regions []imaging.Region
	for family, size := range sizes {
		if size != image.Pt(m.side(s), m.side(s)) {
			regions = append(regions, imaging.Region{Tile: int32(family), Width: int32(size.X), Height: int32(size.Y)})
		}
	}
	m.launch("extend_edges", len(regions), m.area(s), s.Handle, m.shape(s), m.put(&m.list, bytesOf(regions)))
}

func (m *machine) Halve(dst, src imaging.Stack) {
	m.launch("halve_planes", m.families*dst.Channels, m.area(dst)/cell, dst.Handle, src.Handle, uint64(m.side(src)))
}

func (m *machine) Double(dst, src imaging.Stack) {
	m.launch("double_planes", m.families*dst.Channels, m.area(dst)/cell, dst.Handle, src.Handle, uint64(m.side(src)))
}

func (m *machine) Refine(s, target imaging.Stack, maxDelta int) {
	const arrays, width = 3, 2
	scratch := m.reserve(&m.refining, m.capacity*s.Channels*m.area(s)*arrays*width)
	m.launch("refine_planes", m.families*s.Channels, threads,
		s.Handle, target.Handle, uint64(m.side(s)), scratch, uint64(maxDelta), imaging.RefineSteps)
}

func (m *machine) Sharpen(dst, src imaging.Stack, amount int) {
	m.launch("sharpen_planes", m.families*dst.Channels, m.area(dst), dst.Handle, src.Handle, uint64(m.side(src)), uint64(amount))
}

func (m *machine) Add(dst, residual imaging.Stack, tiles []int32) {
	m.launch("add_tiles", len(tiles), m.tile*m.tile/cell,
		dst.Handle, m.shape(dst), residual.Handle, m.shape(residual), m.put(&m.list, bytesOf(tiles)))
}

func (m *machine) Compare(a, b imaging.Stack, regions []imaging.Region) []imaging.Score {
	scores := make([]imaging.Score, len(regions))
	m.launch("compare_tiles", len(regions), m.tile*m.tile/cell,
		a.Handle, b.Handle, m.shape(a), m.put(&m.list, bytesOf(regions)), m.put(&m.results, bytesOf(scores)))
	m.download(bytesOf(scores), m.results.address)
	return scores
}
