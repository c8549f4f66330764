// A frame's list of pieces.
#pragma once

#include "blake3.cuh"

namespace pieces {

// Has a warp copy count pieces and find their spans. Returns whether they are sound and
// make up exactly the content.
__device__ inline bool index(Frame &f, Piece *to, const Piece *from, u32 count, u32 contentLength) {
  if (count == 0 || count > MaxPieces || contentLength > ChunkSize) return false;
  u32 paddedLength = 0, leaves = 0;
  for (u32 first = 0; first < count; first += WarpSize) {
    const u32 i = first + laneIndex();
    const bool exists = i < count;
    const Piece piece = exists ? from[i] : Piece{};
    Span span = {0, piece.lengthAndWhole & 0x7fffffff, 0, piece.chunk, piece.lengthAndWhole >> 31 != 0};
    span.offset = warpAppend(padded(span.length), paddedLength);
    span.firstLeaf = warpAppend(exists ? blake3::leafCount(span.length) : 0, leaves);
    const bool sound = span.length <= ChunkSize && (span.whole ? span.chunk == 0 : span.length != 0) &&
                       (i != count - 1 || span.offset + span.length == contentLength);
    if (lanesWith(exists && !sound)) return false;
    if (exists) to[i] = piece, f.spans[i] = span;
  }
  if (laneIndex() == 0) f.pieceCount = count, f.leafCount = leaves, f.contentLength = contentLength;
  __syncwarp();
  return true;
}

} // namespace pieces
