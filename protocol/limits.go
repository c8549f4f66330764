package protocol

// Version is the newest version of the protocol that this package speaks.
const Version = 1

// Limits on what a peer may ask for. Each end enforces them on the other.
const (
	MaxMessageSize = 4 << 20 // bytes of one control message
	MaxTextSize    = 4096    // bytes of a reason or a link target
	MaxNameSize    = 1024    // bytes of one path component
	MaxTopNames    = 1 << 18 // names in a manifest
	MaxDepth       = 255     // directories above an entry
	MaxFileSize    = 1 << 50

	MaxPendingEntries = 16384    // offered and without a result
	MaxPendingDirs    = 512      // directories among them, each of which the receiver holds open
	MaxLinkedBytes    = 64 << 20 // LinkCost of all entries that hard links may refer to
	MaxKeptSpans      = 1024     // spans in one answer
	MaxSpans          = 16384    // runs in which an entry's chunks, or the frame numbers, may lie
	MaxCheckChunks    = 16       // chunks in one check
	MaxCheckedChunks  = 4096     // chunks in all unanswered checks

	MaxWindow = 256 // frames sealed and not yet acknowledged
	MaxLanes  = 32  // lanes of one transport
)

// Chunks returns the number of chunks in an entry of the given size.
func Chunks(size int64) int64 {
	return (size + ChunkSize - 1) / ChunkSize
}

// ChunkLength returns the length of a chunk in an entry of the given size.
func ChunkLength(size, chunk int64) int {
	return int(min(ChunkSize, size-chunk*ChunkSize))
}

// PieceOf returns the piece that a chunk is in an entry of the given size.
func PieceOf(entry uint64, size, chunk int64) Piece {
	return Piece{Entry: entry, Chunk: uint32(chunk), Length: ChunkLength(size, chunk), Whole: size <= ChunkSize}
}

// LinkCost returns what remembering path counts towards MaxLinkedBytes.
func LinkCost(path string) int {
	return len(path) + 96
}
