// LZ4 encoding: a warp codes each block, looking for matches at 32 positions at once.
#pragma once

#include "frame.cuh"

namespace lz4 {

constexpr u32 MinMatch = 4;
constexpr u32 LastLiterals = 5; // the format ends a block with this many literals,
constexpr u32 LastMatch = 12;   // and starts no match nearer than this to its end
constexpr u32 HashBits = 12;

// A Writer gives up, leaving size at limit, on output that would reach limit.
struct Writer {
  u8 *out;
  u32 limit;
  u32 size = 0;

  __device__ static u32 extraBytes(u32 length) { return (length + 255 - 15) / 255; }

  __device__ void putExtra(u32 length) {
    const u32 bytes = extraBytes(length);
#pragma unroll 1
    for (u32 i = laneIndex(); i < bytes; i += WarpSize) out[size + i] = min(length - 15 - 255 * i, 255u);
    size += bytes;
  }

  // The last sequence has a distance of 0 and a match of MinMatch.
  __device__ void put(const u8 *literals, u32 count, u32 distance, u32 match) {
    match -= MinMatch;
    if (size + 1 + extraBytes(count) + count + 2 + extraBytes(match) >= limit) {
      size = limit;
      return;
    }
    if (laneIndex() == 0) out[size] = min(count, 15u) << 4 | min(match, 15u);
    size++;
    if (count >= 15) putExtra(count);
#pragma unroll 1
    for (u32 i = laneIndex(); i < count; i += WarpSize) out[size + i] = literals[i];
    size += count;
    if (distance == 0) return;
    if (laneIndex() < 2) out[size + laneIndex()] = distance >> 8 * laneIndex();
    size += 2;
    if (match >= 15) putExtra(match);
  }
};

// Enters each lane's position in the table, and returns how far back its four bytes
// last occurred, or 0.
__device__ inline u32 findMatch(u16 *table, const u8 *in, u32 position) {
  const u32 word = unalignedWord(in, position), hash = word * 2654435761u >> (32 - HashBits);
  const u32 peers = __match_any_sync(AllLanes, hash), earlier = lanesBefore(peers);
  const u32 candidate = earlier != 0 ? position - laneIndex() + 31 - __clz(earlier) : table[hash];
  __syncwarp();
  if (peers >> laneIndex() == 1) table[hash] = position;
  __syncwarp();
  return unalignedWord(in, candidate) == word ? position - candidate : 0;
}

// Returns where a match that holds up to position stops.
__device__ inline u32 extendMatch(const u8 *in, u32 position, u32 distance, u32 limit) {
  for (;; position += WarpSize) {
    const u32 i = position + laneIndex(), different = lanesWith(i >= limit || in[i] != in[i - distance]);
    if (different != 0) return position + __ffs(different) - 1;
  }
}

// Run by a thread block of one warp.
__device__ inline void encodeBlock(Frame &f, u32 block) {
  __shared__ u16 table[1 << HashBits];
  const u32 length = f.blockLength(block);
  if (f.codec != CodecLz4 || length <= LastMatch) return;
  for (u32 i = laneIndex(); i < 1 << HashBits; i += WarpSize) table[i] = 0;
  __syncwarp();

  const u8 *in = f.content + block * BlockSize;
  Writer writer = {f.staging + block * BlockSize, length};
  u32 written = 0;
  for (u32 window = 0; window + LastMatch <= length; window = max(window + WarpSize, written)) {
    const u32 position = window + laneIndex(), distances = findMatch(table, in, position);
    const bool usable = distances != 0 && position + LastMatch <= length;
    while (const u32 matches = lanesWith(usable && position >= written)) {
      const u32 lane = __ffs(matches) - 1, start = window + lane, distance = fromLane(distances, lane);
      const u32 end = extendMatch(in, start + MinMatch, distance, length - LastLiterals);
      writer.put(in + written, start - written, distance, end - start);
      written = end;
    }
  }
  writer.put(in + written, length - written, 0, MinMatch);
  if (laneIndex() == 0 && writer.size < length)
    f.blocks[block].part = {BlockLz4, writer.size, block * BlockSize};
}

} // namespace lz4
