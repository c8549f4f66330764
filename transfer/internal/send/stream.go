package send

import (
	"fmt"
	"io"

	"github.com/warp/warp/internal/jpeghint"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/source"
)

// A stream has an unknown length, and can be read only once.
type stream struct {
	session *session.Session
	framer  *framer
	reader  io.Reader
	content content
	hasBase bool
}

func (s *stream) answered(m *protocol.Answer) error {
	if err := s.content.setAnswer(m, 0); err != nil {
		return err
	}
	if s.session.Counts.DryRun.Load() { // what is read from a stream is gone
		s.content.withhold(0, 0)
		s.content.setSize(0)
		return nil
	}
	s.session.BeginStream()
	if s.hasBase {
		s.session.NoticeBase("a base does not apply to standard input, which is sent in full")
	}
	s.session.Go(func() error { return sendStream(s.session, s.framer, &s.content, s.reader) })
	return nil
}

func (s *stream) finalize(o session.Outcome) error {
	if err := s.content.close(&o); err != nil {
		return err
	}
	s.session.Record(o)
	return nil
}

// sendStream sends what reader yields, a chunk to a frame.
func sendStream(s *session.Session, framer *framer, c *content, reader io.Reader) error {
	var size int64
	var earlier jpeghint.Stream
	for data, err := range source.Chunks(s.Ctx, reader) {
		if err != nil {
			return fmt.Errorf("cannot read the stream: %w", failure.Cause(err))
		}
		piece := protocol.Piece{Entry: c.id, Chunk: uint32(size / protocol.ChunkSize), Length: data.Length(), Whole: size == 0 && data.Last}
		if framer.picker.wantsJPEG() {
			data.FindHints(&earlier, size)
		}
		size += int64(piece.Length)
		s.Engine.Expect(int64(piece.Length))
		if data.Last {
			c.setSize(size)
		}
		if c.isClosed() {
			break
		}
		if err := framer.send([]chunk{{c, piece, data}}); err != nil {
			return err
		}
	}
	return nil
}
