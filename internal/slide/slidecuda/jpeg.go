package slidecuda

import (
	"slices"

	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/jpeg"
)

const (
	warpSize  = 32
	blockSize = 128  // of 64 coefficients
	overread  = 8    // the bytes that a decoder may load past the end of a scan
	planSize  = 5200 // of a Plan in kernels/slides/huffman_write.cuh
)

// A coder is the memory for a list of tiles, with room for three full planes in each.
type coder struct {
	tiles, formats, bounds, bits buffer
	slots, samples               uint64
	used, plans, headers, files  buffer

	slotList uint64 // follows the list of tiles
	staging  []byte
}

func (m *machine) tileBlocks() int { return 3 * m.tile * m.tile / 64 }

// begin uploads a list of tiles with their slots, which are the first ones if slots is nil.
func (m *machine) begin(tiles, slots []int32, formats []jpeg.Format) {
	list := slices.Concat(tiles, slots)
	for i := range int32(len(tiles) - len(slots)) {
		list = append(list, i)
	}
	m.slotList = m.put(&m.tiles, bytesOf(list)) + 4*uint64(len(tiles))
	m.put(&m.formats, bytesOf(formats))
}

// Load lists the JPEG tiles first. Those with pixels follow as if already transformed, and
// the white ones as a format with no components.
func (m *machine) Load(dst imaging.Stack, tiles []imaging.Tile) int {
	numbers, formats := make([]int32, 0, len(tiles)), make([]jpeg.Format, len(tiles))
	var coded []int
	var scans, pixels [][]byte
	bounds := []uint64{0}
	for i, t := range tiles {
		if t.JPEG != nil {
			formats[len(numbers)], bounds = t.JPEG.Format, append(bounds, bounds[len(coded)]+uint64(len(t.JPEG.Scan)))
			numbers, coded, scans = append(numbers, int32(t.Number)), append(coded, i), append(scans, t.JPEG.Scan)
		}
	}
	for _, t := range tiles {
		if t.JPEG == nil && t.Pixels.Pix != nil {
			formats[len(numbers)] = jpeg.Format{Components: 3, H: 1, V: 1, RGB: 1}
			numbers, pixels = append(numbers, int32(t.Number)), append(pixels, t.Pixels.Pix)
		}
	}
	for _, t := range tiles {
		if t.JPEG == nil && t.Pixels.Pix == nil {
			numbers = append(numbers, int32(t.Number))
		}
	}
	m.begin(numbers, nil, formats)
	m.gather(m.reserve(&m.bits, int(bounds[len(coded)])+overread), scans)
	m.gather(m.samples+uint64(len(coded)*m.tileBlocks()*64), pixels)

	failed := make([]uint32, len(coded))
	m.launch("read_scans", len(coded), warpSize, m.slots, uint64(m.tile), m.formats.address,
		m.bits.address, m.put(&m.bounds, bytesOf(bounds)), m.reserve(&m.results, 4*len(coded)))
	m.inverse(dst, len(coded), 1)
	m.paint(dst, nil, len(tiles), 1)
	m.download(bytesOf(failed), m.results.address)
	if i := slices.Index(failed, 1); i >= 0 {
		return coded[i]
	}
	return -1
}

// gather uploads parts end to end, in few copies from a buffer that stays in the cache.
func (m *machine) gather(to uint64, parts [][]byte) {
	const enough = 1 << 20
	for i, part := range parts {
		if m.staging = append(m.staging, part...); len(m.staging) >= enough || i == len(parts)-1 {
			m.upload(to, m.staging)
			to, m.staging = to+uint64(len(m.staging)), m.staging[:0]
		}
	}
}

// inverse and paint take a formatStep of 1 if each tile has its own format, and 0 if they share one.
func (m *machine) inverse(dst imaging.Stack, count int, formatStep uint64) {
	m.launchIn(dctThreads, "inverse_blocks", count, m.tileBlocks()/3*dst.Channels,
		m.samples, m.slots, m.slotList, uint64(m.tile), m.formats.address, formatStep)
}

func (m *machine) paint(dst imaging.Stack, prediction *imaging.Stack, count int, formatStep uint64) {
	m.launch("paint_tiles", count, m.tile*m.tile/cell,
		dst.Handle, handleOf(prediction), m.shape(dst), m.tiles.address, m.samples, m.formats.address, formatStep)
}

func handleOf(s *imaging.Stack) uint64 {
	if s == nil {
		return 0
	}
	return s.Handle
}

