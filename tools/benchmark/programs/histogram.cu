// Histograms in shared memory: of bytes, and of labels with a run-time bin
// count.

#include "Benchmark.h"

__global__ void byteHistogram(const unsigned char *data, int n,
                              unsigned *bins) {
  __shared__ unsigned local[256];
  for (int i = threadIdx.x; i < 256; i += blockDim.x)
    local[i] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n;
       i += blockDim.x * gridDim.x)
    atomicAdd(&local[data[i]], 1);
  __syncthreads();
  for (int i = threadIdx.x; i < 256; i += blockDim.x)
    atomicAdd(&bins[i], local[i]);
}

__global__ void labelHistogram(const int *labels, int n, unsigned *bins,
                               int binCount) {
  extern __shared__ unsigned counts[];
  for (int i = threadIdx.x; i < binCount; i += blockDim.x)
    counts[i] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n;
       i += blockDim.x * gridDim.x)
    atomicAdd(&counts[labels[i]], 1);
  __syncthreads();
  for (int i = threadIdx.x; i < binCount; i += blockDim.x)
    if (counts[i])
      atomicAdd(&bins[i], counts[i]);
}

BENCHMARK(histogram) {
  int n = trial.size(60000, 16000000), binCount = 1000;
  int blocks = std::min(divUp(n, 1024), 1024);
  auto labels = trial.randomInts(n, binCount);
  std::vector<unsigned char> bytes(labels.begin(), labels.end());
  DeviceArray<int> dlabels(labels);
  DeviceArray<unsigned char> dbytes(bytes);
  DeviceArray<unsigned> byteBins(256), labelBins(binCount);
  trial.measure([&] {
    byteBins.clear();
    labelBins.clear();
    byteHistogram<<<blocks, 256>>>(dbytes, n, byteBins);
    labelHistogram<<<blocks, 256, binCount * sizeof(unsigned)>>>(
        dlabels, n, labelBins, binCount);
  });
  std::vector<unsigned> byByte(256), byLabel(binCount);
  for (int i = 0; i < n; i++) {
    byByte[bytes[i]]++;
    byLabel[labels[i]]++;
  }
  trial.expect(byteBins.download() == byByte);
  trial.expect(labelBins.download() == byLabel);
}
