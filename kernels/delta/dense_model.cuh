// The floors and frequencies of a dense section: a thread block chooses them, and one thread codes them.
#pragma once

#include "../frames/rans_table.cuh"
#include "stream.cuh"

namespace dense {

constexpr u32 FitThreads = Contexts * WarpSize;

// A Token keeps a distance's length and its two highest bits, and leaves the others as extra bits.
struct Token {
  u32 value;

  __device__ static Token of(Difference d) {
    const u32 n = bitLength(d.distance >> 2);
    return {((d.distance >> n) + 2 * n) << 2 | d.down << 1 | d.flip};
  }

  __device__ u32 extraBits() const { return max(value >> 3, 1u) - 1; }

  __device__ Difference with(u32 extras) const {
    return {((value >> 2) - 2 * extraBits()) << extraBits() | extras, value >> 1 & 1, value & 1};
  }
};

// Sums measure some values, in the unit of a float with the same exponent bits.
struct Sums {
  float distance, magnitude;
  u32 changes;
};

// As chooseFloors in protocol/internal/residual. Run by one thread.
__device__ inline void chooseFloors(short *floors, const Sums *sums, u32 count) {
  constexpr u32 MinChanges = 256;
  constexpr int UsualContext = 11;
  const u32 groups = divideUp(count, GroupValues);
  Sums pool = {};
  float scale = 0, headroom = 0;
  for (u32 g = 0, first = 0; g < groups; g++) {
    pool = {pool.distance + sums[g].distance, pool.magnitude + sums[g].magnitude,
            pool.changes + sums[g].changes};
    const bool enough = pool.changes >= MinChanges;
    if (!enough && g < groups - 1) continue;
    const float values = __log2f(min((g + 1) * GroupValues, count) - first * GroupValues);
    auto meanExponent = [=](float sum) { return fmaxf(__log2f(sum) - values, -150) + 127; };
    const float exact = meanExponent(pool.distance);
    if (first == 0 || (enough && fabsf(exact - scale) > 0.8f)) scale = __float2int_rn(exact);
    headroom += (meanExponent(pool.magnitude) - scale) * (g + 1 - first);
    for (; first <= g; first++) floors[first] = int(scale);
    pool = {};
  }
  const int offset = __float2int_rn(headroom / groups) - UsualContext;
  for (u32 g = 0; g < groups; g++) floors[g] = min(max(floors[g] + offset, -MaxFloor), MaxFloor);
}

// As rans::chooseFrequency, for a warp, and for any number of tokens.
__device__ inline void chooseFrequencies(u16 *frequencies, const u32 *counts) {
  u32 total = 0, slots = rans::Slots, shared = 0;
  for (u32 token = laneIndex(); token < Symbols; token += WarpSize) total += warpSum(counts[token]);
  auto isRare = [=](u32 count) { return count != 0 && count * (rans::Slots - Symbols) < total; };
  for (u32 token = laneIndex(); token < Symbols; token += WarpSize) {
    slots -= __popc(lanesWith(isRare(counts[token])));
    shared += warpSum(isRare(counts[token]) ? 0 : counts[token]);
  }
  auto boundary = [=](u64 count) { return u32((count * slots + shared / 2) / shared); };
#pragma unroll 1
  for (u32 token = laneIndex(), sum = 0; token < Symbols; token += WarpSize) {
    const u32 count = counts[token], before = warpAppend(isRare(count) ? 0 : count, sum);
    frequencies[token] = total == 0      ? (token == 0 ? rans::Slots : 0)
                         : isRare(count) ? 1
                                         : boundary(before + count) - boundary(before);
  }
}

// Run by a thread block, with a thread for each group and then a warp for each context.
__device__ inline void fit(DenseModel &model, Scratch &x, const Section &section) {
  constexpr int MaxExponent = 200; // keeps the sums finite
  __shared__ Sums sums[MaxGroups];
  __shared__ short floors[MaxGroups];
  __shared__ u32 counts[Contexts][Symbols];
  const Format format(section);
  const u32 groups = divideUp(section.count, GroupValues);
  for (u32 token = laneIndex(); token < Symbols; token += WarpSize) counts[warpIndex()][token] = 0;
  withValueType(section.valueSize, [&](auto zero) {
    for (u32 g = threadIdx.x; g < groups; g += FitThreads) {
      Sums s = {};
      Arrays<decltype(zero)>(x, section).each(g * GroupValues, GroupValues, [&](u32 value, u32 base) {
        const u32 distance = format.subtract(value, base).distance;
        const float power = __int_as_float(min(max(format.exponent(base), 1), MaxExponent) << 23);
        s = {s.distance + distance * power, s.magnitude + power, s.changes + (distance != 0)};
      });
      sums[g] = s;
    }
  });
  __syncthreads();
  if (threadIdx.x == 0) chooseFloors(floors, sums, section.count);
  __syncthreads();
  withValueType(section.valueSize, [&](auto zero) {
    for (u32 g = threadIdx.x; g < groups; g += FitThreads) {
      const int floor = model.floors[g] = floors[g];
      Arrays<decltype(zero)>(x, section).each(g * GroupValues, GroupValues, [&](u32 value, u32 base) {
        atomicAdd(&counts[format.context(base, floor)][Token::of(format.subtract(value, base)).value], 1);
      });
    }
  });
  __syncthreads();
  chooseFrequencies(model.frequencies[warpIndex()], counts[warpIndex()]);
}

// A ModelCoder lies in shared memory. Its last model is for the floors.
struct ModelCoder {
  DenseModel model;
  Models<rans::SlotBits + 3> models;

