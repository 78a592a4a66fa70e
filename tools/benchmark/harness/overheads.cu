// What a checker costs outside kernels: host time for a launch, device memory.

#include "Benchmark.h"

#include <chrono>
#include <cstdio>

__global__ void overheadAdd(const float *a, const float *b, float *c, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    c[i] = a[i] + b[i];
}

__global__ void overheadMatmul(const float *a, const float *b, float *c, int m,
                               int n, int k) {
  __shared__ float as[16][16], bs[16][16];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * 16 + ty, col = blockIdx.x * 16 + tx;
  float sum = 0;
  for (int t = 0; t < k; t += 16) {
    as[ty][tx] = row < m && t + tx < k ? a[row * k + t + tx] : 0;
    bs[ty][tx] = t + ty < k && col < n ? b[(t + ty) * n + col] : 0;
    __syncthreads();
    for (int i = 0; i < 16; i++)
      sum += as[ty][i] * bs[i][tx];
    __syncthreads();
  }
  if (row < m && col < n)
    c[row * n + col] = sum;
}

__global__ void overheadGather(const float *a, const int *keys, float *c) {
  c[threadIdx.x] = a[keys[threadIdx.x]];
}

__global__ void overheadRows(float *const *rows) { rows[0][threadIdx.x] = 1; }

// Microseconds for one call of launch(i), where i never repeats. A batch fits
// the driver's queue, so the host does not wait for the GPU.
template <typename Launch> static double hostTime(Launch launch) {
  const int batches = 40, batch = 250;
  std::vector<double> times;
  for (int b = 0; b < batches; b++) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < batch; i++)
      launch(b * batch + i);
    std::chrono::duration<double, std::micro> took =
        std::chrono::steady_clock::now() - start;
    times.push_back(took.count() / batch);
    check(cudaDeviceSynchronize());
  }
  std::sort(times.begin(), times.end());
  return times[batches / 4];
}

static double bytesInUse() {
  size_t free, total;
  check(cudaMemGetInfo(&free, &total));
  return total - free;
}

// Fills `buffers`, and returns the device memory that each one takes.
static double allocate(std::vector<float *> &buffers, size_t bytes) {
  double before = bytesInUse();
  for (float *&buffer : buffers)
    check(cudaMalloc(&buffer, bytes));
  for (float *buffer : buffers)
    check(cudaMemset(buffer, 0, bytes));
  return (bytesInUse() - before) / buffers.size();
}

void measureOverheads() {
  const int n = 1 << 15;
  DeviceArray<float> a(n), b(n), c(n);
  double fixed = hostTime([&](int) { overheadAdd<<<4, 256>>>(a, b, c, 1000); });
  double changing = hostTime([&](int i) {
    overheadAdd<<<divUp(i + 1, 256), 256>>>(a + i, b + i, c + i, i + 1);
  });
  double tiled = hostTime([&](int i) {
    int rows = 1 + i % 97, cols = 1 + i % 89, depth = 1 + i % 83;
    overheadMatmul<<<dim3(divUp(cols, 16), divUp(rows, 16)), dim3(16, 16)>>>(
        a, b, c, rows, cols, depth);
  });
  double atStart = bytesInUse();

  std::vector<float *> large(64), small(100000);
  double perLarge = allocate(large, 2 << 20);
  double perSmall = allocate(small, 1024);
  double crowded = hostTime([&](int i) {
    auto pick = [&](size_t stride) { return small[i * stride % small.size()]; };
    overheadAdd<<<1, 256>>>(pick(7919), pick(6007), pick(4099), 1 + i % 256);
  });
  for (const auto &buffers : {large, small})
    for (float *buffer : buffers)
      check(cudaFree(buffer));

  check(cudaDeviceSynchronize());
  bytesInUse(); // A checker lets go of the buffers that it holds back.
  void *scratch;
  double churn = hostTime([&](int) {
    check(cudaMalloc(&scratch, 200000));
    check(cudaFree(scratch));
  });
  double asyncChurn = hostTime([&](int) {
    check(cudaMallocAsync(&scratch, 200000, 0));
    check(cudaFreeAsync(scratch, 0));
  });
  DeviceArray<int> keys(256);
  DeviceArray<float *> rows(std::vector<float *>{a});
  double gather =
      hostTime([&](int) { overheadGather<<<1, 256>>>(a, keys, c); });
  double loaded = hostTime([&](int) { overheadRows<<<1, 256>>>(rows); });

  printf(R"({"item": "overheads", "figures": {)"
         R"("launch, fixed arguments, µs": %.2f, )"
         R"("launch, changing arguments, µs": %.2f, )"
         R"("launch, tiled GEMM of changing shape, µs": %.2f, )"
         R"("launch, 100,000 live allocations, µs": %.2f, )"
         R"("launch, indices from memory, µs": %.2f, )"
         R"("launch, pointers from memory, µs": %.2f, )"
         R"("cudaMalloc and cudaFree of 200 kB, µs": %.2f, )"
         R"("the same in a stream, µs": %.2f, )"
         R"("device memory after the first launches, MiB": %.1f, )"
         R"("device memory for a 1 KiB allocation, bytes": %.0f, )"
         R"("device memory for a 2 MiB allocation, bytes": %.0f}})"
         "\n",
         fixed, changing, tiled, crowded, gather, loaded, churn, asyncChurn,
         atStart / (1 << 20), perSmall, perLarge);
}
