// What the decoder's kernels hand to each other. Offsets of coded data are into Frame::sealed.
#pragma once

#include "format.cuh"

namespace zstd::decoding {

constexpr u32 MaxBlocks = 1024; // a frame with more is declined
constexpr u32 MinMatch = 3;
constexpr u32 MaxSequences = ChunkSize / MinMatch + MaxBlocks;

// A block is decoded before it is known which distances it inherits. Until then, a distance
// that comes from one of them is inherited(which), less whatever was subtracted from it.
constexpr u32 InheritedShift = 24;
constexpr u32 InheritedBias = 1 << 23;
__device__ constexpr u32 inherited(u32 which) { return (which + 1) << InheritedShift | InheritedBias; }

// The distances that a sequence can repeat.
struct Recent {
  u32 first, second, third;

  // A distance that was decoded after these.
  __device__ u32 resolve(u32 distance) const {
    const u32 which = distance >> InheritedShift;
    if (which == 0) return distance;
    return (which == 1   ? first
            : which == 2 ? second
                         : third) +
           distance % (1 << InheritedShift) - InheritedBias;
  }

  __device__ Recent then(Recent later) const {
    return {resolve(later.first), resolve(later.second), resolve(later.third)};
  }
};

// A Sequence is literals and then a match, placed within its block. One more, with no
// match, holds the block's last literals.
struct Sequence {
  u64 packed;

  __device__ static Sequence of(u32 end, u32 literalsThrough, u32 distance) {
    return {u64(distance) << 36 | u64(literalsThrough) << 18 | end};
  }
  __device__ u32 end() const { return packed % (1 << 18); }
  // Counts its own literals and the block's earlier ones.
  __device__ u32 literalsThrough() const { return (packed >> 18) % (1 << 18); }
  __device__ u32 distance() const { return packed >> 36; }
};

// Raw and RLE blocks are described as blocks with such literals and no sequences.
struct Block {
  u32 literalsType, literalCount, literalStreams;
  u32 literals, literalsEnd; // after the section's header
  u32 decodedLiterals;       // in Frame::staging
  u32 sequenceCount, firstSequence;
  u32 modes, tables, end; // tables is where the descriptions start
  // The blocks that describe this one's codes: itself, or earlier ones.
  u16 treeBlock, tableBlocks[Fields];

  // Known once the sequences are decoded.
  u32 length;
  Recent recent;

  // Raw literals stay where they are.
  __device__ u32 literalsInFrame() const {
    return literalsType == RawLiterals ? offsetof(Frame, sealed) + literals
                                       : offsetof(Frame, staging) + decodedLiterals;
  }
  __device__ u32 mode(u32 field) const { return modes >> modeShift(field) & 3; }
};

struct State {
  u32 blockCount; // 0 if the headers were declined
  u32 window;
  Block blocks[MaxBlocks];
  Sequence sequences[MaxSequences];

  __device__ u32 maxBlockLength() const { return min(window, MaxBlockLength); }
};

} // namespace zstd::decoding
