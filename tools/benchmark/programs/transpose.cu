// A tiled transpose, and a tensor permutation by division and remainder.

#include "Benchmark.h"

constexpr int TILE = 32, ROWS = 8;

__global__ void transposeTiled(float *out, const float *in, int width,
                               int height) {
  __shared__ float tile[TILE][TILE + 1];
  int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
  for (int j = 0; j < TILE; j += ROWS)
    if (x < width && y + j < height)
      tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * width + x];
  __syncthreads();
  x = blockIdx.y * TILE + threadIdx.x;
  y = blockIdx.x * TILE + threadIdx.y;
  for (int j = 0; j < TILE; j += ROWS)
    if (x < height && y + j < width)
      out[(y + j) * height + x] = tile[threadIdx.x][threadIdx.y + j];
}

__global__ void nchwToNhwc(float *out, const float *in, int images,
                           int channels, int pixels) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= images * channels * pixels)
    return;
  int c = i % channels, p = i / channels % pixels, n = i / (channels * pixels);
  out[i] = in[(n * channels + c) * pixels + p];
}

BENCHMARK(transpose) {
  int images = trial.size(20, 500), channels = 6,
      pixels = trial.size(300, 4100);
  int height = images * channels, n = height * pixels;
  auto in = trial.randomFloats(n);
  DeviceArray<float> din(in), dt(n), dp(n);
  trial.measure([&] {
    transposeTiled<<<dim3(divUp(pixels, TILE), divUp(height, TILE)),
                     dim3(TILE, ROWS)>>>(dt, din, pixels, height);
    nchwToNhwc<<<divUp(n, 256), 256>>>(dp, din, images, channels, pixels);
  });
  auto transposed = dt.download(), permuted = dp.download();
  for (int i = n - 1; i >= 0; i -= 101) {
    int row = i / pixels, p = i % pixels;
    trial.expect(transposed[p * height + row] == in[i]);
    trial.expect(
        permuted[(row / channels * pixels + p) * channels + row % channels] ==
        in[i]);
  }
}
