// Element-wise passes: one thread an element, grid-stride, and vectorised.

#include "Benchmark.h"

__global__ void add(const float *a, const float *b, float *c, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    c[i] = a[i] + b[i];
}

__global__ void saxpy(size_t n, float alpha, const float *__restrict__ x,
                      float *__restrict__ y) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n;
       i += blockDim.x * gridDim.x)
    y[i] += alpha * x[i];
}

__global__ void relu4(float *data, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n / 4) {
    float4 v = reinterpret_cast<float4 *>(data)[i];
    reinterpret_cast<float4 *>(data)[i] =
        make_float4(fmaxf(v.x, 0), fmaxf(v.y, 0), fmaxf(v.z, 0), fmaxf(v.w, 0));
  }
  if (i < n % 4)
    data[n - 1 - i] = fmaxf(data[n - 1 - i], 0);
}

BENCHMARK(streaming) {
  int n = trial.size(50003, 16000003);
  auto a = trial.randomFloats(n), b = trial.randomFloats(n);
  DeviceArray<float> da(a), db(b), dc(n);
  trial.measure([&] {
    add<<<divUp(n, 256), 256>>>(da, db, dc, n);
    saxpy<<<1024, 256>>>(n, 0.5f, da, dc);
    relu4<<<divUp(n / 4, 256), 256>>>(dc, n);
  });
  auto c = dc.download();
  for (int i = n - 1; i >= 0; i -= 97)
    trial.expectNear(c[i], std::max(1.5f * a[i] + b[i], 0.0f));
}
