// rANS frequencies.
#pragma once

#include "alphabet.cuh"

namespace rans {

constexpr u32 SlotBits = 12;
constexpr u32 Slots = 1 << SlotBits;
constexpr u32 LowestState = 1 << 16;
constexpr u32 BitmapSize = Symbols / 8;
constexpr u32 StatesSize = 4 * WarpSize;

__device__ inline u32 statesOffset(u32 present) { return BitmapSize + 4 * divideUp(present, 2); }

// Scales counts to frequencies, with a thread for each symbol, of which two or more are
// present. A rare symbol gets one slot. The others share the rest, each boundary rounded
// on its own so that the sum is exact; their shares are at least one slot wide.
__device__ inline u32 chooseFrequency(u32 count, u32 length) {
  const bool rare = count != 0 && count * (Slots - Symbols) < length;
  const u32 slots = Slots - __syncthreads_count(rare);
  u32 total = 0;
  const u32 before = appendThreads(rare ? 0 : count, total);
  return rare ? 1 : ((before + count) * slots + total / 2) / total - (before * slots + total / 2) / total;
}

// Lays out the widths in order of symbol, and returns their sum.
__device__ inline u32 layOut(Alphabet &code) {
  u32 total = 0;
#pragma unroll
  for (u32 row = 0; row < Alphabet::Rows; row++) code.start[row] = warpAppend(code.width[row], total);
  return total;
}

} // namespace rans
