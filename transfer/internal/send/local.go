package send

import (
	"time"

	"github.com/warp/warp/protocol"
)

// handOver gives the chunks to a receiver in this process, in a frame that is hashed but neither packed nor encrypted.
func (f *framer) handOver(chunks []chunk) error {
	s := f.session
	buffer, err := s.Engine.Buffer(s.Ctx)
	if err != nil {
		releaseChunks(chunks)
		return err
	}
	defer s.Engine.Release(buffer)
	frame := &protocol.Frame{Content: buffer[:0]}
	chunks, length := f.read(frame, chunks, false)
	start := time.Now()
	for i, offset := range protocol.PieceOffsets(frame.Pieces) {
		piece := &frame.Pieces[i]
		piece.Hash = protocol.HashPiece(*piece, frame.Content[offset:][:piece.Length])
	}
	s.Load.Engine.Since(start)
	addHashes(frame, chunks)
	f.local(frame)
	s.Counts.Done.Add(length)
	s.Report.Moved.Add(length)
	return nil
}
