// The kernels that code slide families. blockIdx.y picks a plane, a tile or a JPEG file of the
// batch; internal/slide/slidecuda has the rest of each kernel's shape.

#include "slides/colour.cuh"
#include "slides/compare.cuh"
#include "slides/filters.cuh"
#include "slides/huffman_read.cuh"
#include "slides/huffman_write.cuh"

using jpeg::Block;
using jpeg::Format;

// The cell that this thread takes of a square, if there is one left for it.
struct Cell {
  u32 x, y;
  bool outside;
  __device__ Cell(u32 side)
      : x(Quad * workIndex() % side), y(Quad * workIndex() / side * CellRows), outside(y >= side) {}
};

// Whole images

KERNEL(Threads) extend_edges(u8 *pixels, u32 shape, const Region *regions) {
  const Stack s(pixels, shape);
  const Region r = regions[blockIdx.y];
  const u32 x = workIndex() % s.side, y = workIndex() / s.side;
  if (y >= s.side || (x < r.width && y < r.height)) return;
  for (u32 c = 0; c < s.channels; c++) {
    u8 *const plane = s.plane(r.tile, c);
    plane[y * s.side + x] = plane[min(y, r.height - 1) * s.side + min(x, r.width - 1)];
  }
}

KERNEL(Threads) halve_planes(u8 *dst, u8 *src, u32 side) {
  if (const Cell p(side / 2); !p.outside)
    filters::halve(planeOf(dst, side / 2), planeOf(src, side), p.x, p.y);
}

KERNEL(Threads) double_planes(u8 *dst, u8 *src, u32 side) {
  const Plane<u8> to = planeOf(dst, 2 * side), from = planeOf(src, side);
  const Cell p(to.side);
  if (p.outside) return;
  u32 words[CellRows]; // all are made before one is stored, so that rows share their loads
#pragma unroll
  for (int row = 0; row < CellRows; row++) {
    const int y = p.y / 2 + row / 2;
    words[row] = doubleQuad([&](int x) { return 3 * from(x, y) + from(x, y + row % 2 * 2 - 1); }, p.x, 8, 8);
  }
  for (u32 row = 0; row < CellRows; row++) wordAt(to.samples + (p.y + row) * to.side + p.x) = words[row];
}

KERNEL(Threads) refine_planes(u8 *pixels, u8 *target, u32 side, u16 *scratch, u32 delta, u32 steps) {
  scratch += u64(blockIdx.y) * 3 * side * side;
  filters::refine(planeOf(pixels, side), planeOf(target, 2 * side), scratch, delta, steps);
}

KERNEL(Threads) sharpen_planes(u8 *dst, u8 *src, u32 side, int amount) {
  const Plane<u8> from = planeOf(src, side);
  const u32 x = workIndex() % side, y = workIndex() / side;
  if (y >= side) return;
  const int detail = 16 * from(x, y) - from.filter(x, y, 1, 2);
  planeOf(dst, side).samples[workIndex()] = clampSample(from(x, y) + ((amount * detail + 2048) >> 12));
}

// Lists of tiles

KERNEL(Threads) add_tiles(u8 *dst, u32 shape, u8 *residual, u32 residualShape, const u32 *tiles) {
  const Stack to(dst, shape), changes(residual, residualShape);
  const Cell p(to.tile);
  if (p.outside) return;
  const u32 tile = tiles[blockIdx.y];
  for (u32 c = 0; c < 3; c++)
    for (u32 y = p.y; y < p.y + CellRows; y++) {
      u32 &word = wordAt(to.at(tile, c, p.x, y));
      word = addQuad(word, wordAt(changes.at(tile, min(c, changes.channels - 1), p.x, y)));
    }
}

// A thread takes a cell, and the window that starts there.
KERNEL(Threads)
compare_tiles(u8 *first, u8 *second, u32 shape, const Region *regions, compare::Score *scores) {
  const Stack a(first, shape), b(second, shape);
  const Region r = regions[blockIdx.y];
  const auto [x, y, outside] = Cell(a.tile);
  u32 error = 0, ssim = 0;
#pragma unroll 1
  for (u32 c = 0; c < a.channels && !outside; c++) {
    error += compare::squaredError(a, b, r, c, x, y);
    if (x + 8 <= r.width && y + 8 <= r.height)
      ssim += compare::ssim(a.at(r.tile, c, x, y), b.at(r.tile, c, x, y), a.side);
  }
  error = warpSum(error), ssim = warpSum(ssim);
  if (laneIndex() > 0) return;
  atomicAdd(&scores[blockIdx.y].squaredError, u64(error));
  atomicAdd(&scores[blockIdx.y].ssim, u64(compare::i64(int(ssim))));
}

