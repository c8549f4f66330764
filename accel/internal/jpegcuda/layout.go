package jpegcuda

import (
	"slices"
	"structs"
	"unsafe"

	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/jpegpack"
)

// The constants and the first four types mirror those of kernels/jpeg, which explains their fields.

const (
	blockSize    = int(unsafe.Sizeof(coef.Block{}))
	codesSize    = 3464
	shareSize    = 512
	alignThreads = 1024
	shareThreads = 64
	clearThreads = 256
	writeThreads = 512
)

type slot struct {
	_                       structs.HostLayout
	dc, ac, component, back uint16
}

type layout struct {
	_              structs.HostLayout
	slots          [10]slot
	blocks, period uint16
	restart        uint32
}

type share struct {
	_                                                     structs.HostLayout
	content                                               cudadriver.Pointer
	layout, first, stop, limit, start, end, count, before uint32
	dc                                                    [coef.MaxComponents]int16
	blocks                                                cudadriver.Pointer
}

type span struct {
	_                                                  structs.HostLayout
	bytes, blocks                                      cudadriver.Pointer
	layout, size, mcus, skip, first, marker, failed, _ uint32
}

// A codebook is the distinct Huffman tables and layouts of one frame.
type codebook struct {
	tables        []*jpeg.Table
	layouts       []layout
	tableNumbers  map[string]uint16 // by their bytes
	layoutNumbers map[*jpegpack.Header]int
	firstLayout   int // among its round's
}

func (b *codebook) add(h *jpegpack.Header) {
	if b.layouts == nil {
		b.tableNumbers, b.layoutNumbers = map[string]uint16{}, map[*jpegpack.Header]int{}
	} else if _, known := b.layoutNumbers[h]; known {
		return
	}
	l := layout{blocks: uint16(h.MCUBlocks()), restart: uint32(h.Restart)}
	slots := l.slots[:0]
	for i, c := range h.Components {
		own := uint16(c.H * c.V)
		s := slot{dc: b.addTable(&h.Tables[i][0]), ac: b.addTable(&h.Tables[i][1]), component: uint16(i), back: l.blocks - own + 1}
		for range own {
			slots, s.back = append(slots, s), 1
		}
	}
	sameTables := func(a, b slot) bool { return a.dc == b.dc && a.ac == b.ac }
	for l.period = 1; l.blocks%l.period != 0 || !slices.EqualFunc(slots[l.period:], slots[:l.blocks-l.period], sameTables); {
		l.period++
	}
	b.layoutNumbers[h], b.layouts = len(b.layouts), append(b.layouts, l)
}

func (b *codebook) addTable(t *jpeg.Table) uint16 {
	key := unsafe.String(&t.Counts[0], sizeOf[jpeg.Table]()) // a header never changes, and copies would cost more than parsing it
	number, known := b.tableNumbers[key]
	if !known {
		number = uint16(len(b.tables))
		b.tableNumbers[key], b.tables = number, append(b.tables, t)
	}
	return number
}

// appendTo adds the book to those of its round.
func (b *codebook) appendTo(tables []jpeg.Table, layouts []layout) ([]jpeg.Table, []layout) {
	b.firstLayout = len(layouts)
	for _, l := range b.layouts {
		for i := range l.slots[:l.blocks] {
			l.slots[i].dc += uint16(len(tables))
			l.slots[i].ac += uint16(len(tables))
		}
		layouts = append(layouts, l)
	}
	for _, t := range b.tables {
		tables = append(tables, *t)
	}
	return tables, layouts
}

// number returns where a header's layout is among those of the round.
func (b *codebook) number(h *jpegpack.Header) uint32 {
	return uint32(b.firstLayout + b.layoutNumbers[h])
}

// A mirror is an array in pinned memory, whose length says how much is in use, and its copy on the device.
type mirror[T any] struct {
	host   []T
	device cudadriver.Pointer
}

func (m *mirror[T]) alloc(device *cudadriver.Device, count int) error {
	memory, err := device.AllocHost(count * sizeOf[T]())
	if err != nil {
		return err
	}
	m.host = unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), count)[:0]
	m.device, err = device.Alloc(len(memory))
	return err
}

// part returns the mirror of some of the items.
func (m *mirror[T]) part(from, to int) *mirror[T] {
	return &mirror[T]{m.host[from:to], m.device + cudadriver.Pointer(from*sizeOf[T]())}
}

func (m *mirror[T]) upload(s *cudadriver.Stream)   { s.Upload(m.device, m.bytes()) }
func (m *mirror[T]) download(s *cudadriver.Stream) { s.Download(m.bytes(), m.device) }

func (m *mirror[T]) bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(m.host))), len(m.host)*sizeOf[T]())
}

func sizeOf[T any]() int {
	var item T
	return int(unsafe.Sizeof(item))
}
