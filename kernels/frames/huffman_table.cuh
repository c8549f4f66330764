// Huffman codes: optimal lengths under the limit, and the canonical code for given lengths.
#pragma once

#include "alphabet.cuh"

namespace huffman {

constexpr u32 MaxLength = 11;
constexpr u32 Slots = 1 << MaxLength;
constexpr u32 StreamSymbols = 1024;
constexpr u32 LengthsSize = Symbols / 2;

__device__ inline u32 streamCount(u32 length) { return divideUp(length, StreamSymbols); }
__device__ inline u32 headerSize(u32 length) { return LengthsSize + 2 * streamCount(length); }
__device__ inline u32 lengthOfWidth(u32 width) { return MaxLength + 1 - __ffs(width); }

// How many of count ascending weights are below limit.
template <typename Weight> __device__ inline u32 countBelow(u32 limit, u32 count, Weight weight) {
  u32 low = 0;
#pragma unroll 1
  while (low < count) {
    const u32 middle = (low + count) / 2;
    if (weight(middle) < limit) low = middle + 1;
    else count = middle;
  }
  return low;
}

// Sorts the present symbols into leaves, as count << 8 | symbol, and returns their number.
__device__ inline u32 sortLeaves(u32 (&leaves)[Symbols], u32 count) {
  u32 present = 0;
  const u32 place = appendThreads(count != 0, present);
  if (count != 0) leaves[place] = count << 8 | threadIdx.x;
  __syncthreads();
  u32 leaf = 0, rank = 0;
  if (threadIdx.x < present) {
    leaf = leaves[threadIdx.x];
    for (u32 i = 0; i < present; i++) rank += leaves[i] < leaf;
  }
  __syncthreads();
  if (threadIdx.x < present) leaves[rank] = leaf;
  __syncthreads();
  return present;
}

// Package-merge, with a thread for each symbol, of which two or more are present. Each
// level merges the leaves with the pairs of the level before, every item finding its place
// by binary search. Writes the lengths and returns the size of the coded plane in bits.
__device__ inline u32 chooseLengths(u16 *lengths, u32 count) {
  __shared__ u32 leaves[Symbols], lists[2][2 * Symbols];
  __shared__ u16 places[MaxLength][Symbols];
  const u32 present = sortLeaves(leaves, count), i = threadIdx.x;
  const bool hasLeaf = i < present;
  const u32 leaf = hasLeaf ? leaves[i] : 0, weight = leaf >> 8;
#pragma unroll 1
  for (u32 level = 0, pairs = 0; level < MaxLength; level++, pairs = (present + pairs) / 2) {
    const u32 *previous = lists[level % 2];
    u32 *merged = lists[1 - level % 2];
    auto pair = [=](u32 j) { return previous[2 * j] + previous[2 * j + 1]; };
    if (hasLeaf) merged[places[level][i] = i + countBelow(weight, pairs, pair)] = weight;
    if (i < pairs)
      merged[i + countBelow(pair(i) + 1, present, [&](u32 j) { return leaves[j] >> 8; })] = pair(i);
    __syncthreads();
  }
  u32 length = 0;
#pragma unroll 1
  for (u32 level = MaxLength, taken = 2 * present - 2; level-- > 0;) {
    const bool chosen = hasLeaf && places[level][i] < taken;
    length += chosen;
    taken = 2 * (taken - __syncthreads_count(chosen));
  }
  if (count == 0) lengths[i] = 0;
  if (hasLeaf) lengths[leaf % Symbols] = length;
  u32 bits = 0;
  appendThreads(weight * length, bits);
  return bits;
}

// Gives each symbol the slots that start with its code, and returns whether the code is
// complete. Run by a warp.
template <typename Length> __device__ inline bool canonical(Alphabet &code, Length lengthOf) {
  bool tooLong = false;
#pragma unroll
  for (u32 row = 0; row < Alphabet::Rows; row++) {
    const u32 length = lengthOf(Alphabet::symbol(row));
    tooLong |= length > MaxLength;
    code.start[row] = 0, code.width[row] = length == 0 ? 0 : Slots >> length;
  }
  u32 next = 0;
#pragma unroll 1
  for (u32 width = Slots / 2; width != 0; width /= 2) {
#pragma unroll
    for (u32 row = 0; row < Alphabet::Rows; row++) {
      const u32 peers = lanesWith(code.width[row] == width);
      if (code.width[row] == width) code.start[row] = next + width * __popc(lanesBefore(peers));
      next += width * __popc(peers);
    }
  }
  return !lanesWith(tooLong) && next == Slots;
}

} // namespace huffman
