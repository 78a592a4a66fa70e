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
