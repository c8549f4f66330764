package transfer

import (
	"fmt"
	"io"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/autocodec"
	"github.com/warp/warp/transfer/internal/source"
)

// A part is a chunk on its way into a frame.
type part struct {
	entry *outgoing
	piece protocol.Piece
	from  chunkReader // retained until the part has been read
}

type chunkReader interface {
	ReadChunk(chunk int64, dst []byte) error
	Release()
}

func releaseParts(parts []part) {
	for _, p := range parts {
		p.from.Release()
	}
}

// sendStream sends a source of unknown length, a chunk to a frame.
func (s *sender) sendStream(e *outgoing, stream io.Reader) error {
	var size int64
	for chunk, err := range source.Chunks(s.ctx, stream) {
		if err != nil {
			return fmt.Errorf("cannot read the stream: %w", cause(err))
		}
		piece := protocol.Piece{Entry: e.id, Chunk: uint32(size / protocol.ChunkSize), Length: chunk.Length(), Whole: size == 0 && chunk.Last}
		size += int64(piece.Length)
		s.engine.Expect(int64(piece.Length))
		if chunk.Last {
			e.mu.Lock()
			e.Size, e.sized = size, true
			s.endIfComplete(e) // if it is empty
			e.mu.Unlock()
		}
		if e.isClosed() {
			break
		}
		if err := s.sendFrame([]part{{e, piece, chunk}}); err != nil {
			return err
		}
	}
	return nil
}

// sendFrame waits for room, and has a worker read, seal and queue the parts.
func (s *sender) sendFrame(parts []part) error {
	if len(parts) == 0 {
		return nil
	}
	err := s.outbox.Reserve()
	if err == nil {
		err = s.work(func() error { return s.fillFrame(parts) })
	}
	if err != nil {
		releaseParts(parts)
	}
	return err
}

func (s *sender) fillFrame(parts []part) error {
	buffer, err := s.engine.Buffer(s.ctx)
	if err != nil {
		releaseParts(parts)
		return err
	}
	defer s.engine.Release(buffer)
	frame := &protocol.Frame{Content: buffer[:0]}
	entries, content := s.read(frame, parts)
	if len(entries) == 0 {
		s.outbox.Cancel()
		return nil
	}
	if frame.Sealed, err = s.engine.Buffer(s.ctx); err != nil {
		return err
	}
	habit := &entries[0].habit
	if len(entries) > 1 {
		habit = new(autocodec.Habit)
	}
	if err := s.seal(frame, content, habit); err != nil {
		s.engine.Release(frame.Sealed)
		return err
	}
	// End goes first, so that the receiver can store a small file in one go.
	for i, piece := range frame.Pieces {
		s.hashed(entries[i], int64(piece.Chunk), piece.Hash)
	}
	s.outbox.Put(frame.Number, frame.Sealed, content)
	return nil
}

// read fills frame with the parts that can be read, and returns their entries.
func (s *sender) read(frame *protocol.Frame, parts []part) (entries []*outgoing, content int64) {
	defer s.load.disk.since(time.Now())
	for _, p := range parts {
		end := len(frame.Content)
		start := protocol.NextPieceOffset(end)
		grown := frame.Content[:start+p.piece.Length]
		err := p.from.ReadChunk(int64(p.piece.Chunk), grown[start:])
		p.from.Release()
		if err != nil {
			s.unreadable(p.entry, err)
			continue
		}
		clear(grown[end:start])
		frame.Content, frame.Pieces = grown, append(frame.Pieces, p.piece)
		entries, content = append(entries, p.entry), content+int64(p.piece.Length)
	}
	return entries, content
}

func (s *sender) seal(frame *protocol.Frame, content int64, habit *autocodec.Habit) (err error) {
	defer s.load.engine.since(time.Now())
	seal := func(codec protocol.Codec) (onGPU bool) {
		frame.Codec = codec
		if onGPU, err = s.engine.Seal(s.sealer, frame); onGPU {
			s.report.gpu.Add(content)
		}
		return onGPU
	}
	if s.codec != nil {
		seal(*s.codec)
	} else {
		s.chooser.Seal(frame.Content, habit, seal)
	}
	return err
}
