// Matrix product with shared tiles and a 4 by 4 block of results in registers.

#include "Benchmark.h"

template <int BM, int BN, int BK, int T>
__global__ void sgemm(int m, int n, int k, const float *a, const float *b,
                      float *c) {
  __shared__ float as[BK][BM + 1], bs[BK][BN];
  int tx = threadIdx.x % (BN / T), ty = threadIdx.x / (BN / T);
  int row0 = blockIdx.y * BM, col0 = blockIdx.x * BN;
  float acc[T][T] = {};
  for (int k0 = 0; k0 < k; k0 += BK) {
    for (int i = threadIdx.x; i < BM * BK; i += blockDim.x) {
      int r = i / BK, q = i % BK;
      as[q][r] = row0 + r < m && k0 + q < k ? a[(row0 + r) * k + k0 + q] : 0;
    }
    for (int i = threadIdx.x; i < BK * BN; i += blockDim.x) {
      int q = i / BN, r = i % BN;
      bs[q][r] = k0 + q < k && col0 + r < n ? b[(k0 + q) * n + col0 + r] : 0;
    }
    __syncthreads();
#pragma unroll
    for (int q = 0; q < BK; q++)
      for (int i = 0; i < T; i++)
        for (int j = 0; j < T; j++)
          acc[i][j] += as[q][ty * T + i] * bs[q][tx * T + j];
    __syncthreads();
  }
  for (int i = 0; i < T; i++)
    for (int j = 0; j < T; j++) {
      int row = row0 + ty * T + i, col = col0 + tx * T + j;
      if (row < m && col < n)
        c[row * n + col] = acc[i][j];
    }
}

BENCHMARK(gemm) {
  int m = trial.size(130, 1500), n = trial.size(100, 1400);
  int k = trial.size(70, 1000);
  auto a = trial.randomFloats(m * k), b = trial.randomFloats(k * n);
  DeviceArray<float> da(a), db(b), dc(m * n);
  trial.measure([&] {
    sgemm<64, 64, 16, 4>
        <<<dim3(divUp(n, 64), divUp(m, 64)), 256>>>(m, n, k, da, db, dc);
  });
  auto c = dc.download();
  for (int s = 0; s < 500; s++) {
    int row = trial.random(m), col = trial.random(n);
    double sum = 0;
    for (int q = 0; q < k; q++)
      sum += a[row * k + q] * b[q * n + col];
    trial.expectNear(c[row * n + col], sum);
  }
}
