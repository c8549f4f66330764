// Times the 21 nvJPEG calls that one family takes, one after another: a colour base and twenty
// grey residuals. Nothing else of the codec is counted, so these rates are upper bounds.
//
// usage: nvjpeg BASE.jpg RESIDUAL.jpg

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <nvjpeg.h>
#include <vector>

#define CHECK(call)                                                                                          \
  if (int status = (call)) std::fprintf(stderr, "%s: error %d\n", #call, status), std::exit(1)

struct Tile {
  nvjpegHandle_t library;
  std::vector<unsigned char> file, encoded;
  nvjpegJpegState_t decoder;
  nvjpegEncoderState_t encoder;
  nvjpegEncoderParams_t parameters;
  nvjpegChromaSubsampling_t sampling;
  nvjpegImage_t image{};
  int components, width[NVJPEG_MAX_COMPONENT], height[NVJPEG_MAX_COMPONENT];

  Tile(nvjpegHandle_t library, const char *path, int quality) : library(library), encoded(1 << 22) {
    std::ifstream in(path, std::ios::binary);
    file.assign(std::istreambuf_iterator<char>(in), {});
    CHECK(nvjpegGetImageInfo(library, file.data(), file.size(), &components, &sampling, width, height));
    for (int c = 0; c < components; c++) {
      CHECK(cudaMalloc(&image.channel[c], width[c] * height[c]));
      image.pitch[c] = width[c];
    }
    CHECK(nvjpegJpegStateCreate(library, &decoder));
    CHECK(nvjpegEncoderStateCreate(library, &encoder, nullptr));
    CHECK(nvjpegEncoderParamsCreate(library, &parameters, nullptr));
    CHECK(nvjpegEncoderParamsSetQuality(parameters, quality, nullptr));
    CHECK(nvjpegEncoderParamsSetSamplingFactors(parameters, sampling, nullptr));
  }

  void decode() {
    CHECK(nvjpegDecode(library, decoder, file.data(), file.size(), NVJPEG_OUTPUT_UNCHANGED, &image, nullptr));
    CHECK(cudaStreamSynchronize(nullptr));
  }

  void encode() {
    size_t size = encoded.size();
    CHECK(nvjpegEncodeYUV(library, encoder, parameters, &image, sampling, width[0], height[0], nullptr));
    CHECK(nvjpegEncodeRetrieveBitstream(library, encoder, encoded.data(), &size, nullptr));
    CHECK(cudaStreamSynchronize(nullptr));
  }
};

static double familiesASecond(Tile &base, Tile &residual, void (Tile::*call)()) {
  constexpr int WarmUp = 10, Families = 200, Residuals = 20;
  auto start = std::chrono::steady_clock::now();
  for (int family = -WarmUp; family < Families; family++) {
    if (family == 0) start = std::chrono::steady_clock::now();
    (base.*call)();
    for (int i = 0; i < Residuals; i++) (residual.*call)();
  }
  return Families / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int main(int count, char **arguments) {
  if (count != 3) return std::fputs("usage: nvjpeg BASE.jpg RESIDUAL.jpg\n", stderr), 2;
  nvjpegHandle_t library;
  CHECK(nvjpegCreateSimple(&library));
  Tile base(library, arguments[1], 95), residual(library, arguments[2], 50);
  const double decoding = familiesASecond(base, residual, &Tile::decode);
  const double encoding = familiesASecond(base, residual, &Tile::encode);
  std::printf("nvJPEG, families/s: 21 encodes %.0f, 21 decodes %.0f, both %.0f\n", encoding, decoding,
              1 / (1 / encoding + 1 / decoding));
}
