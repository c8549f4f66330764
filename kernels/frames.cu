// The kernels that seal and open frames, with a row of the grid for each frame.
// accel/internal/cuda/stages.go has their shapes, and batch.go their order.
//
// A refused frame is given no content and no pieces, so that later kernels pass over it.

#include "frames/aead.cuh"
#include "frames/huffman_encode.cuh"
#include "frames/lz4_decode.cuh"
#include "frames/lz4_encode.cuh"
#include "frames/pack.cuh"
#include "frames/plan.cuh"
#include "frames/rans_encode.cuh"
#include "frames/unpack.cuh"

__device__ inline void setStatus(Frame &f, Status status) {
  f.status = status;
  if (status != Sound) f.contentLength = f.pieceCount = f.leafCount = f.packedSize = 0;
}

// A kernel with MaxPlanes tasks for each block takes every block's first before any second.
// Most tasks are empty, and in frame order they leave the busy warps unevenly spread.
struct PlaneTask {
  u32 frame, block, task;
};

__device__ inline PlaneTask planeTask() {
  const u32 row = blockIdx.y * MaxPlanes + blockIdx.x / MaxBlocks;
  return {row % gridDim.y, blockIdx.x % MaxBlocks, row / gridDim.y};
}

// Hashing

// Run by a warp.
__device__ inline void takePieces(Frame &f, const Job &job) {
  const bool sound =
      pieces::index(f, &at<Piece>(f.sealed + PiecesOffset), job.pieces, job.pieceCount, job.contentLength);
  if (laneIndex() == 0) setStatus(f, sound ? Sound : Malformed);
}

KERNEL(WarpSize) begin_hash(Frame *frames, Job *jobs) {
  takePieces(frames[blockIdx.y], jobs[blockIdx.y]);
  if (laneIndex() == 0) jobs[blockIdx.y].status = frames[blockIdx.y].status;
}

KERNEL(128) hash_leaves(Frame *frames) {
  blake3::hashLeaf(frames[blockIdx.y], blockIdx.x * blockDim.x + threadIdx.x, [](const uint4 *) {});
}

KERNEL(256) hash_trees(Frame *frames, Job *jobs) {
  Frame &f = frames[blockIdx.y];
  for (u32 piece = warpIndex(); piece < f.pieceCount; piece += blockDim.x / WarpSize) {
    Hash *nodes = f.nodes + f.spans[piece].firstLeaf;
    blake3::mergeTree(nodes, f.spans[piece]);
    if (laneIndex() == 0) jobs[blockIdx.y].hashes[piece] = nodes[0];
  }
}

// Sealing

KERNEL(WarpSize) begin_seal(Frame *frames, Job *jobs) {
  Frame &f = frames[blockIdx.y];
  const Job &job = jobs[blockIdx.y];
  takePieces(f, job);
  if (laneIndex() < MaxBlocks) f.blocks[laneIndex()] = {};
  if (laneIndex() == 0) {
    f.codec = job.codec, f.packing = job.packing, f.packedSize = 0;
    aead::setKey(f, job);
  }
}

// As hash_leaves, and takes the histogram of each block that the first piece fills: only
// there are a thread block's leaves sure to be the block.
KERNEL(BlockSize / LeafSize) hash_and_count(Frame *frames) {
  __shared__ __align__(16) histogram::Counts counts;
  Frame &f = frames[blockIdx.y];
  const u32 block = blockIdx.x;
  const bool counting = plan::wanted(f, block) && f.spans[0].length >= (block + 1) * BlockSize;
  if (counting) histogram::clear(counts);
  blake3::hashLeaf(f, block * blockDim.x + threadIdx.x, [&](const uint4 *vectors) {
    if (!counting) return;
#pragma unroll
    for (u32 i = 0; i < 4; i++) histogram::add(counts, vectors[i]);
  });
  if (!counting) return;
  __syncthreads();
  histogram::copy(f.counts[block], counts);
  if (threadIdx.x == 0) f.blocks[block].counted = true;
}

