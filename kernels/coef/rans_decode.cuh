// From streams to numbers: the twin of the decoder in internal/coef/rans.go.
#pragma once

#include "rans_encode.cuh"

namespace coef {

// A page has the bounds of the slots of seven tokens, so that one load finds most tokens. The
// first pages of all contexts lie together, and stay in the cache.
constexpr u32 PageTokens = 7, Pages = Tokens / PageTokens + 1;

struct DecodeTables {
  struct __align__(16) Page {
    u16 bounds[PageTokens + 1];
  }
  pages[Pages][ContextCount];

  __device__ void fill(u32 context, const u32 *roots) {
    auto set = [&](u32 token, u32 start) {
      if (token < Pages * PageTokens) pages[token / PageTokens][context].bounds[token % PageTokens] = start;
      if (token > 0 && token % PageTokens == 0)
        pages[token / PageTokens - 1][context].bounds[PageTokens] = start;
    };
    shareSlots(roots, [&](u32 token, u32 start, u32) { set(token, start); });
    for (u32 token = Tokens; token <= Pages * PageTokens; token++) set(token, Slots);
  }

  // Takes a token from a state.
  __device__ u32 take(u32 context, u64 &x) const {
    const u32 slot = x % Slots;
    const Page *page = &pages[0][context];
    u32 token = 0;
    uint4 bounds = __ldg(reinterpret_cast<const uint4 *>(page));
    while (slot >= bounds.w >> 16) {
      page += ContextCount, token += PageTokens;
      bounds = __ldg(reinterpret_cast<const uint4 *>(page));
    }
    // The top bit of each half survives the subtraction if that bound is at most the slot.
    const u32 tops = Slots * 0x10001, both = slot * 0x10001 | tops;
    auto reached = [&](u32 two) { return (both - two) & tops; };
    const u32 i =
        __popc(reached(bounds.x) | reached(bounds.y) >> 1 | reached(bounds.z) >> 2 | reached(bounds.w) >> 3) -
        1;
    const u32 start = __ldg(&page->bounds[i]), end = __ldg(&page->bounds[i + 1]);
    x = (end - start) * (x >> ProbabilityBits) + (slot - start);
    return token + i;
  }
};

// The model's coder when decoding: each team reads a stream, and all its lanes hold the states.
// A malformed stream gives any numbers, until finished reports it.
struct Decoder {
  static constexpr bool Decodes = true, Fits = false;
  const DecodeTables &tables;
  Bytes bytes;
  u32 words, at = StateWords;
  u64 state, other;

  __device__ Decoder(const DecodeTables &tables, const u8 *data, u32 words)
      : tables(tables), bytes(data, 4 * words), words(words), state(u64(bytes.from(4)) << 32 | bytes.from(0)),
        other(u64(bytes.from(12)) << 32 | bytes.from(8)) {}

  // From such states on, a number takes at most one word.
  __device__ bool started() const { return min(state, other) >= MinState; }
  __device__ bool finished() const { return at == words && state == MinState && other == MinState; }

  // Two rows decode at once, one from each state. While the run is open the second supposes
  // that the first finds a zero, and tries again if it does not.
  __device__ u32 code(Run run, Contexts contexts, u32) {
    const u32 window = bytes.from(4 * (at + rowIndex()));
    u32 number = 0, taken = 0;
    while (lanesWith(run.first <= run.last) != 0) {
      const u32 turn = rowIndex() - run.first;
      u64 x = turn == 0 ? state : other;
      u32 token = 0;
      if (turn < 2 && rowIndex() <= run.last)
        token = tables.take(run.open ? contexts.open : contexts.usual, x);
      const u32 found = rowsWith(token != 0) >> run.first;
      const u32 count = min(run.last + 1 - run.first, run.open && found % 2 == 1 ? 1 : 2);

      const u32 extra = token < DirectTokens ? 0 : (token - 10) / 2;
      const u32 refilling = rowsWith(turn < count && x >> extra < MinState);
      const u32 word = fromRow(window, taken + __popc(rowsBefore(refilling)));
      if (x < MinState) x = x << 32 | word;
      if (turn < count)
        number = extra == 0 ? token : (2 + token % 2) << extra | (u32(x) & ((1 << extra) - 1));
      x >>= extra;
      if (x < MinState) x = x << 32 | word;

      const u64 first = fromRow(x, run.first), second = fromRow(x, run.first + 1);
      if (count == 2) state = first, other = second;
      if (count == 1) state = other, other = first;
      taken += __popc(refilling), run.first += count, run.open &= found == 0;
    }
    at += taken;
    return number;
  }
};

// One thread finds a section's streams from offset on, and moves that past them.
__device__ inline bool findStreams(Section &section, Stream *streams, const u8 *data, u32 size, u32 &offset) {
  constexpr u32 MaxCountSize = 4;
  const u32 count = offset < size ? data[offset++] : 0;
  if (count < 1 || count > MaxStreams) return false;
  section.streams = count;
  for (u32 i = 0; i < count; i++) {
    u32 words = 0;
    for (u32 n = 0, more = 1; more; n++) {
      if (n == MaxCountSize || offset == size) return false;
      words |= (data[offset] & 127) << 7 * n, more = data[offset++] >> 7;
    }
    if (words < StateWords || words > (size - offset) / 4) return false;
    streams[i].start = offset, streams[i].words = words;
    offset += 4 * words;
  }
  return true;
}

} // namespace coef
