// Decodes scans, with a thread for each share of their bytes.
//
// A scan has no points of entry but its restart markers. A decoder that starts at a wrong bit soon
// falls into step, though. So each share guesses that an MCU starts where it does, and goes again
// from where the share before it ended, until no start changes. That is done in periods, not in MCUs:
// where all components have the same tables, no guess could learn which of them it is in.
#pragma once

#include "decoder.cuh"

namespace jpeg {

constexpr u32 ShareSize = 512; // bytes; an interval's last share may be shorter
constexpr u32 AlignThreads = 1024;

// The DC values of the components, each of which wraps at 16 bits.
struct Predictors {
  u64 fields;

  __device__ short add(u32 component, int difference) {
    const u32 shift = 16 * component;
    const u16 before = fields >> shift, after = before + difference;
    fields ^= u64(before ^ after) << shift;
    return after;
  }
};

// A Share is a part of an interval: the data between two markers. Positions are bits of the content.
struct Share {
  const u8 *content;
  u32 layout;
  u32 first;       // the interval's first share
  u32 stop, limit; // where the share and the interval end
  u32 start, end;  // of the periods, and later the MCUs, that start within the share
  u32 count;       // of those
  u32 before;      // periods in all earlier shares
  Predictors dc;   // what the MCUs add; for readBlocks, the values before them
  Block *blocks;   // for readBlocks
};
static_assert(sizeof(Share) == 56, "see layout.go");

constexpr u32 NotCounted = ~0u;

// Moves position on to the first period that starts at stop or later, and returns how many it has passed.
__device__ inline u32 passPeriods(const Share &s, u32 &position, u32 stop, const Layout &layout,
                                  const Codes *codes) {
  u32 count = 0;
  for (Decoder d(s.content, position, layout, codes, layout.period); position < stop;) {
    const Step step = d.step();
    if (step == WithinBlock || d.index != 0) continue;
    position = d.bits.position(), count += step == BlockDone;
  }
  return count;
}

__device__ inline void countPeriods(Share &s, const Layout &layout, const Codes *codes) {
  u32 end = s.start;
  s.count = passPeriods(s, end, s.stop, layout, codes), s.end = end;
}

// Most guesses are in step after one share, so all but an interval's first begin that much early.
__device__ inline void guessShare(Share &s, bool first, const Layout &layout, const Codes *codes) {
  u32 start = first ? s.start : s.start - 8 * ShareSize;
  passPeriods(s, start, s.start, layout, codes);
  s.start = start;
  countPeriods(s, layout, codes);
}

// Run by a thread block, on whole intervals. Each round corrects at least one more guess.
__device__ inline void alignShares(Share *shares, u32 from, u32 to, const Layout *layouts,
                                   const Codes *codes) {
  for (;;) {
    bool moved = false;
    for (u32 i = from + threadIdx.x; i < to; i += AlignThreads)
      if (Share &s = shares[i]; i != s.first && s.start != shares[i - 1].end)
        s.start = shares[i - 1].end, s.count = NotCounted, moved = true;
    if (!__syncthreads_or(moved)) break;
    for (u32 i = from + threadIdx.x; i < to; i += AlignThreads)
      if (Share &s = shares[i]; s.count == NotCounted) countPeriods(s, layouts[s.layout], codes);
    __syncthreads();
  }
  for (u32 i = from + threadIdx.x, total = 0; i - threadIdx.x < to; i += AlignThreads) {
    const u32 before = appendThreads(i < to ? shares[i].count : 0, total);
    if (i < to) shares[i].before = before;
  }
}

// Moves an aligned share's start on to an MCU's, and counts the MCUs up to the first fault. Without
// one, the next share then starts where this one ends.
__device__ inline void countMcus(Share &s, u32 periodsBefore, const Layout &layout, const Codes *codes) {
  const u32 blocks = layout.blocks, stop = s.stop, limit = s.limit;
  Decoder d(s.content, s.start, layout, codes, blocks);
  d.index = periodsBefore * layout.period % blocks, d.slot = layout.slots[d.index];
  while (d.index != 0) d.step();
  u32 end = s.start = d.bits.position(), count = 0;
  Predictors dc{}, sums{};
  while (end < stop) {
    const Step step = d.step([&](u32 k, int value) {
      if (k == 0) dc.add(d.slot.component, value);
    });
    if (step == WithinBlock || d.index != 0) continue;
    if (step == Fault || d.bits.position() > limit) break;
    end = d.bits.position(), count++, sums = dc;
  }
  s.end = end, s.count = count, s.dc = sums;
}

// Decodes the MCUs that countMcus counted, into blocks of zeros.
__device__ inline void readBlocks(const Share &s, const Layout &layout, const Codes *codes) {
  Decoder d(s.content, s.start, layout, codes, layout.blocks);
  Predictors dc = s.dc;
  for (Block *block = s.blocks, *end = block + s.count * layout.blocks; block < end;) {
    const Step step =
        d.step([&](u32 k, int value) { block->coef[k] = k == 0 ? dc.add(d.slot.component, value) : value; });
    block += step != WithinBlock;
  }
}

} // namespace jpeg
