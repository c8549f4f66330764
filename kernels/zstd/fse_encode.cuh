// Finite state entropy: choosing a distribution, describing it, and encoding with it.
#pragma once

#include "fse.cuh"

namespace zstd::fse {

using Counts = u32[FieldSymbols];

// A bit for each symbol that occurs. Run by a warp, as are normalize and describe.
__device__ inline u64 present(const Counts &counts) {
  return lanesWith(counts[Alphabet::symbol(0)] != 0) | u64(lanesWith(counts[Alphabet::symbol(1)] != 0)) << 32;
}

// Each symbol that occurs gets one state. Rounding the running total shares out exactly the rest.
__device__ inline Distribution normalize(const Counts &counts, u32 total, u32 log) {
  Distribution d = {log};
  const u32 rest = (1 << log) - __popcll(present(counts));
  u32 sum = 0;
#pragma unroll
  for (u32 row = 0; row < Rows; row++) {
    const u32 count = counts[Alphabet::symbol(row)], before = warpAppend(count, sum);
    d.shares[row] = (count != 0) + (before + count) * rest / total - before * rest / total;
  }
  return d;
}

// Writes a distribution that normalize made. The first of a run of absent symbols stands for them all.
__device__ inline void describe(BitWriter &out, const Distribution &d) {
  const u64 occurs = lanesWith(d.shares[0] != 0) | u64(lanesWith(d.shares[1] != 0)) << 32;
  out.append(d.log - MinLog, 4);
  u32 sum = 0;
#pragma unroll
  for (u32 row = 0; row < Rows; row++) {
    const u32 symbol = Alphabet::symbol(row), share = d.shares[row];
    const u32 largest = (1 << d.log) + 1 - warpAppend(share, sum), top = highestBit(largest);
    const u32 shortValues = (2 << top) - 1 - largest;
    u64 value = share + 1 + ((share + 1) >> top ? shortValues : 0);
    u32 bits = top + (value >= shortValues);
    if (occurs >> symbol == 0 || (share == 0 && symbol != 0 && (occurs >> (symbol - 1) & 1) == 0)) {
      value = bits = 0;
    } else if (share == 0) {
      const u32 more = __ffsll(occurs >> symbol) - 2, ones = more / 3 * 2;
      value |= ((u64(more % 3 + 1) << ones) - 1) << bits;
      bits += ones + 2;
    }
    out.appendEach(value, bits);
  }
  out.alignToByte();
}

// Bits are a value above 8 bits for its length.
struct Bits {
  u32 packed;

  __device__ u32 length() const { return packed & 0xff; }
  __device__ u32 value() const { return packed >> 8; }
};

// An Encoder's states have the table's size added, which is how they yield their bits.
struct Encoder {
  // All that coding one symbol needs, so that it can be fetched ahead of the state.
  struct Step {
    u32 bitsBias; // added to a state, gives the bits to write in the top half
    short base;   // added to a state's number, gives its place in states
    u16 count;
  };

  Step steps[FieldSymbols];
  u16 states[MaxStates];
  u32 log;

  // Run by a warp.
  __device__ void build(const Distribution &d) {
    u32 sum = 0;
#pragma unroll
    for (u32 row = 0; row < Rows; row++) {
      const u32 count = d.states(row), first = warpAppend(count, sum),
                bits = d.log - highestBit(max(count, 1u));
      steps[Alphabet::symbol(row)] = {(bits << 16) - (count << bits), short(first - count), u16(count)};
    }
    if (laneIndex() == 0) log = d.log;
    forEachState(d, [&](u32 state, u32 symbol, u32 number) {
      states[steps[symbol].base + int(number)] = state + (1 << d.log);
    });
  }

  // The state for the symbol that is decoded last. A decoder would read bits to leave it,
  // which is how it finds the end of Huffman weights.
  __device__ u32 start(Step step) const { return states[step.base + step.count]; }

  __device__ Bits encode(u32 &state, Step step) const {
    const u32 length = (state + step.bitsBias) >> 16, value = lowBits(state, length);
    state = states[step.base + int(state >> length)];
    return {value << 8 | length};
  }

  // Run by a warp whose lanes agree on the state.
  __device__ void finish(BitWriter &out, u32 state) const { out.append(lowBits(state, log), log); }
};

} // namespace zstd::fse
