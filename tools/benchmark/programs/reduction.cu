// A sum in two passes: a halving tree in dynamic shared memory, then shuffles.

#include "Benchmark.h"

__global__ void sumTree(const int *in, int *partial, unsigned n) {
  extern __shared__ int sums[];
  unsigned tid = threadIdx.x;
  int sum = 0;
  for (unsigned i = blockIdx.x * blockDim.x * 2 + tid; i < n;
       i += gridDim.x * blockDim.x * 2) {
    sum += in[i];
    if (i + blockDim.x < n)
      sum += in[i + blockDim.x];
  }
  sums[tid] = sum;
  __syncthreads();
  for (unsigned s = blockDim.x / 2; s > 0; s >>= 1) {
    if (tid < s)
      sums[tid] += sums[tid + s];
    __syncthreads();
  }
  if (tid == 0)
    partial[blockIdx.x] = sums[0];
}

static __device__ int warpSum(int value) {
  for (int offset = warpSize / 2; offset > 0; offset /= 2)
    value += __shfl_down_sync(0xffffffff, value, offset);
  return value;
}

__global__ void sumShuffle(const int *in, int *total, int n) {
  __shared__ int warpSums[32];
  int lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize, sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    sum += in[i];
  sum = warpSum(sum);
  if (lane == 0)
    warpSums[warp] = sum;
  __syncthreads();
  if (warp == 0) {
    sum = warpSum(lane < blockDim.x / warpSize ? warpSums[lane] : 0);
    if (lane == 0)
      *total = sum;
  }
}

BENCHMARK(reduction) {
  int n = trial.size(70001, 30000001);
  int blocks = std::min(divUp(n, 512), 2048);
  auto in = trial.randomInts(n, 50);
  DeviceArray<int> din(in), partial(blocks), total(1);
  trial.measure([&] {
    sumTree<<<blocks, 256, 256 * sizeof(int)>>>(din, partial, n);
    sumShuffle<<<1, 512>>>(partial, total, blocks);
  });
  int sum = 0;
  for (int value : in)
    sum += value;
  trial.expect(total.download()[0] == sum);
}
