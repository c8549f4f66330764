// The kernels that code DCT coefficients, in the order in which internal/coef/coefcuda launches
// them. docs/coefficients.md specifies the format. Unless its comment says otherwise, a kernel has
// a thread block for each group, or for each section.

#include "coef/fit.cuh"
#include "coef/rans_decode.cuh"

using namespace coef;

constexpr u32 Threads = 256, ListThreads = 96;
constexpr u32 FitBlocks = 32;            // for each group
constexpr u32 MaxHeaderWords = 18 << 10; // 40 bits for each root, and the weights
static_assert(ListThreads >= MaxComponents * Lists && ContextCount % WarpSize == 0);

// A group's memory when encoding.
struct Encoding {
  Weights weights;
  EncodeEntry entries[ContextCount][Tokens];
  Equations equations[MaxComponents * Lists];
  Roots counts[ContextCount]; // and later their roots
  u32 header[MaxHeaderWords];
  u32 picks[Rounds], headerSize;
};

// And when decoding.
struct Decoding {
  Weights weights;
  DecodeTables tables;
  Roots roots[ContextCount];
};

static_assert(sizeof(Encoding) == 378160 && sizeof(Decoding) == 115584, "coefcuda.go");

template <class T> __device__ inline void clear(T &words) {
  for (u32 i = threadIdx.x; i < sizeof(T) / 4; i += blockDim.x) reinterpret_cast<u32 *>(&words)[i] = 0;
}

// Encoding

// Counts a section's symbols, chooses its streams as streamsFor does, and gives them room.
KERNEL(Threads) plan_streams(Plan *plan, const Encoding *, u32 streamWork) {
  __shared__ u32 work;
  Section &section = plan->sections[blockIdx.x];
  if (threadIdx.x == 0) work = 4 * section.blocks;
  __syncthreads();
  for (u32 i = 0; i < section.regions; i++) {
    const Region r = plan->regions[section.firstRegion + i];
    const Image image = plan->images[r.image];
    const u32 rowBlocks = r.width * image.mcuBlocks;
    for (u32 y = warpIndex(); y < r.height; y += Threads / WarpSize) {
      u32 symbols = 0;
      for (u32 k = laneIndex(); k < rowBlocks && image.has(r.x + k / image.mcuBlocks, r.y + y); k += WarpSize)
        symbols += 1 + positionsBefore(1 + diagonalOf(63 - __clzll(nonzero(image.mcu(r.x, r.y + y)[k]) | 1)));
      symbols = warpSum(symbols);
      if (laneIndex() == 0) plan->rows[section.firstRegion + i][y] = symbols, atomicAdd(&work, symbols);
    }
  }
  __syncthreads();
  u32 streams = 1, symbols = 0;
  while (2 * streams <= min(section.height, MaxStreams) && work > streams * streamWork) streams *= 2;
  if (threadIdx.x == 0) section.streams = streams;
  if (threadIdx.x >= streams) return;
  for (u32 i = section.firstRegion; i < section.firstRegion + section.regions; i++)
    for (u32 y = threadIdx.x; y < plan->regions[i].height; y += streams) {
      const u32 own = plan->rows[i][y];
      plan->rows[i][y] = symbols, symbols += own;
    }
  plan->streams[blockIdx.x * MaxStreams + threadIdx.x] = {atomicAdd(&plan->symbols, u64(roomFor(symbols))),
                                                          symbols};
}

KERNEL(Threads) pick_samples(const Plan *plan, Encoding *all) {
  Encoding &e = all[blockIdx.x];
  clear(e.equations), clear(e.counts), clear(e.header);
  for (u32 i = threadIdx.x; i < MaxComponents * Lists * 8; i += Threads)
    e.weights.lists[i / 8].weight[i % 8] = defaultWeight(i / 8 % Lists, i % 8);
  pickSamples(*plan, plan->groups[blockIdx.x], e.picks);
}

// FitBlocks thread blocks for each group share its sample.
KERNEL(ModelThreads) observe_samples(const Plan *plan, Encoding *all, u32 round) {
  __shared__ ModelMemory<Fitter::Teams> shared;
  const u32 number = blockIdx.x / FitBlocks, first = blockIdx.x % FitBlocks;
  const Group &group = plan->groups[number];
  Encoding &e = all[number];
  Fitter fitter = {e.equations};
  Model<Fitter> model = {fitter, *plan, shared,
                         plan->summaries + group.firstSummary + first * group.summaries};
  if (first < e.picks[round]) model.setWeights(e.weights, group.components);
  for (u32 i = first; i < e.picks[round]; i += FitBlocks)
    model.region(plan->picks[group.firstPick + round * group.maxPicks + i], Fitter::Teams);
}

