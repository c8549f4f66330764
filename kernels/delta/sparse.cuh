// Sparse sections, each coded by a thread block. Every thread counts the contexts in a strip
// of the values, and prefix sums of the counts turn places into ranks and back. One thread runs
// the arithmetic coder, on the changes alone.
#pragma once

#include "stream.cuh"

namespace sparse {

constexpr u32 Threads = Contexts * WarpSize;

enum Field : u32 { Floor, Count, ShiftStep, ShiftedGap, Gap, Distance, Fields };

struct Shared {
  u32 counts[Contexts][Threads]; // for each strip, and after sumCounts for the strips before it
  u32 totals[Contexts];
  u32 changes[Contexts];
  u32 firstChange[Contexts], gapBits[Contexts], byExponent[256]; // while encoding
  Models<Fields> models;
  int floor;
  bool sound;
};

template <typename Value> __device__ inline u32 stripLength(const Arrays<Value> &a) {
  return divideUp(a.count, Threads * PerVector<Value>) * PerVector<Value>;
}

// Adds up weight(value, base) by context and strip, and then takes a warp for each context.
template <typename Value, typename Weight>
__device__ inline void sumCounts(Shared &sh, const Format format, const Arrays<Value> &a, Weight weight) {
  const int floor = sh.floor;
  for (u32 context = 0; context < Contexts; context++) sh.counts[context][threadIdx.x] = 0;
  a.each(threadIdx.x * stripLength(a), stripLength(a), [&](u32 value, u32 base) {
    sh.counts[format.context(base, floor)][threadIdx.x] += weight(value, base);
  });
  __syncthreads();
  u32 *counts = sh.counts[warpIndex()], total = 0;
#pragma unroll 1
  for (u32 strip = laneIndex(); strip < Threads; strip += WarpSize)
    counts[strip] = warpAppend(counts[strip], total);
  if (laneIndex() == 0) sh.totals[warpIndex()] = total;
  __syncthreads();
}

// Codes the whole stream, and returns whether it keeps to the limits. The changes are in the
// stream's order. Run by one thread.
template <bool decoding> __device__ inline bool code(Stream<decoding> &s, Shared &sh, Change *changes) {
  NumberModel *m = sh.models.numbers;
  BitModel down = {}, flip = {};
  sh.floor = s.signedNumber(m[Floor], decoding ? 0 : sh.floor);
  if (sh.floor < -MaxFloor || sh.floor > MaxFloor) return false;
  Change ahead = decoding ? Change{} : changes[0];
  u32 shift = 0, done = 0;
#pragma unroll 1
  for (u32 context = Contexts; context-- > 0;) {
    const u32 count = sh.changes[context] = s.number(m[Count], decoding ? 0 : sh.changes[context]);
    if (count > MaxChanges - done) return false;
    if (count == 0) continue;
    const u32 wanted = decoding ? 0 : max(sh.gapBits[context] / count, 1u) - 1;
    shift = (shift + s.signedNumber(m[ShiftStep], wanted - shift)) % 32;
    m[Gap].soften(), m[Distance].soften(), flip.soften();
    NumberModel &gaps = m[shift == 0 ? Gap : ShiftedGap];
#pragma unroll 1
    for (u32 end = done + count, next = 0; done < end; done++) {
      const Change c = ahead;
      if (!decoding) ahead = changes[min(done + 1, MaxChanges - 1)];
      u32 gap = s.number(gaps, (c.rank - next) >> shift) << shift;
      gap |= s.bits(c.rank - next, shift);
      const bool flips = s.bit(flip, c.flip);
      const u32 distance = s.number(m[Distance], c.distance - !flips) + !flips;
      const bool falls = s.bit(down, c.down);
      if (gap >= ChunkSize - next) return false;
      if (decoding) changes[done] = {next + gap, context, falls, flips, distance};
      next += gap + 1;
    }
  }
  return true;
}

// Places the contexts at the exponents that change most, as the CPU does. Run by one thread.
__device__ inline void chooseFloor(Shared &sh) {
  u32 total = 0;
  for (u32 exponent = 0; exponent < 256; exponent++) total += sh.byExponent[exponent];
  int top = 255;
  for (u32 above = sh.byExponent[top]; top > 0 && above <= total / 256;) above += sh.byExponent[--top];
  sh.floor = top + 2 - int(Contexts);
  sh.sound = total <= MaxChanges;
}

// Lists the changes by falling context and rising rank.
template <typename Value>
__device__ inline void listChanges(Shared &sh, const Format format, const Arrays<Value> &a, Change *changes) {
  // One sum counts both values and changes. The changes carry over only after their last.
  auto weight = [](u32 value, u32 base) { return MaxChanges + (value != base); };
  sumCounts(sh, format, a, weight);
  const int floor = sh.floor;
  a.each(threadIdx.x * stripLength(a), stripLength(a), [&](u32 value, u32 base) {
    const u32 context = format.context(base, floor), before = sh.counts[context][threadIdx.x];
    sh.counts[context][threadIdx.x] = before + weight(value, base);
    if (value == base) return;
    const Difference d = format.subtract(value, base);
    changes[sh.firstChange[context] + before % MaxChanges] = {before / MaxChanges, context, d.down, d.flip,
                                                              d.distance};
  });
  __syncthreads();
}

// Returns, to thread 0, whether the section could be coded.
__device__ inline bool encode(Shared &sh, Scratch &x, const Section &section, SectionState &state) {
  const Format format(section);
  if (threadIdx.x < 256) sh.byExponent[threadIdx.x] = 0;
  if (threadIdx.x < Contexts) sh.changes[threadIdx.x] = sh.gapBits[threadIdx.x] = 0;
  sh.models.reset();
  withValueType(section.valueSize, [&](auto zero) {
    const Arrays<decltype(zero)> a(x, section);
    a.each(threadIdx.x * stripLength(a), stripLength(a), [&](u32 value, u32 base) {
      if (value != base) atomicAdd(&sh.byExponent[format.exponent(base)], 1);
    });
  });
  __syncthreads();
  if (threadIdx.x == 0) chooseFloor(sh);
  __syncthreads();
  if (!sh.sound) return false;
  if (threadIdx.x < 256)
    atomicAdd(&sh.changes[Format::contextOf(threadIdx.x, sh.floor)], sh.byExponent[threadIdx.x]);
  __syncthreads();
  u32 total = 0;
  const u32 context = Contexts - 1 - laneIndex() % Contexts;
  const u32 first = warpAppend(laneIndex() < Contexts ? sh.changes[context] : 0, total);
  if (threadIdx.x < Contexts) sh.firstChange[context] = first;

  if (total != 0)
    withValueType(section.valueSize, [&](auto zero) {
      listChanges(sh, format, Arrays<decltype(zero)>(x, section), state.changes);
    });
  for (u32 i = threadIdx.x; i < total; i += Threads) {
    const Change c = state.changes[i];
    const u32 next = i == sh.firstChange[c.context] ? 0 : state.changes[i - 1].rank + 1;
    atomicAdd(&sh.gapBits[c.context], bitLength(c.rank - next));
  }
  __syncthreads();
  if (threadIdx.x != 0) return true;
  Encoder s(sh.models.steps, state);
  return code(s, sh, state.changes) && s.end();
}

// Makes a change to the content, unless the base has too few values of its context.
template <typename Value>
__device__ inline bool apply(const Shared &sh, const Format format, const Arrays<Value> &a, const Change c) {
  if (c.rank >= sh.totals[c.context]) return false;
  const u32 *counts = sh.counts[c.context];
  u32 strip = 0;
  for (u32 step = Threads / 2; step > 0; step /= 2)
    if (counts[strip + step] <= c.rank) strip += step;
  const int floor = sh.floor;
  u32 left = c.rank - counts[strip], i = strip * stripLength(a), members;
#pragma unroll 1
  for (;; i += PerVector<Value>, left -= __popc(members)) {
    const uint4 bases = a.vectorAt(a.base, i);
    members = 0;
#pragma unroll
    for (u32 k = 0; k < PerVector<Value>; k++)
      members |= (format.context(valueOf<Value>(bases, k), floor) == c.context) << k;
    if (left < __popc(members)) break;
  }
  for (; left > 0; left--) members &= members - 1;
  i += __ffs(members) - 1;
  a.content[i] = format.add(a.base[i], {c.distance, c.down, c.flip});
  return true;
}

// Changes content that equals its base, and returns whether this thread found all sound.
__device__ inline bool decode(Shared &sh, Frame &f, Scratch &x, const Section &section, SectionState &state) {
  sh.models.reset();
  if (threadIdx.x == 0) {
    Decoder s(sh.models.steps, f, section);
    sh.sound = code(s, sh, state.changes) && s.end() && s.raw.position == s.raw.size;
  }
  __syncthreads();
  if (!sh.sound) return false;
  u32 total = 0;
  for (u32 context = 0; context < Contexts; context++) total += sh.changes[context];
  if (total == 0) return true;
  const Format format(section);
  bool sound = true;
  withValueType(section.valueSize, [&](auto zero) {
    const Arrays<decltype(zero)> a(x, section);
    sumCounts(sh, format, a, [](u32, u32) { return 1; });
    for (u32 i = threadIdx.x; i < total; i += Threads) sound &= apply(sh, format, a, state.changes[i]);
  });
  return sound;
}

} // namespace sparse
