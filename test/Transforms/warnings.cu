// A variant does not repeat what the optimiser says about the original.
// RUN: %device-ir %s | %opt -passes='default<O2>' -disable-output 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning:

__global__ void walk(const int *next, int *out) {
  int at = threadIdx.x;
  // CHECK: warning: {{.*}}warnings.cu:[[#@LINE+2]]:3: loop not unrolled
#pragma clang loop unroll(full)
  while (next[at] >= 0)
    at = next[at];
  out[threadIdx.x] = at;
}
