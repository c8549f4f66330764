package shift

import (
	"io"
	"iter"

	"github.com/warp/warp/protocol"
)

// Copies are the ranges of one chunk that come from the old file, in order. The bytes that they
// leave out are the chunk's literals.
type Copies []protocol.Copy

// Valid reports whether copies from a peer lie in order within a chunk of the given length,
// and within the old file.
func (c Copies) Valid(length int, oldSize int64) bool {
	end := 0
	for _, part := range c {
		if part.At < end || part.Length <= 0 || part.From+int64(part.Length) > oldSize {
			return false
		}
		end = part.At + part.Length
	}
	return end <= length
}

// Length returns how many bytes are copied.
func (c Copies) Length() (length int) {
	for _, part := range c {
		length += part.Length
	}
	return length
}

// Unmoved reports whether the whole chunk, of the given length, lies at its own offset in the old file.
func (c Copies) Unmoved(chunk int64, length int) bool {
	return len(c) == 1 && c[0] == protocol.Copy{Length: length, From: chunk * protocol.ChunkSize}
}

// Hash returns what a claim with these copies states: the hash of the copied bytes, after Join.
func (c Copies) Hash(piece protocol.Piece, content []byte) protocol.Hash {
	return protocol.HashPiece(piece, c.Join(content))
}

// Join returns the copied bytes. It overwrites content, unless all of that is copied.
func (c Copies) Join(content []byte) []byte {
	length := 0
	for _, part := range c {
		if part.At != length {
			copy(content[length:], content[part.At:][:part.Length])
		}
		length += part.Length
	}
	return content[:length]
}

// Read puts the copied bytes in their places in content.
func (c Copies) Read(content []byte, old io.ReaderAt) error {
	for _, part := range c {
		if n, err := old.ReadAt(content[part.At:][:part.Length], part.From); n < part.Length {
			return err
		}
	}
	return nil
}

// gaps yields where each run of literals starts and ends, in a chunk of the given length.
func (c Copies) gaps(length int) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		start := 0
		for _, part := range c {
			if start < part.At && !yield(start, part.At) {
				return
			}
			start = part.At + part.Length
		}
		if start < length {
			yield(start, length)
		}
	}
}

// ReadLiterals fills dst with the literals of a chunk of the new file, joined.
func (c Copies) ReadLiterals(dst []byte, file io.ReaderAt, chunk int64) error {
	for start, end := range c.gaps(len(dst) + c.Length()) {
		if n, err := file.ReadAt(dst[:end-start], chunk*protocol.ChunkSize+int64(start)); n < end-start {
			return err
		}
		dst = dst[end-start:]
	}
	return nil
}

// PlaceLiterals puts joined literals in their places in content.
func (c Copies) PlaceLiterals(content, literals []byte) {
	for start, end := range c.gaps(len(content)) {
		literals = literals[copy(content[start:end], literals):]
	}
}
