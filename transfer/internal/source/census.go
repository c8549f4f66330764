package source

import (
	"context"
	"math"
	"strconv"

	"github.com/warp/warp/protocol"
)

const (
	maxRemembered = 250_000 // entries that samples are drawn from; later ones are only counted
	stretches     = 32      // places in the tree that a sample comes from
)

// A Census is the size of a tree, from which scale models of it can be drawn.
type Census struct {
	Files, Bytes int64
	Partial      bool // the walk was cut short

	count   int64 // of files, directories and symbolic links
	entries []*Entry
}

// Census walks the tree until ctx ends.
func (t *Tree) Census(ctx context.Context) *Census {
	c := &Census{}
	for e := range t.Walk {
		if c.Partial = ctx.Err() != nil; c.Partial {
			break
		}
		if e.Problem == nil && e.Kind != protocol.Hardlink {
			c.add(e)
		}
	}
	return c
}

func (c *Census) add(e *Entry) {
	if c.count++; c.count <= maxRemembered {
		c.entries = append(c.entries, e)
	}
	if e.Kind == protocol.File {
		c.Files++
		c.Bytes += e.Size
	}
}

// Repeat makes the census of one file that of so many copies of it.
func (c *Census) Repeat(copies int) {
	for n := 1; n < copies; n++ {
		e := *c.entries[0]
		e.Name += strconv.Itoa(n)
		e.Path = e.Name
		c.add(&e)
	}
}

// Weight is the work of sending everything, where an entry counts as perEntry
// bytes besides its content.
func (c *Census) Weight(perEntry int64) int64 {
	return c.Bytes + c.count*perEntry
}

// A Sample is a tree in miniature.
type Sample struct {
	*Tree
	Files, Bytes int64
	Share        float64 // of the whole tree's weight
}

// Sample lays the entries end to end by weight, and takes what lies in evenly
// spaced stretches that add up to about weight. A file is cut to its part in
// them. Phase, from 0 to 1, shifts the stretches, so that one sample does not
// find another's content in the page cache.
func (c *Census) Sample(weight, perEntry int64, phase float64) Sample {
	var remembered float64
	for _, e := range c.entries {
		remembered += float64(e.Size + perEntry)
	}
	period := remembered / stretches
	length := min(period, float64(weight)/stretches)
	lead := phase * (period - length)
	covered := func(end float64) float64 {
		periods := math.Floor(end / period)
		return periods*length + min(max(end-periods*period-lead, 0), length)
	}

	s := Sample{Tree: &Tree{}}
	var above []*Entry // the directories that hold an entry, of which the first taken are in the sample
	var taken int
	var start, end float64
	for _, e := range c.entries {
		above, taken = append(above[:e.Depth], e), min(taken, e.Depth)
		start, end = end, end+float64(e.Size+perEntry)
		share := (covered(end) - covered(start)) / (end - start)
		if share <= 0 {
			continue
		}
		for ; taken < len(above); taken++ {
			s.take(above[taken], share, phase)
		}
	}
	s.Share = float64(s.Bytes+int64(len(s.sample))*perEntry) / float64(c.Weight(perEntry))
	return s
}

func (s *Sample) take(whole *Entry, share, phase float64) {
	e := *whole
	if e.Linked = false; e.Kind == protocol.File {
		e.Size = min(e.Size, int64(math.Ceil(share*float64(e.Size))))
		e.File = &File{path: e.File.path, stamp: e.File.stamp, skip: int64(phase*float64(whole.Size-e.Size)) / protocol.ChunkSize}
		s.Files++
		s.Bytes += e.Size
	}
	if e.Depth == 0 {
		s.roots = append(s.roots, root{name: e.Name})
	}
	s.sample = append(s.sample, &e)
}
