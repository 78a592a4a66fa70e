// A launch is no certain error if the host has first asked what the GPU can do.
//
// RUN: not kernproof check --checks=memory %s 2>&1 >/dev/null \
// RUN:   | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:

#include <cstdlib>

__global__ void touch(float *out) { *out = 0; }

void run(float *out) {
  cudaDeviceProp gpu;
  cudaGetDeviceProperties(&gpu, 0);
  if (size_t bytes = 100000; bytes <= gpu.sharedMemPerBlock)
    touch<<<1, 1, bytes>>>(out);

  // CHECK-DAG: :[[#@LINE+2]]:{{.*}} warning: {{.*}} [bad-launch]
  if (gpu.maxGridSize[1] >= 100000)
    touch<<<dim3(1, 100000), 1>>>(out);

  cudaFuncAttributes kernel;
  cudaFuncGetAttributes(&kernel, touch);
  // CHECK-DAG: :[[#@LINE+3]]:{{.*}} warning: {{.*}} [bad-launch]
  for (int threads = 32; threads <= 2048; threads *= 2)
    if (threads <= kernel.maxThreadsPerBlock)
      touch<<<1, threads>>>(out);

  // CHECK-DAG: warning: {{.*}} [host-pointer]
  if (gpu.pageableMemoryAccess)
    touch<<<1, 1>>>(static_cast<float *>(malloc(4)));

  // CHECK-DAG: :[[#@LINE+2]]:{{.*}} error: {{.*}} [bad-launch]
  if (gpu.major >= 8)
    touch<<<1, 2048>>>(out);
}
