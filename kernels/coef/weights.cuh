// The model's weights: the twin of internal/coef/weights.go.
#pragma once

#include "bits.cuh"

namespace coef {

// A component's lists are that of the extent, and then those of the mean and the scale of each class.
constexpr u32 Classes = 11, Lists = 1 + 2 * Classes, ExtentList = 0, MaxTerms = 6;
constexpr int MaxWeight = 1023;

struct __align__(16) List {
  int weight[8];
};

struct Weights {
  List lists[MaxComponents * Lists];
};

// The list for the mean at a position. That for the scale is the next.
__device__ inline u32 meanList(u32 v, u32 u) {
  const u32 d = v + u, edge = d < 2 ? d : d < 4 ? 2 : 3;
  return 1 + 2 * (v == 0 ? edge : u == 0 ? 3 + edge : d < 4 ? 7 : d < 6 ? 8 : d < 9 ? 9 : 10);
}

__device__ inline bool isScaleList(u32 list) { return list != ExtentList && list % 2 == 0; }
__device__ inline u32 termsOf(u32 list) { return isScaleList(list) ? 6 : 4; }

__device__ inline int defaultWeight(u32 list, u32 term) {
  if (list == ExtentList) return term == 1 || term == 2 ? 16 : 0;
  if (isScaleList(list)) return term == 0 ? 2 : term == 1 ? 6 : term == 2 ? 3 : term == 3 ? 18 : 0;
  const u32 c = list / 2;
  if (c <= 3) return term != 0 ? 0 : c == 0 ? 64 : 56 - 8 * c;
  return c <= 6 && term == 1 ? 80 - 8 * c : 0;
}

__device__ inline void writeList(BitWriter &w, const List &weights, u32 list) {
  bool changed = false;
  for (u32 i = 0; i < termsOf(list); i++) changed |= weights.weight[i] != defaultWeight(list, i);
  w.bits(changed, 1);
  for (u32 i = 0; changed && i < termsOf(list); i++) w.integer(weights.weight[i] - defaultWeight(list, i), 2);
}

__device__ inline void readList(BitReader &r, List &weights, u32 list) {
  const bool changed = r.bits(1);
#pragma unroll 1
  for (u32 i = 0; i < termsOf(list); i++) {
    weights.weight[i] = defaultWeight(list, i) + (changed ? r.integer(2) : 0);
    r.failed |= abs(weights.weight[i]) > MaxWeight;
  }
}

} // namespace coef
