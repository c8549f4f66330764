// The adaptive binary arithmetic coder with its raw bits, for one thread. It encodes or decodes,
// so that a layout is stated once: each method takes the value to encode, and returns the value.
#pragma once

#include "values.cuh"

struct alignas(4) BitModel {
  short bias;
  u16 seen;

  __device__ void soften() { seen = min(seen, 4); }
};

struct NumberModel {
  BitModel longer[32], first[32];

  __device__ void soften() {
    for (u32 i = 0; i < 32; i++) longer[i].soften(), first[i].soften();
  }
};

// Models lie in shared memory, with a table that spares each bit a division.
template <u32 count> struct Models {
  NumberModel numbers[count];
  u16 steps[256];

  // Run by a thread block.
  __device__ void reset() {
    for (u32 i = threadIdx.x; i < count * 32; i += blockDim.x)
      numbers[i / 32].longer[i % 32] = numbers[i / 32].first[i % 32] = {};
    for (u32 seen = threadIdx.x; seen < 256; seen += blockDim.x) steps[seen] = 65536 / (seen + 2);
    __syncthreads();
  }
};

// A Cursor reads zeros past its end, and writes nothing there.
struct Cursor {
  u8 *data;
  u32 size, position = 0;

  __device__ u32 read() { return position++ < size ? data[position - 1] : 0; }

  __device__ void write(u32 byte) {
    if (position++ < size) data[position - 1] = byte;
  }

  // Reads the size of what follows. One that is not there, or is written in over 3 bytes, is ~0.
  __device__ u32 readSize() {
    for (u32 shift = 0, value = 0; shift < 21; shift += 7) {
      const u32 byte = read();
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return position + value <= size ? value : ~0u;
    }
    return ~0u;
  }

  __device__ void writeNumber(u32 value) {
    for (; value >= 0x80; value >>= 7) write(value | 0x80);
    write(value);
  }
};

template <bool decoding> struct Stream {
  const u16 *steps;
  Cursor coded, raw;
  u32 low = 0, high = ~0u, code = 0;
  u64 pending = 0; // raw bits
  u32 pendingCount = 0;

  __device__ u32 bits(u32 value, u32 n) {
    const u32 mask = (1u << n) - 1;
    if constexpr (!decoding) {
      pending |= u64(value & mask) << pendingCount;
#pragma unroll 1
      for (pendingCount += n; pendingCount >= 8; pendingCount -= 8, pending >>= 8) raw.write(pending);
    } else {
#pragma unroll 1
      for (; pendingCount < n; pendingCount += 8) pending |= u64(raw.read()) << pendingCount;
      value = pending;
      pending >>= n, pendingCount -= n;
    }
    return value & mask;
  }

  __device__ bool bit(BitModel &model, bool one) {
    const BitModel m = model;
    const u32 middle = low + __umulhi(high - low, u32(m.bias + 32768) << 16);
    if (decoding) one = code <= middle;
    if (one) high = middle;
    else low = middle + 1;
    model = {short(m.bias + (((one ? 32767 : -32767) - m.bias) * steps[m.seen] >> 16)),
             u16(min(m.seen + 1, 255))};
#pragma unroll 1
    for (; (low ^ high) >> 24 == 0; low <<= 8, high = high << 8 | 0xff) {
      if (decoding) code = code << 8 | coded.read();
      else coded.write(low >> 24);
    }
    return one;
  }

  __device__ u32 number(NumberModel &m, u32 value) {
    const u32 wanted = bitLength(++value >> 1);
    u32 length = 0;
#pragma unroll 1
    while (length < 31 && bit(m.longer[length], length < wanted)) length++;
    if (length == 0) return 0;
    const u32 top = 2 | bit(m.first[length], value >> (length - 1) & 1);
    return (top << (length - 1) | bits(value, length - 1)) - 1;
  }

  __device__ int signedNumber(NumberModel &m, int value) {
    const u32 folded = number(m, u32(value) << 1 ^ value >> 31);
    return folded >> 1 ^ -(folded & 1);
  }
};

struct Encoder : Stream<false> {
  SectionState &state;

  __device__ Encoder(const u16 *steps, SectionState &state)
      : Stream{steps, {state.coded, MaxStreamHalf}, {state.raw, MaxStreamHalf}}, state(state) {}

  // Returns whether the stream had room.
  __device__ bool end() {
    coded.write((low >> 24) + 1);
    bits(0, 7);
    state.codedSize = coded.position, state.rawSize = raw.position;
    return max(coded.position, raw.position) <= MaxStreamHalf;
  }
};

struct Decoder : Stream<true> {
  // A stream that overruns its section is taken as empty, and cannot end soundly.
  __device__ Decoder(const u16 *steps, Frame &f, const Section &s) : Stream{steps} {
    Cursor data = {f.packed() + s.dataOffset, s.dataSize};
    if (const u32 size = data.readSize(); size != ~0u) {
      coded = {data.data + data.position, size};
      raw = {coded.data + size, data.size - data.position - size};
    }
    for (u32 i = 0; i < 4; i++) code = code << 8 | coded.read();
  }

  // Returns whether the stream was sound. What follows it remains in raw.
  __device__ bool end() const { return coded.position == coded.size + 3 && raw.position <= raw.size; }
};
