// A block's byte counts by position modulo 4, from which those of 1, 2 or 4 planes follow.
#pragma once

#include "frame.cuh"

namespace histogram {

using Counts = u32[MaxPlanes][Symbols]; // aligned as a vector

__device__ inline void clear(Counts &counts) {
  for (u32 i = threadIdx.x; i < MaxPlanes * Symbols; i += blockDim.x) counts[i / Symbols][i % Symbols] = 0;
  __syncthreads();
}

__device__ inline void copy(Counts &to, const Counts &from) {
  copyVectors(reinterpret_cast<u8 *>(to), reinterpret_cast<const u8 *>(from), sizeof(Counts));
}

__device__ inline void add(Counts &counts, uint4 vector) {
#pragma unroll
  for (u32 i = 0; i < 16; i++) atomicAdd(&counts[i % MaxPlanes][byteOf(vector, i)], 1u);
}

// Run by a thread block with a thread for each symbol, on counts in shared memory.
__device__ inline void count(Counts &counts, const u8 *block, u32 length) {
  clear(counts);
  const u32 whole = length & ~15u;
  uint4 next = boundedVector(block, 16 * threadIdx.x, whole);
  for (u32 offset = 16 * threadIdx.x; offset < whole; offset += 16 * Symbols) {
    const uint4 vector = next;
    next = boundedVector(block, offset + 16 * Symbols, whole);
    add(counts, vector);
  }
  if (const u32 i = whole + threadIdx.x; i < length) atomicAdd(&counts[i % MaxPlanes][block[i]], 1u);
}

} // namespace histogram
