// Between a stack's tile and JPEG's components, the twins of internal/jpeg/coder.go. A thread
// takes the quad at x, y. Every component's rows are a tile's width apart.
#pragma once

#include "dct.cuh"

namespace jpeg {

// prediction is null, or the pixels of a stack of the same shape.
__device__ inline void separate(u8 *samples, const Stack &from, u8 *prediction, u32 number, const Layout &f,
                                u32 x, u32 y) {
  const u32 tile = from.tile, area = tile * tile;
  const u64 first = from.at(number, 0, x, y) - from.pixels;
  auto load = [&](u8 *pixels, u32 channel, u32 down) {
    return wordAt(pixels + first + (channel * from.side + down) * from.side);
  };
  if (f.components == 1) {
    auto grey = [&](u8 *pixels) {
      return lumaQuad(load(pixels, 0, 0), load(pixels, 1, 0), load(pixels, 2, 0));
    };
    wordAt(samples + y * tile + x) = subtractQuad(grey(from.pixels), grey(prediction));
    return;
  }
  auto word = [&](u32 channel, u32 down) {
    const u32 target = load(from.pixels, channel, down);
    return prediction == nullptr ? target : subtractQuad(target, load(prediction, channel, down));
  };
  const u32 row[3] = {word(0, 0), word(1, 0), word(2, 0)};
  if (f.rgb) {
    for (u32 c = 0; c < 3; c++) wordAt(samples + c * area + y * tile + x) = row[c];
    return;
  }
  wordAt(samples + y * tile + x) = lumaQuad(row[0], row[1], row[2]);

  if (f.h == 1) {
    constexpr int Centre = (128 << 16) + (1 << 15) - 1;
    wordAt(samples + area + y * tile + x) = mixQuad<-11059, -21709, 32768, Centre>(row[0], row[1], row[2]);
    wordAt(samples + 2 * area + y * tile + x) = mixQuad<32768, -27439, -5329, Centre>(row[0], row[1], row[2]);
    return;
  }
  // Subsampled chroma comes from the sum of four pixels.
  if (y % 2 == 1) return;
  const u32 below[3] = {word(0, 1), word(1, 1), word(2, 1)};
  for (u32 i = 0; i < Quad; i += 2) {
    auto four = [&](u32 c) {
      return sampleOf(row[c], i) + sampleOf(row[c], i + 1) + sampleOf(below[c], i) +
             sampleOf(below[c], i + 1);
    };
    constexpr int Centre = (128 << 18) + (1 << 17) - 1;
    const int r = four(0), g = four(1), b = four(2);
    u8 *const cb = samples + area + y / 2 * tile + (x + i) / 2;
    cb[0] = (32768 * b - 11059 * r - 21709 * g + Centre) >> 18;
    cb[area] = (32768 * r - 27439 * g - 5329 * b + Centre) >> 18;
  }
}

__device__ inline u32 chromaQuad(u8 *plane, int tile, const Layout &f, int x, int y) {
  if (f.h == 1) return wordAt(plane + y * tile + x);
  const bool tall = f.v == 2;
  const u8 *near = plane + (tall ? y / 2 : y) * tile;
  const u8 *far = tall ? plane + within(y / 2 + y % 2 * 2 - 1, 0, tile / 2 - 1) * tile : near;
  auto column = [&](int x) { return x = within(x, 0, tile / 2 - 1), 3 * near[x] + far[x]; };
  return doubleQuad(column, x, tall ? 8 : 4, tall ? 7 : 8);
}

// A format with no components paints white.
__device__ inline void paint(const Stack &to, u8 *prediction, u32 number, u8 *samples, const Layout &f, u32 x,
                             u32 y) {
  const u32 tile = to.tile;
  u32 words[3] = {~0u, ~0u, ~0u};
  if (f.components > 0) words[0] = wordAt(samples + y * tile + x);
  if (f.components == 3)
    for (u32 c = 1; c < 3; c++) words[c] = chromaQuad(samples + c * tile * tile, tile, f, x, y);
  if (f.components == 3 && !f.rgb) {
    constexpr int Most = (256 << 16) - 1;
    int r[Quad], g[Quad], b[Quad];
    for (u32 i = 0; i < Quad; i++) {
      const int l = (sampleOf(words[0], i) << 16) + 32768;
      const int cb = sampleOf(words[1], i) - 128, cr = sampleOf(words[2], i) - 128;
      r[i] = within(l + 91881 * cr, 0, Most);
      g[i] = within(l - 22554 * cb - 46802 * cr, 0, Most);
      b[i] = within(l + 116130 * cb, 0, Most);
    }
    words[0] = wholeParts(r), words[1] = wholeParts(g), words[2] = wholeParts(b);
  }
  const u64 first = to.at(number, 0, x, y) - to.pixels;
  if (f.components == 1) words[1] = words[2] = words[0];
  if (prediction != nullptr)
    for (u32 c = 0; c < 3; c++)
      words[c] = addQuad(wordAt(prediction + first + c * to.side * to.side), words[c]);
  for (u32 c = 0; c < 3; c++)
    if (c < to.channels) wordAt(to.pixels + first + c * to.side * to.side) = words[c];
}

} // namespace jpeg
