// Has one thread block write a frame's content, a tile at a time, with a cell for each byte.
//
//  1. A thread for each sequence marks where its literals and its match come from.
//  2. Each byte is loaded from there, or else it copies an earlier one of the tile, and links to it.
//  3. Links are replaced by what they link to, which halves every chain in each round.
#pragma once

#include "bits.cuh"
#include "decoding.cuh"

namespace zstd::execute {

using namespace decoding;

constexpr u32 Threads = 1024;
constexpr u32 Rows = 8;
constexpr u32 TileLength = Rows * Threads;
constexpr u32 Known = 1u << 31; // marks a cell that holds a byte and not a link

// Positions are offsets in the Frame, which starts with its content and has the literals further on.
static_assert(offsetof(Frame, content) == 0, "a match's source is a position");

struct Tile {
  u32 *cells;
  u32 begin, end;

  // Bytes [from, to) are copies of those shift further on. That is noted at their start, and
  // wherever a warp starts among them. A shift is never 0.
  __device__ void mark(u32 from, u32 to, u32 shift) const {
    const u32 stop = min(max(to, begin), end) - begin;
#pragma unroll 1
    for (u32 i = max(from, begin) - begin; i < stop; i = (i | (WarpSize - 1)) + 1) cells[i] = shift;
  }

  // Run by a warp on 32 cells in a row.
  __device__ u32 byteOrLink(const u8 *frame, u32 i) const {
    const u32 mark = cells[i], marked = lanesWith(mark != 0) & AllLanes >> (WarpSize - 1 - laneIndex());
    const u32 source = i + fromLane(mark, highestBit(marked | 1));
    if (source < i) return source;
    return Known | (i < end - begin ? frame[begin + source] : 0);
  }

  // Turns the marks into bytes of the content, and leaves the cells clear.
  __device__ void write(u8 *frame) const {
    u32 own[Rows];
#pragma unroll
    for (u32 row = 0; row < Rows; row++) own[row] = byteOrLink(frame, row * Threads + threadIdx.x);
    for (;;) {
      u32 all = Known;
#pragma unroll
      for (u32 row = 0; row < Rows; row++) all &= cells[row * Threads + threadIdx.x] = own[row];
      if (!__syncthreads_or(!all)) break;
#pragma unroll
      for (u32 row = 0; row < Rows; row++)
        if (own[row] < Known) own[row] = cells[own[row]];
      __syncthreads();
    }
    u8 *out = frame + begin + threadIdx.x;
#pragma unroll
    for (u32 row = 0; row < Rows; row++) {
      if (row * Threads + threadIdx.x < end - begin) out[row * Threads] = own[row];
      cells[row * Threads + threadIdx.x] = 0;
    }
    __syncthreads();
  }
};

// A PlacedBlock is a block with what it depends on.
struct PlacedBlock {
  const State &state;
  const Block &block;
  u32 offset;
  Recent recent;

  // Returns whether sequence i ends within the tile. A match that is out of reach clears sound.
  __device__ bool mark(const Tile &tile, u32 i, bool &sound) const {
    if (i > block.sequenceCount) return false;
    const Sequence *sequences = state.sequences + block.firstSequence;
    const Sequence sequence = sequences[i], before = i == 0 ? Sequence{} : sequences[i - 1];
    const u32 start = offset + before.end(), end = offset + sequence.end();
    const u32 matchStart = start + sequence.literalsThrough() - before.literalsThrough();
    const u32 distance = recent.resolve(sequence.distance());
    const bool inReach = distance - 1 < min(matchStart, state.window);
    tile.mark(start, matchStart, block.literalsInFrame() + before.literalsThrough() - start);
    tile.mark(matchStart, end, inReach ? -distance : ChunkSize);
    sound &= inReach || matchStart == end;
    return end <= tile.end;
  }
};

// Returns whether this thread found all sound.
__device__ inline bool writeContent(Frame &f, const State &state) {
  __shared__ u32 cells[TileLength];
  for (u32 i = threadIdx.x; i < TileLength; i += Threads) cells[i] = 0;
  __syncthreads();
  Recent recent = {1, 4, 8};
  u32 offset = 0;
  bool sound = true;
  for (u32 i = 0; i < state.blockCount; i++) {
    const PlacedBlock placed = {state, state.blocks[i], offset, recent};
    const u32 end = offset + placed.block.length;
    if (end > f.contentLength) return false;
    for (u32 begin = offset, finished = 0; begin < end; begin += TileLength) {
      const Tile tile = {cells, begin, min(begin + TileLength, end)};
      for (u32 count = Threads; count == Threads; finished += count)
        count = __syncthreads_count(placed.mark(tile, finished + threadIdx.x, sound));
      tile.write(reinterpret_cast<u8 *>(&f));
    }
    offset = end, recent = recent.then(placed.block.recent);
  }
  return sound && offset == f.contentLength;
}

} // namespace zstd::execute
