// Memory as 16-byte vectors.
#pragma once

#include "warp.cuh"

__host__ __device__ constexpr u32 divideUp(u32 n, u32 unit) { return (n + unit - 1) / unit; }
__host__ __device__ constexpr u32 padded(u32 size) { return divideUp(size, 16) * 16; }

// The value at an address that is aligned for it.
template <typename T> __device__ inline T &at(u8 *address) { return *reinterpret_cast<T *>(address); }
template <typename T> __device__ inline const T &at(const u8 *address) {
  return *reinterpret_cast<const T *>(address);
}

// Reads 4 bytes at any offset from an aligned base, and up to 4 more that it ignores.
__device__ inline u32 unalignedWord(const u8 *base, u32 offset) {
  const u32 *words = &at<u32>(base + (offset & ~3u));
  return __funnelshift_r(words[0], words[1], offset * 8);
}

__device__ inline uint4 unalignedVector(const u8 *base, u32 offset) {
  if (offset % 16 == 0) return at<uint4>(base + offset);
  return {unalignedWord(base, offset), unalignedWord(base + 4, offset), unalignedWord(base + 8, offset),
          unalignedWord(base + 12, offset)};
}

// The vector at an aligned offset in data, or zeros past its end.
__device__ inline uint4 boundedVector(const u8 *data, u32 offset, u32 size) {
  return offset < size ? at<uint4>(data + offset) : uint4{};
}

__device__ inline u32 keepFirst(u32 word, int bytes) {
  return bytes >= 4 ? word : bytes <= 0 ? 0 : word & ((1u << 8 * bytes) - 1);
}

// Zeroes all but the first bytes of a vector.
__device__ inline uint4 keepFirst(uint4 v, int bytes) {
  if (bytes >= 16) return v;
  return {keepFirst(v.x, bytes), keepFirst(v.y, bytes - 4), keepFirst(v.z, bytes - 8),
          keepFirst(v.w, bytes - 12)};
}

__device__ inline u32 byteOf(uint4 v, u32 i) {
  return __byte_perm(i < 4 ? v.x : i < 8 ? v.y : i < 12 ? v.z : v.w, 0, 0x4440 + i % 4);
}

// Has a thread block fill size bytes, and their padding, with vectorAt(offset). Loads
// are issued four at a time, since the compiler may not move one past a store.
template <typename Source> __device__ inline void writeVectors(u8 *out, u32 size, Source vectorAt) {
  const u32 stride = 16 * blockDim.x;
  u32 offset = 16 * threadIdx.x;
  for (; offset + 3 * stride + 16 <= size; offset += 4 * stride) {
    uint4 vectors[4];
#pragma unroll
    for (u32 i = 0; i < 4; i++) vectors[i] = vectorAt(offset + i * stride);
#pragma unroll
    for (u32 i = 0; i < 4; i++) at<uint4>(out + offset + i * stride) = vectors[i];
  }
#pragma unroll 1
  for (; offset < size; offset += stride)
    at<uint4>(out + offset) = keepFirst(vectorAt(offset), size - offset);
}

__device__ inline void copyVectors(u8 *out, const u8 *in, u32 size) {
  writeVectors(out, size, [=](u32 offset) { return at<uint4>(in + offset); });
}
