// Bit streams. A position counts bits from an aligned base, the lowest of each byte first.
// An entropy coder's stream is written upwards, ends with a 1, and is read downwards.
#pragma once

#include "../bytes.cuh"

namespace zstd {

__device__ inline u32 highestBit(u32 value) { return 31 - __clz(value); }
__device__ inline u32 lowBits(u32 value, u32 count) { return value & ((1u << count) - 1); }

// The 32 bits from a position up.
__device__ inline u32 bitsAt(const u8 *base, u32 position) {
  const u32 *words = &at<u32>(base) + position / 32;
  return __funnelshift_r(words[0], words[1], position);
}

__device__ inline u32 bitsBelow(const u8 *base, u32 position) { return bitsAt(base - 4, position); }

// The position of the 1 that closes the stream in [start, end), or 0 if there is none.
__device__ inline u32 closingBit(const u8 *base, u32 start, u32 end) {
  return start < end && base[end - 1] != 0 ? 8 * (end - 1) + highestBit(base[end - 1]) : 0;
}

// A BitWriter sets bits in words that were zero, so threads can write side by side.
struct BitWriter {
  u32 *words;
  u32 position;

  __device__ void set(u32 from, u64 value) const {
    u32 *word = words + from / 32;
    const u32 low = value, high = value >> 32;
    if (const u32 bits = low << from % 32) atomicOr(word, bits);
    if (const u32 bits = __funnelshift_l(low, high, from)) atomicOr(word + 1, bits);
    if (const u32 bits = __funnelshift_l(high, 0, from)) atomicOr(word + 2, bits);
  }

  // Appends each lane's value in turn.
  __device__ void appendEach(u64 value, u32 count) { set(warpAppend(count, position), value); }

  // Appends a value on which the lanes agree.
  __device__ void append(u64 value, u32 count) {
    if (laneIndex() == 0) set(position, value);
    position += count;
  }

  __device__ u32 size() const { return divideUp(position, 8); }
  __device__ void alignToByte() { position = 8 * size(); }
};

} // namespace zstd
