package jpegcuda

import (
	"slices"

	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/jpegpack"
)

// Unpack fills each frame's content on the device, or sets its Err. Packed must be on the device
// too, and may share memory with Content, which it overwrites. The error is the GPU's.
func (c *Coder) Unpack(frames []*Frame) error {
	eachOnHost(frames, (*Frame).parse)
	frames = slices.DeleteFunc(slices.Clone(frames), func(f *Frame) bool { return f.Err != nil })
	var literals []cudadriver.Copy
	for _, f := range frames {
		literals = append(literals, cudadriver.Copy{Host: f.Content, Device: f.ContentAt})
	}
	c.stream.UploadAll(literals)
	for round := range fitting(frames, c.room) {
		c.loadCodes(round)
		for pass := range fitting(groupsOf(round), c.room) {
			if err := c.unpackGroups(pass); err != nil {
				return err
			}
		}
	}
	return nil
}

// parse sets the frame's groups, with offsets in Packed, and puts the literals in Content.
func (f *Frame) parse(s *hostScratch) {
	var p jpegpack.Packing
	rest, coefficients, err := s.coder.Read(f.Packed)
	if err == nil {
		p, err = jpegpack.Parse(rest, coefficients, len(f.Content))
	}
	if f.Err = err; err != nil {
		return
	}
	for _, g := range p.Groups {
		g.Offset += len(f.Packed) - len(coefficients)
		f.groups = append(f.groups, group{Group: g, frame: f})
		for i := range g.Spans {
			f.book.add(g.Spans[i].Header)
		}
	}
	f.checkNeeds()
	p.PlaceLiterals(f.Content)
}

func (c *Coder) unpackGroups(pass []group) error {
	groups := c.loadSpans(pass)
	for i, g := range pass {
		groups[i].Data, groups[i].Size = g.frame.PackedAt+cudadriver.Pointer(g.Offset), g.Size
	}
	bad, err := c.coef.Decode(groups)
	if err != nil {
		return err
	}
	for i, g := range pass {
		if bad[i] {
			g.frame.Err = coef.ErrMalformed
		}
	}
	c.runSpans("write_spans")
	err = c.stream.Wait()
	c.failSpans(pass, jpegpack.ErrSpan)
	return err
}
