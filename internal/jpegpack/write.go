package jpegpack

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/jpeg"
)

// An encodeTable has, for each symbol, its code with room for the bits that follow it, and in
// the low byte the length of both.
type encodeTable struct {
	source jpeg.Table
	codes  [2 * 256]uint64 // a size of 16, which no symbol has, lands in the upper half
}

// noCode marks a symbol that the table lacks.
const noCode = 0x80

func (t *encodeTable) build(source *jpeg.Table) {
	if t.source == *source {
		return
	}
	t.source = *source
	for i := range t.codes {
		t.codes[i] = noCode
	}
	source.Codes(func(symbol uint8, code, length uint32) {
		run, size := symbol>>4, symbol&15
		if entry := &t.codes[16*size+run]; *entry == noCode {
			*entry = uint64(code)<<(8+size) | uint64(length+uint32(size))
		}
	})
}

// A scanWriter turns spans into scan data.
type scanWriter struct {
	tables [coef.MaxComponents][2]encodeTable

	data    []byte // whole bytes, not yet stuffed
	pending uint64 // its low count bits follow them
	count   uint64
	seen    uint64 // every entry used, ORed together
}

// flushSize is how many bytes a scanWriter gathers before it stuffs them.
const flushSize = 4096

// append adds a span's bytes to dst. It fails if a table lacks a code, or if dst passes limit bytes.
func (w *scanWriter) append(dst []byte, s *Span, blocks []coef.Block, limit int) (_ []byte, ok bool) {
	l := s.Layout
	for i := range l.Tables {
		w.tables[i][0].build(&l.Tables[i][0])
		w.tables[i][1].build(&l.Tables[i][1])
	}
	w.data, w.pending, w.count, w.seen = w.data[:0], 0, uint64(s.Skip), 0
	drop := min(s.Skip, 1)
	var dc [coef.MaxComponents]int16
	untilMarker, marker := s.First, s.Marker
	for len(blocks) > 0 && len(dst) <= limit {
		for i := range l.Components {
			for range l.Components[i].H * l.Components[i].V {
				w.block(&blocks[0], blocks[0][0]-dc[i], &w.tables[i])
				dc[i], blocks = blocks[0][0], blocks[1:]
			}
		}
		untilMarker--
		restart := untilMarker == 0 && len(blocks) > 0
		if restart && w.count > 0 {
			w.data, w.count = append(w.data, byte((w.pending+1)<<(8-w.count)-1)), 0
		}
		if len(w.data) >= flushSize || len(w.data) > 0 && (restart || len(blocks) == 0) {
			dst, w.data, drop = appendStuffed(dst, w.data[drop:]), w.data[:0], 0
		}
		if restart {
			dst = append(dst, 0xff, byte(firstRestart+marker))
			dc, untilMarker, marker = [coef.MaxComponents]int16{}, l.Restart, (marker+1)%8
		}
	}
	return dst, w.seen&noCode == 0 && len(dst) <= limit
}

func (w *scanWriter) block(b *coef.Block, dc int16, tables *[2]encodeTable) {
	start := len(w.data)
	w.data = slices.Grow(w.data, maxBlockSize)
	out := (*[maxBlockSize]byte)(w.data[start : start+maxBlockSize])
	// count is the bits since the start of out, and each put rewrites the last, unfinished byte.
	pending, count, seen := w.pending, w.count, w.seen
	put := func(entry, extra uint64) {
		length := entry & 31
		pending, seen = pending<<length|entry>>8|extra, seen|entry
		binary.BigEndian.PutUint64(out[uint8(count/8):], pending<<(-(count%8+length)&63))
		count += length
	}
	size, extra := magnitude(dc)
	put(tables[0].codes[16*size&511], extra)
	ac, last := &tables[1].codes, uint64(0)
	for nonzero := b.Nonzero() &^ 1; nonzero != 0; nonzero &= nonzero - 1 {
		k := uint64(bits.TrailingZeros64(nonzero)) & 63
		run := k - last - 1
		for ; run > 15; run -= 16 {
			put(ac[sixteenZeros>>4], 0)
		}
		size, extra = magnitude(b[k])
		put(ac[(16*size+run)&511], extra)
		last = k
	}
	if last < 63 {
		put(ac[endOfBlock], 0)
	}
	w.data, w.pending, w.count, w.seen = w.data[:start+int(count/8)], pending, count%8, seen
}

// magnitude returns how many bits a number takes, and those bits.
func magnitude(n int16) (size, extra uint64) {
	sign := int64(n) >> 63
	size = uint64(bits.Len64(uint64(int64(n)^sign-sign)<<1|1)) - 1
	return size, uint64(int64(n)+sign) & (1<<(size&63) - 1)
}

// appendStuffed adds data with a zero after each 0xff, which would otherwise start a marker.
func appendStuffed(dst, data []byte) []byte {
	for {
		i := bytes.IndexByte(data, 0xff)
		if i < 0 {
			return append(dst, data...)
		}
		dst, data = append(append(dst, data[:i+1]...), stuffing), data[i+1:]
	}
}
