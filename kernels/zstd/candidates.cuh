// Finds a candidate match for every position of a frame. One thread block goes through the
// frame, a position for each thread at a time, with a hash table in shared memory.
#pragma once

#include "encoding.cuh"

namespace zstd::candidates {

using encoding::BlockLength;

constexpr u32 Threads = 1024;
constexpr u32 Slots = 48 * 1024 / sizeof(u32);
// The latest place with the same few bytes is often a poor match where lines resemble each
// other, as in logs. So a second pass hashes more, and replaces the candidates where it finds any.
constexpr u32 ShortHash = 6, LongHash = 20;
constexpr u32 CheckBits = 12;  // of the hash, kept in a slot so that a lookup need not read the content
constexpr u32 StepsAtOnce = 8; // whose loads are in flight together

template <u32 bytes> __device__ inline u32 hashAt(const u8 *content, u32 position) {
  u32 mixed = 0;
#pragma unroll
  for (u32 i = 0; i < bytes; i += 4)
    mixed = (__funnelshift_l(mixed, mixed, 13) + keepFirst(unalignedWord(content + i, position), bytes - i)) *
            0x9e3779b1;
  return (mixed ^ mixed >> 15) * 0xc2b2ae3d;
}

// The greatest entry stays in a slot. That is the latest step's first position, which
// the others of that step can then match too.
__device__ inline u32 entryFor(u32 position, u32 hash) {
  return (position ^ (Threads - 1)) << CheckBits | hash % (1 << CheckBits);
}

__device__ inline u32 distanceTo(u32 entry, u32 position, u32 hash) {
  const u32 earlier = entry >> CheckBits ^ (Threads - 1);
  return (entry ^ hash) % (1 << CheckBits) == 0 && earlier < position ? position - earlier : 0;
}

template <u32 bytes> __device__ inline void pass(const Frame &f, encoding::State &state, u32 *table) {
  for (u32 i = threadIdx.x; i < Slots; i += Threads) table[i] = 0;
  __syncthreads();
  const u32 length = f.contentLength;
  for (u32 first = 0; first < length; first += StepsAtOnce * Threads) {
    u32 *distances = state.blocks[first / BlockLength].distances + first % BlockLength;
    u32 hashes[StepsAtOnce];
#pragma unroll
    for (u32 step = 0; step < StepsAtOnce; step++)
      hashes[step] = hashAt<bytes>(f.content, first + step * Threads + threadIdx.x);
#pragma unroll
    for (u32 step = 0; step < StepsAtOnce; step++) {
      const u32 i = step * Threads + threadIdx.x, position = first + i, hash = hashes[step];
      const bool usable = position >= encoding::LookBack && position + bytes <= length;
      u32 *slot = table + __umulhi(hash, Slots);
      const u32 far = distanceTo(*slot, position, hash);
      __syncthreads();
      if (usable) atomicMax(slot, entryFor(position, hash));
      __syncthreads();
      const u32 near = distanceTo(*slot, position, hash);
      const u32 distance = !usable ? 0 : near != 0 ? near : far;
      if (bytes == ShortHash || distance != 0) distances[i] = distance;
    }
  }
}

__device__ inline void find(const Frame &f, encoding::State &state) {
  __shared__ u32 table[Slots];
  pass<ShortHash>(f, state, table);
  __syncthreads();
  pass<LongHash>(f, state, table);
}

} // namespace zstd::candidates
