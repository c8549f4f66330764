// rANS encoding: a warp codes each plane, last symbol first, a lane holding each state.
#pragma once

#include "rans_table.cuh"

namespace rans {

struct alignas(16) Coding {
  u32 ceiling; // the highest state that needs no renormalising
  u32 reciprocal, frequency, start;
};

// The lanes that shed a word in one step, and this lane's word.
struct Spill {
  u32 lanes, word;
};

// An Encoder writes words downwards from the end of a plane's room in staging. Those that
// would fall before its start land on the first, and the plane is then stored instead.
struct Encoder {
  u16 *words;
  int position;
  u32 state = LowestState;

  __device__ Spill advance(const Coding c, bool active) {
    const bool full = active && state > c.ceiling;
    const Spill spill = {lanesWith(full), state};
    const u32 x = full ? state >> 16 : state;
    u32 quotient = __umulhi(x, c.reciprocal); // short by one at most
    quotient += x - quotient * c.frequency >= c.frequency;
    if (active) state = x + c.start + quotient * (Slots - c.frequency);
    return spill;
  }

  __device__ void write(const Spill spill) {
    position -= __popc(spill.lanes);
    u16 *word = words + max(position + __popc(lanesBefore(spill.lanes)), 0);
    if (spill.lanes & 1u << laneIndex()) *word = spill.word;
  }
};

// The lane's symbols for Steps steps are loaded together, one turn before they are needed.
constexpr u32 Steps = 16;
// Words are written after a Run of steps, which keeps the stores out of the state's chain.
constexpr u32 Run = 4;

__device__ inline void encodeSymbols(Encoder &encoder, const Coding *table, const u8 *in, u32 stride,
                                     u32 length) {
  const u32 turns = length / (Steps * WarpSize);
#pragma unroll 1
  for (u32 step = divideUp(length, WarpSize); step-- > turns * Steps;) {
    const u32 i = step * WarpSize + laneIndex();
    encoder.write(encoder.advance(table[in[i * stride]], i < length));
  }
  u32 ahead[Steps];
  auto load = [&](u32 turn) {
    const u8 *from = in + (turn * Steps * WarpSize + laneIndex()) * stride;
#pragma unroll
    for (u32 step = 0; step < Steps; step++) ahead[step] = from[step * WarpSize * stride];
  };
  if (turns > 0) load(turns - 1);
#pragma unroll 1
  for (u32 turn = turns; turn-- > 0;) {
    u32 symbols[Steps];
#pragma unroll
    for (u32 step = 0; step < Steps; step++) symbols[step] = ahead[step];
    if (turn > 0) load(turn - 1);
#pragma unroll
    for (u32 done = 0; done < Steps; done += Run) {
      Spill spills[Run];
#pragma unroll
      for (u32 i = 0; i < Run; i++) spills[i] = encoder.advance(table[symbols[Steps - 1 - done - i]], true);
#pragma unroll
      for (u32 i = 0; i < Run; i++) encoder.write(spills[i]);
    }
  }
}

// The header is aligned only to 2 bytes, like the words after it.
__device__ inline void writeHeader(u16 *out, const u16 *frequencies, u32 state) {
  u32 present = 0;
#pragma unroll 1
  for (u32 row = 0; row < Alphabet::Rows; row++) {
    const u32 frequency = frequencies[Alphabet::symbol(row)], bitmap = lanesWith(frequency != 0);
    if (laneIndex() < 2) out[2 * row + laneIndex()] = bitmap >> 16 * laneIndex();
    if (frequency != 0) out[BitmapSize / 2 + present + __popc(lanesBefore(bitmap))] = frequency;
    present += __popc(bitmap);
  }
  if (laneIndex() == 0 && present % 2 != 0) out[BitmapSize / 2 + present] = 0;
  u16 *halves = out + statesOffset(present) / 2 + 2 * laneIndex();
  halves[0] = state, halves[1] = state >> 16;
}

// Run by a thread block of one warp.
__device__ inline void encodePlane(Frame &f, u32 block, u32 plane) {
  __shared__ Coding table[Symbols];
  const u32 planeCount = f.blocks[block].planeCount();
  Part &part = f.blocks[block].planes[plane];
  if (plane >= planeCount || part.kind != PlaneRans) return;
  const u32 length = planeLength(f.blockLength(block), planeCount, plane);
  const u16 *frequencies = f.codes[block][plane];

  u32 present = 0, slots = 0;
#pragma unroll 1
  for (u32 row = 0; row < Alphabet::Rows; row++) {
    const u32 frequency = frequencies[Alphabet::symbol(row)], start = warpAppend(frequency, slots);
    table[Alphabet::symbol(row)] = {(frequency << (32 - SlotBits)) - 1, ~0u / max(frequency, 1u), frequency,
                                    start};
    present += __popc(lanesWith(frequency != 0));
  }
  __syncwarp();

  const u32 offset = stagingOffset(block, planeCount, plane), room = BlockSize / planeCount;
  Encoder encoder = {&at<u16>(f.staging + offset), int(room / 2)};
  encodeSymbols(encoder, table, f.content + block * BlockSize + plane, planeCount, length);
  const u32 size = statesOffset(present) + StatesSize + room - 2 * encoder.position;
  if (size < length) writeHeader(encoder.words + (room - size) / 2, frequencies, encoder.state);
  if (laneIndex() == 0)
    part = size < length ? Part{PlaneRans, size, offset + room - size} : Part{PlaneStored, length, 0};
}

} // namespace rans
