// Has one thread block write a frame's content, a tile at a time, with a thread for each byte.
//
// A byte is a literal, or a copy of one before the tile, or a link to an earlier byte of the
// tile. Links are then replaced by what they link to, which halves every chain in each round.
#pragma once

#include "decoding.cuh"

namespace zstd::execute {

using namespace decoding;

constexpr u32 Threads = 1024;
constexpr u32 Rows = 16;
constexpr u32 TileLength = Rows * Threads;
constexpr u32 TileWords = TileLength / WarpSize;
constexpr u32 Known = 0x8000; // marks a cell that holds a byte and not a link

struct Tile {
  u32 starts[TileWords];       // a bit for each byte that starts a sequence
  u32 startsBefore[TileWords]; // in the block
  u16 cells[TileLength];

  // Notes which sequences start in bytes [begin, end) of a block, and adds their number to started.
  __device__ void index(const Sequence *sequences, u32 count, u32 &started, u32 begin, u32 end) {
    if (threadIdx.x < TileWords) starts[threadIdx.x] = 0;
    __syncthreads();
    for (u32 i = started + threadIdx.x; i <= count; i += Threads) {
      const Sequence before = i == 0 ? Sequence{} : sequences[i - 1];
      const u32 start = before.matchStart() + sequences[i].matchedBefore() - before.matchedBefore();
      if (start >= end) break;
      atomicOr(&starts[(start - begin) / 32], 1u << start % 32);
    }
    __syncthreads();
    const u32 before = appendThreads(threadIdx.x < TileWords ? __popc(starts[threadIdx.x]) : 0, started);
    if (threadIdx.x < TileWords) startsBefore[threadIdx.x] = before;
    __syncthreads();
  }

  __device__ u32 sequenceAt(u32 i) const {
    return startsBefore[i / 32] + __popc(starts[i / 32] << (31 - i % 32)) - 1;
  }

  // Follows the links among all threads' cells until none is left.
  __device__ void resolve(u32 (&own)[Rows]) {
    for (;;) {
      u32 all = Known;
#pragma unroll
      for (u32 row = 0; row < Rows; row++) all &= cells[row * Threads + threadIdx.x] = own[row];
      if (!__syncthreads_or(!all)) return;
#pragma unroll
      for (u32 row = 0; row < Rows; row++)
        if (!(own[row] & Known)) own[row] = cells[own[row]];
      __syncthreads();
    }
  }
};

// Writes a block at offset in the content. Returns whether this thread's matches were in reach.
__device__ inline bool writeBlock(Frame &f, const State &state, const Block &b, u32 offset, Recent recent) {
  __shared__ Tile tile;
  const Sequence *sequences = state.sequences + b.firstSequence;
  const u8 *literals =
      b.literalsType < HuffmanLiterals ? f.sealed + b.literals : f.staging + b.decodedLiterals;
  const u32 literalMask = b.literalsType == RleLiterals ? 0 : ~0u, length = b.length, window = state.window;
  bool sound = true;
  for (u32 begin = 0, started = 0; begin < length; begin += TileLength) {
    const u32 end = min(begin + TileLength, length);
    tile.index(sequences, b.sequenceCount, started, begin, end);
    // Without branches, so that the loads of all rows are in flight together.
    u32 own[Rows];
#pragma unroll
    for (u32 row = 0; row < Rows; row++) {
      const u32 i = min(row * Threads + threadIdx.x, end - begin - 1), position = begin + i;
      const Sequence sequence = sequences[tile.sequenceAt(i)];
      const u32 distance = recent.resolve(sequence.distance());
      const bool literal = position < sequence.matchStart();
      const bool inReach = distance - 1 < min(offset + sequence.matchStart(), window);
      const u8 *from = literal ? literals + ((position - sequence.matchedBefore()) & literalMask)
                               : f.content + (inReach ? offset + position - distance : 0);
      sound &= literal || inReach;
      own[row] = !literal && inReach && distance <= i ? i - distance : Known | *from;
    }
    tile.resolve(own);
#pragma unroll
    for (u32 row = 0; row < Rows; row++)
      if (const u32 position = begin + row * Threads + threadIdx.x; position < end)
        f.content[offset + position] = own[row];
  }
  return sound;
}

__device__ inline bool writeContent(Frame &f, const State &state) {
  Recent recent = {1, 4, 8};
  u32 offset = 0;
  bool sound = true;
  for (u32 i = 0; i < state.blockCount; i++) {
    const Block &b = state.blocks[i];
    if (offset + b.length > f.contentLength) return false;
    sound &= writeBlock(f, state, b, offset, recent);
    offset += b.length, recent = recent.then(b.recent);
  }
  return sound && offset == f.contentLength;
}

} // namespace zstd::execute
