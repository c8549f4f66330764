package jpeg

import (
	"bytes"

	"github.com/warp/warp/internal/coef"
)

// maxMCUBlocks is the standard's limit on the blocks of an MCU.
const maxMCUBlocks = 10

// A Layout is all that it takes to go between a scan's bits and its coefficients. Unlike a
// Format, it allows any sampling and up to four components.
type Layout struct {
	Across     int // MCUs in a row
	Restart    int // MCUs between restart markers, or 0
	Components []coef.Component
	Tables     [][2]Table // DC and AC, by component
}

// AppendHeader adds the segments of a file that ParseLayout needs to header. It also returns
// where the first scan's data starts in the file, or 0 if it comes to no scan.
func AppendHeader(header, file []byte) (_ []byte, scan int) {
	if !bytes.HasPrefix(file, []byte{0xff, soi}) {
		return header, 0
	}
	return appendHeader(header, file, 2)
}

// NextHeader is like AppendHeader for the data that follows a scan, in a file that has a scan
// for each component. It overwrites that scan's header.
func NextHeader(header, data []byte) (_ []byte, scan int) {
	const oneComponent = "\xff\xda\x00\x08\x01"
	last := len(header) - 10
	if last < 0 || !bytes.HasPrefix(header[last:], []byte(oneComponent)) || !bytes.HasSuffix(header, []byte{0, 63, 0}) {
		return header, 0
	}
	return appendHeader(header[:last], data, 0)
}

func appendHeader(header, data []byte, at int) (_ []byte, scan int) {
	rest, _ := segmentsFrom(data[at:], func(marker byte, body []byte) error {
		if marker&0xf0 == sof0 || marker == dqt || marker == dri || marker == sos {
			header = appendSegment(header, marker, body)
		}
		return nil
	})
	if rest == nil {
		return header, 0
	}
	return header, len(data) - len(rest)
}

// ParseLayout reads a header: the segments of a file, without the start marker, up to and
// including the first scan's.
func ParseLayout(header []byte) (*Layout, error) {
	p := parser{File: new(File)}
	rest, err := segmentsFrom(header, p.segment)
	if err != nil {
		return nil, err
	}
	if rest == nil || len(rest) > 0 {
		return nil, damaged("its header does not end with a scan's")
	}
	l := &Layout{Restart: int(p.Restart), Components: make([]coef.Component, len(p.scanned)), Tables: make([][2]Table, len(p.scanned))}
	widest, blocks := 0, 0
	for _, c := range p.declared {
		widest = max(widest, c.h)
	}
	for i, c := range p.scanned {
		l.Components[i] = coef.Component{H: c.h, V: c.v, Quant: p.quant[c.quant]}
		l.Tables[i] = [2]Table{p.tables[0][c.dc], p.tables[1][c.ac]}
		blocks += c.h * c.v
	}
	width := p.Width
	if first := &l.Components[0]; len(l.Components) == 1 {
		// An MCU of one component is one block, whatever its sampling.
		width, widest, first.H, first.V = (width*first.H+widest-1)/widest, 1, 1, 1
	} else if blocks > maxMCUBlocks {
		return nil, damaged("too many blocks in an MCU")
	}
	l.Across = (width + 8*widest - 1) / (8 * widest)
	return l, nil
}

// Image returns an image of this layout with the given blocks.
func (l *Layout) Image(blocks []coef.Block) coef.Image {
	return coef.Image{Across: l.Across, Components: l.Components, Blocks: blocks}
}

// MCUBlocks returns the number of blocks in an MCU.
func (l *Layout) MCUBlocks() int {
	m := l.Image(nil)
	return m.MCUBlocks()
}

// Tables returns a file's segments that define tables, as far as its header is sound.
func Tables(file []byte) (tables []byte) {
	_, _ = segments(file, func(marker byte, body []byte) error {
		if marker == dqt || marker == dht {
			tables = appendSegment(tables, marker, body)
		}
		return nil
	})
	return tables
}

// Codes visits each symbol of a table with its code, the shortest first.
func (t *Table) Codes(visit func(symbol uint8, code, length uint32)) {
	code, symbols := uint32(0), t.Symbols[:]
	for i, count := range t.Counts {
		for _, symbol := range symbols[:count] {
			visit(symbol, code, uint32(i+1))
			code++
		}
		code, symbols = 2*code, symbols[count:]
	}
}
