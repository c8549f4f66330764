package send

import (
	"errors"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/session"
)

// A dry run offers, checks and searches as a real one does, and then withholds the frames.

var (
	errNoDryRuns    = errors.New("warp at the other end is too old for --dry-run, and would write; update it")
	errDryRunSlides = errors.New("a dry run cannot tell what a slide would become: leave out --slide or --dry-run")
)

// withhold counts chunks as if they had been sent. It reads none, but finds out whether a file can be opened.
func withhold(s *session.Session, chunks []chunk) {
	defer releaseChunks(chunks)
	for _, c := range chunks {
		if _, isPatch := c.reader.(*patch); c.piece.Chunk == 0 && !isPatch {
			if err := c.reader.ReadChunk(0, nil); err != nil {
				c.of.unreadable(err)
				continue
			}
		}
		s.Counts.Done.Add(int64(c.piece.Length))
		s.Report.Moved.Add(int64(c.piece.Length))
		c.of.withhold(1, int64(c.piece.Length))
	}
}

func (c *content) withhold(chunks, length int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.withheld == nil {
		c.withheld = &protocol.Withheld{}
	}
	c.withheld.Bytes += length
	c.hashed += chunks
	c.endIfComplete()
}
