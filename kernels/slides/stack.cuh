// The images of a batch, as internal/imaging describes them.
#pragma once

#include "../warp.cuh"

constexpr u32 Threads = 256;
constexpr u32 Quad = 4; // pixels in a row that one thread takes, as a word of each plane

__device__ inline u32 workIndex() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int within(int value, int low, int high) { return min(max(value, low), high); }
__device__ inline u32 clampSample(int value) { return within(value, 0, 255); }
__device__ inline int sampleOf(u32 word, u32 i) { return word >> 8 * i & 255; }
__device__ inline u32 &wordAt(u8 *samples) { return *reinterpret_cast<u32 *>(samples); }

__device__ inline int luma(int r, int g, int b) { return (19595 * r + 38470 * g + 7471 * b + 32768) >> 16; }

// Residuals are offset by 128.
__device__ inline u32 subtractQuad(u32 target, u32 prediction) {
  u32 word = 0;
  for (u32 i = 0; i < Quad; i++)
    word |= clampSample(sampleOf(target, i) - sampleOf(prediction, i) + 128) << 8 * i;
  return word;
}

__device__ inline u32 addQuad(u32 prediction, u32 residual) {
  u32 word = 0;
  for (u32 i = 0; i < Quad; i++)
    word |= clampSample(sampleOf(prediction, i) + sampleOf(residual, i) - 128) << 8 * i;
  return word;
}

__device__ inline u32 lumaQuad(u32 r, u32 g, u32 b) {
  u32 word = 0;
  for (u32 i = 0; i < Quad; i++) word |= u32(luma(sampleOf(r, i), sampleOf(g, i), sampleOf(b, i))) << 8 * i;
  return word;
}

struct Region {
  u32 tile, width, height;
};

struct Stack {
  u8 *pixels;
  u32 tile, span, channels, side;

  __device__ Stack(u8 *pixels, u32 shape)
      : pixels(pixels), tile(shape >> 16), span(shape >> 8 & 255), channels(shape & 255), side(tile * span) {}

  __device__ u8 *plane(u32 family, u32 channel) const {
    return pixels + u64(family * channels + channel) * side * side;
  }

  __device__ u8 *at(u32 number, u32 channel, u32 x, u32 y) const {
    const u32 row = number / span;
    return plane(row / span, channel) + (row % span * tile + y) * side + number % span * tile + x;
  }
};

// One channel of a square image, with its edges replicated.
template <class Sample> struct Plane {
  Sample *samples;
  int side;

  __device__ int operator()(int x, int y) const {
    return samples[within(y, 0, side - 1) * side + within(x, 0, side - 1)];
  }

  // The 3×3 filter that is [edge centre edge] along each axis.
  __device__ int filter(int x, int y, int edge, int centre) const {
    auto row = [&](int y) { return edge * ((*this)(x - 1, y) + (*this)(x + 1, y)) + centre * (*this)(x, y); };
    return edge * (row(y - 1) + row(y + 1)) + centre * row(y);
  }
};

// The plane that blockIdx.y picks.
__device__ inline Plane<u8> planeOf(u8 *pixels, u32 side) {
  return {pixels + u64(blockIdx.y) * side * side, int(side)};
}

// Four pixels of a bilinear 2× enlargement, from the samples around them: column(i) is three
// times the nearer row's plus the farther row's. Even and odd pixels add their own rounding.
template <class Column> __device__ inline u32 doubleQuad(Column column, int x, int even, int odd) {
  const int a = column(x / 2 - 1), b = column(x / 2), c = column(x / 2 + 1), d = column(x / 2 + 2);
  return (a + 3 * b + even) >> 4 | (3 * b + c + odd) >> 4 << 8 | (b + 3 * c + even) >> 4 << 16 |
         u32(3 * c + d + odd) >> 4 << 24;
}
