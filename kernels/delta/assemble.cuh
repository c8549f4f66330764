// Joins a difference's lists, streams and parts into the packed content.
#pragma once

#include "../frames/rans_table.cuh"
#include "stream.cuh"

namespace assemble {

__device__ inline u32 numberSize(u32 value) { return divideUp(bitLength(value | 1), 7); }

__device__ inline u32 partSize(const PartState &part) { return rans::StatesSize + part.size; }

__device__ inline u32 sectionSize(const Scratch &x, u32 i) {
  const Section &section = x.plan.sections[i];
  u32 size = numberSize(x.sections[i].codedSize) + x.sections[i].codedSize + x.sections[i].rawSize;
  for (u32 p = 0; p < section.partCount; p++) {
    const u32 part = partSize(x.parts[section.firstPart + p]);
    size += part + (p + 1 < section.partCount ? numberSize(part) : 0);
  }
  return size;
}

// Writes the numbers, lists the copies that fill the places between them, and returns the size.
// Run by one thread.
__device__ inline u32 layOut(Frame &f, Scratch &x) {
  Cursor out = {f.packed(), f.contentLength};
  u32 copies = 0;
  auto copy = [&](const void *from, u32 size) {
    x.copies[copies++] = {out.position, u32(static_cast<const u8 *>(from) - reinterpret_cast<u8 *>(&x)),
                          size};
    out.position += size;
  };
  u64 check = 0;
  for (u32 piece = 0; piece < f.pieceCount; piece++) {
    const Hash &hash = f.nodes[f.spans[piece].firstLeaf];
    check = check * 0x9e3779b97f4a7c15 + (u64(hash.words[1]) << 32 | hash.words[0]);
  }
  for (u32 i = 0; i < 8; i++) out.write(check >> 8 * i);
  copy(x.lists, x.plan.extentsSize);
  out.writeNumber(x.plan.sectionCount);
  for (u32 i = 0; i < x.plan.sectionCount; i++) {
    out.write(x.plan.sections[i].method), out.write(x.plan.sections[i].type);
    out.writeNumber(sectionSize(x, i));
  }
  copy(x.lists + x.plan.extentsSize, x.plan.runsSize);
  for (u32 i = 0; i < x.plan.sectionCount; i++) {
    const Section &section = x.plan.sections[i];
    const SectionState &state = x.sections[i];
    out.writeNumber(state.codedSize);
    copy(state.coded, state.codedSize), copy(state.raw, state.rawSize);
    for (u32 p = 0; p < section.partCount; p++) {
      const PartState &part = x.parts[section.firstPart + p];
      if (p + 1 < section.partCount) out.writeNumber(partSize(part));
      copy(part.states, rans::StatesSize), copy(x.words + part.offset, part.size);
    }
  }
  x.copyCount = copies;
  return out.position;
}

// Run by a thread block. The bytes around the whole vectors belong to other copies.
__device__ inline void copy(Frame &f, const Scratch &x, const Copy c) {
  const u8 *scratch = reinterpret_cast<const u8 *>(&x);
  u8 *out = f.packed() + c.to;
  const u32 head = min(-c.to % 16, c.size), body = (c.size - head) / 16 * 16;
  writeVectors(out + head, body,
               [&](u32 offset) { return unalignedVector(scratch, c.from + head + offset); });
  if (const u32 i = threadIdx.x < head ? threadIdx.x : threadIdx.x + body; i < c.size)
    out[i] = scratch[c.from + i];
}

} // namespace assemble
