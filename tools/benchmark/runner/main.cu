// main KERNEL SIDE GRID_X GRID_Y BLOCK_X BLOCK_Y: prints the best CPU time of
// the kernel in seconds, then that of the same work as a plain loop if there is
// one.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#define KERNEL __global__ void
#define GLOBAL
#define SHARED __shared__
#define BARRIER __syncthreads()
#define THREAD threadIdx.x
#define THREAD_Y threadIdx.y
#define THREADS blockDim.x
#define THREADS_Y blockDim.y
#define GROUP blockIdx.x
#define GROUP_Y blockIdx.y
#define GROUPS gridDim.x
#define EXP expf
#define LOG logf

#include "kernels.h"

static void saxpyLoop(PARAMETERS) {
  for (int i = 0; i < side * side; ++i)
    out[i] = 0.5f * x[i] + out[i];
}

static void stencilLoop(PARAMETERS) {
  for (int row = 1; row < side - 1; ++row)
    for (int i = row * side + 1; i < (row + 1) * side - 1; ++i)
      out[i] = 0.25f * (x[i - 1] + x[i + 1] + x[i - side] + x[i + side]);
}

static void gatherLoop(PARAMETERS) {
  for (int i = 0; i < side * side; ++i)
    out[i] = x[index[i]];
}

static void softplusLoop(PARAMETERS) {
  for (int i = 0; i < side * side; ++i)
    out[i] = logf(1 + expf(x[i]));
}

static void productLoop(PARAMETERS) {
  for (int row = 0; row < side; ++row)
    for (int column = 0; column < side; ++column) {
      float sum = 0;
      for (int k = 0; k < 2 * TILE; ++k)
        sum += x[row * side + k] * x[k * side + column];
      out[row * side + column] = sum;
    }
}

template <typename F> static double bestTime(F run) {
  auto now = [] {
    timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
  };
  double best = INFINITY, first = now();
  for (int trial = 0; trial < 3 || now() - first < 0.1; ++trial) {
    double start = now();
    run();
    best = std::min(best, now() - start);
  }
  return best;
}

int main(int, char **argv) {
  using Function = void (*)(PARAMETERS);
  Function kernel, loop;
  std::tie(kernel, loop) = std::map<std::string, std::pair<Function, Function>>{
      {"saxpy", {saxpy, saxpyLoop}},
      {"stencil", {stencil, stencilLoop}},
      {"gather", {gather, gatherLoop}},
      {"stride", {stride, saxpyLoop}},
      {"softplus", {softplus, softplusLoop}},
      {"product", {product, productLoop}},
      {"tiled", {tiled, nullptr}},
      {"reduce", {reduce, nullptr}},
      {"transpose",
       {transpose, nullptr}}}.at(argv[1]);
  int side = atoi(argv[2]), count = side * side, *index;
  dim3 grid(atoi(argv[3]), atoi(argv[4])), block(atoi(argv[5]), atoi(argv[6]));
  float *out, *x;
  cudaMallocManaged(&out, count * sizeof(float));
  cudaMallocManaged(&x, count * sizeof(float));
  cudaMallocManaged(&index, count * sizeof(int));
  for (int i = 0; i < count; ++i) {
    x[i] = i % 17 * 0.125f;
    index[i] = i ^ i >> 3 & 1023;
  }
  auto launch = [&] {
    kernel<<<grid, block>>>(out, x, index, side);
    if (cudaGetLastError() || cudaDeviceSynchronize())
      exit(1);
  };

  if (loop) {
    std::vector<float> expected(count);
    loop(expected.data(), x, index, side);
    launch();
    for (int i = 0; i < count; ++i)
      if (std::abs(out[i] - expected[i]) > 1e-4)
        return 1;
  }
  printf("%g\n", bestTime(launch));
  if (loop)
    printf("%g\n", bestTime([&] { loop(out, x, index, side); }));
}
