// The images of a batch, as internal/imaging describes them.
#pragma once

#include "../warp.cuh"

constexpr u32 Threads = 256;
constexpr u32 Quad = 4;     // pixels in a row that one thread takes, as a word of each plane
constexpr u32 CellRows = 4; // a thread takes a quad in so many rows, which share the work of finding them

__device__ inline u32 workIndex() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int within(int value, int low, int high) { return min(max(value, low), high); }
__device__ inline u32 clampSample(int value) { return within(value, 0, 255); }
__device__ inline int sampleOf(u32 word, u32 i) { return __byte_perm(word, 0, 0x4440 + i); }
__device__ inline u32 &wordAt(u8 *samples) { return *reinterpret_cast<u32 *>(samples); }

// Four samples with 16 bits of fraction, as a word.
__device__ inline u32 wholeParts(const int (&samples)[Quad]) {
  return __byte_perm(__byte_perm(samples[0], samples[1], 0x62), __byte_perm(samples[2], samples[3], 0x62),
                     0x5410);
}

// Flips four samples between unsigned and signed. Residuals are offset by as much.
constexpr u32 Signs = 0x80808080;

__device__ inline u32 subtractQuad(u32 target, u32 prediction) {
  return __vsubss4(target ^ Signs, prediction ^ Signs) ^ Signs;
}

__device__ inline u32 addQuad(u32 prediction, u32 residual) {
  return __vaddss4(prediction ^ Signs, residual ^ Signs) ^ Signs;
}

// A weighted sum of the channels, in 65536ths.
template <int R, int G, int B, int Offset> __device__ inline u32 mixQuad(u32 r, u32 g, u32 b) {
  int sums[Quad];
  for (u32 i = 0; i < Quad; i++)
    sums[i] = R * sampleOf(r, i) + G * sampleOf(g, i) + B * sampleOf(b, i) + Offset;
  return wholeParts(sums);
}

__device__ inline u32 lumaQuad(u32 r, u32 g, u32 b) { return mixQuad<19595, 38470, 7471, 32768>(r, g, b); }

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
    const u32 shift = span / 2, last = span - 1, row = number >> shift; // span is 1, 2 or 4
    return plane(row >> shift, channel) + ((row & last) * tile + y) * side + (number & last) * tile + x;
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
