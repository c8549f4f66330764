// A block's diagonals, and the teams of eight lanes that work on them, one row to a lane.
#pragma once

#include "plan.cuh"

namespace coef {

constexpr u32 TeamSize = 8, LastDiagonal = 14;

__device__ inline u32 teamIndex() { return threadIdx.x / TeamSize; }
__device__ inline u32 rowIndex() { return threadIdx.x % TeamSize; }

// All the teams of a warp call these together.
__device__ inline u32 rowsWith(bool condition) {
  return lanesWith(condition) >> (laneIndex() - rowIndex()) & 255;
}
template <class T> __device__ inline T fromRow(T value, u32 row) {
  return __shfl_sync(AllLanes, value, row % TeamSize, TeamSize);
}
__device__ inline u32 rowsBefore(u32 rows) { return rows & ((1u << rowIndex()) - 1); }

// The greatest value among the lanes that differ in the bits from first up to end.
__device__ inline int greatest(int value, u32 first, u32 end) {
#pragma unroll
  for (u32 bit = first; bit < end; bit *= 2) value = max(value, __shfl_xor_sync(AllLanes, value, bit));
  return value;
}

__device__ inline u32 firstRow(u32 d) { return max(d, 7u) - 7; }
__device__ inline u32 lastRow(u32 d) { return min(d, 7u); }

// The number of positions on the diagonals before d.
__device__ inline u32 positionsBefore(u32 d) {
  return d <= 8 ? d * (d + 1) / 2 : 64 - (15 - d) * (16 - d) / 2;
}

__device__ inline u32 zigzag(u32 v, u32 u) {
  const u32 d = v + u;
  return positionsBefore(d) + (d % 2 ? v - firstRow(d) : lastRow(d) - v);
}

__device__ inline u32 diagonalOf(u32 index) {
  u32 d = 0;
#pragma unroll
  for (u32 i = 1; i <= LastDiagonal; i++) d += index >= positionsBefore(i);
  return d;
}

// A bit for each of eight coefficients that is not zero.
__device__ inline u32 nonzero(uint4 eight) {
  auto two = [](u32 word) { return u32((word & 0xffff) != 0) | u32(word >> 16 != 0) << 1; };
  return two(eight.x) | two(eight.y) << 2 | two(eight.z) << 4 | two(eight.w) << 6;
}

__device__ inline u64 nonzero(const Block &block) {
  u64 mask = 0;
#pragma unroll
  for (u32 i = 0; i < 8; i++) mask |= u64(nonzero(reinterpret_cast<const uint4 *>(&block)[i])) << 8 * i;
  return mask;
}

// The positions that a warp's teams code at once.
struct Run {
  u32 first, last;
  bool present; // this team has them
  bool open;    // they are the extent's diagonal
  __device__ bool has(u32 row) const { return present && first <= row && row <= last; }
};

// Two contexts for one number: the second holds while an open run has had only zeros.
struct Contexts {
  u32 usual, open;
};

constexpr u32 Levels = 32;
constexpr u32 DCContexts = MaxComponents * Levels, ACContexts = DCContexts + Levels,
              OpenContexts = ACContexts + 3 * Levels, ContextCount = OpenContexts + 3 * Levels;

} // namespace coef
