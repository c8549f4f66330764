// Huffman decoding: a lane decodes each stream.
#pragma once

#include "huffman_table.cuh"

namespace huffman {

constexpr u32 RingWords = 8;

struct Decoder {
  u16 slots[Slots];               // symbol << 8 | length
  u32 rings[RingWords][WarpSize]; // a lane keeps to its own bank
};

// A BitReader feeds one lane's stream through its ring, first bit highest. It loads a
// vector ahead, so that the warp does not wait whenever one of its lanes runs dry.
struct BitReader {
  Decoder &decoder;
  const u8 *data;
  u32 size;
  u32 position; // in bits from data
  u32 loaded;   // in words from data
  uint4 ahead;

  __device__ BitReader(Decoder &decoder, const u8 *data, u32 size, u32 start)
      : decoder(decoder), data(data), size(size), position(8 * start), loaded(start / 16 * 4),
        ahead(boundedVector(data, 4 * loaded, size)) {
    refill();
  }

  __device__ u32 &word(u32 index) { return decoder.rings[index % RingWords][laneIndex()]; }

  // Leaves five words or more in the ring, enough for eight codes.
  __device__ void refill() {
    if (loaded > position / 32 + 4) return;
    u32 *to = &word(loaded);
    to[0] = __brev(ahead.x), to[WarpSize] = __brev(ahead.y);
    to[2 * WarpSize] = __brev(ahead.z), to[3 * WarpSize] = __brev(ahead.w);
    loaded += 4;
    ahead = boundedVector(data, 4 * loaded, size);
  }

  // Decodes two symbols into the low half of a word, but consumes only the first count.
  __device__ u32 two(int count) {
    const u32 bits = __funnelshift_l(word(position / 32 + 1), word(position / 32), position);
    const u32 a = decoder.slots[bits >> (32 - MaxLength)];
    const u32 b = decoder.slots[__funnelshift_l(0, bits, a) >> (32 - MaxLength)];
    position += ((count > 0 ? a : 0) + (count > 1 ? b : 0)) % 256;
    return __byte_perm(a, b, 0x51);
  }

  __device__ uint4 sixteen(int count) {
    u32 out[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      if (i % 2 == 0) refill();
      const u32 low = two(count - 4 * i);
      out[i] = __byte_perm(low, two(count - 4 * i - 2), 0x5410);
    }
    return {out[0], out[1], out[2], out[3]};
  }
};

// Has a warp decode the group-th 32 streams of a plane, and returns whether the lane
// found them sound. It may write the padding after the plane.
__device__ inline bool decode(Decoder &decoder, u8 *out, u32 length, const u8 *data, u32 size, u32 group) {
  const u32 streams = streamCount(length);
  if (group * WarpSize >= streams) return true;
  if (size < headerSize(length)) return false;

  u32 end = headerSize(length), start = 0, streamSize = 0;
  for (u32 g = 0; g * WarpSize < streams; g++) {
    const u32 stream = g * WarpSize + laneIndex();
    const u32 bytes = stream < streams ? at<u16>(data + LengthsSize + 2 * stream) : 0;
    const u32 offset = warpAppend(bytes, end);
    if (g == group) start = offset, streamSize = bytes;
  }
  Alphabet code;
  if (end != size || !canonical(code, [=](u32 symbol) { return data[symbol / 2] >> symbol % 2 * 4 & 15; }))
    return false;
  code.fill(decoder.slots, [](u32 symbol, u32 width) { return symbol << 8 | lengthOfWidth(width); });

  u32 i = (group * WarpSize + laneIndex()) * StreamSymbols;
  const u32 stop = min(i + StreamSymbols, length);
  BitReader reader(decoder, data, size, start);
#pragma unroll 1
  for (; i + 32 <= stop; i += 32) { // a whole sector at a time
    const uint4 low = reader.sixteen(16), high = reader.sixteen(16);
    at<uint4>(out + i) = low, at<uint4>(out + i + 16) = high;
  }
#pragma unroll 1
  for (; i < stop; i += 16) at<uint4>(out + i) = reader.sixteen(stop - i);
  return divideUp(reader.position, 8) == start + streamSize;
}

} // namespace huffman
