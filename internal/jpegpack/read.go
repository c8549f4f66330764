package jpegpack

import (
	"bytes"
	"encoding/binary"

	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/jpeg"
)

const (
	endOfBlock   = 0x00
	sixteenZeros = 0xf0

	lookupBits = 10
	// maxBlockSize bounds the bytes of one block, at 31 bits a coefficient, and a word more.
	maxBlockSize = 256 + 8
)

// A decodeTable finds the symbol that some bits begin with. An entry is
// symbol<<8 | the length of its code and of the bits that follow it; 0 is no symbol.
type decodeTable struct {
	source jpeg.Table
	short  [1 << lookupBits]uint16
	long   []longCode
}

type longCode struct{ last, entry uint16 } // last is the highest 16 bits that begin with the code

func (t *decodeTable) build(source *jpeg.Table) {
	if t.source == *source {
		return
	}
	*t = decodeTable{source: *source, long: t.long[:0]}
	source.Codes(func(symbol uint8, code, length uint32) {
		entry := uint16(symbol)<<8 | uint16(length) + uint16(symbol&15)
		if length > lookupBits {
			t.long = append(t.long, longCode{uint16((code+1)<<(16-length) - 1), entry})
			return
		}
		for i := range uint32(1) << (lookupBits - length) {
			t.short[code<<(lookupBits-length)+i] = entry
		}
	})
}

func (t *decodeTable) entry(bits uint64) uint {
	if entry := t.short[bits>>(64-lookupBits)]; entry != 0 {
		return uint(entry)
	}
	for _, code := range t.long {
		if uint16(bits>>48) <= code.last {
			return uint(code.entry)
		}
	}
	return 0
}

// A scanReader decodes scan data one restart interval at a time.
type scanReader struct {
	data   []byte
	layout *jpeg.Layout
	tables [coef.MaxComponents][2]decodeTable

	interval []byte // without its stuffing, and followed by maxBlockSize zeros
	bit, end uint   // in interval
	next     int    // where the interval ends in data
	// interval[counted] is data[at].
	counted uint
	at      int
}

// start begins at data[at]. The scan ends with data.
func (r *scanReader) start(data []byte, at int, layout *jpeg.Layout) {
	r.data, r.layout = data, layout
	for i := range layout.Tables {
		r.tables[i][0].build(&layout.Tables[i][0])
		r.tables[i][1].build(&layout.Tables[i][1])
	}
	r.load(at)
}

// load reads the interval that starts at data[at].
func (r *scanReader) load(at int) {
	r.interval, r.bit, r.counted, r.at = r.interval[:0], 0, 0, at
	for {
		i := bytes.IndexByte(r.data[at:], 0xff)
		if i < 0 {
			i = len(r.data) - at
		}
		r.interval = append(r.interval, r.data[at:at+i]...)
		if at += i; at+1 >= len(r.data) || r.data[at+1] != stuffing {
			break
		}
		r.interval, at = append(r.interval, 0xff), at+2
	}
	r.next, r.end = at, 8*uint(len(r.interval))
	r.interval = append(r.interval, make([]byte, maxBlockSize)...)
}

// offset returns where the next whole byte is in data.
func (r *scanReader) offset() int {
	passed := r.interval[r.counted : (r.bit+7)/8]
	r.counted, r.at = r.counted+uint(len(passed)), r.at+len(passed)+bytes.Count(passed, []byte{0xff})
	return r.at
}

// more moves past the intervals that are used up, and reports whether any data is left.
func (r *scanReader) more() bool {
	for r.end-r.bit < 8 {
		if r.next+2 > len(r.data) {
			return false
		}
		r.load(r.next + 2)
	}
	return true
}

// atPadding reports whether all that is left of the interval is the ones that fill its last byte.
func (r *scanReader) atPadding() bool {
	left := r.end - r.bit
	return left == 0 || left < 8 && ^r.interval[r.bit/8]&(1<<left-1) == 0
}

// read decodes MCUs into blocks for as long as one span can hold them, and sets the span's
// fields but for its size. It reports whether bad data ended it.
func (r *scanReader) read(s *Span, blocks []coef.Block) (broken bool) {
	s.Start, s.Skip = r.offset(), int(r.bit%8)
	var dc [coef.MaxComponents]int16
	size, used := r.layout.MCUBlocks(), 0
	for sinceMarker, marker := 0, 0; used+size <= len(blocks); {
		before := r.bit
		if !r.mcu(blocks[used:], &dc) {
			// Running out of data is no error: a chunk ends where it ends.
			broken, r.bit = r.bit <= r.end, min(max(r.bit, before+1), r.end)
			return broken
		}
		used, s.MCUs, sinceMarker = used+size, s.MCUs+1, sinceMarker+1
		due := s.First > 0 && sinceMarker == r.layout.Restart
		if !r.atPadding() || r.next+2 > len(r.data) {
			if due || r.bit == r.end {
				break
			}
			continue
		}
		if s.First == 0 {
			s.First, s.Marker = s.MCUs, int(r.data[r.next+1]-firstRestart)
		} else if !due || r.data[r.next+1] != byte(firstRestart+(marker+1)%8) {
			break
		}
		marker, sinceMarker, dc = int(r.data[r.next+1]-firstRestart), 0, [coef.MaxComponents]int16{}
		r.load(r.next + 2)
	}
	return false
}

func (r *scanReader) mcu(blocks []coef.Block, dc *[coef.MaxComponents]int16) bool {
	next := 0
	for i := range r.layout.Components {
		for range r.layout.Components[i].H * r.layout.Components[i].V {
			b := &blocks[next]
			if !r.block(b, &r.tables[i]) || r.bit > r.end {
				return false
			}
			dc[i] += b[0]
			b[0], next = dc[i], next+1
		}
	}
	return true
}

// block decodes a block with its DC as a difference. It refuses codes that no encoder needs,
// since the writer would not give them back.
func (r *scanReader) block(b *coef.Block, tables *[2]decodeTable) bool {
	*b = coef.Block{}
	data, bit := (*[maxBlockSize]byte)(r.interval[r.bit/8:]), r.bit%8
	bits := binary.BigEndian.Uint64(data[:]) << bit
	entry := tables[0].entry(bits)
	if entry == 0 || entry>>8 > 15 {
		return false
	}
	b[0] = value(bits, entry)
	ok := true
	for k := uint(1); k < 64; k++ {
		// What is left of bits holds the next code, so looking it up need not wait for the load.
		rest := bits << (entry & 63)
		bit += entry & 63
		bits, entry = binary.BigEndian.Uint64(data[uint8(bit/8):])<<(bit%8), tables[1].entry(rest)
		if k += entry >> 12; entry&0xf00 != 0 && k < 64 {
			b[k] = value(bits, entry)
		} else if entry>>8 != sixteenZeros || k >= 63 {
			ok = entry != 0 && entry>>8 == endOfBlock && (k == 1 || b[(k-1)&63] != 0)
			break
		}
	}
	bit += entry & 63
	r.bit = r.bit&^7 + bit
	return ok
}

// value returns the number that follows the code in bits. Its first bit is 0 if it is negative.
func value(bits uint64, entry uint) int16 {
	all := uint64(1)<<(entry>>8&15) - 1
	n := bits >> (-entry & 63) & all
	return int16(n - all&uint64(int64(2*n-all)>>63))
}
