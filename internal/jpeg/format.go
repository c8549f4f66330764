// Package jpeg codes baseline JPEG in integers, so that every engine gets the same bytes
// and pixels. Its decoding gives the pixels of libjpeg-turbo's default settings.
// kernels/slides/ is its twin on the GPU.
package jpeg

import "encoding/binary"

// A Format is all that it takes to decode a scan. The GPU reads it as it lies in memory.
type Format struct {
	Components int32 // 1 or 3
	H, V       int32 // the first component's sampling factors, 1 or 2; the others have 1
	RGB        int32 // 1 if three components are not YCbCr
	Restart    int32 // MCUs between restart markers, or 0
	Rounding   int32 // the eighths of a step that quantising adds to a magnitude; 4 rounds to the nearest
	Quant      [3][64]uint16
	Tables     [3][2]Table // DC and AC, by component
}

// A Table is a Huffman table as a DHT segment holds it.
type Table struct {
	Counts  [16]uint8 // of the codes of each length
	Symbols [256]uint8
}

// A Colour is one of the layouts that warp writes.
type Colour int

// The layouts.
const (
	Grey Colour = iota
	YCbCr444
	YCbCr420
	RGB
)

// natural maps a coefficient's place in the scan to its place in the block.
var natural = [64]uint8{
	0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5, 12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13, 6, 7, 14, 21, 28,
	35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63,
}

// The luma and chroma tables of ITU-T T.81, annex K.
var baseQuant = [2][64]uint8{{
	16, 11, 10, 16, 24, 40, 51, 61, 12, 12, 14, 19, 26, 58, 60, 55, 14, 13, 16, 24, 40, 57, 69, 56, 14, 17, 22, 29, 51, 87, 80, 62,
	18, 22, 37, 56, 68, 109, 103, 77, 24, 35, 55, 64, 81, 104, 113, 92, 49, 64, 78, 87, 103, 121, 120, 101, 72, 92, 95, 98, 112, 100, 103, 99,
}, {
	17, 18, 24, 47, 99, 99, 99, 99, 18, 21, 26, 66, 99, 99, 99, 99, 24, 26, 56, 99, 99, 99, 99, 99, 47, 66, 99, 99, 99, 99, 99, 99,
	99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99,
}}

// NewFormat returns the format for a quality from 1 to 100, on libjpeg's scale. It has no
// Huffman tables, since each file gets its own.
func NewFormat(colour Colour, quality int) *Format {
	f := &Format{Components: 3, H: 1, V: 1, Rounding: 4}
	switch colour {
	case Grey:
		f.Components = 1
	case YCbCr420:
		f.H, f.V = 2, 2
	case RGB:
		f.RGB = 1
	}
	percent := 200 - 2*quality
	if quality < 50 {
		percent = 5000 / quality
	}
	for c := range f.Quant {
		for k, at := range natural {
			f.Quant[c][k] = uint16(min(max((int(baseQuant[f.quantTable(c)][at])*percent+50)/100, 1), 255))
		}
	}
	return f
}

func (f *Format) quantTable(component int) int {
	return min(component, 1) * int(1-f.RGB)
}

// lumaBlocks and mcuBlocks count the blocks of one MCU.
func (f *Format) lumaBlocks() int { return int(f.H * f.V) }
func (f *Format) mcuBlocks() int  { return f.lumaBlocks() + int(f.Components) - 1 }

// mcus returns the size of an image in MCUs.
func (f *Format) mcus(width, height int) (across, down int) {
	return (width + 8*int(f.H) - 1) / (8 * int(f.H)), (height + 8*int(f.V) - 1) / (8 * int(f.V))
}

// component returns the component of an MCU's block number k.
func (f *Format) component(k int) int { return max(k-f.lumaBlocks()+1, 0) }

// Markers.
const (
	sof0  = 0xc0
	sof1  = 0xc1
	dht   = 0xc4
	rst0  = 0xd0
	soi   = 0xd8
	eoi   = 0xd9
	sos   = 0xda
	dqt   = 0xdb
	dri   = 0xdd
	app0  = 0xe0
	app2  = 0xe2
	app14 = 0xee
)

func appendSegment(file []byte, marker byte, body []byte) []byte {
	return append(binary.BigEndian.AppendUint16(append(file, 0xff, marker), uint16(len(body)+2)), body...)
}

// Headers returns what a file of this format has before and after its Huffman tables.
func (f *Format) Headers(width, height int) (before, after []byte) {
	before = []byte{0xff, soi}
	names := "\x01\x02\x03"
	if f.RGB == 1 {
		before, names = appendSegment(before, app14, []byte("Adobe\x00\x64\x00\x00\x00\x00\x00")), "RGB"
	} else if f.Components == 3 {
		before = appendSegment(before, app0, []byte("JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00"))
	}
	var quant []byte
	frame := []byte{8, byte(height >> 8), byte(height), byte(width >> 8), byte(width), byte(f.Components)}
	scan := []byte{byte(f.Components)}
	for c := range int(f.Components) {
		if f.quantTable(c) == c {
			quant = append(quant, byte(c))
			for _, q := range f.Quant[c] {
				quant = append(quant, byte(q))
			}
		}
		frame = append(frame, names[c], 0x11, byte(f.quantTable(c)))
		scan = append(scan, names[c], byte(min(c, 1)*0x11))
	}
	frame[7] = byte(f.H<<4 | f.V)
	return appendSegment(appendSegment(before, dqt, quant), sof0, frame), appendSegment(nil, sos, append(scan, 0, 63, 0))
}
