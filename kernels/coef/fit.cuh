// Fitting the weights to a sample: the twin of internal/coef/fit.go, with the same result.
#pragma once

#include "model.cuh"

namespace coef {

constexpr u32 Rounds = 2;

// The normal equations of a list: the lower triangle of the products of its terms, row by row,
// with the target as one more term.
constexpr u32 Products = MaxTerms * (MaxTerms + 3) / 2;
using Equations = i64[Products];

__device__ inline u32 productOf(u32 i, u32 j) { return max(i, j) * (max(i, j) + 1) / 2 + min(i, j); }

__device__ inline u32 factorOf(u32 product) {
  u32 i = 0;
  while (productOf(i + 1, 0) <= product) i++;
  return i;
}

// Region number i of those that a group's sample is picked from.
struct Sample {
  Region region;
  u32 symbols = 0; // an estimate

  __device__ Sample(const Plan &plan, const Group &group, u32 i) {
    if (i >= group.samples) return;
    u32 low = group.firstImage;
    for (u32 high = low + group.images; high - low > 1;) {
      const u32 middle = (low + high) / 2;
      (plan.images[middle].firstSample <= i ? low : high) = middle;
    }
    const Image m = plan.images[low];
    const u32 columns = divideUp(m.across, m.sampleWidth);
    const u32 x = (i - m.firstSample) % columns * m.sampleWidth,
              y = (i - m.firstSample) / columns * m.sampleHeight;
    region = {low, x, y, min(m.sampleWidth, m.across - x),
              min(m.sampleHeight, divideUp(m.mcus, m.across) - y)};
    if (m.has(x, y))
      symbols = region.width * region.height * m.mcuBlocks * (2 + __popcll(nonzero(*m.mcu(x, y))));
  }
};

// A thread block lists the regions for each round, and counts them. One is picked whenever the
// symbols so far pass the middle of a step.
__device__ inline void pickSamples(const Plan &plan, const Group &group, u32 *counts) {
  constexpr u32 SampleShare = 48, MinSample = 10;
  __shared__ u64 total, squares;
  if (threadIdx.x == 0) total = squares = 0;
  __syncthreads();
  u64 ownTotal = 0, ownSquares = 0;
  for (u32 i = threadIdx.x; i < group.samples; i += blockDim.x) {
    const u64 symbols = Sample(plan, group, i).symbols;
    ownTotal += symbols, ownSquares += symbols * symbols;
  }
  if (ownTotal > 0) atomicAdd(&total, ownTotal), atomicAdd(&squares, ownSquares);
  __syncthreads();
  const u32 lastStep = max(min(SampleShare * squares / max(total, 1ull), total / MinSample), 1ull);

  u32 passed = 0, picked[Rounds] = {};
  for (u32 first = 0; first < group.samples; first += blockDim.x) {
    const Sample s(plan, group, first + threadIdx.x);
    const u32 before = appendThreads(s.symbols, passed);
#pragma unroll
    for (u32 round = 0; round < Rounds; round++) {
      const u32 step = (Rounds - round) * lastStep, lead = step - step / 2;
      const bool picks = (before + s.symbols + lead) / step > (before + lead) / step;
      const u32 index = appendThreads(picks, picked[round]);
      if (picks) plan.picks[group.firstPick + round * group.maxPicks + index] = s.region;
    }
  }
  if (threadIdx.x == 0) counts[0] = picked[0], counts[1] = picked[1];
}

// The model's coder when fitting.
struct Fitter {
  static constexpr bool Decodes = false, Fits = true;
  static constexpr u32 Teams = MaxStreams;
  Equations *equations;
  const u32 factor = factorOf(laneIndex()); // the greater of the two terms whose product this lane sums

  __device__ u32 code(Run, Contexts, u32 number) { return number; }

  __device__ void observeExtent(const Place &p, const u32 (&terms)[4], u32 extent) {
    add(terms, 16 * extent, p.block != nullptr && rowIndex() == 0 ? 256 : 0, 0,
        [&](u32) { return p.component * Lists + ExtentList; });
  }

