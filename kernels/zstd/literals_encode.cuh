// Writes a block's literals section. A thread block finds the code, and a warp writes each stream.
#pragma once

#include "encoding.cuh"
#include "fse_encode.cuh"
#include "huffman_code.cuh"

namespace zstd::literals {

constexpr u32 FewestToCode = 64;
constexpr u32 LaneLiterals = 4; // at a time

// A Tree is the description of a code.
struct Tree {
  u32 words[(Symbols * MaxWeightsLog / 8 + 32) / 4];
  u32 size; // 0 if the format has none for the code
};

// Has a warp code count weights with two alternating states. Returns their size, or 0.
__device__ inline u32 compressWeights(BitWriter out, const u8 *weights, u32 count) {
  __shared__ fse::Counts counts;
  __shared__ fse::Encoder encoder;
  for (u32 i = laneIndex(); i < FieldSymbols; i += WarpSize) counts[i] = 0;
  __syncwarp();
  for (u32 i = laneIndex(); i < count; i += WarpSize) atomicAdd(&counts[weights[i]], 1u);
  __syncwarp();
  if (__popcll(fse::present(counts)) < 2) return 0;
  const fse::Distribution d = fse::normalize(counts, count, MaxWeightsLog);
  fse::describe(out, d);
  encoder.build(d);
  u32 state = encoder.start(encoder.steps[weights[count - 1]]);
  u32 other = encoder.start(encoder.steps[weights[count - 2]]);
  for (u32 i = count - 2; i-- > 0;) {
    const fse::Bits bits = encoder.encode(state, encoder.steps[weights[i]]);
    out.append(bits.value(), bits.length());
    const u32 used = state;
    state = other, other = used;
  }
  encoder.finish(out, state);
  encoder.finish(out, other);
  out.append(1, 1);
  return out.size() - 1;
}

// Has a warp describe a code by the weights of all but its last symbol.
__device__ inline void describe(Tree &tree, const u16 *lengths) {
  __shared__ u8 weights[Symbols];
  u32 count = 0, longest = 0;
  for (u32 i = laneIndex(); i < Symbols; i += WarpSize)
    if (lengths[i] != 0) count = i, longest = max(longest, lengths[i]);
  for (u32 step = 1; step < WarpSize; step *= 2) {
    count = max(count, __shfl_xor_sync(AllLanes, count, step));
    longest = max(longest, __shfl_xor_sync(AllLanes, longest, step));
  }
  for (u32 i = laneIndex(); i < Symbols; i += WarpSize)
    weights[i] = i < count && lengths[i] != 0 ? longest + 1 - lengths[i] : 0;
  for (u32 i = laneIndex(); i < sizeof(tree.words) / 4; i += WarpSize) tree.words[i] = 0;
  __syncwarp();

  const u32 compressed = compressWeights({tree.words, 8}, weights, count), direct = divideUp(count, 2);
  const bool compresses = compressed >= 4 && compressed < DirectWeights; // the CPU's decoder wants four bytes
  u8 *bytes = reinterpret_cast<u8 *>(tree.words);
  __syncwarp();
  if (count <= DirectWeights && !(compresses && compressed < direct)) {
    for (u32 i = laneIndex(); i < direct; i += WarpSize)
      bytes[1 + i] = weights[2 * i] << 4 | weights[2 * i + 1];
    if (laneIndex() == 0) bytes[0] = DirectWeights - 1 + count, tree.size = 1 + direct;
  } else if (laneIndex() == 0) {
    bytes[0] = compressed, tree.size = compresses ? 1 + compressed : 0;
  }
}

// Run by a warp.
__device__ inline void buildEncoder(fse::Bits *codes, const u16 *lengths) {
  Alphabet code;
  huffman::canonical(code, [=](u32 symbol) { return lengths[mirrored(symbol)]; });
#pragma unroll
  for (u32 row = 0; row < Alphabet::Rows; row++) {
    const u32 symbol = mirrored(Alphabet::symbol(row)), length = lengths[symbol];
    codes[symbol] = {mirroredSlot(code.start[row]) >> (huffman::MaxLength - length) << 8 | length};
  }
}

// Has a warp write a stream, the last literal first.
__device__ inline void writeStream(BitWriter out, const fse::Bits *codes, const u8 *literals, int count) {
  for (; count > 0; count -= LaneLiterals * WarpSize) {
    u64 value = 0;
    u32 length = 0;
#pragma unroll
    for (u32 i = 1; i <= LaneLiterals; i++) {
      const int index = count - LaneLiterals * laneIndex() - i;
      const fse::Bits code = index >= 0 ? codes[literals[index]] : fse::Bits{};
      value |= u64(code.value()) << length, length += code.length();
    }
    out.appendEach(value, length);
  }
  out.append(1, 1);
}

// Returns the size of the section, or 0 if it would be no smaller than the literals.
__device__ inline u32 writeHuffman(u32 *words, const u8 *literals, u32 count, u32 symbolCount) {
  __shared__ u16 lengths[Symbols];
  __shared__ fse::Bits codes[Symbols];
  __shared__ Tree tree;
  __shared__ u32 sizes[4];
  if (huffman::chooseLengths(lengths, symbolCount) / 8 >= count - count / 64) return 0;
  __syncthreads();
  const u32 stream = warpIndex(), first = stream * quarter(count),
            streamCount = min(quarter(count), count - first);
  if (stream < 4) {
    u32 bits = 0;
    for (u32 i = laneIndex(); i < streamCount; i += WarpSize) bits += lengths[literals[first + i]];
    bits = warpSum(bits);
    if (laneIndex() == 0) sizes[stream] = bits / 8 + 1;
  }
  if (warpIndex() == 4) describe(tree, lengths);
  if (warpIndex() == 5) buildEncoder(codes, lengths);
  __syncthreads();

  const u32 format = count < 1 << 10 ? 1 : count < 1 << 14 ? 2 : 3, sizeBits = 6 + 4 * format;
  const u32 headerSize = 2 + format, jumpTable = headerSize + tree.size;
  u32 size = jumpTable + JumpTableSize;
  const u32 start = fromLane(warpAppend(laneIndex() < 4 ? sizes[laneIndex()] : 0, size), stream);
  if (tree.size == 0 || size >= count) return 0;
  const BitWriter out = {words, 8 * start};
  const u32 i = threadIdx.x;
  if (i == 0) out.set(0, (u64(size - headerSize) << sizeBits | count) << 4 | format << 2 | HuffmanLiterals);
  if (i < tree.size) out.set(8 * (headerSize + i), reinterpret_cast<const u8 *>(tree.words)[i]);
  if (i < 3) out.set(8 * (jumpTable + 2 * i), sizes[i]);
  if (stream < 4) writeStream(out, codes, literals + first, streamCount);
  return size;
}

__device__ inline u32 writePlain(u8 *out, const u8 *literals, u32 count, LiteralsType type) {
  const u32 headerSize = count < 1 << 5 ? 1 : count < 1 << 12 ? 2 : 3;
  const u32 header = (headerSize == 1 ? count << 3 : count << 4 | (2 * headerSize - 3) << 2) | type;
  const u32 size = type == RleLiterals ? 1 : count;
  if (threadIdx.x < headerSize) out[threadIdx.x] = header >> 8 * threadIdx.x;
  for (u32 i = threadIdx.x; i < size; i += Symbols) out[headerSize + i] = literals[i];
  return headerSize + size;
}

// Run by a thread block with a thread for each symbol. It clears the block's room for the sequences too.
__device__ inline void encode(encoding::Block &b, const u8 *literals) {
  __shared__ u32 counts[Symbols];
  const u32 count = b.literalCount;
  u8 *out = reinterpret_cast<u8 *>(b.coded);
  writeVectors(out, encoding::CodedRoom, [](u32) { return uint4{}; });
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (u32 first = 16 * threadIdx.x; first < count; first += 16 * Symbols) {
    const uint4 vector = at<uint4>(literals + first);
#pragma unroll
    for (u32 i = 0; i < 16; i++)
      if (first + i < count) atomicAdd(&counts[byteOf(vector, i)], 1u);
  }
  __syncthreads();
  const u32 present = __syncthreads_count(counts[threadIdx.x] != 0);
  u32 size =
      present > 1 && count >= FewestToCode ? writeHuffman(b.coded, literals, count, counts[threadIdx.x]) : 0;
  if (size == 0) size = writePlain(out, literals, count, present == 1 ? RleLiterals : RawLiterals);
  if (threadIdx.x == 0) b.size = size;
}

} // namespace zstd::literals
