// LZ4 decoding: a warp parses 32 sequences, one for each lane to hold, then produces
// their output 32 bytes at a time. It thus waits for memory once a row, not once a match.
#pragma once

#include "frame.cuh"

namespace lz4 {

struct Sequence {
  u32 matchStart, end; // in the output
  u32 literalShift;    // from a literal's place in the output to its place in the input
  u32 distance;
};

// Every lane runs a Parser in step with the others.
struct Parser {
  const u8 *in;
  u32 size, length;
  u32 read = 0, produced = 0;

  // A length that runs off the input leaves read past size.
  __device__ u32 extend(u32 value) {
    if (value < 15) return value;
    u32 more;
    do {
      more = read < size ? in[read] : 0;
      read++, value += more;
    } while (more == 255);
    return value;
  }

  __device__ bool next(Sequence &s) {
    const u32 token = in[read++], literals = extend(token >> 4);
    s.literalShift = read - produced;
    read += literals, produced += literals;
    s.matchStart = s.end = produced, s.distance = 0;
    if (read + 2 > size) return read == size && token % 16 == 0 && produced <= length;
    s.distance = in[read] | in[read + 1] << 8;
    read += 2;
    s.end = produced += 4 + extend(token % 16);
    return s.distance - 1 < s.matchStart && read <= size && produced <= length;
  }
};

// Writes out[row] up to out[row + 32], or to end, from the lanes' sequences.
__device__ inline void produceRow(u8 *out, const u8 *in, const Sequence held, u32 row, u32 end) {
  const u32 position = row + laneIndex();
  u32 holder = 0;
#pragma unroll
  for (u32 step = WarpSize / 2; step != 0; step /= 2)
    if (fromLane(held.end, holder + step - 1) <= position) holder += step;
  const bool literal = position < fromLane(held.matchStart, holder), inside = position < end;
  const u32 shift = fromLane(held.literalShift, holder), distance = fromLane(held.distance, holder);

  const bool fromThisRow = inside && !literal && distance <= laneIndex();
  u32 value = 0;
  if (inside && !fromThisRow) value = *(literal ? in + (position + shift) : out + (position - distance));
  if (lanesWith(fromThisRow)) {
    u32 source = fromThisRow ? laneIndex() - distance : laneIndex();
#pragma unroll
    for (u32 reach = 1; reach < WarpSize; reach *= 2) source = fromLane(source, source);
    value = fromLane(value, source);
  }
  if (inside) out[position] = value;
  __syncwarp();
}

// Has a warp decode a block, and returns whether it is sound.
__device__ inline bool decode(u8 *out, u32 length, const u8 *in, u32 size) {
  Parser parser = {in, size, length};
  while (parser.read < size) {
    const u32 start = parser.produced;
    Sequence held = {0, ~0u, 0, 0};
#pragma unroll 1
    for (u32 lane = 0; lane < WarpSize && parser.read < size; lane++) {
      Sequence sequence;
      if (!parser.next(sequence)) return false;
      if (lane == laneIndex()) held = sequence;
    }
#pragma unroll 1
    for (u32 row = start; row < parser.produced; row += WarpSize)
      produceRow(out, in, held, row, parser.produced);
  }
  return parser.produced == length;
}

} // namespace lz4
