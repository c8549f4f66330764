// From streams to numbers: the twin of the decoder in internal/coef/rans.go.
#pragma once

#include "rans_encode.cuh"

namespace coef {

// A page has a token for each lane of a team. The first pages of all contexts lie together, and
// stay in the cache.
constexpr u32 Pages = Tokens / TeamSize;
static_assert(Tokens % TeamSize == 0);

struct DecodeTables {
  u32 slots[Pages][ContextCount][TeamSize]; // frequency << 16 | start

  __device__ void fill(u32 context, const u32 *roots) {
    shareSlots(roots, [&](u32 token, u32 start, u32 frequency) {
      slots[token / TeamSize][context][token % TeamSize] = frequency << 16 | start;
    });
  }
};

// The model's coder when decoding: each team reads a stream, and all its lanes hold the states.
// A malformed stream gives any numbers, until finished reports it.
struct Decoder {
  static constexpr bool Decodes = true, Fits = false;
  static constexpr u32 Teams = MaxStreams;
  const u32 *slots; // this lane's of the first page's first context
  Bytes bytes;
  u32 at = StateWords, low, high; // the next word, and the aligned ones that hold it
  u64 state, other;

  __device__ Decoder(const DecodeTables &tables, const u8 *data, u32 words)
      : slots(&tables.slots[0][0][rowIndex()]), bytes(data, 4 * words), low(bytes.word(at)),
        high(bytes.word(at + 1)), state(u64(bytes.from(4)) << 32 | bytes.from(0)),
        other(u64(bytes.from(12)) << 32 | bytes.from(8)) {}

  __device__ bool started() const { return min(state, other) >= MinState; }
  __device__ bool finished() const { return at == bytes.end / 4 && state == MinState && other == MinState; }

  __device__ void refill(u64 &x) {
    if (x >= MinState) return;
    x = x << 32 | __funnelshift_r(low, high, 8 * bytes.skip);
    low = high, high = bytes.word(++at + 1);
  }

  // Decodes the run's rows in turn. Each lane tries one token, and the one that fits tells the others.
  __device__ u32 code(Run run, Contexts contexts, u32) {
    u32 number = 0, context = run.open ? contexts.open : contexts.usual;
#pragma unroll 1
    for (u32 row = run.first; row <= run.last; row++) {
      const u32 slot = state % Slots, *const first = slots + TeamSize * fromRow(context, row);
      u32 found, token = 0, fits;
      auto search = [&](u32 page) {
        found = __ldg(first + page * ContextCount * TeamSize);
        fits = rowsWith(slot - (found & 0xffff) < found >> 16 || !run.present);
      };
      search(0);
      while (lanesWith(fits == 0) != 0) search((token += fits == 0 ? TeamSize : 0) / TeamSize);
      const u32 lane = bitLength(fits) - 1;
      found = fromRow(found, lane), token += lane;
      if (!run.present) continue;

      u64 x = (found >> 16) * (state >> ProbabilityBits) + (slot - (found & 0xffff));
      refill(x);
      if (token >= DirectTokens) {
        const u32 extra = (token - 10) / 2;
        token = (2 + token % 2) << extra | (u32(x) & ((1 << extra) - 1));
        refill(x >>= extra);
      }
      state = other, other = x;
      if (row == rowIndex()) number = token;
      if (token != 0) context = contexts.usual;
    }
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
