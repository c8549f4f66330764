package jpeg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/warp/warp/internal/coef"
)

// ErrDamaged reports a file that breaks the standard.
var ErrDamaged = errors.New("damaged JPEG")

// ErrNoTable reports a scan that uses a table which the file does not define.
var ErrNoTable = damaged("a table is missing")

func damaged(what string) error { return fmt.Errorf("%w: %s", ErrDamaged, what) }

// A File is a baseline JPEG whose headers have been read.
type File struct {
	Format
	Width, Height int
	Scan          []byte
	// Marked says that the file itself tells RGB from YCbCr. Otherwise RGB is 0, and
	// the container knows better.
	Marked bool
}

type parser struct {
	*File
	quant             [4][64]uint16
	tables            [2][4]Table
	declared, scanned []component // by the frame's header and by the scan's
}

type component struct {
	name          byte
	h, v          int
	quant, dc, ac byte // which tables it uses
}

// Parse reads the headers of data. shared, which may be empty, is a TIFF's JPEGTables.
func Parse(data, shared []byte) (*File, error) {
	p := parser{File: new(File)}
	if len(shared) > 0 {
		if _, err := segments(shared, p.segment); err != nil {
			return nil, err
		}
		p.declared, p.Restart = nil, 0
	}
	scan, err := segments(data, p.segment)
	if err == nil && scan == nil {
		err = damaged("no scan")
	}
	if err == nil {
		err = p.format()
	}
	p.Scan = scan
	return p.File, err
}

// Profile returns the ICC profile in a JPEG of any process, if it has one.
func Profile(data []byte) (profile []byte, err error) {
	_, err = segments(data, func(marker byte, body []byte) error {
		if part, ok := bytes.CutPrefix(body, []byte("ICC_PROFILE\x00")); ok && marker == app2 && len(part) > 2 {
			profile = append(profile, part[2:]...)
		}
		return nil
	})
	return profile, err
}

// segments visits each segment up to the first scan's header, and returns what follows that.
func segments(data []byte, visit func(marker byte, body []byte) error) ([]byte, error) {
	data, ok := bytes.CutPrefix(data, []byte{0xff, soi})
	if !ok {
		return nil, damaged("no start marker")
	}
	return segmentsFrom(data, visit)
}

func segmentsFrom(data []byte, visit func(marker byte, body []byte) error) ([]byte, error) {
	for len(data) >= 2 && data[0] == 0xff {
		marker := data[1]
		if marker == eoi {
			return nil, nil
		}
		if marker == soi {
			break
		}
		if marker == 0xff {
			data = data[1:]
			continue
		}
		if len(data) < 4 {
			break
		}
		end := 2 + int(binary.BigEndian.Uint16(data[2:]))
		if end < 4 || end > len(data) {
			break
		}
		if err := visit(marker, data[4:end]); err != nil {
			return nil, err
		}
		if data = data[end:]; marker == sos {
			return data, nil
		}
	}
	return nil, damaged("its headers are cut short")
}

func (p *parser) segment(marker byte, body []byte) error {
	switch {
	case marker == sof0 || marker == sof1:
		return p.frame(body)
	case marker == dht:
		return p.huffman(body)
	case marker&0xf0 == sof0:
		return errors.New("progressive, lossless or arithmetic JPEG, which warp does not decode")
	case marker == dqt:
		return p.quantisation(body)
	case marker == sos:
		return p.scan(body)
	case marker == dri && len(body) == 2:
		p.Restart = int32(binary.BigEndian.Uint16(body))
	case marker == app0 && bytes.HasPrefix(body, []byte("JFIF\x00")):
		p.Marked, p.RGB = true, 0
	case marker == app14 && len(body) >= 12 && bytes.HasPrefix(body, []byte("Adobe")) && !p.Marked:
		p.Marked, p.RGB = true, 1-int32(min(body[11], 1))
	}
	return nil
}

