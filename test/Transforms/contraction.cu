// A checked variant fuses the same products as the original, and so rounds alike.
// RUN: %device-ir %s | %opt -passes='default<O3>' | llc -mcpu=sm_80 | FileCheck %s

// CHECK-LABEL:   .entry blend(
// CHECK:         mul{{.*}}.f32
// CHECK-COUNT-3: fma.rn.f32
// CHECK-LABEL:   .entry __kernproof_checked_{{.*}}blend(
// CHECK:         mul{{.*}}.f32
// CHECK-COUNT-3: fma.rn.f32
extern "C" __global__ void blend(const float *a, float *out, int w) {
  int i = threadIdx.x;
  out[i] = 0.2f * a[i] + 0.3f * a[i + w] - 0.4f * a[i + 2 * w] + 0.7f * a[i - w];
}
