// A work-efficient exclusive scan, padded against bank conflicts, in three
// levels.

#include "Benchmark.h"

constexpr int THREADS = 256, CHUNK = 2 * THREADS;
#define PAD(i) ((i) + ((i) >> 5))

__global__ void scanChunks(const int *in, int *out, int *totals, int n) {
  __shared__ int temp[PAD(CHUNK)];
  int tid = threadIdx.x, base = blockIdx.x * CHUNK;
  for (int i = tid; i < CHUNK; i += THREADS)
    temp[PAD(i)] = base + i < n ? in[base + i] : 0;

  int offset = 1;
  for (int d = CHUNK >> 1; d > 0; d >>= 1) {
    __syncthreads();
    if (tid < d) {
      int left = offset * (2 * tid + 1) - 1, right = offset * (2 * tid + 2) - 1;
      temp[PAD(right)] += temp[PAD(left)];
    }
    offset *= 2;
  }
  if (tid == 0) {
    totals[blockIdx.x] = temp[PAD(CHUNK - 1)];
    temp[PAD(CHUNK - 1)] = 0;
  }
  for (int d = 1; d < CHUNK; d *= 2) {
    offset >>= 1;
    __syncthreads();
    if (tid < d) {
      int left = offset * (2 * tid + 1) - 1, right = offset * (2 * tid + 2) - 1;
      int carried = temp[PAD(left)];
      temp[PAD(left)] = temp[PAD(right)];
      temp[PAD(right)] += carried;
    }
  }
  __syncthreads();
  for (int i = tid; i < CHUNK; i += THREADS)
    if (base + i < n)
      out[base + i] = temp[PAD(i)];
}

__global__ void addOffsets(int *data, const int *offsets, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    data[i] += offsets[i / CHUNK];
}

static void exclusiveScan(const int *in, int *out, int *scratch, int n) {
  int chunks = divUp(n, CHUNK);
  scanChunks<<<chunks, THREADS>>>(in, out, scratch, n);
  if (chunks == 1)
    return;
  exclusiveScan(scratch, scratch, scratch + chunks, chunks);
  addOffsets<<<divUp(n, THREADS), THREADS>>>(out, scratch, n);
}

BENCHMARK(scan) {
  int n = trial.size(40000, 12000000);
  auto in = trial.randomInts(n, 100);
  DeviceArray<int> din(in), dout(n), scratch(n / THREADS + 3);
  trial.measure([&] { exclusiveScan(din, dout, scratch, n); });
  auto out = dout.download();
  for (int i = 0, sum = 0; i < n; sum += in[i++])
    trial.expect(out[i] == sum);
}
