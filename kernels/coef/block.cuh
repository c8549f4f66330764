// The model of one block: the twin of internal/coef/block.go. A team takes a block, a diagonal at
// a time, and a warp's teams keep in step. Sums are unsigned, so that they wrap as they do in Go.
#pragma once

#include "halve.cuh"
#include "weights.cuh"

namespace coef {

// What is constant about one position of a component's blocks.
struct __align__(8) Position {
  u32 reciprocal;
  u16 step;
  u8 zigzag, meanList;
};

union Eight {
  uint4 all;
  u16 at[8];
};

// A team's shared memory. The arrays of 8 × 8 go by row, so a lane mostly keeps to its own.
struct TeamMemory {
  union {
    uint4 parts[8];
    short coef[64];
  } block;
  Eight around[8], before[8], own[8]; // smoothed residuals
  u32 values[2][8][8];                // of the first component, and of the one before this
  u32 columns[8], bottom[8];
  Low low[4];
};

// Where a team's block is. It has none if block is null.
struct Place {
  Block *block;
  Summary *own;
  const Summary *above, *left; // or null
  u32 component, extentBefore;
};

// What a coefficient was predicted from, and how well.
struct Observation {
  u32 means[4], scales[MaxTerms], scale, reciprocal;
  int value, residual;
};

struct BlockResult {
  u32 extent;
  int fromEdges; // in row 0: what the neighbours predicted of DC
};

__device__ inline u32 capped(int value) { return min(abs(value), 4095); }
__device__ inline u32 edgeWeight(u32 k) { return __byte_perm(0x4b545940, 0x12233240, k) & 255; }

template <u32 Count> __device__ inline u32 weigh(const List &list, const u32 (&terms)[Count]) {
  const List weights = list;
  u32 sum = 0;
#pragma unroll
  for (u32 i = 0; i < Count; i++) sum += weights.weight[i] * terms[i];
  return sum;
}

__device__ inline Contexts contextsOf(u32 d, u32 scale, int rounded, int fraction) {
  constexpr u32 FractionLevels = 15;
  const u32 x = scale + 4, octave = bitLength(x) - 1, level = 3 * octave + (3 * x >> octave) - 9;
  const u32 lean = min(u32(abs(fraction) + 1) / 3, level < FractionLevels ? 2 : 0);
  const u32 usual = (d == 0 ? DCContexts : ACContexts + Levels * lean) + level;
  return {usual, rounded != 0 ? usual : OpenContexts + Levels * min(lastRow(d) - rowIndex(), 2u) + level};
}

template <class Coder> struct BlockModel {
  Coder &coder;
  TeamMemory &m;
  const List *lists;              // of the component
  const Position (*positions)[8]; // likewise
  const Place p;
  const u32 v = rowIndex();
  u32 row = 0, right = 0; // the step across the left edge that is still unexplained, and the right edge
  u32 extents = 0, smoothed = 0;

  __device__ void load() {
    uint4 around = {}, part = {};
    u32 column = 0;
    if (p.above != nullptr) column = p.above->bottom[v];
    if (p.left != nullptr) row = p.left->right[v];
    if (p.above != nullptr || p.left != nullptr) {
      const Summary &a = p.above != nullptr ? *p.above : *p.left, &b = p.left != nullptr ? *p.left : *p.above;
      const uint4 x = a.residuals[v], y = b.residuals[v];
      around = {x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w};
      extents = a.extent + b.extent, smoothed = a.smoothed + b.smoothed;
    }
    if (!Coder::Decodes && p.block != nullptr) part = reinterpret_cast<const uint4 *>(p.block)[v];
    m.block.parts[v] = part, m.around[v].all = around, m.own[v].all = {};
    m.columns[v] = column, m.bottom[v] = 0;
    __syncwarp();
  }

  // Returns -1 for a team without a block.
  __device__ int codeExtent() {
    const u32 terms[4] = {16, 16 * extents, smoothed, 16 * p.extentBefore};
    const u32 likely = max(int(weigh(lists[ExtentList], terms)), 0) >> 6;
    const u32 context = Levels * p.component + min(min(likely / 2, 3 + likely / 8), Levels - 1);
    u32 extent = 0;
    if constexpr (!Coder::Decodes) {
      const u32 used = nonzero(m.block.parts[v]);
      extent = diagonalOf(greatest(used == 0 ? 0 : 8 * v + bitLength(used) - 1, 1, TeamSize));
    }
    if constexpr (Coder::Fits) coder.observeExtent(p, terms, extent);
    extent = coder.code({0, 0, p.block != nullptr, false}, {context, context}, extent);
    if constexpr (Coder::Decodes) extent = min(fromRow(extent, 0), LastDiagonal);
    return p.block == nullptr ? -1 : int(extent);
  }

  // Codes this lane's position on a diagonal, if the run has it, and returns its residual's size.
  __device__ u32 codeDiagonal(u32 d, Run run, u32 near, u32 far, int &fromEdges) {
    const bool mine = run.has(v);
    const u32 u = (d - v) % 8;
    const Position at = positions[v][u];
    const u32 column = mine ? m.columns[u] : 0, around = m.around[v].at[u];
    Observation o = {{column, row, m.values[0][v][u], m.values[1][v][u]}};
    if (d == 0) {
      const u32 above = p.above != nullptr ? column : row, left = p.left != nullptr ? row : above;
      o.means[0] = int(above + left) >> 1, o.means[1] = above - left;
      fromEdges = lists[at.meanList].weight[0] * o.means[0] + lists[at.meanList].weight[1] * o.means[1];
    }
    const int mean = int((int(weigh(lists[at.meanList], o.means)) >> 10) * at.reciprocal) >> 14;
    o.scales[0] = 16, o.scales[1] = near, o.scales[2] = far, o.scales[3] = around,
    o.scales[4] = m.before[v].at[u];
    o.scales[5] = capped(d == 0 ? int((int(o.means[1]) >> 4) * at.reciprocal) >> 14 : mean);
    o.scale = min(max(int(weigh(lists[at.meanList + 1], o.scales)) >> 4, 0), 5458),
    o.reciprocal = at.reciprocal;

    const int rounded = (mean + 8) >> 4, fraction = mean - 16 * rounded, flip = fraction >> 31;
    if constexpr (!Coder::Decodes)
      o.value = m.block.coef[at.zigzag], o.residual = short(((o.value - rounded) ^ flip) - flip);
    o.residual = unfold(coder.code(run, contextsOf(d, o.scale, rounded, fraction), fold(o.residual)));
    if constexpr (Coder::Decodes) o.value = short(rounded + ((o.residual ^ flip) - flip));
    if constexpr (Coder::Fits) coder.observe(p, d, run, o);
    if (!mine) return 0;

    const u32 size = capped(16 * o.residual), value = u32(o.value) * at.step;
    const u32 toColumn = value * edgeWeight(v), toRow = value * edgeWeight(u);
    if constexpr (Coder::Decodes) m.block.coef[at.zigzag] = o.value;
    m.own[v].at[u] = (3 * around + 2 * size) >> 3;
    m.columns[u] = column - toColumn, m.bottom[u] += v % 2 ? -toColumn : toColumn;
    row -= toRow, right += u % 2 ? -toRow : toRow;
    return size;
  }

  __device__ void store(u32 extent) {
    if (Coder::Decodes) reinterpret_cast<uint4 *>(p.block)[v] = m.block.parts[v];
    p.own->residuals[v] = m.own[v].all, p.own->bottom[v] = m.bottom[v], p.own->right[v] = right;
    if (v == 0) p.own->extent = extent, p.own->smoothed = (32 * extent + 3 * smoothed) >> 3;
  }

  __device__ BlockResult code() {
    load();
    const int extent = codeExtent();
    int fromEdges = 0;
    u32 near = 0, far = 0, nextFar = 0;
#pragma unroll 1
    for (int d = greatest(extent, TeamSize, WarpSize); d > 0; d--) {
      const Run run = {firstRow(d), lastRow(d), d <= extent, d == extent};
      const u32 size = codeDiagonal(d, run, near, far, fromEdges);
      // The last rows get the first rows' sizes, which are zero for as long as those have positions.
      near = size + fromRow(size, v + 1), far = nextFar, nextFar = near + fromRow(size, v + 2);
      __syncwarp();
    }
    codeDiagonal(0, {0, 0, extent >= 0, false}, near, far,
                 fromEdges); // apart, so that the loop has no code for DC
    __syncwarp();
    if (p.block != nullptr) store(extent);
    return {u32(extent), fromEdges};
  }
};

} // namespace coef
