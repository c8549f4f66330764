// Package splice makes a file from ranges of another and from new bytes, without copying the ranges.
package splice

import (
	"bytes"
	"errors"
	"io"
	"sort"
)

// A File is built from its start on, and may then be read concurrently.
type File struct {
	source io.ReaderAt
	parts  []part
	size   int64
}

// A part ends where the next one starts.
type part struct {
	start  int64
	offset int64 // in the source, or zeros, or literal
	data   []byte
}

const zeros, literal = -1, -2

// New returns an empty file whose ranges come from source.
func New(source io.ReaderAt) *File { return &File{source: source} }

// Size counts the bytes so far.
func (f *File) Size() int64 { return f.size }

func (f *File) add(offset, length int64, data []byte) {
	if length == 0 {
		return
	}
	last := len(f.parts) - 1
	if last < 0 || f.parts[last].offset < 0 || f.parts[last].offset+f.size-f.parts[last].start != offset {
		f.parts = append(f.parts, part{f.size, offset, data})
	}
	f.size += length
}

// Append adds data, which it keeps: the caller may still change it.
func (f *File) Append(data []byte) { f.add(literal, int64(len(data)), data) }

// Copy adds a range of the source.
func (f *File) Copy(offset, length int64) { f.add(offset, length, nil) }

// CopyErased adds a range of the source, less whatever erase sets to zero in its bytes.
func (f *File) CopyErased(offset, length int64, erase func([]byte) error) error {
	original := make([]byte, length)
	if n, err := f.source.ReadAt(original, offset); n < len(original) {
		return errors.Join(errors.New("it is cut short"), err)
	}
	erased := bytes.Clone(original)
	if err := erase(erased); err != nil {
		return err
	}
	for at := 0; !bytes.Equal(original[at:], erased[at:]); {
		first := at
		for original[first] == erased[first] {
			first++
		}
		end := len(erased) - len(bytes.TrimLeft(erased[first+1:], "\x00"))
		f.Copy(offset+int64(at), int64(first-at))
		f.add(zeros, int64(end-first), nil)
		at, length = end, int64(len(erased)-end)
	}
	f.Copy(offset+int64(len(original))-length, length)
	return nil
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(data []byte, offset int64) (n int, err error) {
	i := sort.Search(len(f.parts), func(i int) bool { return f.parts[i].start > offset }) - 1
	for ; n < len(data); i++ {
		at, end := offset+int64(n), f.size
		if at < 0 || at >= f.size {
			return n, io.EOF
		}
		if i+1 < len(f.parts) {
			end = f.parts[i+1].start
		}
		p, into := f.parts[i], data[n:][:min(int64(len(data)-n), end-at)]
		switch p.offset {
		case zeros:
			clear(into)
		case literal:
			copy(into, p.data[at-p.start:])
		default:
			if read, err := f.source.ReadAt(into, p.offset+at-p.start); read < len(into) {
				return n + read, err
			}
		}
		n += len(into)
	}
	return n, nil
}
