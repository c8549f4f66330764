// Work on the content as it lies in the frame: counting its changes, and moving its runs to
// and from the arrays. The base lies in Frame::staging.
#pragma once

#include "plan.cuh"

namespace arrays {

// Run by a warp.
__device__ inline void countChanges(const Frame &f, Segment &s) {
  const u32 low = s.valueSize == 1 ? 0x7f7f7f7f : s.valueSize == 2 ? 0x7fff7fff : 0x7fffffff;
  auto nonzeroValues = [=](u32 word) { return __popc((((word & low) + low) | word) & ~low); };
  const u32 start = s.start, length = s.length;
  u32 changes = 0;
  for (u32 i = 16 * laneIndex(); i < length; i += 16 * WarpSize) {
    const uint4 a = unalignedVector(f.content, start + i), b = unalignedVector(f.staging, start + i);
    const uint4 d = keepFirst({a.x ^ b.x, a.y ^ b.y, a.z ^ b.z, a.w ^ b.w}, length - i);
    changes += nonzeroValues(d.x) + nonzeroValues(d.y) + nonzeroValues(d.z) + nonzeroValues(d.w);
  }
  changes = warpSum(changes);
  if (laneIndex() == 0) s.changes = changes;
}

// Returns the vector that some moves put at offset. The last of them brings zeros.
__device__ inline uint4 moved(const u8 *in, const Move *moves, u32 count, u32 offset) {
  u32 m = 0;
  for (u32 high = count; high - m > 1;) {
    const u32 middle = (m + high) / 2;
    (moves[middle].to <= offset ? m : high) = middle;
  }
  if (m + 1 == count || moves[m + 1].to >= offset + 16)
    return moves[m].from == Zeros ? uint4{} : unalignedVector(in, moves[m].from + offset - moves[m].to);
  u64 low = 0, high = 0;
#pragma unroll 1
  for (u32 i = offset; i < offset + 16; i++) {
    while (m + 1 < count && moves[m + 1].to <= i) m++;
    const u64 byte = moves[m].from == Zeros ? 0 : in[moves[m].from + i - moves[m].to];
    low = low >> 8 | high << 56, high = high >> 8 | byte << 56;
  }
  return {u32(low), u32(low >> 32), u32(high), u32(high >> 32)};
}

// Has a row of the grid call visit with the offset of each vector in size bytes.
template <typename Visit> __device__ inline void eachVector(u32 size, Visit visit) {
  for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; 16 * i < size; i += gridDim.x * blockDim.x)
    visit(16 * i);
}

// Fills the arrays. Their content comes from the base when opening.
__device__ inline void gather(Scratch &x, const u8 *content, const u8 *base) {
  eachVector(x.plan.arraysSize, [&](u32 offset) {
    const uint4 bases = moved(base, x.plan.moves, x.plan.gatherCount, offset);
    at<uint4>(x.content + offset) =
        content == base ? bases : moved(content, x.plan.moves, x.plan.gatherCount, offset);
    at<uint4>(x.base + offset) = bases;
  });
}

__device__ inline void scatter(Frame &f, const Scratch &x) {
  eachVector(f.contentLength, [&](u32 offset) {
    at<uint4>(f.content + offset) =
        moved(x.content, x.plan.moves + x.plan.gatherCount, x.plan.scatterCount, offset);
  });
}

} // namespace arrays
