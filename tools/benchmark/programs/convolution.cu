// An image filter with clamped edges, constant weights and an image passed by
// value.

#include "Benchmark.h"

constexpr int MAX_RADIUS = 4;
__constant__ float filterWeights[(2 * MAX_RADIUS + 1) * (2 * MAX_RADIUS + 1)];

struct Image {
  float *pixels;
  int width, height;

  __host__ __device__ float &at(int x, int y) const {
    return pixels[y * width + x];
  }
};

__global__ void filterImage(Image in, Image out, int radius) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= out.width || y >= out.height)
    return;
  float sum = 0;
  for (int dy = -radius; dy <= radius; dy++)
    for (int dx = -radius; dx <= radius; dx++)
      sum += filterWeights[(dy + radius) * (2 * radius + 1) + dx + radius] *
             in.at(min(max(x + dx, 0), in.width - 1),
                   min(max(y + dy, 0), in.height - 1));
  out.at(x, y) = sum;
}

BENCHMARK(convolution) {
  int width = trial.size(200, 3840), height = trial.size(150, 2160);
  int radius = 2, side = 2 * radius + 1;
  auto in = trial.randomFloats(width * height);
  auto weights = trial.randomFloats(side * side);
  check(cudaMemcpyToSymbol(filterWeights, weights.data(),
                           weights.size() * sizeof(float)));
  DeviceArray<float> din(in), dout(width * height);
  trial.measure([&] {
    filterImage<<<dim3(divUp(width, 32), divUp(height, 8)), dim3(32, 8)>>>(
        {din, width, height}, {dout, width, height}, radius);
  });
  auto out = dout.download();
  Image source{in.data(), width, height};
  for (int i = 0; i < width * height; i += 211) {
    double sum = 0;
    for (int w = 0; w < side * side; w++)
      sum +=
          weights[w] *
          source.at(std::clamp(i % width + w % side - radius, 0, width - 1),
                    std::clamp(i / width + w / side - radius, 0, height - 1));
    trial.expectNear(out[i], sum);
  }
}
