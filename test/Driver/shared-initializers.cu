// Clang puts these initialisers into constants, which ptxas refuses.

// RUN: kernproof-nvcc -c %s -o %t.o
// RUN: kernproof-nvcc -G -c %s -o %t.o
// RUN: kernproof run %s --device=%{device} 2>&1 | FileCheck %s
// CHECK-DAG: 35 66
// CHECK-DAG: kernproof: no errors

#include <cstdio>

struct View {
  int *data;
  int rows[2];
};

__global__ void pingPong(int *out, int steps) {
  __shared__ int even[64], odd[64];
  int *buffers[2] = {even, odd};
  int t = threadIdx.x;
  even[t] = t;
  for (int i = 0; i < steps; ++i) {
    __syncthreads();
    buffers[(i + 1) % 2][t] = buffers[i % 2][t ^ 32] + 1;
  }
  __syncthreads();
  const View views[] = {{odd, {0, 1}}, {odd + 16, {2, 15}}};
  if (t < 2)
    out[t] = views[t].data[views[t].rows[t]];
}

int main() {
  int *out, found[2];
  cudaMalloc(&out, sizeof found);
  pingPong<<<1, 64>>>(out, 3);
  cudaMemcpy(found, out, sizeof found, cudaMemcpyDeviceToHost);
  printf("%d %d\n", found[0], found[1]);
}
