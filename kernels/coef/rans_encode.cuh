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

// The model's coder when encoding: each team lists the symbols of a row. Every row's place is
// known, so there may be more teams than streams.
struct SymbolWriter {
  static constexpr bool Decodes = false, Fits = false;
  static constexpr u32 Teams = 16;
  u32 *symbols;
  const Stream *streams;
  u32 count;       // of streams, which is a power of two
  const u32 *rows; // of the region
  u32 *next;

  __device__ void beginRow(u32 y) { next = symbols + streams[y & (count - 1)].start + rows[y]; }

  __device__ u32 code(Run run, Contexts contexts, u32 number) {
    const bool mine = run.has(rowIndex());
    const bool open = rowsBefore(rowsWith(mine && number != 0)) == 0 && run.open;
    if (mine) next[rowIndex() - run.first] = (open ? contexts.open : contexts.usual) << 16 | number;
    if (run.present) next += run.last + 1 - run.first;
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

struct __align__(16) Batch {
  u32 symbols[SymbolBatch];
};

// A batch, ready to be coded. Symbols beyond the end of the stream leave the states as they are.
struct Prepared {
  EncodeEntry entries[SymbolBatch];
  u32 extras[SymbolBatch], bits[SymbolBatch];

  __device__ Prepared(const Batch &batch, u32 present, const EncodeEntry (*all)[Tokens]) {
#pragma unroll
    for (u32 i = 0; i < SymbolBatch; i++) {
      const Split s(i < present ? batch.symbols[i] : 0);
      entries[i] = {0, Slots, 0, 0};
      if (i < present) entries[i] = all[s.context][s.token];
      extras[i] = s.extra, bits[i] = batch.symbols[i] & ((1 << s.extra) - 1);
    }
  }
};

// One thread codes a stream, and returns its count of words. Symbols are fetched two batches
// ahead and their entries one, so that the states do not wait for memory.
__device__ inline u32 encodeStream(u32 *room, u32 count, const EncodeEntry (*entries)[Tokens]) {
  auto fetch = [&](int i) { return i >= 0 ? reinterpret_cast<const Batch *>(room)[i] : Batch{}; };
  const int last = int(divideUp(count, SymbolBatch)) - 1;
  u32 at = roomFor(count);
  u64 states[2] = {MinState, MinState};
  Prepared next(fetch(last), count - max(last, 0) * SymbolBatch, entries);
  Batch fetched = fetch(last - 1);
  for (int batch = last; batch >= 0; batch--) {
    const Prepared now = next;
    next = Prepared(fetched, SymbolBatch, entries), fetched = fetch(batch - 2);
#pragma unroll
    for (int i = SymbolBatch - 1; i >= 0; i--) {
      const EncodeEntry &e = now.entries[i];
      u64 &x = states[i % 2];
      auto emitIf = [&](bool full) {
        at -= full;
        if (full) room[at] = x;
        x = full ? x >> 32 : x;
      };
      emitIf(u32(x >> 32) >> (31 - now.extras[i]) != 0);
      x = x << now.extras[i] | now.bits[i];
      emitIf(u32(x >> (63 - ProbabilityBits)) >= e.frequency);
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