  // Returns whether the model keeps to the limits. Run by one thread.
  template <bool decoding> __device__ bool code(Stream<decoding> &s, const Section &section) {
    int floor = 0;
#pragma unroll 1
    for (u32 g = 0; g < divideUp(section.count, GroupValues); g++) {
      const int step = s.signedNumber(models.numbers[rans::SlotBits + 2], model.floors[g] - floor);
      if (step < -MaxFloor - floor || step > MaxFloor - floor) return false;
      model.floors[g] = floor += step;
    }
    const u32 tokens = Format(section).tokens();
#pragma unroll 1
    for (u32 context = 0; context < Contexts; context++) {
      u16 *frequencies = model.frequencies[context];
#pragma unroll 1
      for (u32 token = 0, left = rans::Slots; left > 0; token++) {
        const u32 like = token < 4 ? 0 : frequencies[token - 4];
        const u32 frequency = s.number(models.numbers[bitLength(like)], frequencies[token]);
        if (frequency > left || token == tokens) return false;
        frequencies[token] = frequency, left -= frequency;
      }
    }
    return true;
  }
};

__device__ inline u8 *bytesOf(DenseModel &model) { return reinterpret_cast<u8 *>(&model); }

// Run by a thread block. Returns, to thread 0, whether the stream had room.
__device__ inline bool encodeModel(const Section &section, SectionState &state) {
  __shared__ ModelCoder coder;
  copyVectors(bytesOf(coder.model), bytesOf(state.model), sizeof(DenseModel));
  coder.models.reset();
  if (threadIdx.x != 0) return true;
  Encoder s(coder.models.steps, state);
  return coder.code(s, section) && s.end();
}

// Finds the data of each part in what follows the stream.
__device__ inline bool findParts(Scratch &x, const Section &section, Cursor rest) {
  for (u32 i = 0; i < section.partCount; i++) {
    const u32 size = i + 1 < section.partCount ? rest.readSize() : rest.size - rest.position;
    if (size == ~0u || size < rans::StatesSize || size % 2 != 0) return false;
    PartState &part = x.parts[section.firstPart + i];
    part.offset = section.dataOffset + section.dataSize - (rest.size - rest.position), part.size = size;
    rest.position += size;
  }
  return true;
}

// Run by a thread block.
__device__ inline void decodeModel(Frame &f, Scratch &x, const Section &section, SectionState &state) {
  __shared__ ModelCoder coder;
  writeVectors(bytesOf(coder.model), sizeof(DenseModel), [](u32) { return uint4{}; });
  coder.models.reset();
  if (threadIdx.x == 0) {
    Decoder s(coder.models.steps, f, section);
    state.sound = coder.code(s, section) && s.end() && findParts(x, section, s.raw);
  }
  __syncthreads();
  copyVectors(bytesOf(state.model), bytesOf(coder.model), sizeof(DenseModel));
}

} // namespace dense
