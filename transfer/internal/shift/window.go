package shift

import (
	"math"
	"math/bits"

	"github.com/warp/warp/protocol"
)

const (
	// MinSize is the smallest file for which a search saves more than its round trips cost.
	MinSize = 32 << 10
	// SegmentChunks is how many chunks of the new file are matched against one Index.
	SegmentChunks = 1024

	segmentSize = SegmentChunks * protocol.ChunkSize
)

// A Window is the part of the old file in which the current segment of the new one is looked
// for: the same offsets, a segment's length to either side, and as much again as the file has
// grown or shrunk. It bounds the memory, and the wait before the first byte can be sent.
type Window struct {
	blockSize     int
	oldSize       int64
	behind, ahead int64 // how far it reaches to either side of a segment

	first      int64 // the block that signatures starts with
	signatures []protocol.Signature
}

// NewWindow returns an empty window on an old file of oldSize, for a new one of size.
func NewWindow(size, oldSize int64) *Window {
	// It does not pay to sign a large file for the sake of a small one.
	const maxShrink = 8
	const maxDrift = protocol.MaxSignedBlocks*protocol.MaxSignedBlockSize - 4*segmentSize
	return &Window{
		blockSize: blockSize(min(oldSize, maxShrink*size)),
		oldSize:   oldSize,
		behind:    min(segmentSize+min(max(size-oldSize, 0), maxDrift), size),
		ahead:     min(segmentSize+min(max(oldSize-size, 0), maxDrift), maxShrink*size),
	}
}

// blockSize balances the signatures of a file against the block that each edit spoils.
// It is the power of two just below half the square root of the size.
func blockSize(size int64) int {
	root := max(uint(math.Sqrt(float64(size)))/2, 1)
	return min(max(1<<(bits.Len(root)-1), protocol.MinSignedBlockSize), protocol.MaxSignedBlockSize)
}

// MaxBlocks returns the most blocks that the window holds for a file of the given size.
func (w *Window) MaxBlocks(size int64) int64 {
	return w.blocks(min(w.oldSize, w.behind+min(size, segmentSize)+w.ahead)) + 1
}

func (w *Window) blocks(length int64) int64 {
	return (length + int64(w.blockSize) - 1) / int64(w.blockSize)
}

// Slide moves the window forward to the segment from start to end, in bytes of the new file.
// It returns the requests for the signatures that it lacks, without their Entry.
func (w *Window) Slide(start, end int64) (requests []protocol.Sign) {
	last := w.blocks(min(end+w.ahead, w.oldSize))
	first := min(max(start-w.behind, 0)/int64(w.blockSize), last)
	kept := w.signatures[min(first-w.first, int64(len(w.signatures))):]
	// A new slice, because the last Index may still be in use.
	w.first, w.signatures = first, make([]protocol.Signature, last-first)
	step := int64(protocol.MaxSignedBytes / w.blockSize)
	for next := first + int64(copy(w.signatures, kept)); next < last; next += step {
		requests = append(requests, protocol.Sign{BlockSize: w.blockSize, First: next, Count: int(min(step, last-next))})
	}
	return requests
}

// Fill stores the reply to one of Slide's requests. Blocks that it lacks match nothing.
func (w *Window) Fill(request protocol.Sign, signatures []protocol.Signature) {
	copy(w.signatures[request.First-w.first:][:request.Count], signatures)
}

// Index returns the index of the window as it is now.
func (w *Window) Index() *Index {
	return newIndex(w.blockSize, w.oldSize, w.first, w.signatures)
}
