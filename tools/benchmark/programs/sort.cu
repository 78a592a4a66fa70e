// Bitonic sort: short strides in shared memory, long ones in global memory.

#include "Benchmark.h"

constexpr unsigned SPAN = 1024;

static __device__ void order(int &a, int &b, bool ascending) {
  if ((a > b) == ascending) {
    int t = a;
    a = b;
    b = t;
  }
}

// Runs the stages from firstSize to lastSize, for strides that fit one block.
__global__ void bitonicShared(int *keys, unsigned firstSize,
                              unsigned lastSize) {
  __shared__ int local[SPAN];
  keys += blockIdx.x * SPAN + threadIdx.x;
  local[threadIdx.x] = keys[0];
  local[threadIdx.x + SPAN / 2] = keys[SPAN / 2];
  unsigned pair = blockIdx.x * blockDim.x + threadIdx.x;
  for (unsigned size = firstSize; size <= lastSize; size <<= 1)
    for (unsigned stride = min(size, SPAN) / 2; stride > 0; stride >>= 1) {
      __syncthreads();
      unsigned i = 2 * threadIdx.x - (threadIdx.x & (stride - 1));
      order(local[i], local[i + stride], (pair & (size / 2)) == 0);
    }
  __syncthreads();
  keys[0] = local[threadIdx.x];
  keys[SPAN / 2] = local[threadIdx.x + SPAN / 2];
}

__global__ void bitonicGlobal(int *keys, unsigned size, unsigned stride) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x, partner = i ^ stride;
  if (partner > i)
    order(keys[i], keys[partner], (i & size) == 0);
}

BENCHMARK(sort) {
  unsigned n = trial.size(1 << 13, 1 << 21);
  auto in = trial.randomInts(n, 1 << 30);
  DeviceArray<int> unsorted(in), keys(n);
  trial.measure([&] {
    keys.copyFrom(unsorted);
    bitonicShared<<<n / SPAN, SPAN / 2>>>(keys, 2, SPAN);
    for (unsigned size = 2 * SPAN; size <= n; size <<= 1) {
      for (unsigned stride = size / 2; stride >= SPAN; stride >>= 1)
        bitonicGlobal<<<n / 256, 256>>>(keys, size, stride);
      bitonicShared<<<n / SPAN, SPAN / 2>>>(keys, size, size);
    }
  });
  auto out = keys.download();
  long difference = 0;
  for (unsigned i = 0; i < n; i++)
    difference += out[i] - in[i];
  trial.expect(difference == 0 && std::is_sorted(out.begin(), out.end()));
}
