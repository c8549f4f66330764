// Decodes a scan, with the results and the verdicts of internal/jpeg/read.go. A scan has no
// points of entry, but a decoder that starts at a wrong bit soon falls into step. So each lane
// of a warp guesses that a block starts where its share does, and goes again from where the lane
// before it ended, until no start changes. Only then are coefficients written.
#pragma once

#include "dct.cuh"

namespace jpeg {

// Drops the zero after each 0xff, in place. Moves next on to the marker that ends the data, or
// to end, and returns the bytes that are left before it.
__device__ inline u32 unstuff(u8 *&next, const u8 *end) {
  u8 *const data = next;
  for (u32 size = 0, carry = 0;; next += WarpSize) {
    const u8 *const at = next + laneIndex();
    const u32 byte = at < end ? at[0] : 0xff, following = at + 1 < end ? at[1] : 0xff;
    const u32 full = lanesWith(byte == 0xff), markers = lanesWith(byte == 0xff && following != 0);
    const u32 kept = ~(full << 1 | carry) & ((markers & -markers) - 1);
    __syncwarp();
    if (kept >> laneIndex() & 1) data[size + __popc(lanesBefore(kept))] = byte;
    size += __popc(kept), carry = full >> 31;
    if (markers) return next += __ffs(markers) - 1, size;
  }
}

// Where a decoder stands, between two symbols.
struct Cursor {
  u32 bit;
  u32 place; // the block within its MCU << 6 | the coefficient
};

// The data between two restart markers. It may be read up to 8 bytes past its end.
struct Interval {
  const Decoding (*tables)[2];
  u32 luma, period; // the blocks of an MCU that take the first tables, and those after which all repeat
  Block *out;
  u32 blocks;
  const u32 *words;
  u32 end; // in bits

  struct Outcome {
    Cursor cursor;
    u32 block;    // the number of the one under way
    bool sound;   // as far as this interval's blocks go
    u32 leftover; // bits after its last block, if that ended here, plus 1
  };

  // Decodes up to the first symbol that starts at stop or later. It goes on after a fault, since
  // a guess meets many.
  template <bool Write> __device__ Outcome decode(Cursor from, u32 stop, u32 block) const {
    Outcome o{from, block, true, 0};
    u32 &bit = o.cursor.bit, k = from.place % 64, phase = from.place / 64;
    if (bit >= stop) return o;
    auto word = [&](u32 i) { return __byte_perm(words[i], 0, 0x0123); };
    for (u32 index = bit / 32, high = word(index), low = word(index + 1); bit < stop;) {
      if (bit / 32 != index) high = low, low = word(++index + 1);
      const u32 top = __funnelshift_l(low, high, bit);
      const Decoding &table = tables[phase < luma ? 0 : phase - luma + 1][k > 0];
      const u32 entry = table.find(top);
      const u32 length = max(entry >> 8, 1u), run = entry >> 4 & 15, size = entry & 15, extra = top << length;
      const bool last = k > 0 && size == 0 && run != 15,
                 strays = k == 0 ? run != 0 : size > 0 && k + run > 63;
      bit += length + size, k += run;
      if (Write && o.block < blocks) {
        if (entry == 0 || strays || bit > end) o.sound = false;
        else if (size > 0)
          out[o.block].coef[k] = (extra >> (32 - size)) + (extra >> 31 ? 0 : 1 - (1 << size));
      }
      if (++k < 64 && !last) continue;
      k = 0, phase = phase + 1 == period ? 0 : phase + 1;
      if (++o.block == blocks && Write) o.leftover = end - bit + 1;
    }
    o.cursor.place = phase * 64 + k;
    return o;
  }

  // Returns whether the blocks decode, with fewer than spare bits after them.
  __device__ bool read(u32 start, u32 spare) const {
    const u32 share = (end - start) / WarpSize + 1, stop = min(start + (laneIndex() + 1) * share, end);
    Cursor from{min(start + laneIndex() * share, end), 0};
    Outcome o;
    for (bool moved = true; lanesWith(moved);) {
      if (moved) o = decode<false>(from, stop, 0);
      const Cursor before{fromLane(o.cursor.bit, laneIndex() - 1), fromLane(o.cursor.place, laneIndex() - 1)};
      moved = laneIndex() > 0 && (before.bit != from.bit || before.place != from.place);
      if (moved) from = before;
    }
    u32 total = 0;
    o = decode<true>(from, stop, warpAppend(o.block, total));
    return !lanesWith(!o.sound) && lanesWith(o.leftover - 1 < spare);
  }
};

// Turns the differences of the first coefficients into their values.
__device__ inline void sumDifferences(Block *blocks, u32 mcus, const Format &f) {
  const u32 step = f.mcuBlocks();
  for (u32 c = 0, first = 0, count = f.lumaBlocks(); c < f.components; c++, first += count, count = 1)
    for (u32 mcu = laneIndex(), total = 0; mcu - laneIndex() < mcus; mcu += WarpSize) {
      Block *const own = blocks + mcu * step + first;
      u32 sum = 0;
      for (u32 i = 0; i < count && mcu < mcus; i++) sum += own[i].coef[0];
      sum = warpAppend(sum, total);
      for (u32 i = 0; i < count && mcu < mcus; i++) own[i].coef[0] = sum += own[i].coef[0];
    }
}

// Where all components have the same tables, no guess could learn which of them it is in.
__device__ inline bool sharesTables(const Format &f) {
  const u8 *const bytes = reinterpret_cast<const u8 *>(f.tables);
  bool same = true;
  for (u32 i = laneIndex(); i < (f.components - 1) * sizeof f.tables[0]; i += WarpSize)
    same &= bytes[i] == bytes[i + sizeof f.tables[0]];
  return !lanesWith(!same);
}

// It overwrites the scan.
__device__ inline bool readScan(Block *out, u32 tile, const Format &f, u8 *next, const u8 *end) {
  __shared__ Decoding tables[3][2];
  for (u32 i = 0; i < 2 * f.components; i++) tables[i / 2][i % 2].build(f.tables[i / 2][i % 2]);
  const u32 vectors = f.blocks(tile) * (sizeof(Block) / sizeof(uint4));
  for (u32 i = laneIndex(); i < vectors; i += WarpSize) reinterpret_cast<uint4 *>(out)[i] = {};

  const u32 period = sharesTables(f) ? 1 : f.mcuBlocks();
  for (u32 left = f.blocks(tile) / f.mcuBlocks(), number = 0;; number++, next += 2) {
    const u32 mcus = f.restart > 0 ? min(f.restart, left) : left, skew = reinterpret_cast<u64>(next) % 4;
    const u32 *const words = &wordAt(next - skew);
    const u32 size = unstuff(next, end);
    const Interval interval{tables, f.lumaBlocks(),   period, out, mcus * f.mcuBlocks(),
                            words,  8 * (skew + size)};
    left -= mcus;
    __syncwarp();
    if (!interval.read(8 * skew, left > 0 ? 8 : ~0u)) return false;
    __syncwarp();
    sumDifferences(out, mcus, f);
    if (left == 0) return true;
    while (end - next > 2 && next[1] == 0xff) next++;
    if (end - next < 2 || next[1] != 0xd0 + number % 8) return false;
    out += interval.blocks;
  }
}

} // namespace jpeg
