package jpegcuda

import (
	"errors"
	"slices"

	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/jpegpack"
)

// cutShares is the fewest shares that one thread block aligns.
const cutShares = alignThreads / 2

// Pack sets the Size of frames that are prepared and on the device, and queues the writing of their
// packings there. Packed must stay as it is until the stream is done. The error is the GPU's.
func (c *Coder) Pack(frames []*Frame) error {
	for round := range fitting(frames, c.room) {
		c.loadCodes(round)
		if err := c.findMCUs(round); err != nil {
			return err
		}
		eachOnHost(round, (*Frame).joinSpans)
		c.stream.UploadAll(packedSoFar(round))
		for pass := range fitting(groupsOf(round), c.room) {
			if err := c.packGroups(pass); err != nil {
				return err
			}
		}
	}
	others := slices.DeleteFunc(slices.Clone(frames), func(f *Frame) bool { return f.Size > 0 || f.Err != nil })
	if len(others) == 0 {
		return nil
	}
	err := c.stream.Wait() // for the copies from Packed
	eachOnHost(others, (*Frame).writeAlone)
	c.stream.UploadAll(packedSoFar(others))
	return err
}

func packedSoFar(frames []*Frame) (copies []cudadriver.Copy) {
	for _, f := range frames {
		copies = append(copies, cudadriver.Copy{Host: f.Packed[:f.Size], Device: f.PackedAt})
	}
	return copies
}

// findMCUs cuts the frames' intervals into shares, and has the kernels find the MCUs in each.
func (c *Coder) findMCUs(round []*Frame) error {
	shares, cuts := c.shares.host[:0], c.cuts.host[:0]
	for _, f := range round {
		f.firstShare = len(shares)
		for _, v := range f.intervals {
			s := share{content: f.ContentAt, layout: f.book.number(v.header), first: uint32(len(shares)), limit: uint32(8 * v.end)}
			if len(cuts) == 0 || s.first-cuts[len(cuts)-1] >= cutShares {
				cuts = append(cuts, s.first)
			}
			for s.start = uint32(8 * v.start); s.start < s.limit; s.start = s.stop {
				s.stop = min(s.start+8*shareSize, s.limit)
				shares = append(shares, s)
			}
		}
		f.shares = shares[f.firstShare:]
	}
	cuts = append(cuts, uint32(len(shares)))
	c.shares.host, c.cuts.host = shares, cuts
	c.shares.upload(c.stream)
	c.cuts.upload(c.stream)
	c.launch("guess_shares", len(shares), shareThreads, shareThreads, c.shares.device, uint64(len(shares)))
	c.launch("align_shares", len(cuts)-1, 1, alignThreads, c.shares.device, uint64(c.cuts.device))
	c.launch("count_mcus", len(shares), shareThreads, shareThreads, c.shares.device, uint64(len(shares)))
	c.shares.download(c.stream)
	return c.stream.Wait()
}

// packGroups adds a pass's groups to their frames' packings.
func (c *Coder) packGroups(pass []group) error {
	groups := c.loadSpans(pass)
	c.readBlocks(pass)
	c.runSpans("compare_spans")
	if err := c.coef.Encode(groups); err != nil {
		return err
	}
	// The kernels refuse nearly all that would not come back. What is left, the CPU can cut around.
	c.failSpans(pass, errors.ErrUnsupported)
	var starts []cudadriver.Copy
	for i, g := range pass {
		f, start := g.frame, jpegpack.AppendGroupStart(nil, len(g.Spans), groups[i].Size)
		if f.Size == 0 || f.Size+len(start)+groups[i].Size >= f.limit {
			f.Size = 0
			continue
		}
		pinned, at := f.Packed[f.Size:][:len(start)], f.PackedAt+cudadriver.Pointer(f.Size)
		copy(pinned, start)
		starts, groups[i].Data = append(starts, cudadriver.Copy{Host: pinned, Device: at}), at+cudadriver.Pointer(len(start))
		f.Size += len(start) + groups[i].Size
	}
	c.stream.UploadAll(starts)
	c.coef.Write(groups)
	return nil
}

// readBlocks queues the decoding of the spans that loadSpans has placed.
func (c *Coder) readBlocks(pass []group) {
	spans, blocks := c.spans.host, 0
	for _, g := range pass {
		for i, r := range g.shares {
			next, mcuSize := spans[i].blocks, g.Spans[i].MCUBlocks()*blockSize
			for j := r.from; j < r.to; j++ {
				s := &c.shares.host[j]
				s.blocks, next = next, next+cudadriver.Pointer(int(s.count)*mcuSize)
			}
		}
		spans, blocks = spans[len(g.Spans):], blocks+g.Blocks
	}
	last := pass[len(pass)-1].shares
	shares := c.shares.part(pass[0].shares[0].from, last[len(last)-1].to)
	shares.upload(c.stream)
	c.launch("clear_blocks", blocks, clearThreads, clearThreads, c.blocks, uint64(blocks))
	c.launch("read_blocks", len(shares.host), shareThreads, shareThreads, shares.device, uint64(len(shares.host)))
}
