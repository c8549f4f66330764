// The kernels that go between JPEG scans and their coefficients, for the JPEG packing.
// accel/internal/jpegcuda has their order. The host has checked every table, layout and range.

#include "jpeg/read.cuh"
#include "jpeg/write.cuh"

using namespace jpeg;

constexpr u32 ShareThreads = 64; // few, so that a few shares still spread over the multiprocessors

KERNEL(WarpSize) build_codes(const Layout *, Codes *codes, const Table *tables) {
  codes[blockIdx.x].build(tables[blockIdx.x]);
}

KERNEL(ShareThreads) guess_shares(const Layout *layouts, const Codes *codes, Share *shares, u32 count) {
  const u32 i = blockIdx.x * ShareThreads + threadIdx.x;
  if (i < count) guessShare(shares[i], i == shares[i].first, layouts[shares[i].layout], codes);
}

// Thread block i takes the shares from cuts[i] up to cuts[i + 1].
KERNEL(AlignThreads) align_shares(const Layout *layouts, const Codes *codes, Share *shares, const u32 *cuts) {
  alignShares(shares, cuts[blockIdx.x], cuts[blockIdx.x + 1], layouts, codes);
}

KERNEL(ShareThreads) count_mcus(const Layout *layouts, const Codes *codes, Share *shares, u32 count) {
  const u32 i = blockIdx.x * ShareThreads + threadIdx.x;
  if (i >= count) return;
  Share &s = shares[i];
  countMcus(s, s.before - shares[s.first].before, layouts[s.layout], codes);
}

KERNEL(256) clear_blocks(const Layout *, const Codes *, u8 *blocks, u32 count) {
  const u32 first = blockIdx.x * 256;
  writeVectors(blocks + first * sizeof(Block), min(count - first, 256u) * sizeof(Block),
               [](u32) { return uint4{}; });
}

KERNEL(ShareThreads) read_blocks(const Layout *layouts, const Codes *codes, const Share *shares, u32 count) {
  const u32 i = blockIdx.x * ShareThreads + threadIdx.x;
  if (i < count && shares[i].blocks) readBlocks(shares[i], layouts[shares[i].layout], codes);
}

KERNEL(WriteThreads, 2) compare_spans(const Layout *layouts, const Codes *codes, Span *spans) {
  writeSpan<true>(spans[blockIdx.x], layouts, codes);
}

KERNEL(WriteThreads, 2) write_spans(const Layout *layouts, const Codes *codes, Span *spans) {
  writeSpan<false>(spans[blockIdx.x], layouts, codes);
}