KERNEL(ListThreads) solve_weights(const Plan *plan, Encoding *all) {
  Encoding &e = all[blockIdx.x];
  if (const u32 i = threadIdx.x; i < plan->groups[blockIdx.x].components * Lists)
    solve(e.weights.lists[i], e.equations[i], i % Lists);
}

KERNEL(SymbolWriter::Teams *TeamSize) list_symbols(const Plan *plan, const Encoding *all, u32 *symbols) {
  __shared__ ModelMemory<SymbolWriter::Teams> shared;
  const Section section = plan->sections[blockIdx.x];
  SymbolWriter writer = {symbols, plan->streams + blockIdx.x * MaxStreams, section.streams};
  Model<SymbolWriter> model = {writer, *plan, shared, plan->summaries + section.firstSummary};
  model.setWeights(all[section.group].weights, plan->groups[section.group].components);
  for (u32 i = section.firstRegion; i < section.firstRegion + section.regions; i++) {
    writer.rows = plan->rows[i];
    model.region(plan->regions[i], SymbolWriter::Teams);
  }
}

KERNEL(Threads) count_tokens(const Plan *plan, Encoding *all, const u32 *symbols) {
  constexpr u32 Common = 25; // shared memory has no room for all; an odd number spreads them over its banks
  __shared__ u32 counts[ContextCount * Common];
  const Section section = plan->sections[blockIdx.x];
  Roots *const totals = all[section.group].counts;
  clear(counts);
  __syncthreads();
  for (u32 i = 0; i < section.streams; i++) {
    const Stream stream = plan->streams[blockIdx.x * MaxStreams + i];
    for (u32 k = 4 * threadIdx.x; k < stream.symbols; k += 4 * Threads) {
      const uint4 loaded = *reinterpret_cast<const uint4 *>(symbols + stream.start + k);
      const u32 four[4] = {loaded.x, loaded.y, loaded.z, loaded.w};
#pragma unroll
      for (u32 j = 0; j < 4 && k + j < stream.symbols; j++) {
        if (const Split s(four[j]); s.token < Common) atomicAdd(&counts[s.context * Common + s.token], 1);
        else atomicAdd(&totals[s.context][s.token], 1);
      }
    }
  }
  __syncthreads();
  for (u32 i = threadIdx.x; i < ContextCount * Common; i += Threads)
    if (counts[i] > 0) atomicAdd(&totals[i / Common][i % Common], counts[i]);
}

// A thread takes a list of weights, and then a context.
KERNEL(ContextCount) write_header(const Plan *plan, Encoding *all) {
  __shared__ u8 lengths[ContextCount];
  Encoding &e = all[blockIdx.x];
  const u32 i = threadIdx.x;
  u32 length = 0, bits = 0;
  for (u32 token = 0; token < Tokens; token++)
    if (u32 &count = e.counts[i][token]; count > 0) count = rootOf(count), length = token + 1;
  lengths[i] = length;
  __syncthreads();
  writeInTurn(e.header, bits, [&](BitWriter &w) {
    if (i < plan->groups[blockIdx.x].components * Lists) writeList(w, e.weights.lists[i], i % Lists);
  });
  writeInTurn(e.header, bits, [&](BitWriter &w) { writeTable(w, e.counts, lengths, i); });
  if (i == 0) e.headerSize = divideUp(bits, 8);
  shareSlots(e.counts[i], [&](u32 token, u32 start, u32 frequency) {
    e.entries[i][token] = encodeEntry(start, frequency);
  });
}

// A thread takes a stream.
KERNEL(WarpSize) encode_streams(const Plan *plan, const Encoding *all, u32 *symbols, u32 sections) {
  const u32 i = blockIdx.x * WarpSize + threadIdx.x;
  if (i / MaxStreams >= sections || i % MaxStreams >= plan->sections[i / MaxStreams].streams) return;
  Stream &stream = plan->streams[i];
  stream.words =
      encodeStream(symbols + stream.start, stream.symbols, all[plan->sections[i / MaxStreams].group].entries);
}

