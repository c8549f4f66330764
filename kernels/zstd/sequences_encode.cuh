// Has a warp write a block's sequences section, 32 sequences at a time. Only the states
// depend on each other, and a lane follows each of the three.
#pragma once

#include "encoding.cuh"
#include "fse_encode.cuh"

namespace zstd::sequences {

// Fewer sequences than this do not pay for a table of their own.
constexpr u32 FewestForTable = 64;
// From this many, tables have all the states that they may. With the 256 that the others have,
// a description and the stream fill the four bytes that the CPU's decoder wants.
constexpr u32 FewestForLargeTable = 512;

struct Encoder {
  Baselines baselines;
  fse::Counts counts[Fields];
  fse::Encoder tables[Fields];
  // Padded so that the three lanes use different banks.
  fse::Encoder::Step steps[Fields][WarpSize + 1];
  fse::Bits stateBits[Fields][WarpSize + 1];

  __device__ u32 symbolFor(u32 field, u32 value) const {
    if (field == Offset) return highestBit(value);
    u32 symbol = 0;
#pragma unroll
    for (u32 step = FieldSymbols / 2; step != 0; step /= 2)
      if (baselines.of[field][symbol + step] <= value) symbol += step;
    return symbol;
  }

  __device__ void countSymbols(const encoding::Sequence *sequences, u32 count) {
    for (u32 i = laneIndex(); i < Fields * FieldSymbols; i += WarpSize)
      counts[i / FieldSymbols][i % FieldSymbols] = 0;
    __syncwarp();
    for (u32 i = laneIndex(); i < count; i += WarpSize) {
      const encoding::Sequence sequence = sequences[i];
#pragma unroll
      for (u32 field = 0; field < Fields; field++)
        atomicAdd(&counts[field][symbolFor(field, sequence.value(field))], 1u);
    }
    __syncwarp();
  }

  __device__ void writeTables(BitWriter &out, u32 count) {
    BitWriter modesAt = out;
    out.position += 8;
    u32 modes = 0;
#pragma unroll 1
    for (u32 field = 0; field < Fields; field++) {
      const u64 present = fse::present(counts[field]);
      fse::Distribution d = fse::predefined(field);
      if (__popcll(present) == 1) {
        const u32 symbol = __ffsll(present) - 1;
        modes |= RleTable << modeShift(field), d = fse::only(symbol);
        out.append(symbol, 8);
      } else if (count >= FewestForTable) {
        modes |= FseTable << modeShift(field);
        d = fse::normalize(counts[field], count, count < FewestForLargeTable ? 8 : formats[field].maxLog);
        fse::describe(out, d);
      }
      tables[field].build(d);
    }
    modesAt.append(modes, 8);
  }

  // Takes each field's state through the first count of steps. A state of 0 has yet to start.
  __device__ void advance(u32 &state, u32 count) {
    __syncwarp();
    if (const u32 field = laneIndex(); field < Fields) {
      u32 i = 0;
      if (state == 0) state = tables[field].start(steps[field][0]), stateBits[field][i++] = {};
#pragma unroll 4
      for (; i < count; i++) stateBits[field][i] = tables[field].encode(state, steps[field][i]);
    }
    __syncwarp();
  }

  // Writes the stream, the last sequence first, or stops at limit.
  __device__ void writeStream(BitWriter &out, const encoding::Sequence *sequences, int count, u32 limit) {
    u32 state = 0;
    for (; count > 0; count -= WarpSize) {
      const bool exists = int(laneIndex()) < count;
      const encoding::Sequence sequence = sequences[exists ? count - 1 - laneIndex() : 0];
      u64 extra = 0;
      u32 extraLength = 0, states = 0, statesLength = 0;
#pragma unroll
      for (const u32 field : {LiteralLength, MatchLength, Offset}) {
        const u32 value = sequence.value(field), symbol = symbolFor(field, value);
        steps[field][laneIndex()] = tables[field].steps[symbol];
        extra |= u64(value - baselines.of[field][symbol]) << extraLength;
        extraLength += formats[field].extraBits[symbol];
      }
      advance(state, min(count, int(WarpSize)));
#pragma unroll
      for (const u32 field : {Offset, MatchLength, LiteralLength}) {
        const fse::Bits bits = exists ? stateBits[field][laneIndex()] : fse::Bits{};
        states |= bits.value() << statesLength, statesLength += bits.length();
      }
      const u32 position = warpAppend(exists ? statesLength + extraLength : 0, out.position);
      if (out.size() >= limit) return;
      if (exists) out.set(position, states), out.set(position + statesLength, extra);
    }
#pragma unroll
    for (const u32 field : {MatchLength, Offset, LiteralLength})
      tables[field].finish(out, fromLane(state, field));
    out.append(1, 1);
  }
};

__device__ inline void encode(encoding::Block &b, u32 length) {
  __shared__ Encoder encoder;
  const u32 count = b.sequenceCount;
  BitWriter out = {b.coded, 8 * b.size};
  if (count < 128) out.append(count, 8);
  else out.append((128 + count / 256) | count % 256 << 8, 16);
  if (count != 0) {
    encoder.baselines.fill();
    encoder.countSymbols(b.sequences, count);
    encoder.writeTables(out, count);
    encoder.writeStream(out, b.sequences, count, length);
  }
  __syncwarp();
  if (laneIndex() == 0) b.size = out.size();
}

} // namespace zstd::sequences