// Decoding JPEG. formatStep is 1 if each file has its own format, and 0 if they share one.

KERNEL(WarpSize)
read_scans(Block *blocks, u32 tile, const Format *formats, u8 *scans, const u64 *bounds, u32 *failed) {
  const u32 i = blockIdx.y;
  const bool sound = jpeg::readScan(jpeg::blocksOf(blocks, tile), tile, formats[i], scans + bounds[i],
                                    scans + bounds[i + 1]);
  if (laneIndex() == 0) failed[i] = !sound;
}

KERNEL(Threads)
inverse_blocks(u8 *samples, const Block *blocks, const u32 *slots, u32 tile, const Format *formats,
               u32 formatStep) {
  const Format &f = formats[blockIdx.y * formatStep];
  const u32 i = workIndex();
  if (i >= f.blocks(tile)) return;
  samples = jpeg::samplesOf(samples, tile) + f.place(i, tile);
  jpeg::inverse(samples, tile, jpeg::slotOf(blocks, slots, tile)[i], f.quant[f.component(i)]);
}

// prediction may be null, here and in separate_tiles.
KERNEL(Threads)
paint_tiles(u8 *dst, u8 *prediction, u32 shape, const u32 *tiles, u8 *samples, const Format *formats,
            u32 formatStep) {
  const Stack to(dst, shape);
  const Cell p(to.tile);
  if (p.outside) return;
  const jpeg::Layout layout = formats[blockIdx.y * formatStep];
  const u32 tile = tiles[blockIdx.y];
#pragma unroll 1
  for (u32 y = p.y; y < p.y + CellRows; y++)
    jpeg::paint(to, prediction, tile, jpeg::samplesOf(samples, to.tile), layout, p.x, y);
}

// Encoding JPEG

KERNEL(Threads)
separate_tiles(u8 *samples, u8 *src, u8 *prediction, u32 shape, const u32 *tiles, const Format *format) {
  const Stack from(src, shape);
  const Cell p(from.tile);
  if (p.outside) return;
  const jpeg::Layout layout = *format;
  const u32 tile = tiles[blockIdx.y];
#pragma unroll 1
  for (u32 y = p.y; y < p.y + CellRows; y++)
    jpeg::separate(jpeg::samplesOf(samples, from.tile), from, prediction, tile, layout, p.x, y);
}

// blocks and used may be null. With decode, the samples become what a decoder makes of the blocks.
KERNEL(Threads, 2)
quantise_blocks(Block *blocks, const u32 *slots, u64 *used, u8 *samples, u32 tile, const Format *format,
                u32 decode) {
  __shared__ jpeg::Dividers dividers[3];
  jpeg::setDividers(dividers, *format);
  const u32 i = workIndex();
  if (i >= format->blocks(tile)) return;
  samples = jpeg::samplesOf(samples, tile) + format->place(i, tile);
  const u16 *const quant = format->quant[format->component(i)];
  Block block;
  const u64 nonzero = jpeg::forward(block, samples, tile, dividers[format->component(i)]);
  if (blocks != nullptr) jpeg::slotOf(blocks, slots, tile)[i] = block;
  if (used != nullptr) jpeg::blocksOf(used, tile)[i] = nonzero;
  if (decode) jpeg::inverse(samples, tile, block, quant);
}

KERNEL(Threads)
plan_scans(jpeg::Plan *plans, u32 *sizes, const Block *blocks, const u32 *slots, const u64 *used, u32 tile,
           const Format *format) {
  const u32 size = jpeg::planScan(plans[blockIdx.y], {blocks, slots, used, tile, *format});
  if (threadIdx.x == 0) sizes[blockIdx.y] = size;
}

KERNEL(Threads)
write_scans(u8 *scans, const u64 *starts, u32 *sizes, jpeg::Plan *plans, const Block *blocks,
            const u32 *slots, const u64 *used, u32 tile, const Format *format, u32 headersSize) {
  u32 *const words = &wordAt(scans + starts[blockIdx.y]);
  const u32 size = jpeg::writeScan(plans[blockIdx.y], {blocks, slots, used, tile, *format}, words);
  if (threadIdx.x == 0) sizes[blockIdx.y] = headersSize + size;
}

KERNEL(Threads)
pack_files(u8 *files, const u64 *starts, const jpeg::Plan *plans, const u8 *headers, u32 before, u32 after) {
  jpeg::packFile(files + starts[blockIdx.y], plans[blockIdx.y], headers, before, after);
}
