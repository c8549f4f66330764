// JPEG's blocks and their transform, the twins of internal/jpeg/dct.go. A thread takes a block.
#pragma once

#include "../jpeg/table.cuh"
#include "stack.cuh"

namespace jpeg {

struct Layout {
  u32 components, h, v, rgb;

  __device__ u32 lumaBlocks() const { return h * v; }
  __device__ u32 mcuBlocks() const { return lumaBlocks() + components - 1; }
  __device__ u32 blocks(u32 tile) const { return tile * tile / 64 / lumaBlocks() * mcuBlocks(); }
  __device__ u32 component(u32 block) const { return max(int(block % mcuBlocks() - lumaBlocks() + 1), 0); }

  // Where a block's samples lie among a tile's three planes.
  __device__ u32 place(u32 block, u32 tile) const {
    const u32 mcu = block / mcuBlocks(), k = block % mcuBlocks(), across = tile / 8 / h;
    u32 x = mcu % across, y = mcu / across;
    if (component(block) == 0) x = x * h + k % h, y = y * v + k / h;
    return (component(block) * tile + 8 * y) * tile + 8 * x;
  }
};

struct Format : Layout {
  u32 restart, rounding;
  u16 quant[3][64];
  Table tables[3][2];
};
static_assert(sizeof(Format) == 2040, "jpeg.Format");

// The part of an array that belongs to the file that blockIdx.y picks.
template <class T> __device__ inline T *blocksOf(T *all, u32 tile) {
  return all + u64(blockIdx.y) * (3 * tile * tile / 64);
}
template <class T> __device__ inline T *slotOf(T *all, const u32 *slots, u32 tile) {
  return all + u64(slots[blockIdx.y]) * (3 * tile * tile / 64);
}
__device__ inline u8 *samplesOf(u8 *all, u32 tile) { return all + u64(blockIdx.y) * 3 * tile * tile; }

__device__ inline u32 natural(u32 k) {
  const u8 places[64] = {0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,
                         12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13, 6,  7,  14, 21, 28,
                         35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51,
                         58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63};
  return places[k];
}

// Values are unsigned, so that damaged data wraps as it does in Go.
__device__ inline u32 descale(u32 value, u32 shift) { return int(value + (1 << (shift - 1))) >> shift; }

__device__ inline void rotateEven(u32 &a, u32 &b) {
  const u32 z = (a + b) * 4433;
  a = z + a * 6270, b = z - b * 15137;
}

__device__ inline void rotateOdd(u32 &a, u32 &b, u32 &c, u32 &d) {
  const u32 z = (a + b + c + d) * 9633;
  const u32 ad = (a + d) * 7373, bc = (b + c) * 20995, bd = z - (b + d) * 16069, ac = z - (a + c) * 3196;
  a = a * 12299 - ad + ac, b = b * 25172 - bc + bd, c = c * 16819 - bc + ac, d = d * 2446 - ad + bd;
}

template <u32 Step, u32 Shift> __device__ inline void forwardLine(u32 *line) {
  u32 sums[4], odd[4];
  for (u32 i = 0; i < 4; i++) {
    const u32 first = line[i * Step], last = line[(7 - i) * Step];
    sums[i] = first + last, odd[i] = first - last;
  }
  const u32 outer = sums[0] + sums[3], inner = sums[1] + sums[2];
  u32 even[4] = {(outer + inner) << 13, sums[0] - sums[3], (outer - inner) << 13, sums[1] - sums[2]};
  rotateEven(even[1], even[3]);
  rotateOdd(odd[0], odd[1], odd[2], odd[3]);
  for (u32 i = 0; i < 4; i++)
    line[2 * i * Step] = descale(even[i], Shift), line[(2 * i + 1) * Step] = descale(odd[i], Shift);
}

template <u32 Step, u32 Shift> __device__ inline void inverseLine(u32 *line) {
  const u32 sum = (line[0] + line[4 * Step]) << 13, difference = (line[0] - line[4 * Step]) << 13;
  u32 a = line[2 * Step], b = line[6 * Step],
      odd[4] = {line[Step], line[3 * Step], line[5 * Step], line[7 * Step]};
  rotateEven(a, b);
  rotateOdd(odd[0], odd[1], odd[2], odd[3]);
  const u32 even[4] = {sum + a, difference + b, difference - b, sum - a};
  for (u32 i = 0; i < 4; i++)
    line[i * Step] = descale(even[i] + odd[i], Shift),
             line[(7 - i) * Step] = descale(even[i] - odd[i], Shift);
}

// Divides by eight steps. The reciprocal is exact, since a step has 8 bits and a value 16.
struct __align__(8) Divider {
  u32 bias, reciprocal;
  __device__ int level(u32 magnitude) const { return __umulhi(magnitude + bias, reciprocal); }
};
using Dividers = Divider[64 + 1]; // one more spreads the components over the banks

__device__ inline void setDividers(Dividers *dividers, const Format &f) {
  for (u32 i = threadIdx.x; i < 64 * f.components; i += blockDim.x) {
    const u32 step = f.quant[i / 64][i % 64];
    dividers[i / 64][i % 64] = {f.rounding * step, ~0u / (8 * step) + 1};
  }
  __syncthreads();
}

// Returns a bit for each AC coefficient that is not zero.
__device__ inline u64 forward(Block &block, u8 *samples, u32 stride, const Dividers &dividers) {
  u32 values[64];
#pragma unroll
  for (u32 y = 0; y < 8; y++) {
    const uint2 row = *reinterpret_cast<uint2 *>(samples + y * stride);
    for (u32 x = 0; x < 8; x++) values[8 * y + x] = sampleOf(x < 4 ? row.x : row.y, x % 4) - 128;
    forwardLine<1, 11>(values + 8 * y);
  }
#pragma unroll
  for (u32 x = 0; x < 8; x++) forwardLine<8, 15>(values + x);
  u64 used = 0;
#pragma unroll
  for (u32 k = 0; k < 64; k++) {
    const int value = values[natural(k)], level = dividers[k].level(abs(value));
    block.coef[k] = value < 0 ? -level : level;
    used |= u64(k > 0 && level > 0) << k;
  }
  return used;
}

__device__ inline void inverse(u8 *samples, u32 stride, const Block block, const u16 *quant) {
  u32 values[64];
#pragma unroll
  for (u32 k = 0; k < 64; k++) values[natural(k)] = block.coef[k] * quant[k];
#pragma unroll
  for (u32 x = 0; x < 8; x++) inverseLine<8, 11>(values + x);
#pragma unroll
  for (u32 y = 0; y < 8; y++) {
    inverseLine<1, 18>(values + 8 * y);
    u32 words[2] = {};
    for (u32 x = 0; x < 8; x++) words[x / 4] |= clampSample(values[8 * y + x] + 128) << x % 4 * 8;
    *reinterpret_cast<uint2 *>(samples + y * stride) = {words[0], words[1]};
  }
}

} // namespace jpeg
