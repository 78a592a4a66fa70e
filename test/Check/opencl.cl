// RUN: kernproof check %s --kernel reverse 2>&1 | FileCheck %s --check-prefix=OPEN
// RUN: not kernproof check %s -cl-std=CL3.0 --kernel reverse --grid 4 --block 64 --arg n=256 \
// RUN:   --buffer in=256 --buffer out=256 --buffer staged=63 2>&1 | FileCheck %s --check-prefix=SHORT
// RUN: not kernproof check %s --kernel transpose --grid 2,2 --block 32,32 2>&1 | FileCheck %s
// RUN: kernproof cfg %s --kernel reverse | FileCheck %s --check-prefix=GRAPH

// OPEN: store staged shared 4 4 ~1 wavefront
// OPEN: 'out' must hold n floats
// OPEN: 'staged' must hold blockDim.x floats
// GRAPH: > barrier<
// GRAPH: divergent branch
__kernel void reverse(__global const float *in, __global float *out,
                      __local float *staged, int n) {
  size_t own = get_local_id(0);
  // SHORT: opencl.cl:[[@LINE+1]]:{{.*}} error: write to staged[63] is 1 element past the end
  staged[own] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_global_id(0) < n)
    out[get_global_id(0)] = staged[get_local_size(0) - 1 - own];
}

__kernel void transpose(__global const float *in, __global float *out) {
  __local float tile[32][32];
  int x = get_local_id(0), y = get_local_id(1);
  int own = get_global_id(1) * get_global_size(0) + get_global_id(0);
  tile[y][x] = in[own];
  if (y < 16)
    // CHECK-DAG: opencl.cl:[[@LINE+1]]:{{.*}} error: {{.*}} [barrier-divergence]
    barrier(CLK_LOCAL_MEM_FENCE);
  // CHECK-DAG: opencl.cl:[[@LINE+1]]:{{.*}} warning: {{.*}} declare tile[32][33] [bank-conflict]
  out[own] = tile[x][y];
}
