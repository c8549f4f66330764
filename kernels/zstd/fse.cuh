// Finite state entropy: what its encoder and decoder share. Everything here is run by a warp.
#pragma once

#include "../frames/huffman_table.cuh"
#include "bits.cuh"
#include "format.cuh"

namespace zstd::fse {

constexpr u32 MinLog = 5;
constexpr u32 MaxStates = 512;
constexpr u32 Rows = FieldSymbols / WarpSize;

// A Distribution shares 2^log states among the symbols. Row i of a lane is symbol 32 i + lane.
struct Distribution {
  u32 log;
  int shares[Rows]; // -1 is a single state at the end of the table

  __device__ u32 states(u32 row) const { return abs(shares[row]); }

  __device__ void set(u32 symbol, int share) {
#pragma unroll
    for (u32 row = 0; row < Rows; row++)
      if (Alphabet::symbol(row) == symbol) shares[row] = share;
  }
};

__device__ inline Distribution predefined(u32 field) {
  const FieldFormat &format = formats[field];
  return {format.predefinedLog,
          {format.predefined[Alphabet::symbol(0)], format.predefined[Alphabet::symbol(1)]}};
}

__device__ inline Distribution only(u32 symbol) {
  Distribution d = {};
  d.set(symbol, 1);
  return d;
}

// Gives each state its symbol, by the format's stride through the table.
__device__ inline void spread(u8 *symbols, const Distribution &d) {
  __shared__ u16 ends[FieldSymbols];
  const u32 size = 1 << d.log, stride = size / 2 + size / 8 + 3;
  u32 shared = 0, rare = 0;
#pragma unroll
  for (u32 row = 0; row < Rows; row++) {
    const u32 share = max(d.shares[row], 0), fromEnd = warpAppend(d.shares[row] < 0, rare);
    ends[Alphabet::symbol(row)] = warpAppend(share, shared) + share;
    if (d.shares[row] < 0) symbols[size - 1 - fromEnd] = Alphabet::symbol(row);
  }
  __syncwarp();
  for (u32 first = 0, placed = 0; first < size; first += WarpSize) {
    const u32 step = first + laneIndex(), state = step * stride & (size - 1);
    const bool open = step < size && state < shared;
    const u32 lanes = lanesWith(open), rank = placed + __popc(lanesBefore(lanes));
    if (open) symbols[state] = huffman::countBelow(rank + 1, FieldSymbols, [&](u32 i) { return ends[i]; });
    placed += __popc(lanes);
  }
  __syncwarp();
}

// Calls visit(state, symbol, number) for each state. A symbol with n states numbers them from n up.
template <typename Visit> __device__ inline void forEachState(const Distribution &d, Visit visit) {
  __shared__ u8 symbols[MaxStates];
  __shared__ u16 numbers[FieldSymbols];
#pragma unroll
  for (u32 row = 0; row < Rows; row++) numbers[Alphabet::symbol(row)] = d.states(row);
  spread(symbols, d);
  const u32 size = 1 << d.log;
  for (u32 first = 0; first < size; first += WarpSize) {
    const u32 state = first + laneIndex(), symbol = state < size ? symbols[state] : FieldSymbols;
    const u32 peers = __match_any_sync(AllLanes, symbol);
    const u32 number = state < size ? numbers[symbol] + __popc(lanesBefore(peers)) : 0;
    __syncwarp();
    if (state < size) {
      if (peers >> laneIndex() == 1) numbers[symbol] = number + 1;
      visit(state, symbol, number);
    }
    __syncwarp();
  }
}

} // namespace zstd::fse
