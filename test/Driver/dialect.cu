// What nvcc takes and a plain clang refuses, or compiles to something else.

// A header of the program may share the name of one of the toolkit's.
// RUN: mkdir -p %t && echo "#define OWN_HEADER 1" > %t/cuda.h
// RUN: kernproof run %s -I%t --device=%{device} --checks=memory --extended-lambda 2>&1 | FileCheck %s

#include "cuda.h"

#if !OWN_HEADER || !defined(__NVCC__) || __CUDACC_VER_MAJOR__ < 12
#error "a header or a guard on nvcc's version took the wrong branch"
#endif

// These need no include of their own.
static bool hostNames() {
  return isfinite(1.0f) && clock() >= 0 && max(1, 2u) == 2 &&
         min(2.5, 1.5f) == 1.5 && umin(3, 4) == 3;
}

#include <algorithm>
#include <cuda/std/array>
#include <omp.h>
using namespace std;

__device__ __managed__ int Managed[3] = {1, 2, 3};

struct Point {
  __device__ Point() : X(-1) {}
  int X;
};

__device__ int noReturn(int *Out) { *Out += 1; }

__global__ void kernel(int4 *Vectors, float *Root) {
  __shared__ Point Points[2];
  Points[threadIdx.x].X = threadIdx.x + 10;
  __syncthreads();
#pragma unroll
  if (threadIdx.x)
    return;
  int *Heap = new int(Points[1].X);
  asm("add.s32 %0, %1, %2;" : "=r"(Managed[0]) : "r"(*Heap) "r"(Managed[2]));
  asm("mov.u32 %0, %laneid;" : "=r"(*Heap));
  Managed[0] += *Heap;
  delete Heap;
  noReturn(&Managed[1]);
  __stcs(Vectors + 1, __ldca(Vectors));
  __stcg(Root, sqrtf(*Root));
}

int main() {
  int4 *Vectors;
  float *Root;
  cudaMallocManaged(&Vectors, 2 * sizeof(int4));
  cudaMallocManaged(&Root, sizeof(float));
  Vectors[0] = {5, 6, 7, 8};
  *Root = 2;
  Managed[2] = 30;
  kernel << <1, 2 >> > (Vectors, Root);
  cudaDeviceSynchronize();
  // CHECK: 1 2 41 3 8 1
  printf("%d %g %d %d %d %d\n", hostNames(), min<float>(2, 2.5f), Managed[0],
         Managed[1], Vectors[1].w, *Root == sqrtf(2));
  // CHECK: no errors{{.*}} 0 unchecked
}
