// Threads that wait for each other in the original must do so in a variant.
// RUN: %device-ir -O0 %s | %opt -passes=kernproof -S | FileCheck %s --check-prefix=DEBUG
// RUN: %device-ir %s | %opt -passes=kernproof -S | FileCheck %s

// Without the optimiser, a flag need not be volatile to be read each time.
// DEBUG-LABEL: define {{.*}} @__kernproof_checked_wide_{{[0-9a-f]+}}_spin(
// DEBUG:       {{^}}while.cond{{.*}}:
// DEBUG:       load i32, ptr %flag
extern "C" __global__ void spin(const int *flag) {
  while (*flag == 0)
    ;
}

// A warp's threads must not take different copies of this loop.
// CHECK-LABEL: define {{.*}} @__kernproof_checked_wide_{{[0-9a-f]+}}_inStep(
// CHECK:       store volatile
// CHECK-NOT:   store volatile
// CHECK:       {{^}}}
extern "C" __global__ void inStep(volatile int *sums, int step, int end) {
  for (int i = step; i < end; i += step)
    sums[threadIdx.x] = sums[threadIdx.x + i];
}
