// What the encoder's kernels hand to each other, and the last of them.
#pragma once

#include "format.cuh"

namespace zstd::encoding {

// Blocks are small so that a frame has work for many warps. Twice this saves under 1%.
constexpr u32 BlockLength = 16 << 10;
constexpr u32 Blocks = ChunkSize / BlockLength;
constexpr u32 MinMatch = 4;
constexpr u32 LookBack = 4; // a match may start this much before the position that found it

// Literals never grow by more than their header, and the sequences' tables follow unchecked.
constexpr u32 CodedRoom = BlockLength + 512;

struct alignas(8) Sequence {
  u16 literalLength, matchLength;
  u32 offset;

  __device__ u32 value(u32 field) const {
    return field == LiteralLength ? literalLength : field == Offset ? offset : matchLength;
  }
};

// A block's literals are in Frame::staging, where the block is in the content.
struct alignas(16) Block {
  // Sequences overwrite only distances that have been used: each takes the room of two, and covers four.
  union {
    u32 distances[BlockLength]; // to where each position's bytes probably occurred before, or 0
    struct {
      Sequence sequences[BlockLength / MinMatch];
      u32 coded[CodedRoom / 4];
    };
  };
  u32 sequenceCount, literalCount;
  u32 size; // of coded so far. In the end, a block that is no smaller than its content is stored
};

struct State {
  Block blocks[Blocks];
};

__device__ inline u32 blockLength(const Frame &f, u32 block) {
  return min(f.contentLength - min(f.contentLength, block * BlockLength), BlockLength);
}

// Has a thread block copy one block into the frame, unless the frame would not shrink.
__device__ inline void writeBlock(Frame &f, const State &state, u32 block) {
  constexpr u32 FrameHeaderSize = 9, SingleSegmentWithLength = 0xa0;
  const u32 length = blockLength(f, block);
  if (length == 0) return;
  u32 total = FrameHeaderSize, offset = 0;
  for (u32 first = 0; first < Blocks; first += WarpSize) {
    const u32 i = first + laneIndex(), limit = blockLength(f, i);
    const u32 start = warpAppend(limit == 0 ? 0 : BlockHeaderSize + min(state.blocks[i].size, limit), total);
    if (block >= first) offset = fromLane(start, block % WarpSize);
  }
  if (total >= f.contentLength) return;

  const u32 size = min(state.blocks[block].size, length), i = threadIdx.x;
  const bool last = block * BlockLength + length == f.contentLength;
  const u32 header = size << 3 | (size < length ? CompressedBlock : RawBlock) << 1 | last;
  u8 *out = f.packed();
  if (block == 0 && i < FrameHeaderSize)
    out[i] = i < 4 ? Magic >> 8 * i : i == 4 ? SingleSegmentWithLength : f.contentLength >> 8 * (i - 5);
  if (last && i == 0) f.packedSize = total;
  if (i < BlockHeaderSize) out[offset + i] = header >> 8 * i;

  offset += BlockHeaderSize;
  const u8 *in = size < length ? reinterpret_cast<const u8 *>(state.blocks[block].coded)
                               : f.content + block * BlockLength;
  const u32 head = min(padded(offset) - offset, size), tail = head + (size - head) / 16 * 16;
  if (i < head) out[offset + i] = in[i];
  writeVectors(out + offset + head, tail - head, [=](u32 from) { return unalignedVector(in, head + from); });
  if (tail + i < size) out[offset + tail + i] = in[tail + i];
}

} // namespace zstd::encoding
