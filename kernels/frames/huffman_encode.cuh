// Huffman encoding: a warp codes each stream, a lane 32 of its symbols.
#pragma once

#include "huffman_table.cuh"
#include "planes.cuh"

namespace huffman {

constexpr u32 EncodeThreads = 256;
constexpr u32 EncodeWarps = EncodeThreads / WarpSize;
constexpr u32 LaneSymbols = StreamSymbols / WarpSize;
constexpr u32 StreamWords = StreamSymbols * MaxLength / 32 + 1;

// Bits holds up to two codes, first bit lowest, above 5 bits for their length.
using Bits = u32;
constexpr u32 LengthBits = 5;
__device__ inline u32 lengthOf(Bits bits) { return bits % (1 << LengthBits); }
__device__ inline Bits concatenate(Bits a, Bits b) {
  return a + lengthOf(b) + ((b - lengthOf(b)) << lengthOf(a));
}

// Run by a warp.
__device__ inline void buildEncoder(Bits *table, const u16 *lengths) {
  Alphabet code;
  canonical(code, [=](u32 symbol) { return lengths[symbol]; });
#pragma unroll
  for (u32 row = 0; row < Alphabet::Rows; row++) {
    const u32 firstBitLowest = __brev(code.start[row]) >> (32 - MaxLength);
    table[Alphabet::symbol(row)] = firstBitLowest << LengthBits | lengths[Alphabet::symbol(row)];
  }
}

// Codes the first count of each lane's symbols into words, and returns their size in bytes.
__device__ inline u32 encodeStream(u32 *words, const Bits *table, const uint4 (&symbols)[2], int count) {
  for (u32 i = laneIndex(); i < StreamWords; i += WarpSize) words[i] = 0;
  Bits pairs[LaneSymbols / 2];
  u32 laneBits = 0, streamBits = 0;
#pragma unroll
  for (int i = 0; i < int(LaneSymbols); i += 2) {
    const Bits a = i < count ? table[byteOf(symbols[i / 16], i % 16)] : 0;
    const Bits b = i + 1 < count ? table[byteOf(symbols[i / 16], i % 16 + 1)] : 0;
    laneBits += lengthOf(pairs[i / 2] = concatenate(a, b));
  }
  const u32 start = warpAppend(laneBits, streamBits);
  __syncwarp();
  u32 *word = words + start / 32, used = start % 32, pending = 0;
#pragma unroll
  for (const Bits pair : pairs) {
    const u32 bits = pair >> LengthBits, overflow = __funnelshift_l(bits, 0, used);
    pending |= bits << used;
    used += lengthOf(pair);
    if (used >= 32) atomicOr(word++, pending), pending = overflow, used -= 32;
  }
  atomicOr(word, pending);
  return divideUp(streamBits, 8);
}

// Run by a thread block of EncodeWarps warps.
__device__ inline void encodePlane(Frame &f, u32 block, u32 plane) {
  __shared__ Bits table[Symbols];
  __shared__ u32 streams[EncodeWarps][StreamWords];
  const u32 planeCount = f.blocks[block].planeCount();
  const u32 length = planeLength(f.blockLength(block), planeCount, plane);
  const u16 *lengths = f.codes[block][plane];
  u8 *out = f.staging + stagingOffset(block, planeCount, plane);
  if (warpIndex() == 0) buildEncoder(table, lengths);
  if (const u32 i = threadIdx.x; i < LengthsSize) out[i] = lengths[2 * i] | lengths[2 * i + 1] << 4;
  __syncthreads();

  u32 size = headerSize(length);
  for (u32 round = 0; round < streamCount(length); round += EncodeWarps) {
    const u32 stream = round + warpIndex(), first = stream * StreamSymbols + laneIndex() * LaneSymbols;
    const u8 *in = f.content + block * BlockSize;
    const uint4 symbols[2] = {planes::split(in, planeCount, plane, first),
                              planes::split(in, planeCount, plane, first + 16)};
    const u32 streamSize = encodeStream(streams[warpIndex()], table, symbols, length - first);
    u8 *to = out + appendWarps(streamSize, size);
    const u8 *from = reinterpret_cast<const u8 *>(streams[warpIndex()]);
    for (u32 i = laneIndex(); i < streamSize; i += WarpSize) to[i] = from[i];
    if (laneIndex() == 0 && streamSize != 0) at<u16>(out + LengthsSize + 2 * stream) = streamSize;
    __syncwarp();
  }
  if (threadIdx.x == 0) f.blocks[block].planes[plane].size = size;
}

__device__ inline void encodeBlock(Frame &f, u32 block) {
#pragma unroll 1
  for (u32 plane = 0; plane < f.blocks[block].planeCount(); plane++)
    if (f.blocks[block].planes[plane].kind == PlaneHuffman) encodePlane(f, block, plane);
}

} // namespace huffman
