// rANS decoding: a warp decodes each plane, a lane holding each state.
#pragma once

#include "rans_table.cuh"

namespace rans {

constexpr u32 RefillWords = 8 * WarpSize; // a vector from each lane, and enough for eight steps
constexpr u32 RingWords = 2 * RefillWords;

struct alignas(16) Decoder {
  u16 ring[RingWords];
  u32 ranges[Symbols]; // start << 16 | frequency
  u8 slots[Slots];
};

// A SymbolReader feeds the plane's words through the ring, loading one refill ahead.
struct SymbolReader {
  Decoder &decoder;
  const u8 *data;
  u32 size, state;
  u32 position, loaded; // in words from data
  uint4 ahead;

  __device__ SymbolReader(Decoder &decoder, const u8 *data, u32 size, u32 states)
      : decoder(decoder), data(data), size(size), state(at<u32>(data + states + 4 * laneIndex())),
        position((states + StatesSize) / 2), loaded(position / RefillWords * RefillWords), ahead(load()) {
    refill();
  }

  __device__ uint4 load() const { return boundedVector(data, 2 * loaded + 16 * laneIndex(), size); }

  __device__ void refill() {
    if (loaded >= position + RefillWords) return;
    __syncwarp();
    reinterpret_cast<uint4 *>(decoder.ring + loaded % RingWords)[laneIndex()] = ahead;
    __syncwarp();
    loaded += RefillWords;
    ahead = load();
  }

  // The next 32 words are fetched before it is known who needs them, since each step
  // waits for the one before and a shuffle is quicker than a load.
  __device__ u8 next(bool active) {
    const u32 slot = state % Slots, symbol = decoder.slots[slot];
    const u32 words = decoder.ring[(position + laneIndex()) % RingWords], range = decoder.ranges[symbol];
    if (active) state = (range & 0xffff) * (state >> SlotBits) + slot - (range >> 16);
    const bool empty = state < LowestState;
    const u32 readers = lanesWith(empty), word = fromLane(words, __popc(lanesBefore(readers)));
    state = __byte_perm(state, word, empty ? 0x1054 : 0x3210);
    position += __popc(readers);
    return symbol;
  }
};

// Builds the tables and returns the offset of the states, or 0 if the header is malformed.
__device__ inline u32 readHeader(Decoder &decoder, const u8 *data, u32 size) {
  if (size < BitmapSize) return 0;
  Alphabet code;
  u32 present = 0;
  bool outOfRange = false;
#pragma unroll
  for (u32 row = 0; row < Alphabet::Rows; row++) {
    const u32 bitmap = at<u32>(data + 4 * row),
              offset = BitmapSize + 2 * (present + __popc(lanesBefore(bitmap)));
    const bool isPresent = bitmap >> laneIndex() & 1;
    code.width[row] = isPresent && offset < size ? at<u16>(data + offset) : 0;
    outOfRange |= isPresent && (code.width[row] == 0 || code.width[row] >= Slots);
    present += __popc(bitmap);
  }
  if (layOut(code) != Slots || lanesWith(outOfRange) || size < statesOffset(present) + StatesSize) return 0;
  if (present % 2 != 0 && at<u16>(data + BitmapSize + 2 * present) != 0) return 0;
#pragma unroll
  for (u32 row = 0; row < Alphabet::Rows; row++)
    decoder.ranges[Alphabet::symbol(row)] = code.start[row] << 16 | code.width[row];
  code.fill(decoder.slots, [](u32 symbol, u32) { return symbol; });
  return statesOffset(present);
}

// Has a warp decode a plane, and returns whether the lane found it sound.
__device__ inline bool decode(Decoder &decoder, u8 *out, u32 length, const u8 *data, u32 size) {
  const u32 states = readHeader(decoder, data, size);
  if (states == 0) return false;
  SymbolReader reader(decoder, data, size, states);
  if (lanesWith(reader.state < LowestState)) return false;
  u32 done = 0;
  out += laneIndex();
#pragma unroll 1
  for (; done + RefillWords <= length; done += RefillWords) {
    reader.refill();
    u8 *to = out + done;
#pragma unroll
    for (u32 i = 0; i < RefillWords; i += WarpSize) to[i] = reader.next(true);
  }
  reader.refill();
#pragma unroll 1
  for (; done < length; done += WarpSize) out[done] = reader.next(done + laneIndex() < length);
  return reader.state == LowestState && 2 * reader.position == size;
}

} // namespace rans
