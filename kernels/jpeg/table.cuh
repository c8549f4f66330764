// JPEG's blocks and Huffman tables, which the JPEG packing and slide mode share.
#pragma once

#include "../warp.cuh"

namespace jpeg {

// Quantised coefficients, in the order of the scan.
struct __align__(16) Block {
  short coef[64];
};

struct Table {
  u8 counts[16], symbols[256];
};

constexpr u32 LookupBits = 10;

struct Decoding {
  u16 lookup[1 << LookupBits]; // length << 8 | symbol, or 0 for a longer code
  u32 limit[17];               // the first 16 bits that no code of this length or less begins
  int offset[17];              // from a code to its place in symbols
  u8 symbols[256];

  template <u32 Shortest, u32 Longest> __device__ u32 search(u32 top) const {
    u32 length = Shortest;
#pragma unroll
    for (u32 i = Shortest; i <= Longest; i++) length += top >= limit[i];
    return length > Longest ? 0 : length << 8 | symbols[u8((top >> (16 - length)) + offset[length])];
  }

  // The entry for the code that 32 bits begin with, or 0 if there is none.
  __device__ u32 find(u32 top) const {
    const u32 entry = lookup[top >> (32 - LookupBits)];
    return entry != 0 ? entry : search<LookupBits + 1, 16>(top >> 16);
  }

  // Run by a warp.
  __device__ void build(const Table &table) {
    for (u32 i = laneIndex(); i < 256; i += WarpSize) symbols[i] = table.symbols[i];
    if (laneIndex() == 0)
      for (u32 length = 1, code = 0, place = 0; length <= 16; length++, code *= 2) {
        offset[length] = place - code;
        code += table.counts[length - 1], place += table.counts[length - 1];
        limit[length] = code << (16 - length);
      }
    __syncwarp();
    for (u32 i = laneIndex(); i < 1 << LookupBits; i += WarpSize)
      lookup[i] = search<1, LookupBits>(i << (16 - LookupBits));
  }
};

} // namespace jpeg
