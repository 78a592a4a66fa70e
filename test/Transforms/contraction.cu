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

// Fields that share a check keep their order, which decides the unfused product.
// CHECK-LABEL: .entry __kernproof_checked_{{.*}}length(
// CHECK:       ld.global.v2.b32 {[[X:%r[0-9]+]], [[Y:%r[0-9]+]]}
// CHECK:       mul{{.*}}.f32 [[SQUARE:%r[0-9]+]], [[Y]], [[Y]]
// CHECK:       fma.rn.f32 {{.*}}, [[X]], [[X]], [[SQUARE]]
struct alignas(8) Point {
  float x, y;
};
extern "C" __global__ void length(const Point *points, float *out) {
  const Point *p = points + threadIdx.x;
  float x = p->x, y = p->y;
  out[threadIdx.x] = x * x + y * y;
}

// The original has the first point in a register, where the variant must load it.
// CHECK-LABEL: .entry __kernproof_checked_{{.*}}reloaded(
// CHECK:       mul{{.*}}.f32 {{.*}}, 0f40400000
// CHECK:       fma.rn.f32 {{.*}}, 0f40A00000
extern "C" __global__ void reloaded(float *__restrict__ a, const float *__restrict__ b, float *out, int i) {
  a[i] = b[0];
  float y = b[i];
  out[0] = a[i] * 5 + y * 3;
}
