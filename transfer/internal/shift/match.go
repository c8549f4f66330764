package shift

import (
	"io"
	"sync"

	"github.com/warp/warp/protocol"
)

// A search covers one block's length. After eagerSearches failures in a row, the gaps between
// searches double, until there is one search a chunk. A run of matching blocks is found if a
// search lands anywhere in it, so little is missed, and a file that shares nothing costs little.
const (
	eagerSearches = 3
	maxDoublings  = 11
)

// A buffer holds a chunk and its margins, so that blocks which cross its edges are found.
type buffer [protocol.ChunkSize + 2*protocol.MaxSignedBlockSize]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// A Matcher finds blocks of the old file in chunks of the new one. It serves one goroutine,
// and takes the chunks in rising order.
type Matcher struct {
	index  *Index
	file   io.ReaderAt
	size   int64
	buffer *buffer
	misses int   // searches in a row that failed
	drift  int64 // how much further on in the old file the last copy lay
}

// NewMatcher returns a Matcher for the new file, which has the given size. Close must follow.
func (x *Index) NewMatcher(file io.ReaderAt, size int64) *Matcher {
	return &Matcher{index: x, file: file, size: size, buffer: buffers.Get().(*buffer)}
}

// Close releases the Matcher's memory.
func (m *Matcher) Close() {
	buffers.Put(m.buffer)
}

// Match returns the ranges of a chunk that the old file seems to hold. If there are any, it also
// returns the chunk's content, which is the caller's until the next call.
func (m *Matcher) Match(chunk int64) (content []byte, copies Copies, err error) {
	offset, margin := chunk*protocol.ChunkSize, int64(m.index.blockSize-1)
	low, high := max(offset-margin, 0), min(offset+protocol.ChunkSize+margin, m.size)
	data := m.buffer[:high-low]
	if m.gap() >= protocol.ChunkSize { // only the chunk's end is searched, so the rest need not be read
		tail := data[max(len(data)-2*m.index.blockSize+1, 0):]
		if n, err := m.file.ReadAt(tail, high-int64(len(tail))); n < len(tail) {
			return nil, nil, err
		}
		if _, _, found := m.index.search(tail); !found {
			return nil, nil, nil
		}
	}
	if n, err := m.file.ReadAt(data, low); n < len(data) {
		return nil, nil, err
	}
	start := int(offset - low)
	end := start + protocol.ChunkLength(m.size, chunk)
	return data[start:end], m.match(data, start, end, offset), nil
}

// match finds copies for data[start:end], which is the chunk at offset.
func (m *Matcher) match(data []byte, start, end int, offset int64) (copies Copies) {
	size := m.index.blockSize
	// Most chunks go on where the last one left off, which needs no search. At first that is
	// their own offset, so that an unchanged file is seen to be so.
	from := offset + m.drift
	at, block, found := start-int(from%int64(size)), from/int64(size), from < m.index.oldSize
	if found {
		_, found = m.index.holds(data[at:], block)
	}
	for covered, next := start, m.gap(); covered < end; next, found = covered, false {
		if !found {
			if at, block, found = m.search(data, next); !found {
				break
			}
		}
		m.misses = 0
		low, high := m.extend(data, at, block, covered, end)
		from = block*int64(size) + int64(low-at)
		m.drift = from - offset - int64(low-start)
		copies = append(copies, protocol.Copy{At: low - start, Length: high - low, From: from})
		if covered = high; len(copies) == protocol.MaxCopies {
			break
		}
	}
	return copies
}

// search looks for a whole block in data from next on.
func (m *Matcher) search(data []byte, next int) (at int, block int64, found bool) {
	size := m.index.blockSize
	// A run that goes on into the next chunk is found by the last search, which is never skipped.
	last := len(data) - 2*size + 1
	if m.misses > 0 {
		next = max(min(next, last), 0)
	}
	for next+size <= len(data) {
		if at, block, found = m.index.search(data[next:min(next+2*size-1, len(data))]); found || next >= last {
			break
		}
		m.misses++
		next = min(next+size+m.gap(), last)
	}
	return next + at, block, found
}

// gap returns how many bytes to pass over before the next search.
func (m *Matcher) gap() int {
	return m.index.blockSize * (1<<min(max(m.misses-eagerSearches, 0), maxDoublings) - 1)
}

// extend grows a matching block into a run of neighbouring blocks, cut to lie between floor and ceiling.
func (m *Matcher) extend(data []byte, at int, block int64, floor, ceiling int) (low, high int) {
	size := m.index.blockSize
	low = at
	for before := block - 1; low > floor && low >= size; before-- {
		if _, ok := m.index.holds(data[low-size:], before); !ok {
			break
		}
		low -= size
	}
	high = at + int(min(int64(size), m.index.oldSize-block*int64(size)))
	for after := block + 1; high < ceiling; after++ {
		length, ok := m.index.holds(data[high:], after)
		if !ok {
			break
		}
		high += length
	}
	return max(low, floor), min(high, ceiling)
}
