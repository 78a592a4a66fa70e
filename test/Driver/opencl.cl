// `kernproof emit --ptx` for each version of OpenCL C. ptxas has taken whatever
// it writes.

// RUN: kernproof emit --ptx %s -cl-std=CL1.1 -o - | FileCheck %s
// RUN: kernproof emit --ptx %s -cl-std=CL1.2 -o - | FileCheck %s --check-prefixes=CHECK,PRINT
// RUN: kernproof emit --ptx %s -cl-std=CL2.0 -o - | FileCheck %s --check-prefixes=CHECK,PRINT
// RUN: kernproof emit --ptx %s -cl-std=CL3.0 --arch=sm_90 -o %t.ptx
// RUN: FileCheck %s --check-prefixes=CHECK,PRINT < %t.ptx

// RUN: sed 's/$/\r/' %s > "%t crlf.cl"
// RUN: kernproof emit --ptx "%t crlf.cl" -cl-std=CL3.0 --arch=sm_90 -o %t.crlf.ptx
// RUN: cmp %t.ptx %t.crlf.ptx

// RUN: rm -f %t.none.ptx
// RUN: not kernproof emit --ptx %s -DUNDEFINED -o %t.none.ptx 2>&1 | FileCheck %s --check-prefix=MISSING
// RUN: test ! -e %t.none.ptx
// MISSING: uses what is not defined for NVPTX: elsewhere

float elsewhere(float);

// CHECK: .entry reverse(
__kernel void reverse(__global float *Data, __constant float *Scale,
                      __global int *Count) {
  // CHECK: .shared
  __local float Tile[64];
  size_t Lane = get_local_id(0);
  Tile[Lane] = sqrt(Data[get_global_id(0) - get_global_offset(0)]) * *Scale;
  // CHECK: {{bar(rier)?}}.sync
#if __OPENCL_C_VERSION__ >= 200
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  atomic_fetch_add((__global atomic_int *)Count, get_global_linear_id());
#else
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(Count, get_work_dim());
#endif
  // CHECK: atom.
  Data[get_global_id(0)] = Tile[63 - Lane];
#if __OPENCL_C_VERSION__ >= 120
  // PRINT: vprintf
  printf("%s %d\n", "lane", (int)Lane);
#endif
#ifdef UNDEFINED
  *Data = elsewhere(*Data);
#endif
}
