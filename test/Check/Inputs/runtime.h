// The little of the CUDA runtime and the C library that these tests call.
#pragma once

#include "../../Inputs/cuda.h"

#define __launch_bounds__(N) __attribute__((launch_bounds(N)))

struct dim3 {
  unsigned x, y, z;
  dim3(unsigned X = 1, unsigned Y = 1, unsigned Z = 1) : x(X), y(Y), z(Z) {}
};

extern "C" {
unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, void * = nullptr);
int cudaLaunchKernel(const void *, dim3, dim3, void **, size_t, void *);
int cudaMalloc(void **, size_t);
int cudaMallocManaged(void **, size_t, unsigned = 1);
int cudaMemset(void *, int, size_t);
int cudaFree(void *);
int cudaDeviceGetAttribute(int *, int, int);

int atoi(const char *);
int scanf(const char *, ...);
void *malloc(size_t);
[[noreturn]] void exit(int);
double ceil(double);
}

/// Device memory that something has written.
template <typename T = float> T *allocate(size_t Count) {
  T *Pointer;
  if (cudaMalloc(reinterpret_cast<void **>(&Pointer), Count * sizeof(T)) != 0)
    exit(1);
  cudaMemset(Pointer, 0, Count * sizeof(T));
  return Pointer;
}

__device__ inline int globalId() {
  return blockIdx.x * blockDim.x + threadIdx.x;
}
