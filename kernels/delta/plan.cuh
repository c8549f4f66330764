// What the host tells the kernels about a difference, and the memory in which they work on it.
// accel/internal/cuda/delta_layout.go mirrors what the static_asserts pin down.
#pragma once

#include "../frames/frame.cuh"

// A frame that exceeds one of these is the CPU's work.
constexpr u32 MaxSections = 16;
constexpr u32 MaxSegments = 2048;
constexpr u32 MaxRuns = 2048;
constexpr u32 MaxLists = 32 << 10;      // bytes of the lists of extents and runs
constexpr u32 MaxStreamHalf = 16 << 10; // bytes of a stream's arithmetic code, or of its raw bits

// These are the format's.
constexpr u32 Contexts = 16;
constexpr int MaxFloor = 512;
constexpr u32 MaxChanges = 4096;
constexpr u32 GroupValues = 1024;
constexpr u32 PartValues = 64 * GroupValues;

constexpr u32 MaxGroups = ChunkSize / GroupValues;
constexpr u32 MaxParts = ChunkSize / PartValues + MaxSections;
constexpr u32 ArraysSize = ChunkSize + MaxSections * 64 * 4;

enum Method : u32 { Sparse, Dense };

// A Segment is some values of the content, whose changes the host needs to make its plan.
struct Segment {
  u32 start, length, valueSize, changes;
};

struct Segments {
  u32 count;
  Segment list[MaxSegments];
};

struct Section {
  u32 method, type, valueSize, exponentBits;
  u32 offset, count;        // of its values in the arrays, with their padding
  u32 firstPart, partCount; // if it is dense
  u32 dataOffset, dataSize; // in the packed content, while opening
};

// A Move says where bytes come from, up to the next Move's place.
struct Move {
  u32 to, from;
};
constexpr u32 Zeros = ~0u; // as Move::from

struct Plan {
  u32 sectionCount, partCount;
  u32 gatherCount, scatterCount; // of the moves into the arrays, and of those back, which follow them
  u32 arraysSize;
  u32 extentsSize, runsSize; // in Scratch::lists
  u32 sizeLimit;             // from which the CPU is to try another codec
  Section sections[MaxSections];
  u32 sectionOfPart[MaxParts];
  Move moves[2 * MaxRuns + MaxSections + 2];
};

// A Change is a value of a sparse section that differs from its base.
struct alignas(8) Change {
  u32 rank : 20, context : 4, down : 1, flip : 1; // the rank is among the values of the context
  u32 distance;
};

struct alignas(16) DenseModel {
  u16 frequencies[Contexts][Symbols];
  short floors[MaxGroups];
};

struct SectionState {
  union {
    Change changes[MaxChanges];
    DenseModel model;
  };
  u8 coded[MaxStreamHalf], raw[MaxStreamHalf]; // its stream, while sealing
  u32 codedSize, rawSize;
  bool sound; // its model has been decoded
};

// A PartState locates a part's words in Scratch::words while sealing, and its data in the
// packed content while opening.
struct PartState {
  u32 offset, size;
  u32 states[WarpSize];
};

// A Copy takes bytes from the scratch memory to the packed content.
struct Copy {
  u32 to, from, size;
};
constexpr u32 MaxCopies = 2 + 2 * MaxSections + 2 * MaxParts;

struct alignas(256) Scratch {
  Plan plan;
  Segments segments;
  u8 lists[MaxLists];
  alignas(256) u8 content[ArraysSize], base[ArraysSize]; // the arrays: one section after another
  u8 words[ArraysSize];                                  // a part has as much room as its values take
  SectionState sections[MaxSections];
  PartState parts[MaxParts];
  Copy copies[MaxCopies];
  u32 copyCount;
};
static_assert(sizeof(Plan) == 33712 && offsetof(Scratch, lists) == 66484, "see delta_layout.go");
static_assert(sizeof(Scratch) == 4311808, "see delta_layout.go");
