// Turns a span's blocks into scan data, as internal/jpegpack/write.go does.
//
// A thread block takes the span in rounds, with a thread for each block. Prefix sums give each its
// place among the round's bits, which gather in shared memory and are stuffed on their way out.
#pragma once

#include "layout.cuh"

namespace jpeg {

constexpr u32 WriteThreads = 512;
constexpr u32 RoundBytes = 24 << 10; // a round ends early if its blocks would take more

struct Span {
  u8 *bytes;
  const Block *blocks;
  u32 layout, size, mcus, skip, first, marker;
  u32 failed; // set unless the blocks make exactly size bytes
};
static_assert(sizeof(Span) == 48, "see layout.go");

// Where a block lies among its span's restart intervals.
struct Interval {
  u32 from = 0, to = ~0u, number = 0; // the first two are blocks

  __device__ Interval(const Span &span, const Layout &layout, u32 block) {
    const u32 first = span.first * layout.blocks, length = layout.restart * layout.blocks;
    if (first == 0) return;
    if (block < first) to = first;
    else if (length == 0) from = first;
    else number = 1 + (block - first) / length, to = first + number * length, from = to - length;
  }
};

struct BlockEncoder {
  const short *coef;
  const u32 *dc, *ac;
  u64 nonzero = 0;
  short difference;

  __device__ BlockEncoder(const Block *block, Slot slot, bool predicted, const Codes *codes)
      : coef(block->coef), dc(codes[slot.dc].encoding), ac(codes[slot.ac].encoding),
        difference(block->coef[0] - (predicted ? (block - slot.back)->coef[0] : 0)) {
#pragma unroll
    for (u32 i = 0; i < 8; i++) {
      const uint4 v = reinterpret_cast<const uint4 *>(coef)[i];
      auto pair = [](u32 word) { return u32(word << 16 != 0) | u32(word >> 16 != 0) << 1; };
      nonzero |= u64(pair(v.x) | pair(v.y) << 2 | pair(v.z) << 4 | pair(v.w) << 6) << 8 * i;
    }
  }

  // Calls put(bits, their count) for each symbol. It returns false if one has no code.
  template <class Put> __device__ bool encode(Put put) const {
    bool sound = true;
    auto emit = [&](const u32 *table, u32 run, int value) {
      const u32 size = 32 - __clz(max(value, -value)), code = table[(run * 16 + size) % 256];
      if (size > 15 || code == NoCode) sound = false;
      else put(code % 65536 << size | ((value + (value >> 31)) & ((1 << size) - 1)), code / 65536 + size);
    };
    emit(dc, 0, difference);
    u32 last = 0;
    for (u64 left = nonzero & ~1ull; left != 0; left &= left - 1) {
      const u32 k = __ffsll(left) - 1;
      for (; k - last > 16; last += 16) emit(ac, 15, 0);
      emit(ac, k - last - 1, coef[k]);
      last = k;
    }
    if (last != 63) emit(ac, 0, 0);
    return sound;
  }
};

// A Round's bits start with those that the round before left over.
struct Round {
  u32 words[RoundBytes / 4 + 1];    // from each word's top bit down
  u32 markers[RoundBytes / 32 + 1]; // a bit for each byte that starts a marker
  u32 starts[WriteThreads];         // of the blocks, as if there were no markers
  u32 bits;

  __device__ u32 byte(u32 i) const { return words[i / 4] >> (24 - i % 4 * 8) & 0xff; }
  __device__ bool needsZero(u32 i) const { return byte(i) == 0xff && !(markers[i / 32] >> i % 32 & 1); }

  __device__ void clear(u32 firstByte) {
    for (u32 i = threadIdx.x; i <= bits / 32; i += WriteThreads) words[i] = i == 0 ? firstByte << 24 : 0;
    for (u32 i = threadIdx.x; i <= bits / 256; i += WriteThreads) markers[i] = 0;
  }

  // tail is the bits of the padding and the marker after the block, if any.
  __device__ void add(const BlockEncoder &block, u32 start, u32 tail, u32 marker) {
    u32 next = start / 32, count = start % 32;
    u64 pending = 0;
    auto put = [&](u32 code, u32 length) {
      pending = pending << length | code, count += length;
      if (count >= 32) count -= 32, atomicOr(&words[next++], u32(pending >> count));
    };
    block.encode(put);
    if (tail > 0) {
      put((1 << tail) - 0x100 + 0xd0 + marker % 8, tail);
      const u32 i = 4 * next + count / 8 - 2;
      atomicOr(&markers[i / 32], 1 << i % 32);
    }
    if (count > 0) atomicOr(&words[next], u32(pending << (32 - count)));
  }

  // Calls output(offset, byte) for the whole bytes from first on, stuffed, and adds them to size.
  template <class Output> __device__ void stuff(u32 first, u32 &size, Output output) const {
    const u32 bytes = bits / 8, each = divideUp(bytes, WriteThreads);
    const u32 from = max(threadIdx.x * each, first), to = min((threadIdx.x + 1) * each, bytes);
    u32 count = 0;
    for (u32 i = from; i < to; i++) count += 1 + needsZero(i);
    u32 offset = appendThreads(count, size);
    for (u32 i = from; i < to; i++) {
      output(offset++, byte(i));
      if (needsZero(i)) output(offset++, 0);
    }
  }
};

// Writes the span's bytes or, with Compare, fails unless they are there already.
template <bool Compare>
__device__ inline void writeSpan(Span &result, const Layout *layouts, const Codes *codes) {
  __shared__ Round round;
  const Span span = result;
  const Layout &layout = layouts[span.layout];
  const u32 count = span.mcus * layout.blocks;
  bool sound = true;
  u32 size = 0;
  for (u32 done = 0, leftBits = span.skip, leftByte = 0; done < count && size <= span.size;) {
    const bool active = done + threadIdx.x < count;
    const u32 i = min(done + threadIdx.x, count - 1);
    const Interval interval(span, layout, i);
    const Slot slot = layout.slots[i % layout.blocks];
    const BlockEncoder block(span.blocks + i, slot, i >= interval.from + slot.back, codes);
    u32 bits = 0, tails = 0, tail = 0;
    if (active) sound &= block.encode([&](u32, u32 length) { bits += length; });
    u32 start = round.starts[threadIdx.x] = appendThreads(bits, leftBits);
    __syncthreads();
    if (i + 1 == interval.to && i + 1 < count)
      tail = 16 + ((interval.from > done ? round.starts[interval.from - done] : 0) - start - bits) % 8;
    if (span.first > 0) start += appendThreads(tail, tails);

    const u32 end = start + bits + tail, taken = __syncthreads_count(active && end <= 8 * RoundBytes);
    if (threadIdx.x == taken - 1) round.bits = end;
    __syncthreads();
    round.clear(leftByte);
    __syncthreads();
    if (threadIdx.x < taken) round.add(block, start, tail, span.marker + interval.number);
    __syncthreads();
    round.stuff(done == 0 && span.skip > 0, size, [&](u32 offset, u8 byte) {
      if (offset >= span.size) return;
      if (Compare) sound &= span.bytes[offset] == byte;
      else span.bytes[offset] = byte;
    });
    done += taken, leftBits = round.bits % 8, leftByte = round.byte(round.bits / 8);
  }
  if (__syncthreads_or(!sound || size != span.size) && threadIdx.x == 0) result.failed = true;
}

} // namespace jpeg
