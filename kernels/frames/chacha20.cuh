// ChaCha20's block function (RFC 8439), with a frame's number as the nonce.
#pragma once

#include "frame.cuh"

namespace chacha20 {

union State {
  uint4 vectors[4];
  u32 words[16];
};

__device__ inline State initial(const Frame &f) {
  return {{{0x61707865, 0x3320646e, 0x79622d32, 0x6b206574},
           f.key.low,
           f.key.high,
           {0, 0, u32(f.number), u32(f.number >> 32)}}};
}

__device__ inline u32 rotateLeft(u32 x, u32 bits) { return __funnelshift_l(x, x, bits); }

__device__ inline void quarterRound(u32 &a, u32 &b, u32 &c, u32 &d) {
  a += b, d = rotateLeft(d ^ a, 16), c += d, b = rotateLeft(b ^ c, 12);
  a += b, d = rotateLeft(d ^ a, 8), c += d, b = rotateLeft(b ^ c, 7);
}

__device__ inline State keystream(State input, u32 counter) {
  input.words[12] = counter;
  State state = input;
  u32 *x = state.words;
#pragma unroll 2
  for (u32 round = 0; round < 20; round += 2) {
#pragma unroll
    for (u32 i = 0; i < 4; i++) quarterRound(x[i], x[4 + i], x[8 + i], x[12 + i]);
#pragma unroll
    for (u32 i = 0; i < 4; i++)
      quarterRound(x[i], x[4 + (i + 1) % 4], x[8 + (i + 2) % 4], x[12 + (i + 3) % 4]);
  }
#pragma unroll
  for (u32 i = 0; i < 16; i++) x[i] += input.words[i];
  return state;
}

} // namespace chacha20
