// Layer normalisation with a warp to a row.

#include "Benchmark.h"

static __device__ float warpAllSum(float value) {
  for (int mask = 16; mask > 0; mask >>= 1)
    value += __shfl_xor_sync(0xffffffff, value, mask);
  return value;
}

__global__ void __launch_bounds__(256)
    normalizeRows(float *__restrict__ out, const float *__restrict__ in,
                  const float *__restrict__ gain, int rows, int cols) {
  int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32;
  int lane = threadIdx.x % 32;
  if (row >= rows)
    return;
  in += (int64_t)row * cols;
  out += (int64_t)row * cols;
  float sum = 0, squares = 0;
  for (int c = lane; c < cols; c += 32) {
    sum += in[c];
    squares += in[c] * in[c];
  }
  float mean = warpAllSum(sum) / cols;
  float scale = rsqrtf(warpAllSum(squares) / cols - mean * mean + 1e-5f);
  for (int c = lane; c < cols; c += 32)
    out[c] = (in[c] - mean) * scale * gain[c];
}

BENCHMARK(layernorm) {
  int rows = trial.size(100, 16000), cols = trial.size(200, 768);
  auto in = trial.randomFloats(rows * cols), gain = trial.randomFloats(cols);
  DeviceArray<float> din(in), dgain(gain), dout(rows * cols);
  trial.measure([&] {
    normalizeRows<<<divUp(rows, 8), 256>>>(dout, din, dgain, rows, cols);
  });
  auto out = dout.download();
  for (int row = rows - 1; row >= 0; row -= 33) {
    const float *x = &in[row * cols];
    double mean = 0, variance = 0;
    for (int c = 0; c < cols; c++)
      mean += x[c] / cols;
    for (int c = 0; c < cols; c++)
      variance += (x[c] - mean) * (x[c] - mean) / cols;
    for (int c = 0; c < cols; c++)
      trial.expectNear(out[row * cols + c],
                       (x[c] - mean) / std::sqrt(variance + 1e-5) * gain[c]);
  }
}
