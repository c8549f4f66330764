// Primitives that every thread of a warp, or of a thread block, calls together.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;

// Opens the definition of a kernel with the size of its thread blocks and, optionally,
// how many of them must fit a multiprocessor.
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)

constexpr u32 WarpSize = 32;
constexpr u32 AllLanes = 0xffffffff;

__device__ inline u32 laneIndex() { return threadIdx.x % WarpSize; }
__device__ inline u32 warpIndex() { return threadIdx.x / WarpSize; }

__device__ inline u32 lanesWith(bool condition) { return __ballot_sync(AllLanes, condition); }
__device__ inline u32 fromLane(u32 value, u32 lane) { return __shfl_sync(AllLanes, value, lane); }

// The lanes of a ballot that come before this one.
__device__ inline u32 lanesBefore(u32 lanes) { return lanes & ((1u << laneIndex()) - 1); }

__device__ inline u32 warpSum(u32 value) {
#pragma unroll
  for (u32 step = 1; step < WarpSize; step *= 2) value += __shfl_xor_sync(AllLanes, value, step);
  return value;
}

// Returns total plus the values of the lanes before this one, and adds every lane's value to total.
__device__ inline u32 warpAppend(u32 value, u32 &total) {
  u32 through = value;
#pragma unroll
  for (u32 step = 1; step < WarpSize; step *= 2) {
    u32 earlier = __shfl_up_sync(AllLanes, through, step);
    if (laneIndex() >= step) through += earlier;
  }
  u32 start = total + through - value;
  total += fromLane(through, WarpSize - 1);
  return start;
}

// As warpAppend, for a thread block and one value a warp.
__device__ inline u32 appendWarps(u32 value, u32 &total) {
  __shared__ u32 values[WarpSize];
  if (laneIndex() == 0) values[warpIndex()] = value;
  __syncthreads();
  u32 start = warpAppend(laneIndex() < blockDim.x / WarpSize ? values[laneIndex()] : 0, total);
  __syncthreads();
  return fromLane(start, warpIndex());
}

// As warpAppend, for a thread block.
__device__ inline u32 appendThreads(u32 value, u32 &total) {
  u32 warpTotal = 0;
  u32 start = warpAppend(value, warpTotal);
  return start + appendWarps(warpTotal, total);
}
