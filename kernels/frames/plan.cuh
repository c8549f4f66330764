// Chooses each block's planes and each plane's coding from the block's histogram.
// Everything here is run by a thread block with a thread for each symbol.
#pragma once

#include "histogram.cuh"
#include "huffman_table.cuh"
#include "rans_table.cuh"

namespace plan {

// The planes of the three ways to split a block; plane p of k is number k - 1 + p.
constexpr u32 Candidates = 1 + 2 + 4;

__device__ inline u32 symbolCount(const histogram::Counts &counts, u32 planeCount, u32 plane) {
  u32 count = 0;
  for (u32 position = plane; position < MaxPlanes; position += planeCount)
    count += counts[position][threadIdx.x];
  return count;
}

// What a symbol adds to a plane, in bits. Only a constant plane's symbols add up to nothing.
__device__ inline u32 symbolCost(u32 codec, u32 count, u32 length) {
  if (count == 0 || count == length) return 0;
  const float bits = __log2f(length) - __log2f(count);
  return codec == CodecHuffman ? count * fmaxf(bits, 1) : count * fmaxf(bits, 0) + 16;
}

// A plane that would shrink by less than 1/128 is not worth decoding.
__device__ inline Part estimate(u32 codec, u32 cost, u32 length) {
  if (cost == 0) return {PlaneConstant, 1, 0};
  const Part coded = codec == CodecHuffman
                         ? Part{PlaneHuffman, huffman::headerSize(length) + cost / 8, 0}
                         : Part{PlaneRans, rans::BitmapSize + rans::StatesSize + cost / 8, 0};
  return coded.size < length - length / 128 ? coded : Part{PlaneStored, length, 0};
}

// Builds a plane's code, or writes the byte that it repeats.
__device__ inline void prepare(Frame &f, u32 block, u32 plane, Part part, u32 count, u32 length) {
  u16 *code = f.codes[block][plane];
  if (part.kind == PlaneConstant && count != 0) f.staging[part.offset] = threadIdx.x;
  if (part.kind == PlaneRans) code[threadIdx.x] = rans::chooseFrequency(count, length);
  if (part.kind == PlaneHuffman) {
    const u32 atMost =
        huffman::headerSize(length) + huffman::chooseLengths(code, count) / 8 + huffman::streamCount(length);
    if (atMost >= length) part = {PlaneStored, length, 0};
  }
  if (threadIdx.x == 0) f.blocks[block].planes[plane] = part;
}

// Whether a block needs a plan. Its descriptors and one plane take 32 bytes. Blocks are not
// tried against a packing that has left next to nothing.
__device__ inline bool wanted(const Frame &f, u32 block) {
  return (f.codec == CodecHuffman || f.codec == CodecRans) && f.blockLength(block) > 32 &&
         (f.packedSize == 0 || f.packedSize >= f.contentLength / 64);
}

__device__ inline void choose(Frame &f, u32 block, const histogram::Counts &counts) {
  __shared__ u32 costs[Candidates];
  const u32 length = f.blockLength(block), codec = f.codec;
  if (threadIdx.x < Candidates) costs[threadIdx.x] = 0;
  __syncthreads();
#pragma unroll
  for (u32 k = 1; k <= MaxPlanes; k *= 2) {
#pragma unroll
    for (u32 p = 0; p < k; p++) {
      const u32 cost = warpSum(symbolCost(codec, symbolCount(counts, k, p), planeLength(length, k, p)));
      if (laneIndex() == 0) atomicAdd(&costs[k - 1 + p], cost);
    }
  }
  __syncthreads();

  u32 best = 0, bestSize = length;
#pragma unroll
  for (u32 k = 1; k <= MaxPlanes; k *= 2) {
    u32 size = 16;
#pragma unroll
    for (u32 p = 0; p < k; p++)
      size += padded(estimate(codec, costs[k - 1 + p], planeLength(length, k, p)).size);
    if (size < bestSize) best = k, bestSize = size;
  }
  if (threadIdx.x == 0) f.blocks[block].part.kind = best == 0 ? BlockStored : BlockOnePlane + best / 2;
#pragma unroll 1
  for (u32 p = 0; p < best; p++) {
    Part part = estimate(codec, costs[best - 1 + p], planeLength(length, best, p));
    part.offset = stagingOffset(block, best, p);
    prepare(f, block, p, part, symbolCount(counts, best, p), planeLength(length, best, p));
  }
}

} // namespace plan
