// Times the codecs of nvCOMP that its arguments name (ans, lz4, zstd), at their defaults, on
// 256 MiB from standard input, in the way that accel/internal/cuda times warp's coders. It is
// a peer for benchmarks, not part of warp.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include <nvcomp/ans.h>
#include <nvcomp/lz4.h>
#include <nvcomp/zstd.h>

constexpr size_t BlockSize = 64 << 10, Blocks = 4096, SmallBatch = 256, Size = Blocks * BlockSize;

static void check(int status, const char *what) {
  if (status == 0) return;
  fprintf(stderr, "%s: status %d\n", what, status);
  exit(1);
}

template <typename T> static T *allocate(size_t count) {
  T *memory;
  check(cudaMalloc(&memory, count * sizeof(T)), "cudaMalloc");
  return memory;
}

template <typename T> static T *upload(const std::vector<T> &values) {
  T *memory = allocate<T>(values.size());
  check(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyDefault), "upload");
  return memory;
}

template <typename T> static std::vector<T> download(const T *memory, size_t count) {
  std::vector<T> values(count);
  check(cudaMemcpy(values.data(), memory, count * sizeof(T), cudaMemcpyDefault), "download");
  return values;
}

static void **blocksOf(char *memory, size_t stride) {
  std::vector<void *> pointers;
  for (size_t i = 0; i < Blocks; i++) pointers.push_back(memory + i * stride);
  return upload(pointers);
}

template <typename Queue> static double rate(size_t batch, Queue queue) {
  auto timed = [&](int repeats) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; i++)
      for (size_t first = 0; first < Blocks; first += batch) check(queue(first, batch), "nvCOMP");
    check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  timed(1);
  const int repeats = 1 + 0.03 / timed(1);
  return Size * repeats / timed(repeats) / 1e9;
}

// nvCOMP has the same functions for every codec, under different names.
#define MEASURE(Codec, name, data)                                                                           \
  measure(name, data, nvcompBatched##Codec##CompressDefaultOpts,                                             \
          nvcompBatched##Codec##DecompressDefaultOpts, nvcompBatched##Codec##CompressGetMaxOutputChunkSize,  \
          nvcompBatched##Codec##CompressGetTempSizeAsync, nvcompBatched##Codec##DecompressGetTempSizeAsync,  \
          nvcompBatched##Codec##CompressAsync, nvcompBatched##Codec##DecompressAsync)

static void measure(const char *name, const std::vector<char> &data, auto encodeOptions, auto decodeOptions,
                    auto maxOutput, auto encodeTemp, auto decodeTemp, auto encode, auto decode) {
  size_t room, encodeBytes, decodeBytes;
  check(maxOutput(BlockSize, encodeOptions, &room), "output size");
  check(encodeTemp(Blocks, BlockSize, encodeOptions, &encodeBytes, Size), "scratch size");
  check(decodeTemp(Blocks, BlockSize, decodeOptions, &decodeBytes, Size), "scratch size");
  room = (room + 255) / 256 * 256;
  char *temp = allocate<char>(encodeBytes + decodeBytes + 1), *result = allocate<char>(Size);
  void **in = blocksOf(upload(data), BlockSize), **out = blocksOf(result, BlockSize);
  void **coded = blocksOf(allocate<char>(Blocks * room), room);
  size_t *lengths = upload(std::vector<size_t>(Blocks, BlockSize));
  size_t *sizes = allocate<size_t>(Blocks), *decoded = allocate<size_t>(Blocks);
  nvcompStatus_t *statuses = allocate<nvcompStatus_t>(Blocks);

  for (const size_t batch : {Blocks, SmallBatch}) {
    const char *suffix = batch == Blocks ? "" : "16";
    printf("%f %s-encode%s-GB/s\n",
           rate(batch,
                [&](size_t i, size_t count) {
                  return encode(in + i, lengths + i, BlockSize, count, temp, encodeBytes, coded + i,
                                sizes + i, encodeOptions, statuses + i, nullptr);
                }),
           name, suffix);
    printf("%f %s-decode%s-GB/s\n",
           rate(batch,
                [&](size_t i, size_t count) {
                  return decode(coded + i, sizes + i, lengths + i, decoded + i, count, temp, decodeBytes,
                                out + i, decodeOptions, statuses + i, nullptr);
                }),
           name, suffix);
  }
  check(download(result, Size) != data, "round trip");
  double total = 0;
  for (const size_t size : download(sizes, Blocks)) total += size;
  printf("%f %s-size\n", total / Size, name);
}

int main(int count, char **arguments) {
  std::vector<char> data(Size);
  check(fread(data.data(), 1, Size, stdin) != Size, "reading 256 MiB");
  for (const std::string &name : std::vector<std::string>(arguments + 1, arguments + count)) {
    if (name == "ans") MEASURE(ANS, "ans", data);
    else if (name == "lz4") MEASURE(LZ4, "lz4", data);
    else if (name == "zstd") MEASURE(Zstd, "zstd", data);
    else check(1, "unknown codec");
  }
}
