package cuda

import (
	"slices"

	"github.com/warp/warp/protocol"
)

// A kernel is an entry point of a module, with the thread blocks that it
// takes for each frame and the threads in each.
type kernel struct {
	name            string
	blocks, threads int
}

// A stage is kernels that run one after another.
type stage []kernel

const (
	warp      = 32
	blocks    = protocol.ChunkSize / protocol.BlockSize
	planes    = 4 * blocks
	tiles     = protocol.MaxFrameSize/protocol.BlockSize + 1
	maxLeaves = protocol.ChunkSize/1024 + protocol.MaxPieces
)

var (
	beginHash = stage{{"begin_hash", 1, warp}}
	hash      = stage{{"hash_leaves", maxLeaves / 128, 128}, {"hash_trees", 1, 256}}

	beginSeal    = stage{{"begin_seal", 1, warp}}
	hashAndCount = stage{{"hash_and_count", maxLeaves / 64, 64}, hash[1]}
	encrypt      = stage{{"encrypt_tiles", tiles, 128}, {"finish_seal", 1, 1}}

	beginOpen  = stage{{"begin_open", 1, 1}}
	decrypt    = stage{{"decrypt_tiles", tiles, 128}}
	parse      = stage{{"parse_frames", 1, warp}}
	decode     = stage{{"decode_planes", planes, warp}, {"join_planes", blocks, 256}, {"decode_lz4", blocks, warp}}
	finishOpen = stage{{"finish_open", 1, 1}}
)

// encode returns the stage that packs a batch in which the given codecs occur.
func encode(codecs ...protocol.Codec) (s stage) {
	huffman, rans := slices.Contains(codecs, protocol.Huffman), slices.Contains(codecs, protocol.RANS)
	if huffman || rans {
		s = append(s, kernel{"plan_blocks", blocks, 256})
	}
	if huffman {
		s = append(s, kernel{"encode_huffman", blocks, 256})
	}
	if rans {
		s = append(s, kernel{"encode_rans", planes, warp})
	}
	if slices.Contains(codecs, protocol.LZ4) {
		s = append(s, kernel{"encode_lz4", blocks, warp})
	}
	return append(s, kernel{"pack_blocks", blocks, 256})
}
