package cuda

import (
	"github.com/warp/warp/kernels"
	"github.com/warp/warp/protocol"
)

// This file mirrors kernels/zstd.cu.

const (
	zstdBlockLength = 16 << 10
	// The encoder's blocks in a frame. The decoder spreads any number over as many warps.
	zstdBlocks = protocol.ChunkSize / zstdBlockLength
)

var (
	encodeZstd = stage{
		{"find_candidates", 1, 1024},
		{"choose_matches", zstdBlocks, warp},
		{"encode_literals", zstdBlocks, 256},
		{"encode_sequences", zstdBlocks, warp},
		{"write_blocks", zstdBlocks, 128},
	}
	decodeZstd = stage{
		{"read_headers", 1, 1},
		{"decode_literals", zstdBlocks, warp},
		{"decode_sequences", zstdBlocks, warp},
		{"execute_sequences", 1, 1024},
	}
)

var zstdPacking = &packing{
	number:    1,
	ptx:       kernels.Zstd,
	scratch:   zstdBlocks * (4*zstdBlockLength + 16),
	frames:    24,
	streams:   4,
	newPacker: kernelsOnly(encodeZstd, decodeZstd),
}
