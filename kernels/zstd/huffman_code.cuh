// Zstandard's Huffman codes, from the canonical ones of frames/huffman_table.cuh.
#pragma once

#include "../frames/huffman_table.cuh"

namespace zstd {

// Zstandard puts the longest codes first. Its code is the canonical one for the symbols
// in reverse, with every bit inverted.
__device__ inline u32 mirrored(u32 symbol) { return Symbols - 1 - symbol; }
__device__ inline u32 mirroredSlot(u32 slot) { return huffman::Slots - 1 - slot; }

// Of four streams, the first three hold this many literals each.
__device__ inline u32 quarter(u32 count) { return divideUp(count, 4); }

} // namespace zstd
