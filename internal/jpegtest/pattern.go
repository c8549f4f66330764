package jpegtest

import (
	"bytes"
	"encoding/binary"
	"image"
	stdjpeg "image/jpeg"
	"math/rand/v2"

	"github.com/warp/warp/internal/jpeg"
)

// A Pattern describes a file of random coefficients, in layouts that warp itself never writes.
// It has the standard's tables, and an encoder that shares no code with warp's.
type Pattern struct {
	Sampling     []byte // of each component: across in the high four bits, down in the low
	OneTable     bool   // for all components
	Across, Down int    // MCUs
	Restart      int    // MCUs between restart markers, or 0
	Detail       int    // the most AC coefficients in a block
	Bits         int    // the most in a coefficient, up to 10
	Seed         uint64
}

// File returns the file.
func (p Pattern) File() []byte {
	file := p.header()
	header, _ := jpeg.AppendHeader(nil, file)
	layout, err := jpeg.ParseLayout(header)
	if err != nil {
		panic(err)
	}
	w := patternWriter{Pattern: p, data: file, random: rand.New(rand.NewPCG(p.Seed, 0))}
	codes := make([][2][256][2]uint32, len(layout.Tables))
	for c := range codes {
		for class := range 2 {
			layout.Tables[c][class].Codes(func(symbol uint8, code, length uint32) { codes[c][class][symbol] = [2]uint32{code, length} })
		}
	}
	for mcu := range p.Across * p.Down {
		if p.Restart > 0 && mcu > 0 && mcu%p.Restart == 0 {
			w.marker(0xd0 + byte((mcu/p.Restart-1)%8))
		}
		for c, component := range layout.Components {
			for range component.H * component.V {
				w.block(&codes[c])
			}
		}
	}
	w.marker(0xd9)
	return w.data
}

func (p Pattern) header() []byte {
	var standard bytes.Buffer
	_ = stdjpeg.Encode(&standard, image.NewRGBA(image.Rect(0, 0, 8, 8)), nil) // a buffer takes any write
	file, count := append([]byte{0xff, 0xd8}, jpeg.Tables(standard.Bytes())...), byte(len(p.Sampling))
	file = binary.BigEndian.AppendUint16(append(file, 0xff, 0xdd, 0, 4), uint16(p.Restart))
	file = binary.BigEndian.AppendUint16(append(file, 0xff, 0xc0, 0, 8+3*count, 8), uint16(8*p.Down*int(p.Sampling[0]&15)))
	file = append(binary.BigEndian.AppendUint16(file, uint16(8*p.Across*int(p.Sampling[0]>>4))), count)
	scan := []byte{0xff, 0xda, 0, 6 + 2*count, count}
	for c := range count {
		table := c % 2
		if p.OneTable {
			table = 0
		}
		file, scan = append(file, c, p.Sampling[c], table), append(scan, c, 0x11*table)
	}
	return append(append(file, scan...), 0, 63, 0)
}

type patternWriter struct {
	Pattern
	random         *rand.Rand
	data           []byte
	pending, count uint32
}

func (w *patternWriter) put(code, length uint32) {
	for w.pending, w.count = w.pending<<length|code, w.count+length; w.count >= 8; w.count -= 8 {
		if w.data = append(w.data, byte(w.pending>>(w.count-8))); w.data[len(w.data)-1] == 0xff {
			w.data = append(w.data, 0)
		}
	}
}

func (w *patternWriter) marker(marker byte) {
	w.put(1<<(-w.count%8)-1, -w.count%8)
	w.data = append(w.data, 0xff, marker)
}

func (w *patternWriter) block(codes *[2][256][2]uint32) {
	symbol := func(class, run, size int) {
		code := codes[class][16*run+size]
		w.put(code[0], code[1])
		w.put(w.random.Uint32N(1<<size), uint32(size))
	}
	symbol(0, 0, w.random.IntN(w.Bits+1))
	k := 0
	for range w.random.IntN(w.Detail + 1) {
		// Nearly all symbols are the same one, which the standard's tables do not expect.
		run, size := 0, w.Bits
		if w.random.IntN(32) == 0 {
			run, size = w.random.IntN(50), 1+w.random.IntN(w.Bits)
		}
		if k+run >= 63 {
			break
		}
		for k += run + 1; run > 15; run -= 16 {
			symbol(1, 15, 0)
		}
		symbol(1, run, size)
	}
	if k < 63 {
		symbol(1, 0, 0)
	}
}