KERNEL(Threads) place_streams(const Plan *plan, const Encoding *all) {
  Group &group = plan->groups[blockIdx.x];
  u32 size = all[blockIdx.x].headerSize;
  for (u32 first = 0; first < group.sections * MaxStreams; first += Threads) {
    const u32 i = group.firstSection * MaxStreams + first + threadIdx.x, leads = i % MaxStreams == 0;
    const bool used = first + threadIdx.x < group.sections * MaxStreams &&
                      i % MaxStreams < plan->sections[i / MaxStreams].streams;
    const u32 words = used ? plan->streams[i].words : 0;
    const u32 offset = appendThreads(used ? leads + countSize(words) + 4 * words : 0, size);
    if (used) plan->streams[i].offset = offset + leads;
  }
  if (threadIdx.x == 0) group.size = size;
}

__device__ inline void copyBytes(u8 *to, const u32 *from, u32 size) {
  for (u32 i = 4 * threadIdx.x; i < size; i += 4 * Threads) {
    const u32 word = from[i / 4];
#pragma unroll
    for (u32 j = 0; j < 4 && i + j < size; j++) to[i + j] = word >> 8 * j;
  }
}

// A thread block takes a section, or after those a group's header.
KERNEL(Threads) copy_data(const Plan *plan, const Encoding *all, const u32 *symbols, u32 sections) {
  const u32 number = blockIdx.x < sections ? plan->sections[blockIdx.x].group : blockIdx.x - sections;
  u8 *const data = plan->groups[number].data;
  if (data == nullptr) return;
  if (blockIdx.x >= sections) return copyBytes(data, all[number].header, all[number].headerSize);
  const u32 streams = plan->sections[blockIdx.x].streams;
  for (u32 i = 0; i < streams; i++) {
    const Stream s = plan->streams[blockIdx.x * MaxStreams + i];
    const u32 size = countSize(s.words), k = threadIdx.x;
    if (i == 0 && k == 0) data[s.offset - 1] = streams;
    if (k < size) data[s.offset + k] = (s.words >> 7 * k & 127) | (k + 1 < size) << 7;
    copyBytes(data + s.offset + size, symbols + s.start + roomFor(s.symbols) - s.words, 4 * s.words);
  }
}

// Decoding

// One thread reads, and then each takes a context.
KERNEL(ContextCount) read_header(const Plan *plan, Decoding *all) {
  Decoding &d = all[blockIdx.x];
  Group &group = plan->groups[blockIdx.x];
  clear(d.roots);
  __syncthreads();
  if (threadIdx.x == 0) {
    const Group g = group;
    BitReader r(g.data, g.size);
    for (u32 i = 0; i < g.components * Lists; i++) readList(r, d.weights.lists[i], i % Lists);
    readTables(r, d.roots);
    u32 offset = divideUp(r.at, 8);
    for (u32 i = g.firstSection; i < g.firstSection + g.sections && !r.failed; i++)
      r.failed = !findStreams(plan->sections[i], plan->streams + i * MaxStreams, g.data, g.size, offset);
    group.failed = r.failed || offset != g.size;
  }
  __syncthreads();
  if (!group.failed) d.tables.fill(threadIdx.x, d.roots[threadIdx.x]);
}

KERNEL(ModelThreads) decode_streams(const Plan *plan, const Decoding *all) {
  __shared__ ModelMemory<Decoder::Teams> shared;
  const Section section = plan->sections[blockIdx.x];
  Group &group = plan->groups[section.group];
  if (__syncthreads_or(group.failed)) return; // another section may set it at any time
  const u32 threads = section.streams * TeamSize <= WarpSize ? WarpSize : ModelThreads;
  if (threadIdx.x >= threads) return; // which frees its registers for other kernels
  const bool used = teamIndex() < section.streams;
  const Stream &stream = plan->streams[blockIdx.x * MaxStreams + (used ? teamIndex() : 0)];
  Decoder decoder(all[section.group].tables, group.data + stream.start, stream.words);
  const bool started = decoder.started();
  Model<Decoder> model = {decoder, *plan, shared, plan->summaries + section.firstSummary, threads};
  model.setWeights(all[section.group].weights, group.components);
  for (u32 i = 0; i < section.regions; i++)
    model.region(plan->regions[section.firstRegion + i], section.streams);
  if (used && !(started && decoder.finished())) group.failed = true;
}
