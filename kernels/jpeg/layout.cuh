// What the host tells the kernels about a scan. accel/internal/jpegcuda/layout.go mirrors it.
#pragma once

#include "../bytes.cuh"
#include "table.cuh"

namespace jpeg {

constexpr u32 MaxComponents = 4;
constexpr u32 MaxMcuBlocks = 10;
constexpr u32 EndOfBlock = 0x00, SixteenZeros = 0xf0;
constexpr u32 NoCode = ~0u;

// A Table, ready for use both ways.
struct Codes {
  Decoding decoding;
  u32 encoding[256]; // length << 16 | code, or NoCode

  // Run by a warp.
  __device__ void build(const Table &table) {
    decoding.build(table);
    for (u32 i = laneIndex(); i < 256; i += WarpSize) encoding[i] = NoCode;
    __syncwarp();
    for (u32 length = 1, code = 0, place = 0; length <= 16; length++, code *= 2) {
      const u32 count = table.counts[length - 1];
      // A symbol that occurs twice takes its first code.
      for (u32 i = laneIndex(); i < count; i += WarpSize)
        atomicMin(&encoding[table.symbols[place + i]], length << 16 | (code + i));
      code += count, place += count;
    }
  }
};
static_assert(sizeof(Codes) == 3464, "see layout.go");

// A Slot is one block of an MCU.
struct alignas(8) Slot {
  u16 dc, ac; // its Codes
  u16 component;
  u16 back; // blocks since the last one of that component
};

struct Layout {
  Slot slots[MaxMcuBlocks];
  u16 blocks; // in an MCU
  u16 period; // blocks after which the tables repeat; it divides blocks
  u32 restart;
};
static_assert(sizeof(Layout) == 88, "see layout.go");

} // namespace jpeg