KERNEL(Symbols) plan_blocks(Frame *frames) {
  __shared__ __align__(16) histogram::Counts counts;
  Frame &f = frames[blockIdx.y];
  const u32 block = blockIdx.x;
  if (!plan::wanted(f, block)) return;
  if (f.blocks[block].counted) histogram::copy(counts, f.counts[block]);
  else histogram::count(counts, f.content + block * BlockSize, f.blockLength(block));
  plan::choose(f, block, counts);
  if (threadIdx.x == 0) f.blocks[block].counted = false;
}

KERNEL(huffman::EncodeThreads) encode_huffman(Frame *frames) {
  huffman::encodeBlock(frames[blockIdx.y], blockIdx.x);
}

KERNEL(WarpSize, 32) encode_rans(Frame *frames) {
  const PlaneTask t = planeTask();
  rans::encodePlane(frames[t.frame], t.block, t.task);
}

KERNEL(WarpSize) encode_lz4(Frame *frames) { lz4::encodeBlock(frames[blockIdx.y], blockIdx.x); }

KERNEL(256) pack_blocks(Frame *frames) { pack::writeBlock(frames[blockIdx.y], blockIdx.x); }

KERNEL(aead::Threads) encrypt_tiles(Frame *frames) {
  aead::processTile<aead::Cipher | aead::MacOutput>(frames[blockIdx.y], blockIdx.x);
}

KERNEL(1) finish_seal(Frame *frames, Job *jobs) {
  Frame &f = frames[blockIdx.y];
  at<uint4>(f.sealed + f.sealedSize - TagSize) = aead::tag(f);
  jobs[blockIdx.y].sealedSize = f.sealedSize;
  jobs[blockIdx.y].status = f.status;
  jobs[blockIdx.y].packing = f.packing;
}

// Opening

KERNEL(1) begin_open(Frame *frames, Job *jobs) {
  Frame &f = frames[blockIdx.y];
  f.sealedSize = jobs[blockIdx.y].sealedSize;
  aead::setKey(f, jobs[blockIdx.y]);
}

KERNEL(aead::Threads) decrypt_tiles(Frame *frames) {
  aead::processTile<aead::Cipher | aead::MacInput>(frames[blockIdx.y], blockIdx.x);
}

KERNEL(WarpSize) parse_frames(Frame *frames, Job *jobs) {
  Frame &f = frames[blockIdx.y];
  const uint4 a = aead::tag(f), b = at<uint4>(f.sealed + f.sealedSize - TagSize);
  const bool authentic = ((a.x ^ b.x) | (a.y ^ b.y) | (a.z ^ b.z) | (a.w ^ b.w)) == 0;
  const Status status = !authentic ? Forged : unpack::parse(f, jobs[blockIdx.y]) ? Sound : Malformed;
  __syncwarp();
  if (laneIndex() == 0) setStatus(f, status);
}

KERNEL(WarpSize, 32) decode_planes(Frame *frames) {
  const PlaneTask t = planeTask();
  unpack::decodePlane(frames[t.frame], t.block, t.task);
}

KERNEL(256) join_planes(Frame *frames) { planes::join(frames[blockIdx.y], blockIdx.x); }

KERNEL(WarpSize) decode_lz4(Frame *frames) {
  Frame &f = frames[blockIdx.y];
  const Part part = f.blocks[blockIdx.x].part;
  const u32 length = f.blockLength(blockIdx.x);
  if (length == 0 || part.kind != BlockLz4) return;
  if (!lz4::decode(f.content + blockIdx.x * BlockSize, length, f.sealed + part.offset, part.size))
    f.status = Malformed;
}

KERNEL(1) finish_open(Frame *frames, Job *jobs) {
  const Frame &f = frames[blockIdx.y];
  Job &job = jobs[blockIdx.y];
  job.status = f.status, job.pieceCount = f.pieceCount;
}
