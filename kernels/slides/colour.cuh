// Between a stack's tile and JPEG's components, the twins of internal/jpeg/coder.go. A thread
// takes the quad at x, y. Every component's rows are a tile's width apart.
#pragma once

#include "dct.cuh"

namespace jpeg {

__device__ inline void separate(u8 *samples, const Stack &from, u32 number, const Format &f, u32 x, u32 y) {
  const u32 tile = from.tile, area = tile * tile;
  auto word = [&](u32 channel, u32 y) { return wordAt(from.at(number, channel, x, y)); };
  if (f.components == 1 || f.rgb) {
    for (u32 c = 0; c < f.components; c++) wordAt(samples + c * area + y * tile + x) = word(c, y);
    return;
  }
  const u32 row[3] = {word(0, y), word(1, y), word(2, y)};
  u32 lumas = 0;
  for (u32 i = 0; i < Quad; i++)
    lumas |= u32(luma(sampleOf(row[0], i), sampleOf(row[1], i), sampleOf(row[2], i))) << 8 * i;
  wordAt(samples + y * tile + x) = lumas;

  // Chroma comes from the sum of four pixels, which without subsampling are the same one.
  const u32 last = f.h - 1;
  if (y & last) return;
  const u32 below[3] = {word(0, y + last), word(1, y + last), word(2, y + last)};
  for (u32 i = 0; i < Quad; i += f.h) {
    auto four = [&](u32 c) {
      return sampleOf(row[c], i) + sampleOf(row[c], i + last) + sampleOf(below[c], i) +
             sampleOf(below[c], i + last);
    };
    constexpr int Centre = (128 << 18) + (1 << 17) - 1;
    const int r = four(0), g = four(1), b = four(2);
    u8 *const cb = samples + area + (y >> last) * tile + ((x + i) >> last);
    cb[0] = (32768 * b - 11059 * r - 21709 * g + Centre) >> 18;
    cb[area] = (32768 * r - 27439 * g - 5329 * b + Centre) >> 18;
  }
}

__device__ inline u32 chromaQuad(u8 *plane, int tile, const Format &f, int x, int y) {
  if (f.h == 1) return wordAt(plane + y * tile + x);
  const bool tall = f.v == 2;
  const u8 *near = plane + (tall ? y / 2 : y) * tile;
  const u8 *far = tall ? plane + within(y / 2 + y % 2 * 2 - 1, 0, tile / 2 - 1) * tile : near;
  auto column = [&](int x) { return x = within(x, 0, tile / 2 - 1), 3 * near[x] + far[x]; };
  return doubleQuad(column, x, tall ? 8 : 4, tall ? 7 : 8);
}

// A format with no components paints white.
__device__ inline void paint(const Stack &to, u32 number, u8 *samples, const Format &f, u32 x, u32 y) {
  const u32 tile = to.tile;
  u32 words[3] = {~0u, ~0u, ~0u};
  if (f.components > 0) words[0] = wordAt(samples + y * tile + x);
  if (f.components == 3)
    for (u32 c = 1; c < 3; c++) words[c] = chromaQuad(samples + c * tile * tile, tile, f, x, y);
  if (f.components == 3 && !f.rgb) {
    u32 r = 0, g = 0, b = 0;
    for (u32 i = 0; i < Quad; i++) {
      const int l = (sampleOf(words[0], i) << 16) + 32768;
      const int cb = sampleOf(words[1], i) - 128, cr = sampleOf(words[2], i) - 128;
      r |= clampSample((l + 91881 * cr) >> 16) << 8 * i;
      g |= clampSample((l - 22554 * cb - 46802 * cr) >> 16) << 8 * i;
      b |= clampSample((l + 116130 * cb) >> 16) << 8 * i;
    }
    words[0] = r, words[1] = g, words[2] = b;
  }
  for (u32 c = 0; c < 3; c++)
    if (c < to.channels) wordAt(to.at(number, c, x, y)) = words[c];
}

} // namespace jpeg
