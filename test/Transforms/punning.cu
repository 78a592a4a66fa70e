// A variant must not tell apart by type what a kernel uses as two types.
// RUN: %device-ir %s | %opt -passes=kernproof -S | FileCheck %s

// CHECK-LABEL: define {{.*}} @__kernproof_checked_wide_{{[0-9a-f]+}}_flip(
// CHECK:       load float, {{.*}} !tbaa
// CHECK:       store float {{.*}}, align 4, !dbg !{{[0-9]+$}}
// CHECK:       load i32, {{.*}}, align 4, !dbg !{{[0-9]+$}}
// CHECK:       store i32 {{.*}} !tbaa
extern "C" __global__ void flip(const float *in, unsigned *out) {
  __shared__ float keys[32];
  keys[threadIdx.x] = in[threadIdx.x];
  out[threadIdx.x] = ~reinterpret_cast<unsigned *>(keys)[threadIdx.x];
}

struct Span {
  float *data;
  int *other;
};

// Each use of a member loads its pointer anew. Other members keep their types.
// CHECK-LABEL: define {{.*}} @__kernproof_checked_wide_{{[0-9a-f]+}}_member(
// CHECK:       store float {{.*}}, align 4, !dbg !{{[0-9]+$}}
// CHECK:       load i32, {{.*}}, align 4, !dbg !{{[0-9]+$}}
// CHECK:       store i32 {{.*}} !tbaa
extern "C" __global__ void member(Span span) {
  span.data[0] = 1;
  span.other[0] = *reinterpret_cast<int *>(span.data);
}

// CHECK-LABEL: define {{.*}} @__kernproof_checked_wide_{{[0-9a-f]+}}_stored(
// CHECK:       store float {{.*}}, align 4, !dbg !{{[0-9]+$}}
// CHECK:       load i32, {{.*}}, align 4, !dbg !{{[0-9]+$}}
extern "C" __global__ void stored(Span *span, float *data, int *out) {
  span->data = data;
  span->data[0] = 1;
  *out = *reinterpret_cast<int *>(data);
}

// CHECK-LABEL: define {{.*}} @__kernproof_checked_wide_{{[0-9a-f]+}}_word(
// CHECK:       store i64 {{.*}}, align 8, !dbg !{{[0-9]+$}}
extern "C" __global__ void word(float **rows, unsigned long address) {
  *reinterpret_cast<unsigned long *>(rows) = address;
  rows[0][0] = 1;
}
