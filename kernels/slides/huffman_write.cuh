// Writes a JPEG file, as internal/jpeg/write.go does. A thread block takes a file through three
// steps, between which the host finds room: plan, write the bits, and pack them.
#pragma once

#include "huffman_table.cuh"

namespace jpeg {

static_assert(Threads == Symbols, "a thread for each symbol");
constexpr u32 MaxTables = 4; // the first component's DC and AC, then those of the other two

struct Plan {
  u32 *words; // the scan before stuffing, from each word's top bit down
  u32 bits, tablesSize;
  u32 codes[MaxTables][Symbols];
  u8 tables[MaxTables * sizeof(Table)]; // the body of the DHT segment

  __device__ u32 scanSize() const { return (bits + 7) / 8; }
};
static_assert(sizeof(Plan) == 5200, "planSize in internal/slide/slidecuda");

struct Scan {
  const Block *blocks;
  const u64 *used;
  const Format &format;
  u32 count;

  __device__ Scan(const Block *blocks, const u32 *slots, const u64 *used, u32 tile, const Format &format)
      : blocks(slotOf(blocks, slots, tile)), used(blocksOf(used, tile)), format(format),
        count(format.blocks(tile)) {}

  // Calls visit(table, symbol, extra bits) for each of a block's symbols.
  template <class Visit> __device__ void walk(u32 block, Visit visit) const {
    auto emit = [&](u32 table, u32 run, int value) {
      const u32 size = 32 - __clz(max(value, -value));
      visit(table, run << 4 | size, (value + (value >> 31)) & ((1 << size) - 1));
    };
    const u32 k = block % format.mcuBlocks(), luma = format.lumaBlocks(), table = k < luma ? 0 : 2;
    const u32 back = k == 0 ? format.components : k < luma ? 1 : format.mcuBlocks();
    const short *coef = blocks[block].coef;
    emit(table, 0, coef[0] - (block >= back ? blocks[block - back].coef[0] : 0));
    u32 last = 0;
    for (u64 left = used[block]; left != 0; left &= left - 1) {
      const u32 at = __ffsll(left) - 1;
      for (; at - last > 16; last += 16) visit(table + 1, 0xf0, 0);
      emit(table + 1, at - last - 1, coef[at]);
      last = at;
    }
    if (last != 63) visit(table + 1, 0, 0);
  }
};

// Returns the bytes that Plan::words needs.
__device__ inline u32 planScan(Plan &plan, const Scan &scan) {
  __shared__ u32 counts[MaxTables][Symbols];
  __shared__ Tree trees[MaxTables];
  for (u32 t = 0; t < MaxTables; t++) counts[t][threadIdx.x] = 0;
  __syncthreads();
  for (u32 block = threadIdx.x; block < scan.count; block += Threads)
    scan.walk(block, [&](u32 table, u32 symbol, u32) { atomicAdd(&counts[table][symbol], 1); });
  __syncthreads();
  const u32 tables = scan.format.components == 1 ? 2 : MaxTables, t = warpIndex();
  for (u32 i = 0; i < tables; i++) trees[i].sort(counts[i]);
  __syncthreads();
  const bool builder = laneIndex() == 0 && t < tables;
  u32 tablesSize = 0, bits = 0;
  u8 *const table = plan.tables + appendThreads(builder ? 16 + trees[t].leafCount : 0, tablesSize);
  if (builder) table[0] = t % 2 << 4 | t / 2;
  appendThreads(builder ? trees[t].build(table + 1, plan.codes[t]) : 0, bits);
  if (threadIdx.x == 0) plan.bits = bits, plan.tablesSize = tablesSize;
  return (bits / 32 + 1) * 4;
}

// Counts the bytes of the scan's word i that a zero must follow.
__device__ inline u32 stuffing(const Plan &plan, u32 i) {
  u32 count = 0;
  for (u32 byte = 0; byte < 4; byte++) count += sampleOf(plan.words[i], byte) == 0xff;
  return count;
}

// Returns the size of the file, less the headers that all files share.
__device__ inline u32 writeScan(Plan &plan, const Scan &scan, u32 *words) {
  __shared__ u32 codes[MaxTables][Symbols];
  for (u32 t = 0; t < MaxTables; t++) codes[t][threadIdx.x] = plan.codes[t][threadIdx.x];
  const u32 lastWord = plan.bits / 32, spare = -plan.bits % 8;
  const u32 padding = spare ? ((1 << spare) - 1) << (32 - plan.bits % 32 - spare) : 0;
  for (u32 i = threadIdx.x; i <= lastWord; i += Threads) words[i] = i == lastWord ? padding : 0;
  if (threadIdx.x == 0) plan.words = words;
  __syncthreads();

  for (u32 first = 0, total = 0; first < scan.count; first += Threads) {
    const u32 block = first + threadIdx.x;
    u32 bits = 0;
    if (block < scan.count)
      scan.walk(block, [&](u32 table, u32 symbol, u32) { bits += codes[table][symbol] % 32 + symbol % 16; });
    const u32 start = appendThreads(bits, total);
    if (block >= scan.count) continue;
    u32 *next = words + start / 32, count = start % 32;
    u64 pending = 0;
    scan.walk(block, [&](u32 table, u32 symbol, u32 extra) {
      const u32 code = codes[table][symbol], length = code % 32 + symbol % 16;
      pending = pending << length | code >> 8 << symbol % 16 | extra, count += length;
      if (count >= 32) count -= 32, atomicOr(next++, u32(pending >> count));
    });
    if (count > 0) atomicOr(next, u32(pending << (32 - count)));
  }
  __syncthreads();

  u32 zeros = 0, size = 4 + plan.tablesSize + plan.scanSize() + 2;
  for (u32 i = threadIdx.x; i <= lastWord; i += Threads) zeros += stuffing(plan, i);
  appendThreads(zeros, size);
  return size;
}

__device__ inline void packFile(u8 *file, const Plan &plan, const u8 *headers, u32 before, u32 after) {
  auto append = [&](const u8 *bytes, u32 size) {
    for (u32 i = threadIdx.x; i < size; i += Threads) file[i] = bytes[i];
    file += size;
  };
  append(headers, before);
  const u32 marker = 0xffc40000 | (plan.tablesSize + 2);
  if (threadIdx.x < 4) file[threadIdx.x] = sampleOf(marker, 3 - threadIdx.x);
  file += 4;
  append(plan.tables, plan.tablesSize);
  append(headers + before, after);

  u32 size = 0;
  for (u32 first = 0; 4 * first < plan.scanSize(); first += Threads) {
    const u32 i = first + threadIdx.x, bytes = within(plan.scanSize() - 4 * i, 0, 4);
    u8 *out = file + appendThreads(bytes ? bytes + stuffing(plan, i) : 0, size);
    for (u32 byte = 0; byte < bytes; byte++) {
      const u8 value = sampleOf(plan.words[i], 3 - byte);
      *out++ = value;
      if (value == 0xff) *out++ = 0;
    }
  }
  if (threadIdx.x == 0) file[size] = 0xff, file[size + 1] = 0xd9;
}

} // namespace jpeg
