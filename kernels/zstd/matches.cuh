// Turns a block's candidates into sequences and literals. A warp measures the matches of
// 32 positions at once, and then takes them from left to right.
#pragma once

#include "bits.cuh"
#include "encoding.cuh"

namespace zstd::matches {

using namespace encoding;

constexpr u32 LookAhead = 16; // a lane measures this far; the warp extends a match that gets there
constexpr u32 SurroundingWords = (LookBack + LookAhead) / 4;

// The bytes from LookBack before a position to LookAhead after it.
struct Surroundings {
  u32 words[SurroundingWords];

  __device__ Surroundings(const u8 *content, u32 position) {
#pragma unroll
    for (u32 i = 0; i < SurroundingWords; i++) words[i] = unalignedWord(content + 4 * i, position - LookBack);
  }
};

struct Match {
  u32 distance, before, length; // length counts from the position, and is 0 for no match
  int score;                    // in quarters of a byte, less what the distance costs
};

__device__ inline Match measure(const u8 *content, const Surroundings &here, u32 position, u32 distance,
                                u32 room, bool repeated) {
  const Surroundings there(content, position - distance);
  u32 length = LookAhead;
#pragma unroll
  for (u32 i = SurroundingWords - 1; i > 0; i--)
    if (const u32 different = here.words[i] ^ there.words[i])
      length = 4 * (i - 1) + (__ffs(different) - 1) / 8;
  length = min(length, room);
  if (distance == 0 || length < MinMatch) return {};
  const u32 cost = repeated ? 1 : highestBit(distance + Repeats);
  return {distance, u32(__clz(here.words[0] ^ there.words[0])) / 8, length, int(4 * length + 8 - cost)};
}

// Returns where a match that holds up to position stops.
__device__ inline u32 extend(const u8 *content, u32 position, u32 distance, u32 limit) {
  for (; position < limit; position += 4 * WarpSize) {
    const u32 i = position + 4 * laneIndex();
    const u32 different = unalignedWord(content, i) ^ unalignedWord(content, i - distance);
    if (const u32 lanes = lanesWith(different != 0))
      return min(fromLane(i + (__ffs(different) - 1) / 8, __ffs(lanes) - 1), limit);
  }
  return limit;
}

// The distances that a sequence can repeat. Those from before the block are unknown, and 0.
struct Recent {
  u32 first, second, third;

  // Returns the sequence's Offset.
  __device__ u32 use(u32 distance, bool afterLiterals) {
    if (afterLiterals && distance == first) return 1;
    const u32 offset = distance == second  ? 1 + afterLiterals
                       : distance == third ? 2 + afterLiterals
                                           : distance + Repeats;
    *this = {distance, first, distance == second ? third : second};
    return offset;
  }
};

__device__ inline void choose(Frame &f, Block &b, u32 block) {
  const u32 begin = block * BlockLength, end = begin + blockLength(f, block);
  Recent recent = {};
  u32 count = 0, matched = 0, covered = begin;
  for (u32 window = begin; window < end; window = max(window + WarpSize, covered)) {
    const u32 position = window + laneIndex(), room = end - min(position, end);
    const u32 candidate = room != 0 ? b.distances[position - begin] : 0, centre = max(position, LookBack);
    const u8 byte = f.content[position];
    const Surroundings here(f.content, centre);
    Match match = measure(f.content, here, centre, candidate, room, false);
#pragma unroll
    for (const u32 distance : {recent.first, recent.second}) {
      const Match repeated = measure(f.content, here, centre, distance, room, true);
      if (repeated.score > match.score) match = repeated;
    }

    // A match gives way to a clearly better one at either of the next two positions.
    const bool beaten = max(__shfl_down_sync(AllLanes, match.score, 1),
                            __shfl_down_sync(AllLanes, match.score, 2)) > match.score + 3;
    const u32 packed = match.distance << 8 | match.before << 5 | match.length;
    u32 matchedBefore = matched;
    bool literal = room != 0;
    __syncwarp();
    for (u32 lanes = lanesWith(match.length != 0 && !beaten); lanes != 0;) {
      const u32 lane = __ffs(lanes) - 1, chosen = fromLane(packed, lane);
      const u32 distance = chosen >> 8, start = max(window + lane - chosen / 32 % 8, covered);
      u32 stop = window + lane + chosen % 32;
      if (chosen % 32 == LookAhead) stop = extend(f.content, stop, distance, end);
      const Sequence sequence = {u16(start - covered), u16(stop - start),
                                 recent.use(distance, start != covered)};
      if (laneIndex() == 0) b.sequences[count] = sequence;
      count++, matched += stop - start, covered = stop;
      if (position >= start) literal = literal && position >= stop, matchedBefore = matched;
      lanes = stop - window < WarpSize ? lanes & AllLanes << (stop - window) : 0;
    }
    // This overwrites any literals of the last window that a match has since taken.
    if (literal) f.staging[position - matchedBefore] = byte;
  }
  if (laneIndex() == 0) b.sequenceCount = count, b.literalCount = end - begin - matched;
}

} // namespace zstd::matches
