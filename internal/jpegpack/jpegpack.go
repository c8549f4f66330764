// Package jpegpack compresses the JPEG data in any bytes, and gives back exactly those bytes.
// docs/frames.md specifies the format.
//
// Pack looks for scans (find.go) and decodes what it can of each into spans of whole MCUs
// (read.go, split.go). It keeps a span only if writing its coefficients again (write.go) gives the
// bytes that it came from. Package coef compresses the coefficients. All other bytes, the literals,
// go through zstd (rest.go): headers, containers, and whatever is odd or damaged.
//
// A Coder does all of that on one core. The GPU engine has kernels for the work on coefficients,
// and takes the other steps from here: Find, Recorder, RestCoder and Parse.
package jpegpack

import (
	"cmp"
	"errors"
	"slices"

	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/jpeg"
)

// Limits on one packing, which bound the memory and the time that it takes.
const (
	// MaxSpans is the most spans.
	MaxSpans = 8192
	// MaxHeaders is the most different headers.
	MaxHeaders = 2048
	// GroupBlocks is the most blocks that share a model, and so are in memory at once.
	// Every group but the last has at least half as many.
	GroupBlocks = 1 << 16

	maxHeaderSize = 4096
	maxRest       = 1 << 20
	// blocksPerByte follows from the two codes that every block has at least.
	blocksPerByte = 4
)

// ErrSpan reports a span whose blocks are not what its record says.
var ErrSpan = errors.New("a span has coefficients that its tables cannot code, or that make another size")

// A Header is the segments that describe a scan.
type Header struct {
	*jpeg.Layout
	text string
}

// A Span is a run of MCUs from one scan. It stands for the whole bytes that they fill.
type Span struct {
	*Header
	Start, Size int // in the content
	MCUs        int
	Skip        int // bits of the first byte that come before the span; unless 0, that byte is a literal
	// First is how many MCUs come before the first restart marker, or 0 if there is none,
	// and Marker is that marker's number.
	First, Marker int
}

// Blocks returns how many blocks the span has.
func (s *Span) Blocks() int { return s.MCUs * s.MCUBlocks() }

// A Coder holds scratch memory, up to about 30 MB. It is not for concurrent use. The zero
// value is ready.
type Coder struct {
	coef   coef.Coder
	rest   RestCoder
	reader scanReader
	writer scanWriter
	blocks []coef.Block // of the present group
	images []coef.Image // likewise

	// These are for Pack alone.
	recorder              Recorder
	blockCount            int
	coefficients, scratch []byte
}

// Pack writes content's packing to dst and returns its size, or 0 unless that is less than
// content's. The hints are in order of offset.
func (c *Coder) Pack(dst, content []byte, hints []Hint) (size int) {
	rest, coefficients := c.split(content, hints)
	// Zstd alone wins where images repeat, or where there are none.
	size = c.rest.WriteAlone(dst[:len(content)], content, len(coefficients) > 0)
	if room := cmp.Or(size, len(content)) - len(coefficients); len(coefficients) > 0 && room > 0 {
		if n := c.rest.Write(dst[:room], rest); n > 0 {
			size = n + copy(dst[n:], coefficients)
		}
	}
	return size
}

// Unpack fills content from what Pack wrote, which it does not trust.
func (c *Coder) Unpack(content, packed []byte) error {
	rest, coefficients, err := c.rest.Read(packed)
	if err != nil {
		return err
	}
	return c.join(content, rest, coefficients)
}

func (c *Coder) join(content, rest, coefficients []byte) error {
	p, err := Parse(rest, coefficients, len(content))
	if err != nil {
		return err
	}
	p.PlaceLiterals(content)
	for _, g := range p.Groups {
		c.blocks, c.images = slices.Grow(c.blocks[:0], g.Blocks), c.images[:0]
		for i := range g.Spans {
			c.addImage(&g.Spans[i])
		}
		if err := c.coef.Decode(c.images, coefficients[g.Offset:][:g.Size]); err != nil {
			return err
		}
		for i := range g.Spans {
			s := &g.Spans[i]
			// A span that is too long outgrows this capacity, and so leaves the content alone.
			out, ok := c.writer.append(content[s.Start:s.Start:s.Start+s.Size], s, c.images[i].Blocks, s.Size)
			if !ok || len(out) != s.Size {
				return ErrSpan
			}
		}
	}
	return nil
}

// addImage gives a span the group's next blocks.
func (c *Coder) addImage(s *Span) {
	start := len(c.blocks)
	c.blocks = c.blocks[:start+s.Blocks()]
	c.images = append(c.images, s.Image(c.blocks[start:]))
}
