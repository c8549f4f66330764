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
  const Frame &f;
  // Bits from the start of the Frame, so that they stay inside it when damaged input leads
  // below the stream. That is noticed within 32 sequences.
  u32 position, bottom;
  u32 states[Fields], sizes[Fields]; // a state has its table's size added

  // Builds the tables and reads the first states.
  __device__ bool start(const decoding::State &state, const decoding::Block &b) {
    u32 offset = b.tables, logs = 0;
#pragma unroll 1
    for (u32 field = 0; field < Fields; field++) {
      fse::Distribution d = {};
      if (!readTable(d, f.sealed, b, field, offset)) return false;
      if (b.mode(field) == RepeatedTable) {
        const decoding::Block &source = state.blocks[b.tableBlocks[field]];
#pragma unroll 1
        for (u32 passed = 0, next = source.tables; passed <= field; passed++)
          if (!readTable(d, f.sealed, source, passed, next)) return false;
      }
      fse::buildDecoder(tables.entries[field], d,
                        [=](u32 symbol) { return formats[field].extraBits[symbol]; });
      logs |= d.log << 8 * field;
    }
    constexpr u32 Sealed = offsetof(Frame, sealed);
    position = closingBit(frame(), Sealed + offset, Sealed + b.end), bottom = 8 * (Sealed + offset);
    if (position < bottom) return false;
#pragma unroll
    for (u32 field = 0; field < Fields; field++) {
      const u32 log = logs >> 8 * field & 0xff;
      sizes[field] = 1 << log, states[field] = sizes[field] + take(position, log);
    }
    return true;
  }

  __device__ const u8 *frame() const { return reinterpret_cast<const u8 *>(&f); }

  __device__ u32 take(u32 &from, u32 count) const {
    const u32 bits = bitsBelow(frame(), from);
    from -= count;
    return __funnelshift_l(bits, 0, count);
  }

  __device__ fse::Entry entry(u32 field) const {
    return (tables.entries[field] - sizes[field])[states[field]];
  }

  // Steps over count sequences, and leaves what each lane needs in places.
  __device__ void advance(u32 count) {
    __syncwarp();
#pragma unroll 4
    for (u32 i = 0; i < count; i++) {
      const fse::Entry literals = entry(LiteralLength), offset = entry(Offset), match = entry(MatchLength);
      if (laneIndex() == 0) tables.places[i] = {literals.packed, offset.packed, match.packed, position};
      const fse::Entry all = {literals.packed + offset.packed + match.packed};
      u32 bits = bitsBelow(frame(), position -= all.extraBits());
      position -= all.stateBits();
      states[LiteralLength] = literals.next(bits);
      states[MatchLength] = match.next(bits = literals.rest(bits));
      states[Offset] = offset.next(match.rest(bits));
    }
    __syncwarp();
  }

  __device__ u32 value(u32 field, fse::Entry entry, u32 &from) const {
    return tables.baselines.of[field][entry.symbol()] + take(from, entry.extraBits());
  }
};

__device__ inline bool decode(const Frame &f, decoding::State &state, decoding::Block &b, Tables &tables) {
  Decoder decoder = {tables, f};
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
      u32 position = place.w;
      offset = decoder.value(Offset, {place.y}, position);
      matchLength = decoder.value(MatchLength, {place.z}, position);
      literalLength = decoder.value(LiteralLength, {place.x}, position);
      sound = offset <= ChunkSize + Repeats &&
              (i == count - 1 ? position == decoder.bottom : position >= decoder.bottom);
    }
    const u32 literalsThrough = warpAppend(literalLength, literals) + literalLength;
    const u32 end = literalsThrough + warpAppend(matchLength, matched) + matchLength;
    if (lanesWith(!sound) || literals > literalCount || literalCount + matched > maxLength) return false;
    const Recent after = recent.then(accumulate(effectOf(offset, i < count ? literalLength : 1)));
    if (i < count) out[i] = decoding::Sequence::of(end, literalsThrough, after.first);
    recent = recentOfLane(after, WarpSize - 1);
  }
  if (laneIndex() == 0) {
    b.length = literalCount + matched, b.recent = recent;
    out[count] = decoding::Sequence::of(b.length, literalCount, 0);
  }
  return true;
}

} // namespace zstd::sequences
