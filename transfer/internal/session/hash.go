package session

import (
	"time"

	"github.com/warp/warp/protocol"
)

// Hash has the engine hash data, which is the piece or its counterpart in a base. A failure
// of the GPU ends the session, and the hash is right even then.
func (s *Session) Hash(piece protocol.Piece, data []byte) (hash protocol.Hash, onGPU bool) {
	defer s.Load.Engine.Since(time.Now())
	hash, onGPU, err := s.Engine.Hash(piece, data)
	if err != nil {
		s.End(err)
		return protocol.HashPiece(piece, data), false
	}
	return hash, onGPU
}
