// The kernels that write and read the zstd packing, with a row of the grid for each frame.
// accel/internal/cuda/zstd.go has their shapes and their order.
//
// The decoder refuses nothing. It declines what it cannot decode, and the CPU says why.

#include <initializer_list>

#include "zstd/candidates.cuh"
#include "zstd/execute.cuh"
#include "zstd/headers.cuh"
#include "zstd/literals_decode.cuh"
#include "zstd/literals_encode.cuh"
#include "zstd/matches.cuh"
#include "zstd/sequences_decode.cuh"
#include "zstd/sequences_encode.cuh"

using namespace zstd;

union Scratch {
  encoding::State encoding;
  decoding::State decoding;
};
static_assert(sizeof(Scratch) == 64 * (4 * 16384 + 16), "see zstd.go");

// Encoding

KERNEL(candidates::Threads) find_candidates(Frame *frames, Job *, Scratch *scratch) {
  candidates::find(frames[blockIdx.y], scratch[blockIdx.y].encoding);
}

KERNEL(WarpSize, 32) choose_matches(Frame *frames, Job *, Scratch *scratch) {
  matches::choose(frames[blockIdx.y], scratch[blockIdx.y].encoding.blocks[blockIdx.x], blockIdx.x);
}

KERNEL(Symbols) encode_literals(Frame *frames, Job *, Scratch *scratch) {
  const Frame &f = frames[blockIdx.y];
  if (encoding::blockLength(f, blockIdx.x) == 0) return;
  literals::encode(scratch[blockIdx.y].encoding.blocks[blockIdx.x],
                   f.staging + blockIdx.x * encoding::BlockLength);
}

KERNEL(WarpSize, 32) encode_sequences(Frame *frames, Job *, Scratch *scratch) {
  if (const u32 length = encoding::blockLength(frames[blockIdx.y], blockIdx.x))
    sequences::encode(scratch[blockIdx.y].encoding.blocks[blockIdx.x], length);
}

KERNEL(128) write_blocks(Frame *frames, Job *, Scratch *scratch) {
  encoding::writeBlock(frames[blockIdx.y], scratch[blockIdx.y].encoding, blockIdx.x);
}

// Decoding

KERNEL(1) read_headers(Frame *frames, Job *, Scratch *scratch) {
  Frame &f = frames[blockIdx.y];
  decoding::State &state = scratch[blockIdx.y].decoding;
  state.blockCount = f.status == Sound ? headers::read(f, state) : 0;
  if (f.status == Sound && state.blockCount == 0) f.status = Declined;
}

KERNEL(WarpSize, 32) decode_literals(Frame *frames, Job *, Scratch *scratch) {
  Frame &f = frames[blockIdx.y];
  const decoding::State &state = scratch[blockIdx.y].decoding;
  for (u32 i = blockIdx.x; i < state.blockCount; i += gridDim.x) {
    if (!literals::decode(f, state, state.blocks[i])) f.status = Declined;
    __syncwarp();
  }
}

KERNEL(WarpSize, 32) decode_sequences(Frame *frames, Job *, Scratch *scratch) {
  __shared__ sequences::Tables tables;
  Frame &f = frames[blockIdx.y];
  decoding::State &state = scratch[blockIdx.y].decoding;
  tables.baselines.fill();
  for (u32 i = blockIdx.x; i < state.blockCount; i += gridDim.x) {
    if (!sequences::decode(f, state, state.blocks[i], tables)) f.status = Declined;
    __syncwarp();
  }
}

KERNEL(execute::Threads, 2) execute_sequences(Frame *frames, Job *, Scratch *scratch) {
  Frame &f = frames[blockIdx.y];
  if (__syncthreads_or(f.status != Sound)) return;
  if (!execute::writeContent(f, scratch[blockIdx.y].decoding)) f.status = Declined;
}
