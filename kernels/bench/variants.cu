// Other ways to divide the work of frames.cu, for the benchmarks to compare with it.
// Some of them assume frames of one full chunk.

#include "frames/aead.cuh"
#include "frames/huffman_encode.cuh"
#include "frames/plan.cuh"
#include "frames/unpack.cuh"

// Histograms alone

KERNEL(Symbols) count_atomic(Frame *frames) {
  __shared__ __align__(16) histogram::Counts counts;
  Frame &f = frames[blockIdx.y];
  histogram::count(counts, f.content + blockIdx.x * BlockSize, f.blockLength(blockIdx.x));
  __syncthreads();
  histogram::copy(f.counts[blockIdx.x], counts);
}

// One lane adds for all the lanes of its warp that hold the same byte.
KERNEL(Symbols) count_aggregated(Frame *frames) {
  __shared__ __align__(16) histogram::Counts counts;
  Frame &f = frames[blockIdx.y];
  histogram::clear(counts);
  for (u32 offset = 16 * threadIdx.x; offset < BlockSize; offset += 16 * Symbols) {
    const uint4 vector = at<uint4>(f.content + blockIdx.x * BlockSize + offset);
#pragma unroll
    for (u32 i = 0; i < 16; i++) {
      const u32 symbol = byteOf(vector, i), peers = __match_any_sync(AllLanes, symbol);
      if (lanesBefore(peers) == 0) atomicAdd(&counts[i % MaxPlanes][symbol], u32(__popc(peers)));
    }
  }
  __syncthreads();
  histogram::copy(f.counts[blockIdx.x], counts);
}

// Separate stages

KERNEL(Symbols) plan_from_counts(Frame *frames) {
  Frame &f = frames[blockIdx.y];
  plan::choose(f, blockIdx.x, f.counts[blockIdx.x]);
}

KERNEL(aead::Threads) cipher_only(Frame *frames) {
  aead::processTile<aead::Cipher>(frames[blockIdx.y], blockIdx.x);
}

KERNEL(aead::Threads) mac_only(Frame *frames) {
  aead::processTile<aead::MacInput>(frames[blockIdx.y], blockIdx.x);
}

// Fused stages

KERNEL(Symbols) plan_and_encode_huffman(Frame *frames) {
  __shared__ histogram::Counts counts;
  Frame &f = frames[blockIdx.y];
  histogram::count(counts, f.content + blockIdx.x * BlockSize, f.blockLength(blockIdx.x));
  plan::choose(f, blockIdx.x, counts);
  __syncthreads();
  huffman::encodeBlock(f, blockIdx.x);
}

__device__ inline void decodeAndJoin(Frame &f, u32 block) {
#pragma unroll 1
  for (u32 task = 0; task < MaxPlanes; task++) {
    unpack::decodePlane(f, block, task);
    __syncwarp();
  }
  planes::join(f, block);
}

KERNEL(WarpSize, 32) decode_and_join(Frame *frames) { decodeAndJoin(frames[blockIdx.y], blockIdx.x); }

KERNEL(WarpSize, 32) decode_join_and_hash(Frame *frames) {
  decodeAndJoin(frames[blockIdx.y], blockIdx.x);
  __syncwarp();
#pragma unroll 1
  for (u32 leaf = laneIndex(); leaf < BlockSize / LeafSize; leaf += WarpSize)
    blake3::hashLeaf(frames[blockIdx.y], blockIdx.x * (BlockSize / LeafSize) + leaf, [](const uint4 *) {});
}
