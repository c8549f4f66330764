// The values of a dense section: a warp codes each part, a lane holding each rANS state.
#pragma once

#include "../frames/rans_encode.cuh"
#include "dense_model.cuh"

namespace dense {

// The lane's values for a turn of Rounds rounds are loaded together, one turn before they are needed.
constexpr u32 Rounds = 8;
constexpr u32 TurnValues = Rounds * WarpSize;

template <typename Value> constexpr u32 ExtraSteps = (sizeof(Value) + 1) / 2;

__device__ inline u32 stepBits(Token token, u32 step) {
  return min(max(int(token.extraBits() - 16 * step), 0), 16);
}

// A PartRange is the values of a part, within its section. Their number is a multiple of two rounds.
struct PartRange {
  u32 first, end;

  __device__ PartRange(const Section &section, u32 part)
      : first((part - section.firstPart) * PartValues), end(min(first + PartValues, section.count)) {}
};

// A Turn is a lane's values of one array, from a multiple of TurnValues on.
struct Turn {
  u32 values[Rounds];

  template <typename Value> __device__ Turn(const Value *array, u32 first, u32 end) {
#pragma unroll
    for (u32 round = 0; round < Rounds; round++)
      values[round] = array[min(first + round * WarpSize + laneIndex(), end - 1)];
  }
};

// An EncodeTable holds start << 16 | frequency, and the frequency's reciprocal.
using EncodeTable = uint2[Contexts][Symbols];

template <typename Value>
__device__ inline void encodeValue(rans::Encoder &encoder, uint2 entry, Token token, u32 distance) {
#pragma unroll
  for (u32 step = ExtraSteps<Value>; step-- > 0;) {
    const u32 n = stepBits(token, step), x = encoder.state;
    const bool full = __funnelshift_l(x, 0, n) != 0;
    encoder.write({lanesWith(full), x});
    encoder.state = (full ? x >> 16 : x) << n | (distance >> 16 * step & ((1 << n) - 1));
  }
  const u32 frequency = entry.x & 0xffff;
  encoder.write(
      encoder.advance({(frequency << (32 - rans::SlotBits)) - 1, entry.y, frequency, entry.x >> 16}, true));
}

template <typename Value>
__device__ inline void encodeValues(rans::Encoder &encoder, const EncodeTable &table, const short *floors,
                                    const Format format, const Arrays<Value> a, const PartRange range) {
  u32 first = (range.end - 1) / TurnValues * TurnValues;
  Turn contentAhead(a.content, first, range.end), baseAhead(a.base, first, range.end);
  int floorAhead = floors[first / GroupValues];
#pragma unroll 1
  for (u32 end = range.end; end > range.first; end = first, first -= TurnValues) {
    const Turn content = contentAhead, base = baseAhead;
    const int floor = floorAhead;
    const u32 next = max(first, TurnValues) - TurnValues;
    contentAhead = {a.content, next, end}, baseAhead = {a.base, next, end};
    floorAhead = floors[next / GroupValues];
    // None of this waits for the states, so it is done first, for the whole turn.
    uint2 entries[Rounds];
    Token tokens[Rounds];
    u32 distances[Rounds];
#pragma unroll
    for (u32 round = 0; round < Rounds; round++) {
      const Difference d = format.subtract(content.values[round], base.values[round]);
      tokens[round] = Token::of(d), distances[round] = d.distance;
      entries[round] = table[format.context(base.values[round], floor)][tokens[round].value];
    }
#pragma unroll
    for (u32 round = Rounds; round-- > 0;)
      if (first + round * WarpSize < end)
        encodeValue<Value>(encoder, entries[round], tokens[round], distances[round]);
  }
}

// Run by a thread block of one warp. Returns whether the words had room.
__device__ inline bool encodePart(Scratch &x, u32 part) {
  __shared__ EncodeTable table;
  const Section section = x.plan.sections[x.plan.sectionOfPart[part]];
  const DenseModel &model = x.sections[x.plan.sectionOfPart[part]].model;
#pragma unroll 1
  for (u32 context = 0; context < Contexts; context++) {
    for (u32 token = laneIndex(), slots = 0; token < Symbols; token += WarpSize) {
      const u32 frequency = model.frequencies[context][token];
      table[context][token] = {warpAppend(frequency, slots) << 16 | frequency, ~0u / max(frequency, 1u)};
    }
  }
  __syncwarp();

  const PartRange range(section, part);
  const u32 offset = section.offset + range.first * section.valueSize,
            room = (range.end - range.first) * section.valueSize;
  rans::Encoder encoder = {&at<u16>(x.words + offset), int(room / 2)};
  withValueType(section.valueSize, [&](auto zero) {
    encodeValues(encoder, table, model.floors, Format(section), Arrays<decltype(zero)>(x, section), range);
  });
  x.parts[part].states[laneIndex()] = encoder.state;
  if (laneIndex() == 0)
    x.parts[part].offset = offset + 2 * encoder.position, x.parts[part].size = room - 2 * encoder.position;
  return encoder.position >= 0;
}

// A table of every context's slots would not fit in shared memory. So a bit marks the first slot
// of each token that is present, and counting those bits finds a slot's entry.
struct DecodeTable {
  uint2 marks[Contexts][rans::Slots / 32]; // the bits of 32 slots, and how many come before them
  u32 entries[Contexts][Symbols];          // (frequency - 1) << 20 | start << 8 | token

