// The original keeps a test although one of its paths passes an unset value.
//
// RUN: %device-ir %s | %opt -passes='default<O3>' -S | FileCheck %s

__device__ float twice(float v) { return 2 * v; }

// CHECK-LABEL: define {{.*}} @argument(
// CHECK:       br i1
// CHECK:       load float
// CHECK:       ret void
extern "C" __global__ void argument(const float *a, float *out, int n) {
  float v;
  if (threadIdx.x < n)
    v = a[threadIdx.x];
  out[threadIdx.x] = twice(v);
}

__device__ float element(const float *a, int i, int n) {
  float v;
  if (i < n)
    v = a[i];
  return v;
}

// CHECK-LABEL: define {{.*}} @result(
// CHECK:       br i1
// CHECK:       load float
// CHECK:       ret void
// CHECK:       define {{.*}} @__kernproof_
extern "C" __global__ void result(const float *a, float *out, int n) {
  out[threadIdx.x] = element(a, threadIdx.x, n);
}
