// Decodes a block's literals. A warp builds the Huffman table, and a lane decodes each stream.
#pragma once

#include "decoding.cuh"
#include "fse_decode.cuh"
#include "huffman_code.cuh"

namespace zstd::literals {

constexpr u32 LiteralsPerLoad = 64 / huffman::MaxLength;

// Has a warp decode the weights in [offset, end), with two alternating states. Returns their number, or 0.
__device__ inline u32 decompressWeights(u8 *weights, const u8 *in, u32 offset, u32 end) {
  __shared__ fse::Entry table[1 << MaxWeightsLog];
  fse::Distribution d;
  if (!fse::read(d, in, offset, end, huffman::MaxLength + 1, MaxWeightsLog)) return 0;
  fse::buildDecoder(table, d, [](u32) { return 0; });
  const u32 bottom = 8 * offset;
  u32 position = closingBit(in, offset, end);
  if (position < bottom + 2 * d.log) return 0;
  fse::Entry entry = table[bitsBelow(in, position) >> (32 - d.log)];
  fse::Entry other = table[bitsBelow(in, position - d.log) >> (32 - d.log)];
  position -= 2 * d.log;
  for (u32 count = 2; count < Symbols; count++) {
    if (laneIndex() == 0) weights[count - 2] = entry.symbol(), weights[count - 1] = other.symbol();
    if (position < bottom + entry.stateBits()) return position == bottom ? count : 0;
    const fse::Entry next = table[entry.next(bitsBelow(in, position)) - (1 << d.log)];
    position -= entry.stateBits();
    entry = other, other = next;
  }
  return 0;
}

__device__ inline u32 treeSize(const u8 *tree) {
  return 1 + (tree[0] < DirectWeights ? tree[0] : divideUp(tree[0] - (DirectWeights - 1), 2));
}

// Has a warp fill slots, mirrored, with symbol << 8 | length from the tree of block b.
__device__ inline bool buildDecoder(u16 *slots, const u8 *in, const decoding::Block &b) {
  __shared__ u8 weights[Symbols];
  const u8 *tree = in + b.literals;
  const u32 end = b.literals + treeSize(tree);
  if (end > b.literalsEnd) return false;
  u32 count = tree[0] - (DirectWeights - 1);
  if (tree[0] < DirectWeights) count = decompressWeights(weights, in, b.literals + 1, end);
  else
    for (u32 i = laneIndex(); i < count; i += WarpSize) weights[i] = tree[1 + i / 2] >> (i % 2 ? 0 : 4) & 15;
  __syncwarp();

  // The last symbol has the weight that completes the code.
  u32 sum = 0;
  bool lightest = false;
  for (u32 i = laneIndex(); i < count; i += WarpSize)
    sum += 1 << weights[i] >> 1, lightest |= weights[i] == 1;
  sum = warpSum(sum);
  if (!lanesWith(lightest) || sum >= huffman::Slots) return false;
  const u32 longest = highestBit(sum) + 1, lastWeight = highestBit((1 << longest) - sum) + 1;
  Alphabet code;
  const bool complete = huffman::canonical(code, [&](u32 mirror) {
    const u32 symbol = mirrored(mirror), weight = symbol < count    ? weights[symbol]
                                                  : symbol == count ? lastWeight
                                                                    : 0;
    return weight == 0 ? 0 : longest + 1 - weight;
  });
  if (complete)
    code.fill(slots,
              [](u32 mirror, u32 width) { return mirrored(mirror) << 8 | huffman::lengthOfWidth(width); });
  return complete;
}

// Run by one lane. It may look at bits below the stream, which are in the frame and decide nothing.
__device__ inline bool decodeStream(u8 *out, int count, const u16 *slots, const u8 *in, u32 start, u32 end) {
  u32 position = closingBit(in, start, end);
  for (; count > 0 && position >= 8 * start; count -= LiteralsPerLoad, out += LiteralsPerLoad) {
    u64 bits = ~(u64(bitsBelow(in, position)) << 32 | bitsBelow(in, position - 32));
#pragma unroll
    for (int i = 0; i < int(LiteralsPerLoad); i++) {
      const u32 slot = slots[bits >> (64 - huffman::MaxLength)], length = slot & 0xff;
      if (i < count) out[i] = slot >> 8, position -= length;
      bits <<= length;
    }
  }
  return position == 8 * start;
}

// Run by a warp. Returns whether this lane found all sound.
__device__ inline bool decode(Frame &f, const decoding::State &state, const decoding::Block &b) {
  __shared__ u16 slots[huffman::Slots];
  const u8 *in = f.sealed;
  u8 *out = f.staging + b.decodedLiterals;
  const u32 count = b.literalCount, stream = laneIndex();
  if (b.literalsType == RleLiterals) {
    const u8 repeated = in[b.literals];
    for (u32 i = laneIndex(); i < count; i += WarpSize) out[i] = repeated;
  }
  if (b.literalsType < HuffmanLiterals) return true;
  if (!buildDecoder(slots, in, state.blocks[b.treeBlock])) return false;
  u32 start = b.literals + (b.literalsType == HuffmanLiterals ? treeSize(in + b.literals) : 0);
  u32 end = b.literalsEnd, each = count;
  if (count < (b.literalStreams == 1 ? 1 : 6)) return false; // as the reference decoder has it
  if (b.literalStreams == 4) {
    const u32 size = stream < 3 ? unalignedWord(in, start + 2 * stream) & 0xffff : 0;
    u32 next = start + JumpTableSize;
    start = warpAppend(size, next), each = quarter(count);
    if (next >= end) return false;
    if (stream < 3) end = start + size;
  }
  if (stream >= b.literalStreams) return true;
  const u32 first = stream * each;
  return decodeStream(out + first, min(each, count - first), slots, in, start, end);
}

} // namespace zstd::literals
