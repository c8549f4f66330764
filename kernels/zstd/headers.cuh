// Has one thread walk the headers of a frame, its blocks and their sections. Once it has
// passed them, every section lies inside the frame, and all that they decode to has room.
#pragma once

#include "bits.cuh"
#include "decoding.cuh"

namespace zstd::headers {

using decoding::Block;

constexpr u32 MinWindow = 1 << 10;
constexpr u16 NoBlock = 0xffff;

// A Reader may step past its end. It reads zeros there.
struct Reader {
  const u8 *in;
  u32 offset, end;

  __device__ u32 peek() const { return offset < end ? unalignedWord(in, offset) : 0; }
  __device__ u32 take(u32 bytes) {
    const u32 value = keepFirst(peek(), bytes);
    offset += bytes;
    return value;
  }
};

// Returns the window, or 0. A checksum, which no warp writes, is left to the CPU.
__device__ inline u32 readFrameHeader(Reader &r, u32 contentLength) {
  constexpr u32 SingleSegment = 0x20, ReservedChecksumOrDictionary = 0x0f;
  if (r.take(4) != Magic) return 0;
  const u32 flags = r.take(1), lengthFormat = flags >> 6;
  if (flags & ReservedChecksumOrDictionary) return 0;
  u32 window = max(contentLength, MinWindow);
  if (!(flags & SingleSegment)) {
    const u32 descriptor = r.take(1);
    window = (8 + descriptor % 8) * (MinWindow / 8) << min(descriptor / 8, 11u);
  }
  if (lengthFormat != 0 || flags & SingleSegment) {
    const u32 length = r.take(min(1 << lengthFormat, 4)) + (lengthFormat == 1 ? 256 : 0);
    if (length != contentLength || (lengthFormat == 3 && r.take(4) != 0)) return 0;
  }
  return window <= ChunkSize ? window : 0;
}

__device__ inline void readLiteralsHeader(Reader &r, Block &b) {
  const u32 format = r.peek() >> 2 & 3;
  b.literalsType = r.peek() & 3;
  u32 size;
  if (b.literalsType < HuffmanLiterals) {
    b.literalCount = format % 2 == 0 ? r.take(1) >> 3 : r.take(2 + format / 2) >> 4;
    size = b.literalsType == RleLiterals ? 1 : b.literalCount;
  } else {
    const u32 sizeBits = 6 + 4 * max(format, 1u), first = r.take(3);
    const u64 sizes = (u64(r.take(max(format, 1u) - 1)) << 24 | first) >> 4;
    b.literalCount = lowBits(sizes, sizeBits), size = sizes >> sizeBits;
    b.literalStreams = format == 0 ? 1 : 4;
  }
  b.literals = r.offset;
  b.literalsEnd = r.offset += size;
}

// b starts with the codes that block number index inherits.
__device__ inline bool readSections(Reader r, Block &b, u32 index) {
  readLiteralsHeader(r, b);
  if (b.literalsType == HuffmanLiterals) b.treeBlock = index;
  if (b.literalsType == TreelessLiterals && b.treeBlock == NoBlock) return false;

  const u32 first = r.take(1);
  b.sequenceCount = first < 128 ? first : first < 255 ? (first - 128) << 8 | r.take(1) : 0x7f00 + r.take(2);
  if (b.sequenceCount == 0) return r.offset == r.end;
  b.modes = r.take(1), b.tables = r.offset;
#pragma unroll
  for (u32 field = 0; field < Fields; field++) {
    if (b.mode(field) != RepeatedTable) b.tableBlocks[field] = index;
    if (b.tableBlocks[field] == NoBlock) return false;
  }
  return b.modes % 4 == 0 && r.offset < r.end;
}

// Returns the number of blocks, or 0.
__device__ inline u32 read(Frame &f, decoding::State &state) {
  const u32 start = f.packed() - f.sealed;
  Reader r = {f.sealed, start, start + f.packedSize};
  state.window = readFrameHeader(r, f.contentLength);
  const u32 maxLength = state.maxBlockLength();
  if (maxLength == 0) return 0;
  Block b = {};
  b.treeBlock = b.tableBlocks[0] = b.tableBlocks[1] = b.tableBlocks[2] = NoBlock;
  for (u32 index = 0; index < decoding::MaxBlocks; index++) {
    const u32 header = r.take(BlockHeaderSize), type = header >> 1 & 3, size = header >> 3;
    b.end = r.offset + (type == RleBlock ? 1 : size);
    if (type > CompressedBlock || size > maxLength || b.end > r.end) return 0;
    b.literalsType = type == RleBlock ? RleLiterals : RawLiterals;
    b.literals = r.offset, b.literalCount = size, b.sequenceCount = 0;
    if (type == CompressedBlock && !readSections({r.in, r.offset, b.end}, b, index)) return 0;
    state.blocks[index] = b;

    b.decodedLiterals += b.literalCount, b.firstSequence += b.sequenceCount + 1;
    if (b.literalCount > maxLength || b.decodedLiterals > ChunkSize ||
        b.firstSequence > decoding::MaxSequences)
      return 0;
    r.offset = b.end;
    if (header & 1) return r.offset == r.end ? index + 1 : 0;
  }
  return 0;
}

} // namespace zstd::headers
