// Resampling and refinement, the twins of internal/slide/slidecpu/filters.go.
#pragma once

#include "stack.cuh"

namespace filters {

constexpr int Taps = 12, Margin = 5;

// Lanczos3 for halving, in 1024ths.
__device__ inline int weight(int tap) {
  const int weights[Taps] = {4, 15, -35, -68, 139, 457, 457, 139, -68, -35, 15, 4};
  return weights[tap];
}

// Filters the row of 24 samples around 2x, for the quad at x of the half. They count from -128, as dp2a has
// them.
__device__ inline void halveAcross(int (&sums)[Quad], const u8 *row, int side, int x) {
  const uint2 *const at = reinterpret_cast<const uint2 *>(row + 2 * x);
  const u32 first = __byte_perm(at->x, 0, 0x0000), last = __byte_perm(at->y, 0, 0x3333);
  const uint2 left = x > 0 ? at[-1] : uint2{first, first},
              right = 2 * (x + Quad) < side ? at[1] : uint2{last, last};
  const u32 words[] = {left.x, left.y, at->x, at->y, right.x, right.y};
#pragma unroll
  for (int i = 0; i < Quad; i++) {
    sums[i] = 0;
#pragma unroll
    for (int tap = -1; tap < Taps; tap += 2) {
      const int two = (tap < 0 ? 0 : weight(tap) & 0xffff) + (tap + 1 < Taps ? weight(tap + 1) * 0x10000 : 0);
      const int k = 8 + 2 * i - Margin + tap, word = words[k / 4] ^ Signs;
      sums[i] = k % 4 == 0 ? __dp2a_lo(two, word, sums[i]) : __dp2a_hi(two, word, sums[i]);
    }
  }
}

// Makes the cell at x, y.
__device__ inline void halve(Plane<u8> to, Plane<u8> from, int x, int y) {
  int sums[CellRows][Quad] = {};
#pragma unroll
  for (int k = 0; k < 2 * (CellRows - 1) + Taps; k++) {
    int across[Quad];
    halveAcross(across, from.samples + within(2 * y - Margin + k, 0, from.side - 1) * from.side, from.side,
                x);
#pragma unroll
    for (int row = 0; row < CellRows; row++)
      if (const int tap = k - 2 * row; tap >= 0 && tap < Taps)
        for (u32 i = 0; i < Quad; i++) sums[row][i] += weight(tap) * across[i];
  }
#pragma unroll
  for (int row = 0; row < CellRows; row++) {
    u32 word = 0;
    for (u32 i = 0; i < Quad; i++) word |= clampSample(((sums[row][i] + (1 << 19)) >> 20) + 128) << 8 * i;
    wordAt(to.samples + (y + row) * to.side + x) = word;
  }
}

// A thread block refines one plane. scratch has room for three.
__device__ inline void refine(Plane<u8> start, Plane<u8> target, u16 *scratch, int delta, u32 steps) {
  const int side = start.side, area = side * side;
  u16 *pull = scratch, *now = scratch + area, *next = scratch + 2 * area;
  for (int i = threadIdx.x; i < area; i += blockDim.x) {
    const int x = i % side * 2, y = i / side * 2;
    auto row = [&](int y) {
      return target(x - 1, y) + 3 * (target(x, y) + target(x + 1, y)) + target(x + 2, y);
    };
    pull[i] = 4 * (row(y - 1) + 3 * (row(y) + row(y + 1)) + row(y + 2));
    now[i] = start.samples[i] << 8;
  }
  for (u32 step = 0; step < steps; step++) {
    __syncthreads();
    for (int i = threadIdx.x; i < area; i += blockDim.x) {
      const int push = (Plane<u16>{now, side}.filter(i % side, i / side, 3, 10) + 128) >> 8;
      const int first = start.samples[i];
      next[i] = within(now[i] + pull[i] - push, max(first - delta, 0) << 8, min(first + delta, 255) << 8);
    }
    u16 *const old = now;
    now = next, next = old;
  }
  for (int i = threadIdx.x; i < area; i += blockDim.x) start.samples[i] = (now[i] + 128) >> 8;
}

} // namespace filters
