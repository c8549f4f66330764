// The values of a component with several blocks in an MCU: the twin of internal/coef/halve.go.
#pragma once

#include "layout.cuh"

namespace coef {

// A block's coefficients on the diagonals 0 to 2, times their steps.
constexpr u32 LowCount = 6;
using Low = u32[LowCount];

struct Three {
  u32 f0, f1, f2;
};

// 64 times frequency k of a and b side by side at half the resolution, or of a alone if count is 1.
__device__ inline u32 join(u32 k, u32 count, Three a, Three b) {
  if (count == 1) return 64 * (k == 0 ? a.f0 : k == 1 ? a.f1 : k == 2 ? a.f2 : 0);
  const u32 even = a.f0 - b.f0, odd = a.f1 + b.f1, second = a.f2 - b.f2;
  return k == 0   ? 32 * (a.f0 + b.f0)
         : k == 1 ? 29 * even + 13 * odd - 2 * second
         : k == 2 ? 31 * (a.f1 - b.f1)
                  : 25 * odd + 15 * second - 10 * even;
}

// Sets the top four values of column u from the h × v blocks, of which there are at most 2 × 2.
__device__ inline void halveColumn(u32 (*values)[8], u32 u, const Low *blocks, u32 h, u32 v) {
  auto across = [&](u32 row) -> Three {
    const u32 *const a = blocks[row * h], *const b = blocks[row * h + h - 1];
    return {join(u, h, {a[0], a[1], a[5]}, {b[0], b[1], b[5]}), join(u, h, {a[2], a[4], 0}, {b[2], b[4], 0}),
            join(u, h, {a[3], 0, 0}, {b[3], 0, 0})};
  };
  const Three top = across(0), bottom = across(v - 1);
#pragma unroll
  for (u32 k = 0; k < 4; k++) values[k][u] = int(join(k, v, top, bottom)) >> 6;
}

} // namespace coef
