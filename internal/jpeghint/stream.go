package jpeghint

import (
	"io"

	"github.com/warp/warp/internal/jpegpack"
)

// A Stream finds hints for data that can be read only once. It keeps copies of the latest
// chunks in place of a file. The zero value is ready.
type Stream struct {
	finder Finder
	chunks [3][]byte // the oldest first
	start  int64     // of those
	end    int64
}

// Hints returns those for a chunk that has a frame to itself. Chunks come in order, but some
// may be left out.
func (s *Stream) Hints(data []byte, offset int64) []jpegpack.Hint {
	if offset != s.end {
		s.start, s.chunks = offset, [len(s.chunks)][]byte{}
	}
	oldest := s.chunks[0]
	copy(s.chunks[:], s.chunks[1:])
	s.chunks[len(s.chunks)-1] = append(oldest[:0], data...)
	s.start, s.end = s.start+int64(len(oldest)), offset+int64(len(data))
	return s.finder.Append(nil, Chunk{File: (*keptChunks)(s), Size: s.end, Offset: offset, Data: data, first: s.start}, 0)
}

type keptChunks Stream

func (k *keptChunks) ReadAt(dst []byte, offset int64) (n int, err error) {
	at := offset - k.start
	for _, chunk := range k.chunks {
		if at >= 0 && at < int64(len(chunk)) {
			n, at = n+copy(dst[n:], chunk[at:]), 0
		} else if at >= 0 {
			at -= int64(len(chunk))
		}
	}
	if n < len(dst) {
		return n, io.EOF
	}
	return n, nil
}