  // Run by a warp.
  __device__ void build(u32 context, const u16 *frequencies) {
    for (u32 i = laneIndex(); i < rans::Slots / 32; i += WarpSize) marks[context][i].x = 0;
    __syncwarp();
    for (u32 token = laneIndex(), slots = 0, present = 0; token < Symbols; token += WarpSize) {
      const u32 frequency = frequencies[token], start = warpAppend(frequency, slots);
      const u32 lanes = lanesWith(frequency != 0);
      if (frequency != 0) {
        entries[context][present + __popc(lanesBefore(lanes))] = (frequency - 1) << 20 | start << 8 | token;
        atomicOr(&marks[context][start / 32].x, 1u << start % 32);
      }
      present += __popc(lanes);
    }
    __syncwarp();
    for (u32 i = laneIndex(), before = 0; i < rans::Slots / 32; i += WarpSize)
      marks[context][i].y = warpAppend(__popc(marks[context][i].x), before);
    __syncwarp();
  }

  __device__ u32 entry(u32 context, u32 slot) const {
    const uint2 mark = marks[context][slot / 32];
    return entries[context][mark.y + __popc(mark.x << (31 - slot % 32)) - 1];
  }
};

// A WordReader feeds a part's words through a ring, as rans::SymbolReader does, from any alignment.
struct WordReader {
  static constexpr u32 RefillWords = 8 * WarpSize, RingWords = 2 * RefillWords;

  u16 *ring;
  const u8 *packed;
  u32 start, size, state; // of the words, in packed
  u32 position = 0, loaded = 0;
  uint4 ahead;

  __device__ WordReader(u16 *ring, const u8 *packed, const PartState &part)
      : ring(ring), packed(packed), start(part.offset + rans::StatesSize), size(part.size - rans::StatesSize),
        state(unalignedWord(packed, part.offset + 4 * laneIndex())), ahead(load()) {}

  __device__ uint4 load() const {
    const u32 offset = 2 * loaded + 16 * laneIndex();
    return offset < size ? unalignedVector(packed, start + offset) : uint4{};
  }

  // Makes sure of the words for eight steps.
  __device__ void refill() {
    if (loaded >= position + RefillWords) return;
    __syncwarp();
    reinterpret_cast<uint4 *>(ring + loaded % RingWords)[laneIndex()] = ahead;
    __syncwarp();
    loaded += RefillWords;
    ahead = load();
  }

  __device__ void step(u32 next) {
    const u32 words = ring[(position + laneIndex()) % RingWords];
    const bool empty = next < rans::LowestState;
    const u32 readers = lanesWith(empty), word = fromLane(words, __popc(lanesBefore(readers)));
    state = __byte_perm(next, word, empty ? 0x1054 : 0x3210);
    position += __popc(readers);
  }
};

template <typename Value> __device__ inline Difference decodeValue(WordReader &reader, u32 entry) {
  const Token token = {entry & 0xff};
  const u32 x = reader.state;
  reader.step(((entry >> 20) + 1) * (x >> rans::SlotBits) + x % rans::Slots - (entry >> 8) % rans::Slots);
  u32 extras = 0;
#pragma unroll
  for (u32 step = 0; step < ExtraSteps<Value>; step++) {
    const u32 n = stepBits(token, step);
    extras |= (reader.state & ((1 << n) - 1)) << 16 * step;
    reader.step(reader.state >> n);
  }
  return token.with(extras);
}

template <typename Value>
__device__ inline void decodeValues(WordReader &reader, const DecodeTable &table, const short *floors,
                                    const Format format, const Arrays<Value> a, const PartRange range) {
  Turn ahead(a.base, range.first, range.end);
  int floorAhead = floors[range.first / GroupValues];
#pragma unroll 1
  for (u32 first = range.first; first < range.end; first += TurnValues) {
    const Turn base = ahead;
    const int floor = floorAhead;
    ahead = {a.base, first + TurnValues, range.end};
    floorAhead = floors[min(first + TurnValues, range.end - 1) / GroupValues];
#pragma unroll
    for (u32 round = 0; round < Rounds; round++) {
      if (round % 2 == 0 && first + round * WarpSize >= range.end) break;
      if (round % 2 == 0) reader.refill();
      const u32 entry = table.entry(format.context(base.values[round], floor), reader.state % rans::Slots);
      a.content[first + round * WarpSize + laneIndex()] =
          format.add(base.values[round], decodeValue<Value>(reader, entry));
    }
  }
}

// Run by a thread block of one warp. Returns whether the lane found the part sound.
__device__ inline bool decodePart(Frame &f, Scratch &x, u32 part) {
  __shared__ DecodeTable table;
  __shared__ __align__(16) u16 ring[WordReader::RingWords];
  const Section section = x.plan.sections[x.plan.sectionOfPart[part]];
  const SectionState &state = x.sections[x.plan.sectionOfPart[part]];
  if (!state.sound) return false;
#pragma unroll 1
  for (u32 context = 0; context < Contexts; context++) table.build(context, state.model.frequencies[context]);
  WordReader reader(ring, f.packed(), x.parts[part]);
  if (lanesWith(reader.state < rans::LowestState)) return false;
  withValueType(section.valueSize, [&](auto zero) {
    decodeValues(reader, table, state.model.floors, Format(section), Arrays<decltype(zero)>(x, section),
                 PartRange(section, part));
  });
  return reader.state == rans::LowestState && 2 * reader.position == reader.size;
}

} // namespace dense
