// The little of CUDA that device-only tests need, without the toolkit's
// headers.
#pragma once

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __noinline__ __attribute__((noinline))

#include <__clang_cuda_builtin_vars.h>

using size_t = decltype(sizeof 0);

struct alignas(16) float4 {
  float x, y, z, w;
};

__device__ inline int min(int a, int b) { return a < b ? a : b; }
__device__ inline int max(int a, int b) { return a > b ? a : b; }
__device__ inline int atomicAdd(int *p, int v) {
  return __nvvm_atom_add_gen_i(p, v);
}
