// The program of docs/tutorial.md. Build it with -DSTEP=1, 2 or 3.
// usage: transpose [SIZE [REPEATS]]

#include <cstdio>
#include <cstdlib>
#include <vector>

#if STEP == 1
__global__ void transpose(float *out, const float *in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x;
  int y = blockIdx.y * 32 + threadIdx.y;
  out[x * n + y] = in[y * n + x];
}
#else
__global__ void transpose(float *out, const float *in, int n) {
#if STEP == 2
  __shared__ float tile[32][32];
#else
  __shared__ float tile[32][33];
#endif
  int tx = threadIdx.x, ty = threadIdx.y;
  int x0 = blockIdx.x * 32, y0 = blockIdx.y * 32;
  tile[ty][tx] = in[(y0 + ty) * n + x0 + tx];
  __syncthreads();
  out[(x0 + ty) * n + y0 + tx] = tile[tx][ty];
}
#endif

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) / 32 * 32 : 512;
  int repeats = argc > 2 ? atoi(argv[2]) : 1;
  std::vector<float> matrix(size_t(n) * n), result(matrix.size());
  for (size_t i = 0; i < matrix.size(); ++i)
    matrix[i] = i % 9973;
  size_t bytes = matrix.size() * sizeof(float);
  float *in, *out;
  cudaMalloc(&in, bytes);
  cudaMalloc(&out, bytes);
  cudaMemcpy(in, matrix.data(), bytes, cudaMemcpyHostToDevice);

  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  float best = 1e30f;
  for (int i = 0; i < repeats; ++i) {
    cudaEventRecord(start);
    transpose<<<dim3(n / 32, n / 32), dim3(32, 32)>>>(out, in, n);
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    float ms;
    cudaEventElapsedTime(&ms, start, stop);
    best = ms < best ? ms : best;
  }

  cudaMemcpy(result.data(), out, bytes, cudaMemcpyDeviceToHost);
  bool right = true;
  for (size_t i = 0; i < matrix.size(); i += 61)
    right &= result[i] == matrix[i % n * n + i / n];
  printf("%s in %.0f us\n", right ? "transposed" : "WRONG", best * 1000);
  return !right;
}
