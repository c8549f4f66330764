// The constants of Zstandard (RFC 8878).
#pragma once

#include "../frames/frame.cuh"

namespace zstd {

constexpr u32 Magic = 0xfd2fb528;
constexpr u32 BlockHeaderSize = 3;
constexpr u32 MaxBlockLength = 128 << 10;
constexpr u32 JumpTableSize = 6;   // the sizes of the first three of four Huffman streams
constexpr u32 DirectWeights = 128; // the most that need no FSE, and the bound on their size with it
constexpr u32 MaxWeightsLog = 6;

enum BlockType : u32 { RawBlock, RleBlock, CompressedBlock };
enum LiteralsType : u32 { RawLiterals, RleLiterals, HuffmanLiterals, TreelessLiterals };
enum TableMode : u32 { PredefinedTable, RleTable, FseTable, RepeatedTable };

// The numbers that make up a sequence. Each is coded as a symbol and extra bits.
enum Field : u32 { LiteralLength, Offset, MatchLength, Fields };
constexpr u32 FieldSymbols = 2 * WarpSize;

// An Offset up to this repeats a recent distance. A larger one is a distance plus this.
constexpr u32 Repeats = 3;

struct FieldFormat {
  u8 symbols, least, maxLog, predefinedLog;
  u8 extraBits[FieldSymbols];
  signed char predefined[FieldSymbols];
};

// clang-format off
__device__ const FieldFormat formats[Fields] = {
    {36, 0, 9, 6,
     {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12,
      13, 14, 15, 16},
     {4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1,
      -1, -1, -1, -1}},
    {29, 1, 8, 5,
     {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28},
     {1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1}},
    {53, 3, 9, 6,
     {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
      1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16},
     {1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
      1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1}}};
// clang-format on

// Baselines are the least value that each symbol stands for.
struct Baselines {
  u32 of[Fields][FieldSymbols];

  // Run by a warp.
  __device__ void fill() {
    for (u32 field = 0; field < Fields; field++) {
      u32 next = formats[field].least;
      for (u32 symbol = laneIndex(); symbol < FieldSymbols; symbol += WarpSize)
        of[field][symbol] = warpAppend(1u << formats[field].extraBits[symbol], next);
    }
    __syncwarp();
  }
};

__device__ inline u32 modeShift(u32 field) { return 6 - 2 * field; }

} // namespace zstd
