// Checks the structure of a frame's plaintext, and hands its planes to their decoders.
// Once parse has passed a frame, every Part lies inside it.
#pragma once

#include "huffman_decode.cuh"
#include "pieces.cuh"
#include "planes.cuh"
#include "rans_decode.cuh"

namespace unpack {

__device__ inline Part fromDescriptor(u32 descriptor, u32 offset) {
  return {descriptor >> 24, descriptor & 0xffffff, offset};
}

// Run by one thread, on a block that lies inside the frame.
__device__ inline bool parseBlock(const Frame &f, Block &b, u32 length) {
  if (b.part.kind == BlockStored) return b.part.size == length;
  if (b.part.kind > BlockFourPlanes || b.part.size >= length) return false;
  if (b.part.kind == BlockLz4) return true;
  if (b.part.size < 16) return false;
  u32 size = 16;
  for (u32 plane = 0; plane < MaxPlanes; plane++) {
    const Part part = b.planes[plane] =
        fromDescriptor(at<u32>(f.sealed + b.part.offset + 4 * plane), b.part.offset + size);
    const u32 symbols = plane < b.planeCount() ? planeLength(length, b.planeCount(), plane) : 0;
    const bool sound = part.kind == PlaneStored     ? part.size == symbols
                       : part.kind == PlaneConstant ? part.size == 1 && symbols != 0
                                                    : part.kind <= PlaneRans && part.size < symbols;
    if (!sound) return false;
    size += padded(part.size);
  }
  return size == b.part.size;
}

// Run by a warp, a lane for each block.
__device__ inline bool parse(Frame &f, Job &job) {
  const uint4 header = at<uint4>(f.sealed + HeaderSize);
  const u32 contentLength = header.x, pieceCount = header.y, end = f.sealedSize - TagSize;
  if (header.z != job.packing || header.w > (header.z == 0 ? 0 : MaxFrameSize) ||
      pieceCount > (end - PiecesOffset) / 16)
    return false;
  if (!pieces::index(f, job.pieces, &at<Piece>(f.sealed + PiecesOffset), pieceCount, contentLength))
    return false;
  if (laneIndex() == 0) f.packedSize = header.w;
  if (header.z != 0) return f.tableOffset() + padded(header.w) == end;

  u32 size = f.blocksOffset();
  if (size > end) return false;
  const u32 block = laneIndex(), length = f.blockLength(block);
  Part part = fromDescriptor(length != 0 ? at<u32>(f.sealed + f.tableOffset() + 4 * block) : 0, 0);
  part.offset = warpAppend(padded(part.size), size);
  if (size != end) return false;
  if (length != 0) f.blocks[block].part = part;
  return !lanesWith(length != 0 && !parseBlock(f, f.blocks[block], length));
}

// Run by a thread block of one warp. A block has MaxPlanes tasks: one for each plane,
// and a second for a lone Huffman plane, which has up to 64 streams.
__device__ inline void decodePlane(Frame &f, u32 block, u32 task) {
  __shared__ union {
    huffman::Decoder huffman;
    rans::Decoder rans;
  } decoder;
  const u32 planeCount = f.blocks[block].planeCount();
  if (f.blockLength(block) == 0 || planeCount == 0) return;
  const u32 plane = task % planeCount, group = task / planeCount;
  const u32 length = planeLength(f.blockLength(block), planeCount, plane);
  const Part part = f.blocks[block].planes[plane];
  const u8 *data = f.sealed + part.offset;
  u8 *out = planes::decoded(f, block, planeCount, plane);
  bool sound = true;
  if (part.kind == PlaneHuffman)
    sound = huffman::decode(decoder.huffman, out, length, data, part.size, group);
  if (part.kind == PlaneRans && group == 0) sound = rans::decode(decoder.rans, out, length, data, part.size);
  if (!sound) f.status = Malformed;
}

} // namespace unpack
