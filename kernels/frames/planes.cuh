// Splitting a block into byte planes, and joining them again.
#pragma once

#include "frame.cuh"

namespace planes {

// Byte plane of each of four words.
__device__ inline u32 everyFourth(uint4 v, u32 plane) {
  const u32 pair = 0x40 + 0x11 * plane;
  return __byte_perm(__byte_perm(v.x, v.y, pair), __byte_perm(v.z, v.w, pair), 0x5410);
}

// Returns the 16 symbols of a block's plane that start at an aligned offset.
__device__ inline uint4 split(const u8 *block, u32 planeCount, u32 plane, u32 offset) {
  const uint4 *in = &at<uint4>(block + offset * planeCount);
  if (planeCount == 1) return in[0];
  const uint4 a = in[0], b = in[1];
  if (planeCount == 4)
    return {everyFourth(a, plane), everyFourth(b, plane), everyFourth(in[2], plane),
            everyFourth(in[3], plane)};
  const u32 everyOther = 0x6420 + 0x1111 * plane;
  return {__byte_perm(a.x, a.y, everyOther), __byte_perm(a.z, a.w, everyOther),
          __byte_perm(b.x, b.y, everyOther), __byte_perm(b.z, b.w, everyOther)};
}

// Where a decoder puts a plane: a block's only plane needs no joining.
__device__ inline u8 *decoded(Frame &f, u32 block, u32 planeCount, u32 plane) {
  return (planeCount == 1 ? f.content : f.staging) + stagingOffset(block, planeCount, plane);
}

// A Reader reads a plane of any kind, once it is decoded.
struct Reader {
  const u8 *symbols;
  bool constant;
  u32 repeated;

  __device__ Reader(Frame &f, u32 block, u32 plane) {
    const Part part = f.blocks[block].planes[plane];
    constant = part.kind == PlaneConstant;
    repeated = f.sealed[part.offset] * 0x01010101u;
    symbols = part.kind >= PlaneHuffman ? decoded(f, block, f.blocks[block].planeCount(), plane)
                                        : f.sealed + part.offset;
  }
  __device__ u32 four(u32 offset) const { return constant ? repeated : at<u32>(symbols + offset); }
  __device__ uint2 eight(u32 offset) const {
    return constant ? uint2{repeated, repeated} : at<uint2>(symbols + offset);
  }
};

// Has a thread block write whatever of a block's content the decoders have not.
__device__ inline void join(Frame &f, u32 block) {
  const u32 length = f.blockLength(block), kind = f.blocks[block].part.kind;
  u8 *out = f.content + block * BlockSize;
  if (length == 0 || kind == BlockLz4) return;
  if (kind == BlockStored) return copyVectors(out, f.sealed + f.blocks[block].part.offset, length);
  const Reader first(f, block, 0);
  if (kind == BlockOnePlane) {
    // A lone stored plane would be no smaller than its block.
    const u32 word = first.repeated;
    if (first.constant) writeVectors(out, length, [=](u32) { return uint4{word, word, word, word}; });
    return;
  }
  const Reader second(f, block, 1);
  if (kind == BlockTwoPlanes)
    return writeVectors(out, length, [&](u32 offset) {
      const uint2 a = first.eight(offset / 2), b = second.eight(offset / 2);
      return uint4{__byte_perm(a.x, b.x, 0x5140), __byte_perm(a.x, b.x, 0x7362),
                   __byte_perm(a.y, b.y, 0x5140), __byte_perm(a.y, b.y, 0x7362)};
    });
  const Reader third(f, block, 2), fourth(f, block, 3);
  writeVectors(out, length, [&](u32 offset) {
    const u32 i = offset / 4;
    const uint4 v = {first.four(i), second.four(i), third.four(i), fourth.four(i)};
    return uint4{everyFourth(v, 0), everyFourth(v, 1), everyFourth(v, 2), everyFourth(v, 3)};
  });
}

} // namespace planes
