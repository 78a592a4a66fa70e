// Averages each sample with its right-hand neighbour. The last sample has none,
// so one thread reads past the buffer. On a GPU that goes unnoticed.
//
//   kernproof run examples/blur.cu      finds it by running the program
//   kernproof check examples/blur.cu    finds it without running anything

#include <cstdio>
#include <vector>

__global__ void blur(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = (in[i] + in[i + 1]) / 2;
}

int main() {
  const int n = 1000;
  std::vector<float> samples(n, 1.0f);
  float *in, *out;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&out, n * sizeof(float));
  cudaMemcpy(in, samples.data(), n * sizeof(float), cudaMemcpyHostToDevice);

  blur<<<(n + 255) / 256, 256>>>(in, out, n);

  cudaMemcpy(samples.data(), out, n * sizeof(float), cudaMemcpyDeviceToHost);
  printf("first sample: %g\n", samples[0]);
  cudaFree(in);
  cudaFree(out);
}
