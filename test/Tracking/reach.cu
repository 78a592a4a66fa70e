// Pointers from memory into shared arrays, many flags, and what is counted as
// unchecked because it cannot be followed.
//
// RUN: %{build-cuda} --kernproof-checks=all -O1 --cuda-gpu-arch=sm_90 %s -o %t
// RUN: %t | FileCheck %s

#include "../Runtime/Inputs/scenario.h"

#include <cooperative_groups.h>
#include <cuda_pipeline.h>

namespace cg = cooperative_groups;

template <typename... Parameters, typename... Arguments>
static int run(void (*kernel)(int *, Parameters...), int blocks, int threads,
               Arguments... arguments) {
  ZEROED(int, out, 2 * blocks * threads);
  kernel<<<blocks, threads, threads * sizeof(int)>>>(out, arguments...);
  return fetch(out);
}

__global__ void pingPong(int *out, int steps, bool meets, int filled) {
  __shared__ int even[64];
  extern __shared__ int odd[];
  int *buffers[2] = {even, odd};
  int t = threadIdx.x;
  if (t < filled)
    even[t] = odd[t] = t;
  __syncthreads();
  for (int i = 0; i < steps; ++i) {
    buffers[(i + 1) % 2][t] = buffers[i % 2][t ^ 32] + 1;
    if (meets)
      __syncthreads();
  }
  out[blockIdx.x * 64 + t] = buffers[steps % 2][t];
}

SCENARIO(through_pointers, "summary=1") {
  EXPECT(run(pingPong, 3, 64, 3, true, 64) == 35);
}
// CHECK-LABEL: == through_pointers
// CHECK-NEXT: kernproof: no errors; {{.*}} 0 unchecked; 1 launch

SCENARIO(race_through_pointers) { run(pingPong, 3, 64, 3, false, 64); }
// CHECK-LABEL: == race_through_pointers
// CHECK-NEXT: error: {{.*}} buffers[...][{{[0-9][0-9]?}}] races with

SCENARIO(unwritten_through_pointers) { run(pingPong, 3, 64, 1, true, 63); }
// CHECK-LABEL: == unwritten_through_pointers
// CHECK-NEXT: error: read of buffers[...][63] uses memory that has not been initialised

// Blocks take their turn from a counter, so none waits for one that has not started.
__global__ void chain(int *sums) {
  __shared__ int turn;
  int *next = sums + gridDim.x;
  volatile int *ready = next + 1;
  if (threadIdx.x == 0)
    turn = atomicAdd(next, 1);
  __syncthreads();
  const int own = gridDim.x - 1 - turn;
  if (threadIdx.x == 0 && turn > 0)
    while (ready[own + 1] == 0) {
    }
  __syncthreads();
  if (threadIdx.x == 33)
    sums[own] = turn > 0 ? sums[own + 1] + 1 : 1;
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    ready[own] = 1;
  }
}

SCENARIO(more_flags_than_channels, "summary=1") {
  EXPECT(run(chain, 500, 64) == 500);
}
// CHECK-LABEL: == more_flags_than_channels
// CHECK-NEXT: kernproof: no errors; {{.*}} 0 unchecked; 1 launch

__global__ void buckets(int *counts, int size) {
  int *locks = counts + size;
  for (int i = 0; threadIdx.x % 32 == 0 && i < size; ++i) {
    const int bucket = (i + blockIdx.x * 7 + threadIdx.x) % size;
    while (atomicCAS(&locks[bucket], 0, 1) != 0) {
    }
    __threadfence();
    counts[bucket] += 1;
    __threadfence();
    atomicExch(&locks[bucket], 0);
  }
}

SCENARIO(few_locks, "summary=1") { EXPECT(run(buckets, 40, 64, 8) == 80); }
// CHECK-LABEL: == few_locks
// CHECK-NEXT: kernproof: no errors; {{.*}} 0 unchecked; 1 launch

SCENARIO(many_locks, "summary=1") { EXPECT(run(buckets, 40, 64, 100) == 80); }
// CHECK-LABEL: == many_locks
// CHECK-NEXT: kernproof: no errors; {{.*}} 0 unchecked; 1 launch

