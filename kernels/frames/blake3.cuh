// BLAKE3: a thread hashes each 1 KiB leaf, then a warp merges each piece's tree.
#pragma once

#include "frame.cuh"

namespace blake3 {

enum Flag : u32 { LeafStart = 1, LeafEnd = 2, Parent = 4, Root = 8 };

__device__ inline Hash initial() {
  return {{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19}};
}

__device__ inline u32 rotateRight(u32 x, u32 bits) { return __funnelshift_r(x, x, bits); }

__device__ inline void mix(u32 &a, u32 &b, u32 &c, u32 &d, u32 x, u32 y) {
  a += b + x, d = rotateRight(d ^ a, 16), c += d, b = rotateRight(b ^ c, 12);
  a += b + y, d = rotateRight(d ^ a, 8), c += d, b = rotateRight(b ^ c, 7);
}

union Message {
  uint4 vectors[4];
  Hash children[2];
  u32 words[16];
};

__device__ inline Hash compress(Hash chain, Message message, u64 counter, u32 length, u32 flags) {
  Hash rest = initial();
  u32 *a = chain.words, *b = chain.words + 4, *c = rest.words;
  u32 d[4] = {u32(counter), u32(counter >> 32), length, flags};
#pragma unroll
  for (u32 round = 0; round < 7; round++) {
    const u32 *m = message.words;
#pragma unroll
    for (u32 i = 0; i < 4; i++) mix(a[i], b[i], c[i], d[i], m[2 * i], m[2 * i + 1]);
#pragma unroll
    for (u32 i = 0; i < 4; i++)
      mix(a[i], b[(i + 1) % 4], c[(i + 2) % 4], d[(i + 3) % 4], m[8 + 2 * i], m[9 + 2 * i]);
    message = {{{m[2], m[6], m[3], m[10]},
                {m[7], m[0], m[4], m[13]},
                {m[1], m[11], m[12], m[5]},
                {m[9], m[14], m[15], m[8]}}};
  }
#pragma unroll
  for (u32 i = 0; i < 4; i++) a[i] ^= c[i], b[i] ^= d[i];
  return chain;
}

__device__ inline Span spanOfLeaf(const Frame &f, u32 leaf) {
  u32 low = 0, high = f.pieceCount;
  while (high - low > 1) {
    u32 middle = (low + high) / 2;
    (f.spans[middle].firstLeaf <= leaf ? low : high) = middle;
  }
  return f.spans[low];
}

__device__ inline u32 leafCount(u32 length) { return max(divideUp(length, LeafSize), 1u); }

// Shows each four vectors of the leaf to visit, which can thus share the pass over memory.
template <typename Visit> __device__ inline void hashLeaf(Frame &f, u32 leaf, Visit visit) {
  if (leaf >= f.leafCount) return;
  const Span span = spanOfLeaf(f, leaf);
  const u32 index = leaf - span.firstLeaf;
  const u64 counter = u64(span.chunk) * (ChunkSize / LeafSize) + index;
  const u32 lastFlags = span.whole && span.length <= LeafSize ? LeafEnd | Root : LeafEnd;
  const u8 *data = f.content + span.offset + index * LeafSize;
  int left = min(span.length - index * LeafSize, LeafSize);
  Hash chain = initial();
  u32 flags = LeafStart;
  do {
    Message message;
#pragma unroll
    for (u32 i = 0; i < 4; i++) message.vectors[i] = at<uint4>(data + 16 * i);
    visit(message.vectors);
    if (left <= 64) {
      flags |= lastFlags;
#pragma unroll
      for (int i = 0; i < 4; i++) message.vectors[i] = keepFirst(message.vectors[i], left - 16 * i);
    }
    chain = compress(chain, message, counter, min(left, 64), flags);
    flags = 0, data += 64, left -= 64;
  } while (left > 0);
  f.nodes[leaf] = chain;
}

// Leaves a piece's hash in its first node. A node with no sibling stays where it is,
// which carries it up a level.
__device__ inline void mergeTree(Hash *nodes, const Span span) {
  const u32 leaves = leafCount(span.length);
  for (u32 width = 1; width < leaves; width *= 2) {
    const u32 flags = span.whole && 2 * width >= leaves ? Parent | Root : Parent;
    for (u32 left = 2 * width * laneIndex(); left + width < leaves; left += 2 * width * WarpSize) {
      Message message;
      message.children[0] = nodes[left], message.children[1] = nodes[left + width];
      nodes[left] = compress(initial(), message, 0, 64, flags);
    }
    __syncwarp();
  }
}

} // namespace blake3
