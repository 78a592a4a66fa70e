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
extern "C" __global__ void result(const float *a, float *out, int n) {
  out[threadIdx.x] = element(a, threadIdx.x, n);
}

// A variant also keeps one that leads to a division by zero.
// CHECK-LABEL: define {{.*}} @divisor(
// CHECK-LABEL: define {{.*}} @__kernproof_checked_wide_{{[0-9a-f]+}}_divisor(
// CHECK:       icmp {{[su]}}lt i32 %{{.*}}, %n
extern "C" __global__ void divisor(const int *a, int *out, int n) {
  int count = 0;
  if (threadIdx.x < n)
    count = a[threadIdx.x];
  *out = 100 / count;
}
