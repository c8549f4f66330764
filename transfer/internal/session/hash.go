package session

import (
	"os"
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

// HashGroup has a GPU hash a full check's worth of chunks in the page cache, which spares the CPU
// a copy. They lie in file from offset on, and are those of an entry of the given size from first on.
// It returns nil if they are to be read.
func (s *Session) HashGroup(file *os.File, offset, size, first int64) []protocol.Hash {
	defer s.Load.Engine.Since(time.Now())
	return s.Engine.HashPages(file, offset, protocol.PieceOf(0, size, first), protocol.MaxCheckChunks)
}

// SuitsHashGroup reports whether HashGroup may take count chunks from first on.
func (s *Session) SuitsHashGroup(size, first int64, count int) bool {
	return count == protocol.MaxCheckChunks && (first+protocol.MaxCheckChunks)*protocol.ChunkSize <= size && s.Engine.HasGPU()
}
