// Gathers a frame's blocks, coded or stored, into its plaintext, unless its packing is smaller.
#pragma once

#include "planes.cuh"

namespace pack {

// What a block finally becomes: it is stored unless its coding came out smaller.
__device__ inline Part settle(const Frame &f, u32 block) {
  const u32 length = f.blockLength(block);
  if (length == 0) return {};
  const Block &b = f.blocks[block];
  Part part = b.part;
  if (b.planeCount() != 0) part.size = 16;
  for (u32 plane = 0; plane < b.planeCount(); plane++) part.size += padded(b.planes[plane].size);
  return part.kind != BlockStored && part.size < length ? part : Part{BlockStored, length, 0};
}

__device__ inline void writePlanes(u8 *out, const Frame &f, u32 block) {
  const Block &b = f.blocks[block];
  const u32 planeCount = b.planeCount();
  if (const u32 i = threadIdx.x; i < MaxPlanes)
    at<u32>(out + 4 * i) = i < planeCount ? b.planes[i].descriptor() : 0;
  out += 16;
  for (u32 plane = 0; plane < planeCount; plane++) {
    const Part part = b.planes[plane];
    if (part.kind == PlaneStored)
      writeVectors(out, part.size, [&](u32 offset) {
        return planes::split(f.content + block * BlockSize, planeCount, plane, offset);
      });
    else
      writeVectors(out, part.size,
                   [&](u32 offset) { return unalignedVector(f.staging, part.offset + offset); });
    out += padded(part.size);
  }
}

__device__ inline void writeHeaders(Frame &f, u32 end, u32 packing, u32 packedSize) {
  f.sealedSize = end + TagSize, f.packing = packing;
  at<uint4>(f.sealed) = {f.sealedSize, 0, u32(f.number), u32(f.number >> 32)};
  at<uint4>(f.sealed + HeaderSize) = {f.contentLength, f.pieceCount, packing, packedSize};
}

// Run by a thread block. Each warp lays out the whole frame for itself, a lane for each
// block, and the first of the frame also writes what comes before the blocks.
__device__ inline void writeBlock(Frame &f, u32 block) {
  const Part part = settle(f, laneIndex());
  u32 end = f.blocksOffset();
  const u32 offset = warpAppend(padded(part.size), end);
  const bool first = block == 0 && warpIndex() == 0;
  if (const u32 size = f.packedSize; size != 0 && f.tableOffset() + padded(size) < end) {
    if (first && size + laneIndex() < padded(size)) f.packed()[size + laneIndex()] = 0;
    if (first && laneIndex() == 0) writeHeaders(f, f.tableOffset() + padded(size), f.packing, size);
    return;
  }
  if (const u32 entry = f.tableOffset() + 4 * laneIndex(); first && entry < f.blocksOffset())
    at<u32>(f.sealed + entry) = part.descriptor();
  if (first && laneIndex() == 0) writeHeaders(f, end, 0, 0);
  u8 *out = f.sealed + fromLane(offset, block);
  const u32 kind = fromLane(part.kind, block), size = fromLane(part.size, block);
  if (kind >= BlockOnePlane) writePlanes(out, f, block);
  else copyVectors(out, (kind == BlockLz4 ? f.staging : f.content) + block * BlockSize, size);
}

} // namespace pack
