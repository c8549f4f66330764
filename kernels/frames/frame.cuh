// The format's constants (docs/frames.md) and the state that the kernels share.
// accel/internal/cuda/layout.go mirrors what the static_asserts pin down.
#pragma once

#include <stddef.h>

#include "../bytes.cuh"

constexpr u32 BlockSize = 64 << 10;
constexpr u32 ChunkSize = 1 << 20;
constexpr u32 MaxBlocks = ChunkSize / BlockSize;
constexpr u32 MaxPlanes = 4;
constexpr u32 MaxPieces = 1024;
constexpr u32 Symbols = 256;
constexpr u32 HeaderSize = 16;
constexpr u32 TagSize = 16;
constexpr u32 PiecesOffset = HeaderSize + 16;
constexpr u32 MaxFrameSize = PiecesOffset + 16 * MaxPieces + 4 * MaxBlocks + ChunkSize + TagSize;
constexpr u32 LeafSize = 1024; // what BLAKE3 calls a chunk
constexpr u32 MaxLeaves = ChunkSize / LeafSize + MaxPieces;

enum Codec : u32 { CodecNone, CodecHuffman, CodecRans, CodecLz4 };
enum BlockKind : u32 { BlockStored, BlockLz4, BlockOnePlane, BlockTwoPlanes, BlockFourPlanes };
enum PlaneKind : u32 { PlaneStored, PlaneConstant, PlaneHuffman, PlaneRans };
enum Status : u32 { Sound, Forged, Declined, Malformed }; // the CPU takes a frame that is declined

struct alignas(16) Hash {
  u32 words[8];
};

struct Key {
  uint4 low, high;
};

// A piece as it travels.
struct alignas(16) Piece {
  u64 entry;
  u32 chunk;
  u32 lengthAndWhole;
};

// A Job is one frame's request and result. It lies in host memory.
struct Job {
  Key key;
  u64 number;
  u32 codec, contentLength, pieceCount, sealedSize, status, packing;
  Piece pieces[MaxPieces];
  Hash hashes[MaxPieces];
};
static_assert(offsetof(Job, pieces) == 64 && sizeof(Job) == 64 + 48 * MaxPieces, "see layout.go");

// A Span is where a piece lies in the content and among the frame's BLAKE3 leaves.
struct Span {
  u32 offset, length, firstLeaf, chunk;
  bool whole;
};

// A Part is the data of a block or of a plane. Its offset is into Frame::staging
// while sealing and into Frame::sealed while opening.
struct Part {
  u32 kind, size, offset;

  __device__ u32 descriptor() const { return kind << 24 | size; }
};

struct Block {
  Part part;
  Part planes[MaxPlanes];
  bool counted; // Frame::counts holds its histogram, which has not been used yet

  __device__ u32 planeCount() const {
    return part.kind < BlockOnePlane ? 0 : 1 << (part.kind - BlockOnePlane);
  }
};

// A Residue is a number modulo 2^130 - 5, in limbs of about 26 bits.
struct Residue {
  u32 limbs[5];
};

struct Mac {
  Residue powers[17]; // r to the 1, 2, 4 and so on, up to a frame's count of vectors
  Residue stride;
  uint4 pad;
  u64 sum[5];
};

// A Frame is everything that the device holds for one frame.
struct alignas(256) Frame {
  u8 content[ChunkSize];
  u8 sealed[divideUp(MaxFrameSize, 256) * 256]; // ciphered in place
  u8 staging[ChunkSize];                        // coded planes while sealing, decoded ones while opening
  u32 counts[MaxBlocks][MaxPlanes][Symbols];    // by position modulo 4
  u16 codes[MaxBlocks][MaxPlanes][Symbols];     // Huffman lengths or rANS frequencies
  Hash nodes[MaxLeaves];
  Span spans[MaxPieces];
  Block blocks[MaxBlocks];
  Mac mac;
  Key key;
  u64 number;
  u32 codec, contentLength, pieceCount, leafCount, sealedSize, status;
  u32 packing, packedSize; // of a packing other than blocks; while sealing, a size of 0 gives up

  // Zero for a block past the end.
  __device__ u32 blockLength(u32 block) const {
    return min(contentLength - min(contentLength, block * BlockSize), BlockSize);
  }
  __device__ u32 tableOffset() const { return PiecesOffset + 16 * pieceCount; }
  // Where such a packing lies. While sealing, it has room for the padded content.
  __device__ u8 *packed() { return sealed + tableOffset(); }
  __device__ u32 blockCount() const { return divideUp(contentLength, BlockSize); }
  __device__ u32 blocksOffset() const { return tableOffset() + padded(4 * blockCount()); }
};
static_assert(offsetof(Frame, sealed) == ChunkSize && sizeof(Frame) == 3348224, "see layout.go");

__device__ inline u32 planeLength(u32 blockLength, u32 planeCount, u32 plane) {
  return (blockLength + planeCount - 1 - plane) >> planeCount / 2;
}

// Where a plane's room in Frame::staging starts.
__device__ inline u32 stagingOffset(u32 block, u32 planeCount, u32 plane) {
  return block * BlockSize + plane * (BlockSize >> planeCount / 2);
}
