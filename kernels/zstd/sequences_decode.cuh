// Has a warp decode a block's sequences, 32 at a time. The lanes follow the states together,
// which is the only serial step. Each then finishes one sequence, and scans place them.
#pragma once

#include "decoding.cuh"
#include "fse_decode.cuh"

namespace zstd::sequences {

using decoding::inherited;
using decoding::Recent;

// Reads the description of a field's table, unless b repeats an earlier one, and steps past it.
__device__ inline bool readTable(fse::Distribution &d, const u8 *in, const decoding::Block &b, u32 field,
                                 u32 &offset) {
  const FieldFormat &format = formats[field];
  if (b.mode(field) == FseTable) return fse::read(d, in, offset, b.end, format.symbols, format.maxLog);
  if (b.mode(field) == PredefinedTable) d = fse::predefined(field);
  if (b.mode(field) != RleTable) return true;
  if (offset >= b.end || in[offset] >= format.symbols) return false;
  d = fse::only(in[offset++]);
  return true;
}

// What a sequence does to the recent distances. The first of the result is its own.
__device__ inline Recent effectOf(u32 offset, u32 literalLength) {
  const u32 which = offset - 1 + (literalLength == 0);
  if (offset > Repeats) return {offset - Repeats, inherited(0), inherited(1)};
  if (which == Repeats) return {inherited(0) - 1, inherited(0), inherited(1)};
  return {inherited(which), inherited(which == 0), inherited(which == 2 ? 1 : 2)};
}

__device__ inline Recent recentOfLane(Recent r, u32 lane) {
  return {fromLane(r.first, lane), fromLane(r.second, lane), fromLane(r.third, lane)};
}

// The effect of the lanes up to and including this one.
__device__ inline Recent accumulate(Recent effect) {
#pragma unroll
  for (u32 step = 1; step < WarpSize; step *= 2) {
    const Recent earlier = recentOfLane(effect, (laneIndex() - step) % WarpSize);
    if (laneIndex() >= step) effect = earlier.then(effect);
  }
  return effect;
}

struct Tables {
  Baselines baselines;
  fse::Entry entries[Fields][fse::MaxStates];
  uint4 places[WarpSize]; // each lane's three entries, and the position above its bits
};

struct Decoder {
  Tables &tables;
  const u8 *in;
  int position, bottom;
  u32 states[Fields];

  // Builds the tables and reads the first states.
  __device__ bool start(const decoding::State &state, const decoding::Block &b) {
    u32 offset = b.tables, logs = 0;
#pragma unroll 1
    for (u32 field = 0; field < Fields; field++) {
      fse::Distribution d = {};
      if (!readTable(d, in, b, field, offset)) return false;
      if (b.mode(field) == RepeatedTable) {
        const decoding::Block &source = state.blocks[b.tableBlocks[field]];
#pragma unroll 1
        for (u32 passed = 0, next = source.tables; passed <= field; passed++)
          if (!readTable(d, in, source, passed, next)) return false;
      }
      fse::buildDecoder(tables.entries[field], d,
                        [=](u32 symbol) { return formats[field].extraBits[symbol]; });
      logs |= d.log << 8 * field;
    }
    position = closingBit(in, offset, b.end), bottom = 8 * offset;
    if (position < bottom) return false;
#pragma unroll
    for (u32 field = 0; field < Fields; field++) states[field] = take(position, logs >> 8 * field & 0xff);
    return true;
  }

  // Damaged input can lead below the stream before that is noticed, but not below the frame.
  __device__ u32 bitsFrom(int from) const { return bitsAt(in, max(from, 0)); }
  __device__ u32 take(int &from, u32 count) const { return lowBits(bitsFrom(from -= count), count); }

  // Steps over count sequences, and leaves what each lane needs in places.
  __device__ void advance(u32 count) {
    __syncwarp();
#pragma unroll 4
    for (u32 i = 0; i < count; i++) {
      const fse::Entry literals = tables.entries[LiteralLength][states[LiteralLength]];
      const fse::Entry offset = tables.entries[Offset][states[Offset]];
      const fse::Entry match = tables.entries[MatchLength][states[MatchLength]];
      if (laneIndex() == 0) tables.places[i] = {literals.packed, offset.packed, match.packed, u32(position)};
      position -= fse::Entry{literals.packed + offset.packed + match.packed}.allBits();
      u32 bits = bitsFrom(position);
      states[Offset] = offset.next(bits);
      states[MatchLength] = match.next(bits >>= offset.stateBits());
      states[LiteralLength] = literals.next(bits >> match.stateBits());
    }
    __syncwarp();
  }

  __device__ u32 value(u32 field, fse::Entry entry, int &from) const {
    return tables.baselines.of[field][entry.symbol()] + take(from, entry.extraBits());
  }
};

__device__ inline bool decode(const Frame &f, decoding::State &state, decoding::Block &b, Tables &tables) {
  Decoder decoder = {tables, f.sealed};
  const u32 count = b.sequenceCount, literalCount = b.literalCount, maxLength = state.maxBlockLength();
  if (count != 0 && !decoder.start(state, b)) return false;
  decoding::Sequence *out = state.sequences + b.firstSequence;
  Recent recent = {inherited(0), inherited(1), inherited(2)};
  u32 literals = 0, matched = 0;
  for (u32 first = 0; first < count; first += WarpSize) {
    decoder.advance(min(count - first, WarpSize));
    const u32 i = first + laneIndex();
    u32 offset = 1, matchLength = 0, literalLength = 0;
    bool sound = true;
    if (i < count) {
      const uint4 place = tables.places[laneIndex()];
      int position = place.w;
      offset = decoder.value(Offset, {place.y}, position);
      matchLength = decoder.value(MatchLength, {place.z}, position);
      literalLength = decoder.value(LiteralLength, {place.x}, position);
      sound = offset <= ChunkSize + Repeats &&
              (i == count - 1 ? position == decoder.bottom : position >= decoder.bottom);
    }
    const u32 matchedBefore = warpAppend(matchLength, matched);
    const u32 matchStart = warpAppend(literalLength, literals) + literalLength + matchedBefore;
    if (lanesWith(!sound) || literals > literalCount || literalCount + matched > maxLength) return false;
    const Recent after = recent.then(accumulate(effectOf(offset, i < count ? literalLength : 1)));
    if (i < count) out[i] = decoding::Sequence::of(matchStart, matchedBefore, after.first);
    recent = recentOfLane(after, WarpSize - 1);
  }
  if (laneIndex() == 0) {
    b.length = literalCount + matched, b.recent = recent;
    out[count] = decoding::Sequence::of(b.length, matched, 0);
  }
  return true;
}

} // namespace zstd::sequences
