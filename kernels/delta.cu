// The kernels that code a frame as a difference from its base (docs/frames.md), with a row of
// the grid for each frame. accel/internal/cuda/delta.go has their shapes and their order.
//
// The host makes or reads the list of sections. A frame in which anything is amiss is declined,
// and the CPU then says whether the frame or the base is at fault.

#include "delta/arrays.cuh"
#include "delta/assemble.cuh"
#include "delta/dense_parts.cuh"
#include "delta/sparse.cuh"

// The status cannot tell this, since other thread blocks may be changing it.
__device__ inline bool refused(const Frame &f) { return f.contentLength == 0; }

__device__ inline bool hasSection(const Frame &f, const Plan &plan, u32 i, Method method) {
  return !refused(f) && i < plan.sectionCount && plan.sections[i].method == method;
}

__device__ inline void declineUnless(Frame &f, bool done) {
  if (!done) f.status = Declined;
}

// Sealing

KERNEL(256) count_changes(Frame *frames, Job *, Scratch *scratch) {
  Segments &segments = scratch[blockIdx.y].segments;
  const u32 warps = blockDim.x / WarpSize;
  for (u32 i = blockIdx.x * warps + warpIndex(); i < segments.count; i += gridDim.x * warps)
    arrays::countChanges(frames[blockIdx.y], segments.list[i]);
}

KERNEL(256) gather_both(Frame *frames, Job *, Scratch *scratch) {
  arrays::gather(scratch[blockIdx.y], frames[blockIdx.y].content, frames[blockIdx.y].staging);
}

KERNEL(sparse::Threads) encode_sparse(Frame *frames, Job *, Scratch *scratch) {
  __shared__ sparse::Shared shared;
  Frame &f = frames[blockIdx.y];
  Scratch &x = scratch[blockIdx.y];
  if (const u32 i = blockIdx.x; hasSection(f, x.plan, i, Sparse))
    declineUnless(f, sparse::encode(shared, x, x.plan.sections[i], x.sections[i]));
}

KERNEL(dense::FitThreads) fit_dense(Frame *frames, Job *, Scratch *scratch) {
  Scratch &x = scratch[blockIdx.y];
  if (const u32 i = blockIdx.x; hasSection(frames[blockIdx.y], x.plan, i, Dense))
    dense::fit(x.sections[i].model, x, x.plan.sections[i]);
}

// The models are coded at the same time as the parts, by the thread blocks that follow theirs.
KERNEL(WarpSize) encode_dense(Frame *frames, Job *, Scratch *scratch) {
  Frame &f = frames[blockIdx.y];
  Scratch &x = scratch[blockIdx.y];
  if (refused(f)) return;
  if (blockIdx.x < x.plan.partCount) declineUnless(f, dense::encodePart(x, blockIdx.x));
  else if (const u32 i = blockIdx.x - x.plan.partCount; hasSection(f, x.plan, i, Dense))
    declineUnless(f, dense::encodeModel(x.plan.sections[i], x.sections[i]));
}

KERNEL(1) lay_out_difference(Frame *frames, Job *, Scratch *scratch) {
  Frame &f = frames[blockIdx.y];
  Scratch &x = scratch[blockIdx.y];
  if (f.status != Sound || x.plan.sectionCount == 0) return;
  const u32 size = assemble::layOut(f, x);
  declineUnless(f, size < x.plan.sizeLimit);
  f.packedSize = size < f.contentLength ? size : 0;
}

KERNEL(256) copy_difference(Frame *frames, Job *, Scratch *scratch) {
  Frame &f = frames[blockIdx.y];
  const Scratch &x = scratch[blockIdx.y];
  if (f.packedSize == 0) return;
  for (u32 i = blockIdx.x; i < x.copyCount; i += gridDim.x) assemble::copy(f, x, x.copies[i]);
}

// Opening

KERNEL(256) gather_base(Frame *frames, Job *, Scratch *scratch) {
  arrays::gather(scratch[blockIdx.y], frames[blockIdx.y].staging, frames[blockIdx.y].staging);
}

KERNEL(sparse::Threads) decode_sparse(Frame *frames, Job *, Scratch *scratch) {
  __shared__ sparse::Shared shared;
  Frame &f = frames[blockIdx.y];
  Scratch &x = scratch[blockIdx.y];
  if (const u32 i = blockIdx.x; hasSection(f, x.plan, i, Sparse))
    declineUnless(f, sparse::decode(shared, f, x, x.plan.sections[i], x.sections[i]));
}

KERNEL(WarpSize) decode_dense_model(Frame *frames, Job *, Scratch *scratch) {
  Frame &f = frames[blockIdx.y];
  Scratch &x = scratch[blockIdx.y];
  if (const u32 i = blockIdx.x; hasSection(f, x.plan, i, Dense))
    dense::decodeModel(f, x, x.plan.sections[i], x.sections[i]);
}

KERNEL(WarpSize) decode_dense(Frame *frames, Job *, Scratch *scratch) {
  Frame &f = frames[blockIdx.y];
  Scratch &x = scratch[blockIdx.y];
  if (!refused(f) && blockIdx.x < x.plan.partCount) declineUnless(f, dense::decodePart(f, x, blockIdx.x));
}

KERNEL(256) scatter_content(Frame *frames, Job *, Scratch *scratch) {
  arrays::scatter(frames[blockIdx.y], scratch[blockIdx.y]);
}
