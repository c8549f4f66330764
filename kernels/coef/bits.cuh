// Exp-Golomb numbers, from each byte's highest bit down: the twin of internal/coef/bits.go.
#pragma once

#include "plan.cuh"

namespace coef {

__device__ inline u32 swapBytes(u32 word) { return __byte_perm(word, 0, 0x0123); }

// Many threads write side by side, into zeros. Without words, a writer only counts.
struct BitWriter {
  u32 *words;
  u32 at;

  __device__ void bits(u32 value, u32 count) {
    at += count;
    if (words == nullptr) return;
    const u32 last = (at - 1) / 32;
    const u64 pair = u64(value) << (-at % 32);
    if (u32(pair) != 0) atomicOr(&words[last], swapBytes(pair));
    if (pair >> 32 != 0) atomicOr(&words[last - 1], swapBytes(pair >> 32));
  }

  __device__ void natural(u32 value, u32 order) {
    value += 1 << order;
    bits(value, 2 * bitLength(value) - 1 - order);
  }

  __device__ void integer(int value, u32 order) { natural(fold(value), order); }
};

// Has each thread of a block call write(writer) to measure, and again to write from where the
// thread before it ends. It adds their bits to total.
template <class Write> __device__ inline void writeInTurn(u32 *words, u32 &total, Write write) {
  BitWriter writer = {nullptr, 0};
#pragma unroll 1
  for (u32 pass = 0; pass < 2; pass++) {
    write(writer);
    if (pass == 0) writer = {words, appendThreads(writer.at, total)};
  }
}

// Bytes at any alignment, read as aligned words.
struct Bytes {
  const u32 *words;
  u32 skip, end; // in bytes from words

  __device__ Bytes(const u8 *data, u32 size)
      : words(reinterpret_cast<const u32 *>(u64(data) & ~3ull)), skip(u64(data) % 4), end(skip + size) {}

  __device__ u32 word(u32 index) const { return 4 * index < end ? __ldg(words + index) : 0; }

  // Four bytes, of which those beyond the end may be anything.
  __device__ u32 from(u32 offset) const {
    const u32 index = (skip + offset) / 4;
    return __funnelshift_r(word(index), word(index + 1), 8 * (skip + offset));
  }
};

// After a failure it gives zeros.
struct BitReader {
  Bytes bytes;
  u32 size, at = 0; // in bits
  bool failed = false;

  __device__ BitReader(const u8 *data, u32 size) : bytes(data, size), size(8 * size) {}

  // At least 25 bits, from the highest down.
  __device__ u32 peek() const { return swapBytes(bytes.from(at / 8)) << at % 8; }

  __device__ u32 bits(u32 count) {
    failed |= count > size - at;
    if (failed) return 0;
    const u32 value = peek() >> (32 - count);
    at += count;
    return value;
  }

  __device__ u32 natural(u32 order) {
    constexpr u32 MaxNumberBits = 24;
    const u32 zeros = __clz(peek());
    failed |= order + zeros > MaxNumberBits || zeros > size - at;
    if (failed) return 0;
    at += zeros;
    const u32 value = bits(order + zeros + 1);
    return failed ? 0 : value - (1 << order);
  }

  __device__ int integer(u32 order) { return unfold(natural(order)); }
};

} // namespace coef
