// The model of a region: the twin of internal/coef/model.go. Of a thread block's n teams,
// team i takes the rows of MCUs i, i + n and so on, one MCU behind the team before
// it, so the MCUs above and to the left are always done.
#pragma once

#include "block.cuh"

namespace coef {

constexpr u32 ModelThreads = MaxStreams * TeamSize;

template <u32 Teams> struct ModelMemory {
  Weights weights;
  Position positions[MaxComponents][8][8];
  TeamMemory teams[Teams];
};

// A team's MCU, at x, y in its region. It has none if blocks is null.
struct MCU {
  Block *blocks;
  Summary *own, *above, *left; // one for each block, or null
};

template <class Coder> struct Model {
  Coder &coder;
  const Plan &plan;
  ModelMemory<Coder::Teams> &shared;
  Summary *summaries;                          // for two rows of MCUs
  const u32 threads = Coder::Teams * TeamSize; // that take part: all, or the first warp
  TeamMemory &m = shared.teams[teamIndex()];
  const u32 v = rowIndex();

  __device__ void synchronize() const { threads == WarpSize ? __syncwarp() : __syncthreads(); }

  // The first barrier of region makes them visible.
  __device__ void setWeights(const Weights &weights, u32 components) {
    for (u32 i = threadIdx.x; i < components * Lists; i += threads)
      shared.weights.lists[i] = weights.lists[i];
  }

  __device__ void region(const Region r, u32 teams) {
    const Image image = plan.images[r.image];
    const Component *const components = plan.components + image.firstComponent;
    for (u32 i = threadIdx.x; i < 64 * image.components; i += threads) {
      const u32 c = i / 64, row = i / 8 % 8, column = i % 8, k = zigzag(row, column);
      const u16 step = max(u32(components[c].quant[k]), 1u);
      shared.positions[c][row][column] = {(1u << 16) / step, step, u8(k), u8(meanList(row, column))};
    }
    synchronize();

    const u32 period = max(r.width, teams);
    const u32 steps = (r.height - 1) / teams * period + (r.height - 1) % teams + r.width;
    auto summariesAt = [&](u32 x, u32 y) { return summaries + (y % 2 * r.width + x) * image.mcuBlocks; };
#pragma unroll 1
    for (u32 step = 0, x = -teamIndex(), y = teamIndex(); step < steps; step++) {
      if constexpr (!Coder::Decodes && !Coder::Fits)
        if (x == 0 && y < r.height) coder.beginRow(y);
      MCU at = {};
      if (teamIndex() < teams && x < r.width && y < r.height && image.has(r.x + x, r.y + y))
        at = {image.mcu(r.x + x, r.y + y), summariesAt(x, y), y > 0 ? summariesAt(x, y - 1) : nullptr,
              x > 0 ? summariesAt(x - 1, y) : nullptr};
      if (lanesWith(at.blocks != nullptr) != 0) mcu(at, components, image.components);
      if (++x == period) x = 0, y += teams;
      synchronize();
    }
  }

  __device__ void mcu(const MCU at, const Component *components, u32 count) {
    m.before[v].all = {};
    clearValues(0), clearValues(1);
#pragma unroll 1
    for (u32 c = 0, first = 0, extentBefore = 0; c < count; c++) {
      const u32 across = components[c].h, down = components[c].v, blocks = across * down;
      const bool halves = blocks > 1 && across <= 2 && down <= 2 && c + 1 < count;
      BlockResult last;
#pragma unroll 1
      for (u32 i = 0, dx = 0; i < blocks; i++, dx = dx + 1 == across ? 0 : dx + 1) {
        Place p = {nullptr, nullptr, nullptr, nullptr, c, extentBefore};
        if (const u32 k = first + i; at.blocks != nullptr) {
          p.block = at.blocks + k, p.own = at.own + k;
          p.above = i >= across           ? p.own - across
                    : at.above != nullptr ? at.above + k + blocks - across
                                          : nullptr;
          p.left = dx > 0 ? p.own - 1 : at.left != nullptr ? at.left + k + across - 1 : nullptr;
        }
        last = BlockModel<Coder>{coder, m, shared.weights.lists + c * Lists, shared.positions[c], p}.code();
        if (halves && v < LowCount) m.low[i][v] = u32(m.block.coef[v]) * components[c].quant[v];
        if (blocks == 1 && c + 1 < count) keepValues(c, last.fromEdges);
        __syncwarp();
      }
      if (blocks > 1) clearValues(min(c, 1u));
      if (halves) halve(at, first, m.values[min(c, 1u)], across, down);
      m.before[v].all = m.own[v].all;
      first += blocks, extentBefore = last.extent;
    }
  }

  __device__ void clearValues(u32 which) {
#pragma unroll
    for (u32 u = 0; u < 8; u++) m.values[which][v][u] = 0;
  }

  __device__ void keepValues(u32 c, int fromEdges) {
#pragma unroll
    for (u32 u = 0; u < 8; u++) {
      const Position at = shared.positions[c][v][u];
      m.values[min(c, 1u)][v][u] =
          64 * u32(m.block.coef[at.zigzag]) * at.step - (v + u == 0 ? fromEdges >> 6 : 0);
    }
  }

  __device__ void halve(const MCU at, u32 first, u32 (*values)[8], u32 across, u32 down) {
    __syncwarp();
    if (v < 4) halveColumn(values, v, m.low, across, down);
    if (v == 0 && at.blocks != nullptr) {
      const u32 dc = at.own[first].halvedDC = values[0][0];
      const u32 above = at.above != nullptr ? at.above[first].halvedDC : dc;
      const u32 left = at.left != nullptr ? at.left[first].halvedDC : above;
      values[0][0] -= at.above != nullptr && at.left != nullptr ? int(above + left) >> 1 : left;
    }
    __syncwarp();
  }
};

} // namespace coef
