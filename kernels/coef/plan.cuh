// The work of one call, as internal/coef/coefcuda/plan.go lays it out.
#pragma once

#include "../bytes.cuh"

namespace coef {

using i64 = long long;

constexpr u32 MaxComponents = 4, MaxStreams = 8, RegionSide = 64;

// Coefficients in zigzag order.
struct __align__(16) Block {
  short coef[64];
};

struct Component {
  u32 h, v;
  u16 quant[64];
};

struct Image {
  Block *blocks;
  u32 across, mcus, mcuBlocks;
  u32 firstComponent, components;
  u32 sampleWidth, sampleHeight,
      firstSample; // the regions that fitting picks from, numbered through the group

  __device__ bool has(u32 x, u32 y) const { return y * across + x < mcus; }
  __device__ Block *mcu(u32 x, u32 y) const { return blocks + u64(y * across + x) * mcuBlocks; }
};

struct Region {
  u32 image, x, y, width, height;
};

struct Section {
  u32 group, firstRegion, regions, firstSummary;
  u32 blocks, height; // the sum and the greatest of its rectangles'
  u32 streams;        // set by kernels
};

// The images that share a model.
struct Group {
  u8 *data;
  u32 size, failed;
  u32 firstImage, images, firstSection, sections, components;
  u32 samples, firstPick, maxPicks;
  u32 firstSummary, summaries; // for each thread block that fits weights
};

struct Stream {
  u64 start; // encoding: of its symbols, in words; decoding: of its words in the data, in bytes
  u32 symbols, words;
  u32 offset; // encoding: of its count of words in the data
  u32 unused;
};

// What a block leaves for those below it and to its right.
struct __align__(16) Summary {
  uint4 residuals[8]; // 16 bits for each position
  u32 bottom[8], right[8];
  u32 extent, smoothed;
  u32 halvedDC; // in a component's first block, for the whole MCU
};

struct Plan {
  const Component *components;
  const Image *images;
  const Region *regions;
  Section *sections;
  Group *groups;
  Stream *streams; // MaxStreams for each section
  Summary *summaries;
  Region *picks;
  u32 (*rows)[RegionSide]; // encoding: where each region's rows start among the symbols of their streams
  u64 symbols;             // that the streams need room for; set by kernels
};

static_assert(sizeof(Component) == 136 && sizeof(Image) == 40 && sizeof(Region) == 20 &&
                  sizeof(Section) == 28 && sizeof(Group) == 56 && sizeof(Stream) == 24 &&
                  sizeof(Summary) == 208 && sizeof(Plan) == 80,
              "plan.go");

__device__ inline u32 fold(int value) { return u32(value) << 1 ^ value >> 31; }
__device__ inline int unfold(u32 number) { return number >> 1 ^ -(number & 1); }
__device__ inline u32 bitLength(u32 value) { return 32 - __clz(value); }

} // namespace coef
