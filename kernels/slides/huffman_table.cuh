// Makes a file's own Huffman tables, as internal/jpeg/write.go does.
#pragma once

#include "dct.cuh"

namespace jpeg {

constexpr u32 Symbols = 256, MaxLeaves = Symbols + 1;

// The scratch for one table. One thread builds it, from the leaves.
struct Tree {
  u32 leafCount;
  u32 leaves[MaxLeaves]; // count << 8 | symbol, sorted; the first is the reserved code of all ones
  u32 weight[2 * MaxLeaves];
  u16 parent[2 * MaxLeaves];
  u8 depth[2 * MaxLeaves], lengths[64];

  __device__ void countLengths() {
    const u32 n = leafCount;
    for (u32 i = 0; i < n; i++) weight[i] = leaves[i] >> 8;
    for (u32 leaf = 0, inner = n, node = n; node < 2 * n - 1; node++) {
      weight[node] = 0;
      for (u32 child = 0; child < 2; child++) {
        const u32 lightest = leaf < n && (inner == node || weight[leaf] <= weight[inner]) ? leaf++ : inner++;
        weight[node] += weight[lightest], parent[lightest] = node;
      }
    }
    for (u8 &count : lengths) count = 0;
    depth[2 * n - 2] = 0;
    for (int node = 2 * n - 3; node >= 0; node--) {
      depth[node] = depth[parent[node]] + 1;
      if (node < n) lengths[depth[node]]++;
    }
    u32 longest = sizeof lengths - 1;
    while (longest > 16 || lengths[longest] == 0) {
      if (lengths[longest] == 0) {
        longest--;
        continue;
      }
      u32 shorter = longest - 2;
      while (lengths[shorter] == 0) shorter--;
      lengths[longest] -= 2, lengths[longest - 1]++, lengths[shorter + 1] += 2, lengths[shorter]--;
    }
    lengths[longest]--;
  }

  // Writes the table as a DHT segment has it, and each symbol's code << 8 | length. Returns the
  // bits that the symbols take, with those that follow them.
  __device__ u32 build(u8 *table, u32 *codes) {
    countLengths();
    u8 *symbols = table + 16;
    u32 bits = 0;
#pragma unroll 1
    for (u32 length = 1, code = 0, next = leafCount - 1; length <= 16; length++, code *= 2) {
      table[length - 1] = lengths[length];
#pragma unroll 1
      for (u32 i = 0; i < lengths[length]; i++, code++, next--) {
        const u32 symbol = leaves[next] & 255;
        *symbols++ = symbol, codes[symbol] = code << 8 | length;
        bits += (leaves[next] >> 8) * (length + symbol % 16);
      }
    }
    return bits;
  }

  // A thread for each symbol sorts them by counting those before it.
  __device__ void sort(const u32 *counts) {
    const u32 key = counts[threadIdx.x] << 8 | threadIdx.x;
    u32 rank = 1;
    if (key >> 8) {
      for (u32 other = 0; other < Symbols; other++)
        rank += counts[other] && (counts[other] << 8 | other) < key;
      leaves[rank] = key;
    }
    const u32 used = __syncthreads_count(key >> 8);
    if (threadIdx.x == 0) leaves[0] = 0, leafCount = used + 1;
  }
};

} // namespace jpeg
