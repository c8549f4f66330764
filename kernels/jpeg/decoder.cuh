// One thread's Huffman decoder, which reads scan data as it lies in the content.
#pragma once

#include "layout.cuh"

namespace jpeg {

// Reads bits, and passes over the zero after each 0xff. A position counts that zero's bits too.
struct BitReader {
  const u8 *data;
  u32 next;
  u64 window = 0; // its top count bits come before data[next]
  u32 count = 0;
  u32 stuffed = 0; // a bit for each byte that has entered the window, set if it was 0xff

  __device__ BitReader(const u8 *data, u32 position) : data(data), next(position / 8) {
    peek();
    skip(position % 8);
  }

  __device__ u32 position() const {
    return 8 * (next - __popc(stuffed & ((1 << divideUp(count, 8)) - 1))) - count;
  }

  __device__ u32 peek() {
    if (count >= 32) return window >> 32;
    u32 word = __byte_perm(unalignedWord(data, next), 0, 0x0123);
    if ((~word - 0x01010101) & word & 0x80808080) {
#pragma unroll 1
      for (u32 i = 0; i < 4; i++) {
        const u32 byte = data[next];
        word = word << 8 | byte, stuffed = stuffed << 1 | (byte == 0xff), next += 1 + (byte == 0xff);
      }
    } else {
      stuffed <<= 4, next += 4;
    }
    window |= u64(word) << (32 - count), count += 32;
    return window >> 32;
  }

  __device__ void skip(u32 bits) { window <<= bits, count -= bits; }
};

enum Step { WithinBlock, BlockDone, Fault };

// A Decoder takes one symbol at a time, so that the lanes of a warp need not wait for each other's
// blocks. It knows no end: its caller looks after each MCU at the latest, which takes under 5 KiB.
struct Decoder {
  BitReader bits;
  const Layout &layout;
  const Codes *codes;
  u32 period;
  u32 index = 0, k = 0; // of the slot, and of the next coefficient
  Slot slot;
  bool afterZeros = false;

  // It starts at the first slot, and returns there after period blocks.
  __device__ Decoder(const u8 *data, u32 position, const Layout &layout, const Codes *codes, u32 period)
      : bits(data, position), layout(layout), codes(codes), period(period), slot(layout.slots[0]) {}

  // Calls visit(k, value) for a DC difference or an AC coefficient. A fault is what
  // internal/jpegpack/read.go refuses, and also leads back to the first slot.
  template <class Visit> __device__ Step step(Visit visit) {
    const u32 top = bits.peek(), entry = codes[k == 0 ? slot.dc : slot.ac].decoding.find(top);
    const u32 length = max(entry >> 8, 1u), symbol = entry & 0xff, size = symbol % 16, extra = top << length;
    const bool dc = k == 0, hasValue = dc || size > 0, last = !dc && symbol == EndOfBlock;
    bits.skip(length + size);
    k += symbol / 16;
    const bool fault = entry == 0 || (dc         ? k > 0
                                      : hasValue ? k > 63
                                      : last     ? afterZeros
                                                 : symbol != SixteenZeros || k >= 63);
    afterZeros = !hasValue;
    if (hasValue && !fault) visit(k, __funnelshift_l(extra, 0, size) + (extra >> 31 ? 0 : 1 - (1 << size)));
    if (++k < 64 && !last && !fault) return WithinBlock;
    k = 0, index = fault || index + 1 == period ? 0 : index + 1;
    slot = layout.slots[index];
    return fault ? Fault : BlockDone;
  }

  __device__ Step step() {
    return step([](u32, int) {});
  }
};

} // namespace jpeg
