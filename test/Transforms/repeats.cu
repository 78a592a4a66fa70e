// A compact variant loads and checks an address once.
//
// RUN: %device-ir %s | %opt -passes=kernproof -S | FileCheck %s

// CHECK-LABEL: define {{.*}} @__kernproof_checked_wide_{{[0-9a-f]+}}_repeats(
// CHECK:       icmp sle
// CHECK:       load double
// CHECK-NOT:   icmp sle
// CHECK-NOT:   load double
// CHECK:       store i32
// CHECK:       icmp sle
// CHECK:       store double
// CHECK:       load double
// CHECK:       store double
extern "C" __global__ void repeats(double *a, double *b, int n) {
  int window[2] = {};
  double square = a[2 * n + 1] * a[2 * n + 1];
  window[threadIdx.x & 1] = square * a[2 * n + 1];
  b[n] = window[0];
  b[n + 1] = a[2 * n + 1]; // The store before may have changed it.
}
