package send

import (
	"errors"
	"sync"

	"github.com/warp/warp/internal/filter"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/autocodec"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/source"
	"github.com/warp/warp/transfer/internal/spans"
)

// unknownSize is that of a stream until it has ended.
const unknownSize = -1

// A content merges the hashes of an entry's chunks, and closes the entry with End or Abandon.
type content struct {
	link       *link.Link
	id         uint64
	path       string
	answer     *protocol.Answer // set once, before any chunk is read
	codecCache autocodec.Cache

	mu     sync.Mutex
	size   int64
	tree   protocol.Tree
	hashed int64 // chunks in tree
	end    *protocol.End
	closed bool // no more is read or sent

	withheld *protocol.Withheld // by a dry run
}

// setAnswer checks the receiver's answer for an entry that was offered with the given size.
func (c *content) setAnswer(m *protocol.Answer, size int64) error {
	if c.answer != nil || !spans.Set(m.Kept).Valid(protocol.Chunks(size)) {
		return failure.Violation("impossible answer for %q", c.path)
	}
	c.answer = m
	return nil
}

// add takes the hash of a chunk that the receiver has or will get.
func (c *content) add(chunk int64, hash protocol.Hash) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tree.Add(uint32(chunk), hash)
	c.hashed++
	c.endIfComplete()
}

// setSize ends an entry that is empty, and lets any other end with its last chunk.
func (c *content) setSize(size int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.size = size
	c.endIfComplete()
}

func (c *content) endIfComplete() {
	if c.closed || c.size == unknownSize || c.hashed != protocol.Chunks(c.size) {
		return
	}
	c.closed, c.end = true, &protocol.End{Entry: c.id, Size: c.size, Withheld: c.withheld}
	if c.withheld == nil {
		c.end.Hash, _ = c.tree.Sum(c.hashed)
	}
	c.link.Send(c.end)
}

func (c *content) abandon(status protocol.Status, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.closed = true
		c.link.Send(&protocol.Abandon{Entry: c.id, Status: status, Reason: reason})
	}
}

func (c *content) unreadable(err error) {
	c.abandon(protocol.Skipped, unreadableReason(err))
}

func unreadableReason(err error) string {
	if errors.Is(err, source.ErrChanged) || errors.Is(err, source.ErrDestination) || errors.Is(err, filter.ErrMissing) {
		return err.Error()
	}
	return "the sender cannot read it: " + failure.Cause(err).Error()
}

func (c *content) isClosed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.closed
}

// close stops the sending, and adds to o the size and hash of what was sent.
func (c *content) close(o *session.Outcome) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.end != nil {
		o.Size, o.Hash = c.end.Size, c.end.Hash
	} else if o.Status.Arrived() {
		return failure.Violation("%q arrived before it was sent", c.path)
	}
	return nil
}

// sendIfOpen sends a message about the entry, unless that would follow its End or Abandon.
func (c *content) sendIfOpen(m protocol.Message) (sent bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.link.Send(m)
	}
	return !c.closed
}
