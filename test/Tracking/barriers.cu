// Barriers and warp operations that only some threads reach, and look-alikes.
//
// RUN: %{build-cuda} --kernproof-checks=race %s -o %t
// RUN: env KERNPROOF_OPTIONS=summary=1 %t 2>&1 | FileCheck %s --check-prefix=SILENT --implicit-check-not='{{error:|warning:}}'
// RUN: env KERNPROOF_OPTIONS=halt_on_error=0 not %t faulty 2>&1 | FileCheck %s
// SILENT: kernproof: no errors

#include <initializer_list>

// SOME holds for all threads, or in a faulty run for the first `count`.
#define KERNEL(name) __global__ void name(int *out, int count)
#define SOME (threadIdx.x < count)

KERNEL(skipped) {
  if (SOME)
    __syncthreads();
  // CHECK: barriers.cu:[[#@LINE-1]]:{{.*}}error: 40 threads of the block came to this barrier, while others went on past it [barrier-divergence]
  out[threadIdx.x] = 1;
}

KERNEL(differentBarriers) {
  if (SOME) {
    out[threadIdx.x] = 1;
    __syncthreads();
  } else {
    __syncthreads();
    out[threadIdx.x] = 2;
  }
  // CHECK: error: some threads of the block wait at this barrier, and others at another
  // CHECK: in kernel differentBarriers
}

KERNEL(fewerIterations) {
  for (int i = threadIdx.x; i < count + 96; i += 96)
    __syncthreads();
  // CHECK: barriers.cu:[[#@LINE-1]]:{{.*}}error:
  out[threadIdx.x] = 1;
}

KERNEL(skippedInLoop) {
  for (int i = 0; i < 3; ++i) {
    if (SOME)
      __syncthreads();
    // CHECK: barriers.cu:[[#@LINE-1]]:{{.*}}error:
    out[i * 96 + threadIdx.x] = 1;
  }
}

KERNEL(shuffle) {
  int v = threadIdx.x;
  if (SOME)
    v = __shfl_xor_sync(0xffffffff, v, 1);
  // CHECK: barriers.cu:[[#@LINE-1]]:{{.*}}error: this operation names the lanes 0xffffffff, but only 0xff came
  out[threadIdx.x] = v;
}

KERNEL(shuffleBeforeBarrier) {
  if (SOME)
    __syncwarp();
  // CHECK: barriers.cu:[[#@LINE-1]]:{{.*}}error: this operation names the lanes
  __syncthreads();
}

KERNEL(halfWarp) {
  int v = threadIdx.x;
  if (threadIdx.x % 32 < 16 && SOME)
    v = __shfl_xor_sync(0xffff, v, 1);
  // CHECK: barriers.cu:[[#@LINE-1]]:{{.*}}error: this operation names the lanes 0xffff, but only 0xff came
  out[threadIdx.x] = v;
}

KERNEL(unnamedLanes) {
  if (threadIdx.x % 32 >= 16 && count == 96)
    return;
  out[threadIdx.x] = __shfl_sync(0xffff, count, 0);
  // CHECK: barriers.cu:[[#@LINE-1]]:{{.*}}error: a lane runs this operation that its mask 0xffff does not name
}

KERNEL(besideHalfWarps) {
  __syncwarp(threadIdx.x % 32 < 16 ? 0xffff : 0xffff0000);
  if (SOME)
    __syncthreads();
  // CHECK: barriers.cu:[[#@LINE-1]]:{{.*}}error: 40 threads of the block came
  out[threadIdx.x] = 1;
}

// Whatever `count` is, the threads of these simply return early.
KERNEL(earlyReturn) {
  if (threadIdx.x >= 40) {
    out[threadIdx.x] = 0;
    return;
  }
  __syncthreads();
  out[threadIdx.x] = __ballot_sync(0xffffffff, count);
}

KERNEL(returnFromLoop) {
  for (int i = 0; i < 4; ++i) {
    int slot = i * 96 + threadIdx.x;
    __syncthreads();
    out[slot] = i;
    if (threadIdx.x % 4 == i) {
      out[slot] = -1;
      return;
    }
  }
  out[threadIdx.x] = 0;
}

KERNEL(namedLanes) {
  unsigned mask = __ballot_sync(0xffffffff, threadIdx.x % 3 == 0);
  int v = 0;
  if (threadIdx.x % 3 == 0)
    v = __any_sync(mask, count);
  out[threadIdx.x] = v;
}

int main(int argc, char **) {
  int *out;
  cudaMalloc(&out, 4 * 96 * sizeof(int));
  for (auto *kernel : {skipped, differentBarriers, fewerIterations, skippedInLoop,
                       shuffle, shuffleBeforeBarrier, halfWarp, unnamedLanes, besideHalfWarps,
                       earlyReturn, returnFromLoop, namedLanes}) {
    kernel<<<1, 96>>>(out, argc > 1 ? 40 : 96);
    cudaDeviceSynchronize();
  }
  return cudaGetLastError();
}
