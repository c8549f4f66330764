// Each context's frequencies: the twin of internal/coef/tables.go.
#pragma once

#include "bits.cuh"
#include "layout.cuh"

namespace coef {

constexpr u32 DirectTokens = 16, Tokens = 40, ProbabilityBits = 15, Slots = 1 << ProbabilityBits;
constexpr u32 MaxRoot = 1 << 16;

// For each token of a context, about half the square root of its count.
using Roots = u32[Tokens];

__device__ inline u32 rootOf(u32 count) {
  u32 root = 0;
  for (u32 bit = 1 << min(bitLength(count) / 2, 15u); bit > 0; bit >>= 1)
    if ((root | bit) * (root | bit) <= count) root |= bit;
  return (root + 1) / 2;
}

struct Guess {
  u32 root, order;
};

// previous is null for the first table.
__device__ inline Guess guess(const u32 *roots, const u32 *previous, u32 token) {
  auto before = [&](u32 t) { return previous == nullptr ? 0 : previous[t]; };
  if (token == 0) return {before(0), bitLength(before(0) / 4)};
  u32 own = roots[token - 1] + 1, other = before(token - 1) + 1;
  if (token > 1) own += roots[token - 2], other += before(token - 2);
  const u32 root = min((u64(before(token)) * own + other / 2) / other, u64(MaxRoot));
  return {root, bitLength(root + 2) / 2};
}

// Calls take(token, start, frequency) for each token in order.
template <class Take> __device__ inline void shareSlots(const u32 *roots, Take take) {
  u64 total = 0;
  u32 commonest = 0, left = Slots, start = 0;
#pragma unroll 1
  for (u32 token = 0; token < Tokens; token++) {
    total += u64(roots[token]) * roots[token];
    if (roots[token] > roots[commonest]) commonest = token;
  }
  auto share = [&](u32 root) {
    return root == 0 ? 0 : max(u32((u64(root) * root << ProbabilityBits) / total), 1u);
  };
#pragma unroll 1
  for (u32 token = 0; token < Tokens; token++) left -= share(roots[token]);
#pragma unroll 1
  for (u32 token = 0; token < Tokens; token++) {
    const u32 frequency = share(roots[token]) + (token == commonest ? left : 0);
    take(token, start, frequency);
    start += frequency;
  }
}

// lengths has the length of every context's table, which is 0 if it is skipped.
__device__ inline void writeTable(BitWriter &w, const Roots *roots, const u8 *lengths, u32 context) {
  const u32 length = lengths[context];
  if (length == 0 && context + 1 < ContextCount) return;
  int last = context - 1;
  while (last >= 0 && lengths[last] == 0) last--;
  if (length == 0) return w.natural(context - last, 0);
  w.natural(context - last - 1, 0);
  w.integer(length - (last < 0 ? 0 : lengths[last]), 1);
#pragma unroll 1
  for (u32 token = 0; token < length; token++) {
    const Guess g = guess(roots[context], last < 0 ? nullptr : roots[last], token);
    w.integer(roots[context][token] - g.root, g.order);
  }
  if (context + 1 == ContextCount) w.natural(0, 0);
}

// One thread reads them all, into zeros.
__device__ inline void readTables(BitReader &r, Roots *roots) {
  __shared__ Roots recent[2]; // device memory would make each root wait for the one before
  u32 length = 0, count = 0, context = r.natural(0);
  for (; context < ContextCount && !r.failed; context += 1 + r.natural(0), count++) {
    length += r.integer(1);
    r.failed |= length < 1 || length > Tokens;
    u32 *const table = recent[count % 2];
#pragma unroll 1
    for (u32 token = 0; token < length && !r.failed; token++) {
      const Guess g = guess(table, count == 0 ? nullptr : recent[1 - count % 2], token);
      roots[context][token] = table[token] = g.root + r.integer(g.order);
      r.failed |= table[token] > MaxRoot;
    }
    for (u32 token = length; token < Tokens; token++) table[token] = 0;
  }
  r.failed |= context != ContextCount;
}

} // namespace coef