template <int Size> __global__ void broadcast(int *out) {
  __shared__ int s[128];
  auto tile = cg::tiled_partition<Size>(cg::this_thread_block());
  s[threadIdx.x] = threadIdx.x + 1;
  tile.sync();
  out[threadIdx.x] = s[threadIdx.x / Size * Size];
}

SCENARIO(read_by_a_small_tile, "summary=1") {
  EXPECT(run(broadcast<8>, 1, 128) == 1);
}
// CHECK-LABEL: == read_by_a_small_tile
// CHECK-NEXT: kernproof: no errors; {{.*}} 1 unchecked; 1 launch

SCENARIO(read_by_a_large_tile, "summary=1") {
  EXPECT(run(broadcast<64>, 1, 128) == 1);
}
// CHECK-LABEL: == read_by_a_large_tile
// CHECK: kernproof: no errors; {{.*}} 1 unchecked; 1 launch

template <int Left, bool Commits = true> __global__ void prefetch(int *out) {
  __shared__ int s[64];
  __pipeline_memcpy_async(&s[threadIdx.x], &out[64 + threadIdx.x], sizeof(int));
  if (Commits)
    __pipeline_commit();
  __pipeline_wait_prior(Left);
  __syncthreads();
  __pipeline_wait_prior(0);
  out[threadIdx.x] = s[threadIdx.x];
}

SCENARIO(awaited_copy, "summary=1") { run(prefetch<0>, 1, 64); }
// CHECK-LABEL: == awaited_copy
// CHECK-NEXT: kernproof: no errors; {{.*}} 0 unchecked; 1 launch

SCENARIO(copy_under_way, "summary=1") { run(prefetch<1>, 1, 64); }
// CHECK-LABEL: == copy_under_way
// CHECK-NEXT: kernproof: no errors; {{.*}} 1 unchecked; 1 launch

SCENARIO(copy_never_committed, "summary=1") { run(prefetch<0, false>, 1, 64); }
// CHECK-LABEL: == copy_never_committed
// CHECK-NEXT: kernproof: no errors; {{.*}} 1 unchecked; 1 launch

__global__ void floatCounter(int *data, float *sent, volatile float *received) {
  if (blockIdx.x == 0) {
    data[0] = 1;
    __threadfence();
    atomicAdd(sent, 1.0f);
  } else {
    while (*received == 0) {
    }
    data[1] = data[0];
  }
}

SCENARIO(flag_under_two_names, "summary=1") {
  ZEROED(float, count, 1);
  run(floatCounter, 2, 1, count, count);
}
// CHECK-LABEL: == flag_under_two_names
// CHECK-NEXT: kernproof: no errors; {{.*}} 0 unchecked; 1 launch

// The fence that reaches the reader comes after the flag.
__global__ void lateFence(int *data) {
  volatile int *ready = data + 2;
  if (blockIdx.x == 0) {
    data[0] = 1;
    __threadfence_block();
    ready[0] = 1;
    __threadfence();
  } else if (blockIdx.x == 1) {
    __threadfence();
    ready[1] = 1;
  } else {
    while (ready[0] == 0 || ready[1] == 0) {
    }
    data[1] = data[0];
  }
}

SCENARIO(fence_of_block_scope, "summary=1") { run(lateFence, 3, 1); }
// CHECK-LABEL: == fence_of_block_scope
// CHECK: kernproof: {{1 error|no errors; .* 1 unchecked; 1 launch}}
// CHECK-NEXT: status

__global__ void copyRow(int *out, const int *in, int count) {
  memcpy(out, in, count * sizeof(int));
}

SCENARIO(copy_of_any_length, "summary=1") {
  int *in;
  OK(cudaMalloc(&in, 8));
  run(copyRow, 1, 1, in, 2);
}
// CHECK-LABEL: == copy_of_any_length
// CHECK-NEXT: kernproof: no errors; {{.*}} 1 unchecked; 1 launch
