// The types of values, and the difference between two of them.
#pragma once

#include "plan.cuh"

struct Difference {
  u32 distance, down, flip;
};

struct Format {
  u32 sign, spareBits, mantissaBits, exponentMask;

  __device__ explicit Format(const Section &s)
      : sign(s.exponentBits == 0 ? 0 : 1u << (8 * s.valueSize - 1)),
        spareBits(32 - 8 * s.valueSize + (s.exponentBits != 0)),
        mantissaBits(8 * s.valueSize - 1 - s.exponentBits), exponentMask((1 << s.exponentBits) - 1) {}

  __device__ int exponent(u32 value) const { return value >> mantissaBits & exponentMask; }
  __device__ u32 context(u32 base, int floor) const { return contextOf(exponent(base), floor); }
  __device__ u32 tokens() const { return 8 * (32 - spareBits) - 4; }

  __device__ static u32 contextOf(int exponent, int floor) {
    return min(max(exponent - floor, 0), int(Contexts - 1));
  }

  __device__ Difference subtract(u32 value, u32 base) const {
    const int d = int((value - base) << spareBits) >> spareBits;
    return {u32(abs(d)), d < 0, ((value ^ base) & sign) != 0};
  }

  __device__ u32 add(u32 base, Difference d) const {
    const u32 magnitude = d.down ? base - d.distance : base + d.distance;
    return magnitude << spareBits >> spareBits | (d.flip ? ~base : base) & sign;
  }
};

__device__ inline u32 bitLength(u32 x) { return 32 - __clz(x); }

// Calls work with a zero of the unsigned type that has the given size.
template <typename Work> __device__ inline void withValueType(u32 size, Work work) {
  if (size == 1) work(u8());
  else if (size == 2) work(u16());
  else work(u32());
}

template <typename Value> constexpr u32 PerVector = 16 / sizeof(Value);

template <typename Value> __device__ inline u32 valueOf(uint4 v, u32 i) {
  const u32 byte = i * sizeof(Value);
  return Value((byte < 4 ? v.x : byte < 8 ? v.y : byte < 12 ? v.z : v.w) >> byte % 4 * 8);
}

// Arrays are a section's content and base.
template <typename Value> struct Arrays {
  Value *content, *base;
  u32 count;

  __device__ Arrays(Scratch &x, const Section &s)
      : content(&at<Value>(x.content + s.offset)), base(&at<Value>(x.base + s.offset)), count(s.count) {}

  __device__ static uint4 vectorAt(const Value *values, u32 i) {
    return *reinterpret_cast<const uint4 *>(values + i);
  }

  // Calls visit(value, base) for up to length values from first on. Both are whole vectors.
  template <typename Visit> __device__ void each(u32 first, u32 length, Visit visit) const {
#pragma unroll 1
    for (u32 i = first; i < min(first + length, count); i += PerVector<Value>) {
      const uint4 values = vectorAt(content, i), bases = vectorAt(base, i);
#pragma unroll
      for (u32 k = 0; k < PerVector<Value>; k++) visit(valueOf<Value>(values, k), valueOf<Value>(bases, k));
    }
  }
};