func (p *parser) frame(body []byte) error {
	if len(body) < 6 || len(body) != 6+3*int(body[5]) || p.declared != nil {
		return damaged("a bad frame header")
	}
	if body[0] != 8 || body[5] == 0 || body[5] > coef.MaxComponents {
		return unsupported(int(body[5]), body[0])
	}
	p.Height, p.Width = int(binary.BigEndian.Uint16(body[1:])), int(binary.BigEndian.Uint16(body[3:]))
	if p.Width == 0 || p.Height == 0 {
		return damaged("no size")
	}
	for field := range slices.Chunk(body[6:], 3) {
		c := component{name: field[0], h: int(field[1] >> 4), v: int(field[1] & 15), quant: field[2]}
		if min(c.h, c.v) == 0 || max(c.h, c.v) > coef.MaxSampling || c.quant > 3 {
			return damaged("a bad frame header")
		}
		p.declared = append(p.declared, c)
	}
	return nil
}

func unsupported(components int, bits byte) error {
	return fmt.Errorf("JPEG with %d components of %d bits, which warp does not decode", components, bits)
}

func (p *parser) quantisation(body []byte) error {
	for len(body) > 0 {
		width, slot := 1+int(body[0]>>4), body[0]&15
		if width > 2 || slot > 3 || len(body) < 1+64*width {
			return damaged("a bad quantisation table")
		}
		for k := range 64 {
			if p.quant[slot][k] = uint16(body[1+k]); width == 2 {
				p.quant[slot][k] = binary.BigEndian.Uint16(body[1+2*k:])
			}
		}
		body = body[1+64*width:]
	}
	return nil
}

func (p *parser) huffman(body []byte) error {
	for len(body) > 0 {
		class, slot := body[0]>>4, body[0]&15
		if class > 1 || slot > 3 || len(body) < 17 {
			return damaged("a bad Huffman table")
		}
		table := Table{Counts: [16]uint8(body[1:])}
		symbols, space := 0, 0
		for i, count := range table.Counts {
			symbols, space = symbols+int(count), space+int(count)<<(15-i)
		}
		if symbols > len(table.Symbols) || space > 1<<16 || len(body) < 17+symbols {
			return damaged("a bad Huffman table")
		}
		copy(table.Symbols[:], body[17:17+symbols])
		p.tables[class][slot], body = table, body[17+symbols:]
	}
	return nil
}

func (p *parser) scan(body []byte) error {
	if len(body) < 6 || len(body) != 4+2*int(body[0]) {
		return damaged("a bad scan header")
	}
	p.scanned = nil
	left := p.declared // a scan keeps the frame's order
	for field := range slices.Chunk(body[1:len(body)-3], 2) {
		i := slices.IndexFunc(left, func(c component) bool { return c.name == field[0] })
		if i < 0 || field[1]>>4 > 3 || field[1]&15 > 3 {
			return damaged("a bad scan header")
		}
		c := left[i]
		c.dc, c.ac = field[1]>>4, field[1]&15
		if p.quant[c.quant][0] == 0 || p.tables[0][c.dc].Counts == [16]uint8{} || p.tables[1][c.ac].Counts == [16]uint8{} {
			return ErrNoTable
		}
		p.scanned, left = append(p.scanned, c), left[i+1:]
	}
	return nil
}

// format sets the file's Format, if one can describe it.
func (p *parser) format() error {
	all := p.scanned
	switch {
	case len(p.declared) != 1 && len(p.declared) != 3:
		return unsupported(len(p.declared), 8)
	case len(all) != len(p.declared):
		return damaged("its first scan does not hold every component")
	}
	p.Components, p.H, p.V = int32(len(all)), 1, 1
	for i, c := range all {
		p.Quant[i], p.Tables[i] = p.quant[c.quant], [2]Table{p.tables[0][c.dc], p.tables[1][c.ac]}
	}
	if len(all) == 1 {
		return nil
	}
	if all[0].h > 2 || all[0].v > all[0].h || all[1].h*all[1].v*all[2].h*all[2].v > 1 {
		return errors.New("JPEG that is not sampled 4:4:4, 4:2:2 or 4:2:0, which warp does not decode")
	}
	p.H, p.V = int32(all[0].h), int32(all[0].v)
	if !p.Marked && all[0].name == 'R' && all[1].name == 'G' && all[2].name == 'B' {
		p.Marked, p.RGB = true, 1
	}
	return nil
}
