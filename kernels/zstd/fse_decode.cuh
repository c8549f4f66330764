// Finite state entropy: reading a distribution, and the table that decodes with it.
#pragma once

#include "fse.cuh"

namespace zstd::fse {

// Has a warp read the description at offset, and step past it. Returns whether it is sound
// and lies before end. The CPU's decoder also wants four bytes there, and two symbols.
__device__ inline bool read(Distribution &d, const u8 *in, u32 &offset, u32 end, u32 symbols, u32 maxLog) {
  if (offset + 4 > end) return false;
  d = {MinLog + in[offset] % 16};
  if (d.log > maxLog) return false;
  u32 position = 8 * offset + 4;
  for (u32 symbol = 0, largest = (1 << d.log) + 1; largest > 1; symbol++) {
    if (symbol >= symbols || position >= 8 * end) return false;
    const u32 top = highestBit(largest), shortValues = (2 << top) - 1 - largest, bits = bitsAt(in, position);
    const bool isShort = lowBits(bits, top) < shortValues;
    const u32 value = lowBits(bits, top + !isShort);
    const int share = value - (value >> top ? shortValues : 0) - 1;
    if (share == 1 << d.log) return false;
    d.set(symbol, share);
    position += top + !isShort, largest -= abs(share);
    for (u32 absent = 3; share == 0 && absent == 3 && position < 8 * end; position += 2)
      symbol += absent = bitsAt(in, position) % 4;
  }
  offset = divideUp(position, 8);
  return offset <= end;
}

// An Entry decodes one state. The sum of a sequence's entries has the sums of their bits.
struct Entry {
  u32 packed;

  __device__ u32 stateBits() const { return packed & 0xff; }
  __device__ u32 extraBits() const { return packed >> 8 & 0xff; }
  __device__ u32 symbol() const { return packed >> 16 & 63; }

  // The next state, plus the table's size, is this one's number followed by the top of bits.
  __device__ u32 next(u32 bits) const { return __funnelshift_l(bits, packed >> 22, packed); }
  __device__ u32 rest(u32 bits) const { return __funnelshift_l(0, bits, packed); }
};

// Run by a warp.
template <typename ExtraBits>
__device__ inline void buildDecoder(Entry *table, const Distribution &d, ExtraBits extraBits) {
  forEachState(d, [&](u32 state, u32 symbol, u32 number) {
    table[state] = {number << 22 | symbol << 16 | extraBits(symbol) << 8 | (d.log - highestBit(number))};
  });
}

} // namespace zstd::fse
