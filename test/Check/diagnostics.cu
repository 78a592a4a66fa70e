// What an ordinary build with the plugin says.
//
// DEFINE: %{compile} = clang++ -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 --cuda-path=%{cuda} -nocudainc -nocudalib \
// DEFINE:   -Wno-unknown-cuda-version -include %S/../Inputs/cuda.h -O1 -Wno-array-bounds -gline-tables-only \
// DEFINE:   -fno-discard-value-names -fpass-plugin=%{plugin} -S -emit-llvm %s -o %t.ll
// RUN: %{compile} 2>&1 | FileCheck %s --implicit-check-not=warning: --implicit-check-not=remark:
// RUN: %{compile} -Rpass-analysis=kernproof -Wno-pass-failed 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: not %{compile} -Werror=pass-failed

__global__ void local(float *out) {
  __shared__ float t[4];
  // CHECK: diagnostics.cu:[[@LINE+1]]:{{.*}} warning: kernproof: write to t[4] is 1 element past the end of an array of 4 floats [out-of-bounds]
  t[4] = 0;
  if (threadIdx.x % 2)
    // CHECK: diagnostics.cu:[[@LINE+1]]:{{.*}} warning: kernproof: only some threads of a block reach this barrier
    __syncthreads();
  // REMARK: diagnostics.cu:[[@LINE+1]]:{{.*}} remark: load of shared t: proved in bounds; ~1 wavefront per request
  out[threadIdx.x] = t[threadIdx.x % 4];
}

// REMARK: [[@LINE+8]]:{{.*}} remark: store of global out: proved or checked at each launch; ~8 sectors (ideal 4) per request
// REMARK: [[@LINE+7]]:{{.*}} remark: write to 'out' touches {{.*}} [uncoalesced]
// REMARK: remark: 'out' must hold 2 * n - 1 floats
__global__ void strided(float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  __syncthreads();
  out[2 * i] = 0;
}
