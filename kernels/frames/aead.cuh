// ChaCha20-Poly1305 over a frame, in place and in one pass.
//
// The tag is a polynomial in r with the frame's vectors as coefficients. Each thread
// ciphers every Threads-th 64 bytes of a tile and evaluates its own terms by Horner's
// rule, then multiplies by the power of r that the rest of the frame would have added.
#pragma once

#include "chacha20.cuh"
#include "poly1305.cuh"

namespace aead {

constexpr u32 Threads = 128;
constexpr u32 TileVectors = BlockSize / 16;

enum Work : u32 { Cipher = 1, MacInput = 2, MacOutput = 4 };

__device__ inline u32 vectorCount(const Frame &f) { return (f.sealedSize - HeaderSize - TagSize) / 16; }

// Run by one thread.
__device__ inline void setKey(Frame &f, const Job &job) {
  f.key = job.key;
  f.number = job.number;
  const chacha20::State once = chacha20::keystream(chacha20::initial(f), 0);
  poly1305::setKey(f.mac, once.vectors[0], once.vectors[1], 4 * Threads - 3);
}

template <u32 work> __device__ inline void processTile(Frame &f, u32 tile) {
  using namespace poly1305;
  const u32 count = vectorCount(f), end = min(count, (tile + 1) * TileVectors);
  if (tile * TileVectors >= count) return;
  uint4 *text = &at<uint4>(f.sealed + HeaderSize);
  const chacha20::State input = chacha20::initial(f);
  const Residue r = f.mac.powers[0], stride = f.mac.stride;
  Residue sum = {};
  u32 last = count + 1;
#pragma unroll 1
  for (u32 first = tile * TileVectors + 4 * threadIdx.x; first < end; first += 4 * Threads) {
    uint4 in[4];
#pragma unroll
    for (u32 i = 0; i < 4; i++) in[i] = text[first + i];
    const chacha20::State stream = chacha20::keystream(input, 1 + first / 4);
#pragma unroll
    for (u32 i = 0; i < 4; i++) {
      if (first + i >= end) break;
      const uint4 k = stream.vectors[i];
      const uint4 out =
          work & Cipher ? uint4{in[i].x ^ k.x, in[i].y ^ k.y, in[i].z ^ k.z, in[i].w ^ k.w} : in[i];
      if (work & Cipher) text[first + i] = out;
      sum = add(multiply(sum, i == 0 ? stride : r), fromVector(work & MacInput ? in[i] : out, 1));
      last = first + i;
    }
  }
  if (work != Cipher) accumulate(f.mac, shift(f.mac, sum, count + 1 - last));
}

// Adds the terms for the header and the lengths to those of the tiles. Run by one thread.
__device__ inline uint4 tag(const Frame &f) {
  using namespace poly1305;
  const u32 count = vectorCount(f);
  const Residue header = shift(f.mac, fromVector(at<uint4>(f.sealed), 1), count + 1);
  return finish(f.mac, shift(f.mac, add(header, fromVector({HeaderSize, 0, 16 * count, 0}, 1)), 1));
}

} // namespace aead
