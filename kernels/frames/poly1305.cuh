// Poly1305's arithmetic (RFC 8439). A frame is whole vectors, so no block is ever short.
#pragma once

#include "frame.cuh"

namespace poly1305 {

constexpr u32 LimbBits = 26;
constexpr u32 LimbMask = (1 << LimbBits) - 1;

__device__ inline Residue fromVector(uint4 v, u32 bit128) {
  return {{v.x & LimbMask, __funnelshift_r(v.x, v.y, 26) & LimbMask, __funnelshift_r(v.y, v.z, 20) & LimbMask,
           __funnelshift_r(v.z, v.w, 14) & LimbMask, v.w >> 8 | bit128 << 24}};
}

// Brings wide limbs back to 26 bits, but for a small excess in the second.
__device__ inline Residue carry(const u64 (&wide)[5]) {
  Residue x;
  u64 over = 0;
#pragma unroll
  for (u32 i = 0; i < 5; i++) {
    over += wide[i];
    x.limbs[i] = over & LimbMask;
    over >>= LimbBits;
  }
  over = 5 * over + x.limbs[0];
  x.limbs[0] = over & LimbMask;
  x.limbs[1] += over >> LimbBits;
  return x;
}

__device__ inline Residue multiply(Residue a, Residue b) {
  u64 wide[5] = {};
#pragma unroll
  for (u32 i = 0; i < 5; i++)
#pragma unroll
    for (u32 j = 0; j < 5; j++)
      wide[(i + j) % 5] += u64(a.limbs[i]) * (i + j < 5 ? b.limbs[j] : 5 * b.limbs[j]);
  return carry(wide);
}

__device__ inline Residue add(Residue a, Residue b) {
#pragma unroll
  for (u32 i = 0; i < 5; i++) a.limbs[i] += b.limbs[i];
  return a;
}

// Returns x × r^exponent.
__device__ inline Residue shift(const Mac &mac, Residue x, u32 exponent) {
#pragma unroll 1
  for (; exponent != 0; exponent &= exponent - 1) x = multiply(x, mac.powers[__ffs(exponent) - 1]);
  return x;
}

__device__ inline void setKey(Mac &mac, uint4 r, uint4 pad, u32 stride) {
  Residue power = fromVector({r.x & 0x0fffffff, r.y & 0x0ffffffc, r.z & 0x0ffffffc, r.w & 0x0ffffffc}, 0);
#pragma unroll 1
  for (Residue &entry : mac.powers) entry = power, power = multiply(power, power);
  mac.stride = shift(mac, {{1}}, stride);
  mac.pad = pad;
  for (u64 &limb : mac.sum) limb = 0;
}

// Adds each lane's term to the frame's sum. The limbs of 32 carried terms fit 32 bits.
__device__ inline void accumulate(Mac &mac, Residue term) {
#pragma unroll
  for (u32 i = 0; i < 5; i++) {
    u32 limb = warpSum(term.limbs[i]);
    if (laneIndex() == 0) atomicAdd(&mac.sum[i], u64(limb));
  }
}

// Returns the tag for the frame's sum plus some last terms.
__device__ inline uint4 finish(const Mac &mac, Residue rest) {
  u64 wide[5];
#pragma unroll
  for (u32 i = 0; i < 5; i++) wide[i] = mac.sum[i] + rest.limbs[i];
  const Residue x = carry(wide);
  u32 wraps = 5; // ends as 1 if x is at least the modulus, which it exceeds by less than itself
  unsigned __int128 tag = 0;
#pragma unroll
  for (u32 i = 0; i < 5; i++) {
    wraps = (wraps + x.limbs[i]) >> LimbBits;
    tag += static_cast<unsigned __int128>(x.limbs[i]) << LimbBits * i;
  }
  tag += static_cast<unsigned __int128>(u64(mac.pad.w) << 32 | mac.pad.z) << 64;
  tag += u64(mac.pad.y) << 32 | mac.pad.x;
  tag += 5 * wraps;
  return {u32(tag), u32(tag >> 32), u32(tag >> 64), u32(tag >> 96)};
}

} // namespace poly1305
