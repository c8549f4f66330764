// What the two entropy coders share: a code gives each symbol a range of slots.
#pragma once

#include "frame.cuh"

// An Alphabet is held by a warp. Row i of a lane is symbol 32 i + lane.
struct Alphabet {
  static constexpr u32 Rows = Symbols / WarpSize;
  u32 start[Rows];
  u32 width[Rows]; // zero for an absent symbol

  __device__ static u32 symbol(u32 row) { return row * WarpSize + laneIndex(); }

  // Sets each symbol's slots to entry(symbol, width). The ranges must lie inside slots.
  template <typename Slot, typename Entry> __device__ void fill(Slot *slots, Entry entry) const {
#pragma unroll
    for (u32 row = 0; row < Rows; row++) {
      for (u32 present = lanesWith(width[row] != 0); present != 0; present &= present - 1) {
        const u32 lane = __ffs(present) - 1;
        const u32 first = fromLane(start[row], lane), count = fromLane(width[row], lane);
        const Slot value = entry(row * WarpSize + lane, count);
#pragma unroll 1
        for (u32 i = laneIndex(); i < count; i += WarpSize) slots[first + i] = value;
      }
    }
    __syncwarp();
  }
};
