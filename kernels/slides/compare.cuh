// Squared error and SSIM, the twins of internal/slide/slidecpu/compare.go.
#pragma once

#include "stack.cuh"

namespace compare {

using i64 = long long;

struct Score {
  u64 squaredError, ssim;
};

// Of the 4×4 cell at x, y, as far as it lies in the region.
__device__ inline u32 squaredError(const Stack &a, const Stack &b, Region r, u32 channel, u32 x, u32 y) {
  const u32 inside = x + Quad <= r.width ? ~0u : x < r.width ? (1u << 8 * (r.width - x)) - 1 : 0;
  u32 squares = 0, products = 0;
#pragma unroll
  for (u32 i = 0; i < CellRows; i++) {
    const u32 row = y + i;
    const u32 mask = row < r.height ? inside : 0;
    const u32 p = wordAt(a.at(r.tile, channel, x, row)) & mask,
              q = wordAt(b.at(r.tile, channel, x, row)) & mask;
    squares = __dp4a(p, p, __dp4a(q, q, squares)), products = __dp4a(p, q, products);
  }
  return squares - 2 * products;
}

// Of an 8×8 window, in 65536ths.
__device__ inline int ssim(u8 *first, u8 *second, u32 stride) {
  constexpr i64 C1 = 26634, C2 = 239708;
  constexpr u32 Ones = 0x01010101;
  u32 sumA = 0, sumB = 0, squares = 0, products = 0;
  for (u32 word = 0; word < 16; word++) {
    const u32 offset = word / 2 * stride + word % 2 * Quad;
    const u32 p = wordAt(first + offset), q = wordAt(second + offset);
    sumA = __dp4a(p, Ones, sumA), sumB = __dp4a(q, Ones, sumB);
    squares = __dp4a(p, p, __dp4a(q, q, squares)), products = __dp4a(p, q, products);
  }
  const i64 a = sumA, b = sumB;
  const i64 above = (2 * a * b + C1) * (2 * (64 * i64(products) - a * b) + C2);
  const i64 below = (a * a + b * b + C1) * (64 * i64(squares) - a * a - b * b + C2);
  return int(double(above) / double(below) * 65536);
}

} // namespace compare
