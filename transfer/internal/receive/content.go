package receive

import (
	"sync"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/spans"
)

// A Sink takes the chunks of one entry.
type Sink interface {
	// Write takes each chunk once, in any order and concurrently. It keeps no
	// reference to data, and calls written once the chunk is written or never will be.
	Write(chunk int64, data []byte, written func()) error
	// Discard follows the last Write if the content has proved wrong.
	Discard()
}

// A content keeps track of an entry's chunks, and verifies them against the sender's hash.
type content struct {
	entry *entry
	sink  Sink
	ended chan struct{} // closed when End has come, or the entry is skipped
	once  sync.Once

	mu             sync.Mutex
	end            *protocol.End
	have           spans.Set // chunks that are written, or being written
	tree           protocol.Tree
	whole          bool  // a piece was hashed as the only one
	length, extent int64 // the chunks' total length, and where the last one ends
}

func newContent(e *entry, sink Sink) *content {
	return &content{entry: e, sink: sink, ended: make(chan struct{})}
}

// add records a chunk before it is written. Each comes once, with the length
// that its place in the file calls for.
func (c *content) add(piece protocol.Piece) error {
	offer, chunk, length := c.entry.offer, int64(piece.Chunk), piece.Length
	c.mu.Lock()
	defer c.mu.Unlock()
	fits := chunk < protocol.Chunks(offer.Size) && length == protocol.ChunkLength(offer.Size, chunk)
	if offer.Kind == protocol.Stream {
		fits = length > 0 && chunk < c.have.Count()+protocol.MaxSpans
	}
	if !fits || !c.have.Add(chunk) || len(c.have) > protocol.MaxSpans {
		return failure.Violation("chunk %d of %q does not fit, or comes twice", chunk, c.entry.path())
	}
	c.tree.Add(piece.Chunk, piece.Hash)
	c.whole = c.whole || piece.Whole
	c.length += int64(length)
	c.extent = max(c.extent, chunk*protocol.ChunkSize+int64(length))
	return nil
}

func (c *content) setEnd(m *protocol.End) error {
	offer := c.entry.offer
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.end != nil || offer.Kind != protocol.Stream && m.Size != offer.Size {
		return failure.Violation("%q ends twice, or at another size than was offered", c.entry.path())
	}
	c.end = m
	c.signalEnd()
	return nil
}

func (c *content) signalEnd() { c.once.Do(func() { close(c.ended) }) }

// complete reports whether End and as many bytes as it states have come.
func (c *content) complete() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.end != nil && (c.length >= c.end.Size || c.end.Withheld != nil)
}

// verified reports whether a complete content is what the sender hashed.
func (c *content) verified() bool {
	if c.end.Withheld != nil { // which only a dry run accepts
		return true
	}
	chunks := protocol.Chunks(c.end.Size)
	hash, complete := c.tree.Sum(chunks)
	return complete && hash == c.end.Hash && c.whole == (chunks == 1) && c.length == c.end.Size && c.extent == c.end.Size
}
