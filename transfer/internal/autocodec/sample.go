package autocodec

import (
	"sync"

	"github.com/warp/warp/protocol"
)

const (
	quickSlice = 4 << 10
	// zstd needs a longer run to show what it can do.
	thoroughSlice = 16 << 10
	// A dearer codec must shrink the sample to this share of what a cheaper one does.
	worthTheCost = 0.98
)

type sampler struct {
	coder protocol.Coder
	frame protocol.Frame
}

var samplers = sync.Pool{New: func() any {
	return &sampler{frame: protocol.Frame{Pieces: make([]protocol.Piece, 1), Sealed: make([]byte, protocol.MaxFrameSize)}}
}}

func bestCodec(level Level, content []byte) protocol.Codec {
	if level == store {
		return protocol.None
	}
	s := samplers.Get().(*sampler)
	defer samplers.Put(s)
	codec := s.compare(content, quickSlice, protocol.GeneralCodecs(false)...)
	if level == thorough && codec != protocol.None {
		codec = s.compare(content, thoroughSlice, protocol.GeneralCodecs(true)...)
	}
	// Huffman judges each block for next to nothing, and so finds what the sample missed.
	return max(codec, protocol.Huffman)
}

// compare seals a slice from each half of content with each codec, the cheapest
// first. Slices avoid the start, where a file has its header.
func (s *sampler) compare(content []byte, slice int, codecs ...protocol.Codec) protocol.Codec {
	slice = min(slice, len(content)/2)
	first := (len(content)/2 - slice) / 2
	best, smallest := protocol.None, 2*(protocol.MinFrameSize+slice)
	for _, codec := range codecs {
		size := s.sealedSize(codec, content[first:][:slice]) + s.sealedSize(codec, content[len(content)/2+first:][:slice])
		if float64(size) < worthTheCost*float64(smallest) {
			best, smallest = codec, size
		}
	}
	return best
}

func (s *sampler) sealedSize(codec protocol.Codec, content []byte) int {
	s.frame.Codec, s.frame.Content = codec, content
	s.frame.Pieces[0] = protocol.Piece{Length: len(content), Whole: true}
	s.coder.Seal(new(protocol.Key), &s.frame) // under no key, as the result is dropped
	return len(s.frame.Sealed)
}
