package dicom

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/warp/warp/internal/slide/raster"
)

const (
	maxDepth = 16
	// maxHeader bounds the memory of a header, in which an element counts elementCost at least.
	maxHeader, elementCost = 16*raster.MaxTiles + 2*raster.MaxMetadata, 512
)

var errDamaged = errors.New("its DICOM header is damaged or cut short")

// A parser keeps its first error, and gives zeros from then on.
type parser struct {
	in           *bufio.Reader
	offset, size int64
	spent        int64 // of maxHeader
	err          error
	// eachFrame takes the per-frame groups, which are too many to keep.
	eachFrame func(dataset)
}

func newParser(file *io.SectionReader, offset int64) *parser {
	return &parser{in: bufio.NewReader(io.NewSectionReader(file, offset, file.Size())), offset: offset, size: file.Size()}
}

// parseAttributes reads what dataset.encode wrote.
func parseAttributes(data []byte) (dataset, error) {
	p := newParser(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), 0)
	d := p.elements(false, 0, func() bool { return p.offset < p.size })
	return d, p.err
}

func (p *parser) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *parser) read(n int64) []byte {
	if p.spent += n; n > p.size-p.offset {
		p.fail(errDamaged)
	} else if p.spent > maxHeader {
		p.fail(fmt.Errorf("its DICOM header takes more than %d bytes", maxHeader))
	}
	if p.err != nil {
		return make([]byte, min(n, 8))
	}
	data := make([]byte, n)
	_, p.err = io.ReadFull(p.in, data)
	p.offset += n
	return data
}

func tagOf(head []byte) tag { return tag(le.Uint16(head))<<16 | tag(le.Uint16(head[2:])) }

func (p *parser) peek() tag {
	head, err := p.in.Peek(4)
	if err != nil {
		return 0
	}
	return tagOf(head)
}

func (p *parser) header(implicit bool) (t tag, vr string, length uint32) {
	p.spent += elementCost
	head := p.read(8)
	t, vr = tagOf(head), string(head[4:6])
	switch {
	case implicit || t>>16 == item>>16:
		return t, "UN", le.Uint32(head[4:])
	case longForm(vr):
		return t, vr, le.Uint32(p.read(4))
	case min(vr[0], vr[1]) < 'A' || max(vr[0], vr[1]) > 'Z':
		p.fail(errDamaged)
	}
	return t, vr, uint32(le.Uint16(head[6:]))
}

// elements reads for as long as more says so.
func (p *parser) elements(implicit bool, depth int, more func() bool) dataset {
	d := dataset{}
	for p.err == nil && more() {
		t, vr, length := p.header(implicit)
		if _, twice := d[t]; twice || t>>16 == item>>16 {
			p.fail(errDamaged)
		}
		unstated := vr == "UN"
		if unstated {
			vr = t.vr()
		}
		switch {
		case vr == "SQ", vr == "UN" && length == undefinedLength:
			d[t] = sequence(p.items(t, length, unstated, depth+1)...)
		case length == undefinedLength: // the fragments of an icon
			for t, _, length := p.header(true); t == item && p.err == nil; t, _, length = p.header(true) {
				p.read(int64(length))
			}
		default:
			d[t] = element{vr: vr, value: p.read(int64(length))}
		}
	}
	return d
}

// within returns a function that says whether more lies within a length, or before a delimiter.
func (p *parser) within(length uint32, delimiter tag) func() bool {
	end := p.offset + int64(length)
	return func() bool {
		if length != undefinedLength {
			if p.offset > end {
				p.fail(errDamaged)
			}
			return p.offset < end
		}
		if p.peek() != delimiter {
			return true
		}
		p.read(8)
		return false
	}
}

func (p *parser) items(of tag, length uint32, implicit bool, depth int) (items []dataset) {
	if depth > maxDepth {
		p.fail(fmt.Errorf("its DICOM sequences nest more than %d deep", maxDepth))
	}
	for more := p.within(length, sequenceDelimiter); p.err == nil && more(); {
		spent := p.spent
		t, _, length := p.header(true)
		if t != item {
			p.fail(errDamaged)
		}
		d := p.elements(implicit, depth, p.within(length, itemDelimiter))
		if of == perFrameGroups && depth == 1 && p.eachFrame != nil {
			p.eachFrame(d)
			p.spent = spent
		} else {
			items = append(items, d)
		}
	}
	return items
}