func (m *machine) Restore(dst imaging.Stack, prediction *imaging.Stack, tiles, slots []int32, format *jpeg.Format) {
	m.begin(tiles, slots, []jpeg.Format{*format})
	m.inverse(dst, len(tiles), 0)
	m.paint(dst, prediction, len(tiles), 0)
}

func (m *machine) Quantise(q imaging.Quantising) (sizes []int) {
	count := len(q.Tiles)
	m.begin(q.Tiles, q.Slots, []jpeg.Format{*q.Format})
	var slots, used, decode uint64
	if q.Slots != nil {
		slots = m.slots
	}
	if q.Files != nil {
		slots, used = m.slots, m.reserve(&m.used, 8*count*m.tileBlocks())
	}
	if q.Decoded != nil || q.Residual != nil {
		decode = 1
	}
	m.launch("separate_tiles", count, m.tile*m.tile/cell,
		m.samples, q.Source.Handle, handleOf(q.Prediction), m.shape(q.Source), m.tiles.address, m.formats.address)
	m.launchIn(dctThreads, "quantise_blocks", count, m.tileBlocks()/3*int(q.Format.Components),
		slots, m.slotList, used, m.samples, uint64(m.tile), m.formats.address, decode)
	if q.Residual != nil {
		m.paint(*q.Residual, nil, count, 0)
	}
	if q.Decoded != nil {
		m.paint(*q.Decoded, q.Prediction, count, 0)
	}
	if q.Files != nil {
		*q.Files, sizes = m.appendFiles(*q.Files, count, q.Format)
	}
	return sizes
}

func (m *machine) Files(data []byte, format *jpeg.Format, parts []imaging.Part) ([]byte, []int) {
	var tiles []int32
	for _, part := range parts {
		tiles = append(tiles, part.Tiles...)
	}
	m.begin(tiles, nil, []jpeg.Format{*format})
	first := 0
	for _, part := range parts {
		m.launch("separate_tiles", len(part.Tiles), m.tile*m.tile/cell, m.samples+uint64(first*m.tileBlocks()*64),
			part.Source.Handle, 0, m.shape(part.Source), m.tiles.address+uint64(4*first), m.formats.address)
		first += len(part.Tiles)
	}
	m.launchIn(dctThreads, "quantise_blocks", len(tiles), m.tileBlocks(),
		m.slots, m.slotList, m.reserve(&m.used, 8*len(tiles)*m.tileBlocks()), m.samples, uint64(m.tile), m.formats.address, 0)
	return m.appendFiles(data, len(tiles), format)
}

// appendFiles asks twice for sizes, before and after byte stuffing, so that no file needs room
// for the worst case and all come back in one piece.
func (m *machine) appendFiles(data []byte, count int, format *jpeg.Format) ([]byte, []int) {
	plans, results := m.reserve(&m.plans, count*planSize), m.reserve(&m.results, 4*count)
	before, after := format.Headers(m.tile, m.tile)
	headers := m.put(&m.headers, slices.Concat(before, after))

	m.launch("plan_scans", count, threads, plans, results, m.slots, m.slotList, m.used.address, uint64(m.tile), m.formats.address)
	_, total := m.layOut(count)
	m.launch("write_scans", count, threads, m.reserve(&m.bits, total), m.bounds.address, results, plans,
		m.slots, m.slotList, m.used.address, uint64(m.tile), m.formats.address, uint64(len(before)+len(after)))
	sizes, total := m.layOut(count)
	m.launch("pack_files", count, threads, m.reserve(&m.files, total), m.bounds.address, plans,
		headers, uint64(len(before)), uint64(len(after)))
	return m.appendResult(data, total), sizes
}

// appendResult fetches the start of m.files.
func (m *machine) appendResult(data []byte, total int) []byte {
	if total > cap(data)-len(data) {
		data = append(m.allocHost(len(data)+total), data...)
	}
	data = data[:len(data)+total]
	m.download(data[len(data)-total:], m.files.address)
	return data
}

// layOut fetches the sizes that a kernel has left, and tells the next where each thing starts.
func (m *machine) layOut(count int) (sizes []int, total int) {
	found, starts := make([]uint32, count), make([]uint64, count)
	m.download(bytesOf(found), m.results.address)
	for i, size := range found {
		starts[i], sizes, total = uint64(total), append(sizes, int(size)), total+int(size)
	}
	m.put(&m.bounds, bytesOf(starts))
	return sizes, total
}