  __device__ void observe(const Place &p, u32 d, Run run, const Observation &o) {
    const bool mine = run.has(rowIndex());
    const bool open = rowsBefore(rowsWith(mine && o.residual != 0)) == 0 && run.open;
    const int weight = mine && p.above != nullptr && p.left != nullptr ? (1 << 18) / (o.scale + 24) : 0;
    auto list = [&](u32 row) { return p.component * Lists + meanList(row, d - row); };
    add(o.scales, 16 * abs(o.residual), open ? 0 : weight, d, [&](u32 row) { return list(row) + 1; });
    u32 means[4];
#pragma unroll
    for (u32 i = 0; i < 4; i++) means[i] = i64(int(o.means[i])) * o.reciprocal >> 18;
    add(means, 16 * o.value, d == 0 ? weight / 16 : weight, d, list);
  }

  // Adds each lane's observation to the list of its row on diagonal d. The lanes swap roles, and
  // each sums one product over the warp's observations, which leaves few atomic additions.
  template <u32 Count, class ListOf>
  __device__ void add(const u32 (&terms)[Count], int target, int weight, u32 d, ListOf listOf) {
    auto &scaled = exchange();
    auto put = [&](u32 i, int term) {
      constexpr i64 Limit = 1 << 13;
      scaled[i][rowIndex()].of[teamIndex() % 4] = min(max(i64(term) * weight >> 8, -Limit), Limit);
    };
#pragma unroll
    for (u32 i = 0; i < MaxTerms; i++) put(i, i < Count ? terms[i] : 0);
    put(MaxTerms, target);
    __syncwarp();
    if (laneIndex() < Products) {
      const u32 i = factor, j = laneIndex() - productOf(i, 0);
      int sum = 0; // a list has at most 7 rows of a diagonal, so this is of 28 products of 26 bits
#pragma unroll 1
      for (u32 row = firstRow(d); row <= lastRow(d); row++) {
        const Four a = scaled[i][row], b = scaled[j][row];
#pragma unroll
        for (u32 team = 0; team < 4; team++) sum += a.of[team] * b.of[team];
        if (sum != 0 && (row == lastRow(d) || row == 0 || row + 1 == d))
          atomicAdd(reinterpret_cast<u64 *>(&equations[listOf(row)][laneIndex()]), u64(i64(sum))), sum = 0;
      }
    }
    __syncwarp();
  }

  struct __align__(16) Four {
    int of[4]; // each team of a warp
  };
  using Exchange = Four[MaxTerms + 1][TeamSize];
  __device__ static Exchange &exchange() {
    __shared__ Exchange all[ModelThreads / WarpSize];
    return all[warpIndex()];
  }
};

// One thread improves a list by coordinate descent, and clears its equations.
__device__ inline void solve(List &weights, Equations &equations, u32 list) {
  constexpr u32 Fine = 6, Sweeps = 16;
  constexpr i64 Ridge = 1 << 19, Most = MaxWeight << Fine;
  const i64 least = isScaleList(list) ? 0 : -Most;
  i64 e[Products], w[MaxTerms];
#pragma unroll
  for (u32 i = 0; i < Products; i++) e[i] = equations[i], equations[i] = 0;
#pragma unroll
  for (u32 i = 0; i < MaxTerms; i++) w[i] = weights.weight[i] * (1 << Fine);
#pragma unroll 1
  for (u32 sweep = 0; sweep <= Sweeps; sweep++) {
#pragma unroll
    for (u32 i = 0; i < MaxTerms; i++) {
      u64 sum = (u64(e[productOf(MaxTerms, i)]) << (6 + Fine)) + (Ridge * defaultWeight(list, i) << Fine);
#pragma unroll
      for (u32 j = 0; j < MaxTerms; j++)
        if (j != i) sum -= u64(e[productOf(i, j)]) * w[j];
      w[i] = min(max(i64(sum) / (e[productOf(i, i)] + Ridge), least), Most);
      if (sweep == Sweeps) w[i] = (w[i] + (1 << (Fine - 1))) & -(1 << Fine);
    }
  }
#pragma unroll
  for (u32 i = 0; i < MaxTerms; i++) weights.weight[i] = w[i] >> Fine;
  if (list == meanList(0, 0) && weights.weight[0] > 56) weights.weight[0] = 64;
}

} // namespace coef
