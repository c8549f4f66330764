// From symbols to streams: the twin of the encoder in internal/coef/rans.go.
#pragma once

#include "tables.cuh"

namespace coef {

constexpr u64 MinState = 1ull << 31;

// A symbol is a number of 16 bits with its context above it.
struct Split {
  u32 context, token, extra; // extra counts the bits that follow the token
  __device__ Split(u32 symbol) : context(symbol >> 16), token(symbol & 0xffff), extra(0) {
    if (token < DirectTokens) return;
    extra = bitLength(token) - 2;
    token = DirectTokens - 8 + 2 * extra + (token >> extra);
  }
};

// The model's coder when encoding: each team lists the symbols of its stream.
struct SymbolWriter {
  static constexpr bool Decodes = false, Fits = false;
  u32 *next;

  __device__ u32 code(Run run, Contexts contexts, u32 number) {
    const bool mine = run.has(rowIndex());
    const bool open = rowsBefore(rowsWith(mine && number != 0)) == 0 && run.open;
    if (mine) next[rowIndex() - run.first] = (open ? contexts.open : contexts.usual) << 16 | number;
    next += run.last + 1 - run.first;
    return number;
  }
};

// Adds one token to a state, and divides by multiplying.
struct __align__(16) EncodeEntry {
  u64 reciprocal;
  u32 frequency;
  u16 bias, shift;
};

__device__ inline EncodeEntry encodeEntry(u32 start, u32 frequency) {
  if (frequency < 2) return {~0ull, frequency, u16(start + Slots - frequency), 0};
  const u32 shift = bitLength(frequency - 1) - 1;
  const u64 high = 1ull << (shift + 32), low = high % frequency << 32 | (frequency - 1);
  return {(high / frequency << 32) + low / frequency, frequency, u16(start), u16(shift)};
}

constexpr u32 SymbolBatch = 8, StateWords = 4;

// The words that a stream has for its symbols. Its code replaces them from the end, since a
// symbol makes at most one word.
__device__ inline u32 roomFor(u32 symbols) {
  return divideUp(symbols, SymbolBatch) * SymbolBatch + StateWords;
}

// One thread codes a stream, and returns its count of words. Symbols are fetched a batch ahead,
// and a batch's entries together, so that the states seldom wait for memory.
__device__ inline u32 encodeStream(u32 *room, u32 count, const EncodeEntry (*entries)[Tokens]) {
  struct __align__(16) Batch {
    u32 symbols[SymbolBatch];
  };
  const Batch *const batches = reinterpret_cast<const Batch *>(room);
  u32 at = roomFor(count), left = divideUp(count, SymbolBatch);
  u64 states[2] = {MinState, MinState};
  Batch next = left > 0 ? batches[left - 1] : Batch{};
  for (; left > 0; left--) {
    const Batch batch = next;
    if (left > 1) next = batches[left - 2];
    const u32 present = count - (left - 1) * SymbolBatch;
    EncodeEntry found[SymbolBatch];
#pragma unroll
    for (u32 i = 0; i < SymbolBatch; i++) {
      const Split s(i < present ? batch.symbols[i] : 0);
      found[i] = entries[s.context][s.token];
    }
#pragma unroll
    for (int i = SymbolBatch - 1; i >= 0; i--) {
      if (i >= present) continue;
      const EncodeEntry &e = found[i];
      const u32 extra = Split(batch.symbols[i]).extra;
      u64 &x = states[i % 2];
      if (x >> (63 - extra) != 0) room[--at] = x, x >>= 32;
      x = x << extra | (batch.symbols[i] & ((1 << extra) - 1));
      if (x >> (63 - ProbabilityBits) >= e.frequency) room[--at] = x, x >>= 32;
      x += e.bias + (__umul64hi(x, e.reciprocal) >> e.shift) * (Slots - e.frequency);
    }
  }
  room[--at] = states[1] >> 32, room[--at] = states[1];
  room[--at] = states[0] >> 32, room[--at] = states[0];
  return roomFor(count) - at;
}

// The bytes of a count in LEB128.
__device__ inline u32 countSize(u32 words) { return divideUp(bitLength(words), 7); }

} // namespace coef
