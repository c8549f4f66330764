// Resampling and refinement, the twins of accel/internal/slidecpu/filters.go.
#pragma once

#include "stack.cuh"

namespace filters {

constexpr int MaxSide = 4096, Taps = 12, Margin = 5;

// Lanczos3 for halving, in 1024ths.
__device__ inline int weight(int tap) {
  const int weights[Taps] = {4, 15, -35, -68, 139, 457, 457, 139, -68, -35, 15, 4};
  return weights[tap];
}

// A thread block makes row y.
__device__ inline void halveRow(Plane<u8> to, Plane<u8> from, int y) {
  __shared__ int columns[MaxSide];
  for (int x = Quad * threadIdx.x; x < from.side; x += Quad * blockDim.x) {
    int sums[Quad] = {};
#pragma unroll
    for (int tap = 0; tap < Taps; tap++) {
      const u32 word = wordAt(from.samples + within(2 * y - Margin + tap, 0, from.side - 1) * from.side + x);
      for (u32 i = 0; i < Quad; i++) sums[i] += weight(tap) * sampleOf(word, i);
    }
    for (u32 i = 0; i < Quad; i++) columns[x + i] = sums[i];
  }
  __syncthreads();
  for (int x = threadIdx.x; x < to.side; x += blockDim.x) {
    int sum = 1 << 19;
#pragma unroll
    for (int tap = 0; tap < Taps; tap++)
      sum += weight(tap) * columns[within(2 * x - Margin + tap, 0, from.side - 1)];
    to.samples[y * to.side + x] = clampSample(sum >> 20);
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
