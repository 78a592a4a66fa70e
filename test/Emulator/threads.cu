// Threads, warps and blocks behave as on a GPU, with and without optimisation.
//
// RUN: kernproof-clang++ --kernproof-device=cpu -O2 %s -o %t
// RUN: %t
// RUN: not %t stuckWarp 2>&1 | FileCheck %s --check-prefix=WARP
// RUN: not %t stuckBarrier 2>&1 | FileCheck %s --check-prefix=BARRIER
// RUN: not %t stuckGrid 2>&1 | FileCheck %s --check-prefix=GRID
// RUN: not %t waitForHost 2>&1 | FileCheck %s --check-prefix=HOST
// RUN: kernproof-clang++ --kernproof-device=cpu -O0 %s -o %t.O0
// RUN: %t.O0
// RUN: %if gpu %{ kernproof-clang++ -O2 %s -o %t.gpu && %t.gpu %}

#include "Inputs/expect.h"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

constexpr unsigned All = ~0u;

__global__ void visit(int *seen, bool wait) {
  int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  // The block is split in the middle of a row.
  if (wait && thread > 8)
    EXPECT(__activemask() >> thread % 32 & 1);
  ++seen[block * blockDim.x * blockDim.y * blockDim.z + thread];
}

SCENARIO(everyThreadRunsOnce) {
  int count = 7 * 5 * 3 * 11 * 13 * 4, *seen = managed<int>(count);
  for (bool wait : {false, true})
    visit<<<dim3(11, 13, 4), dim3(7, 5, 3)>>>(seen, wait);
  finish();
  for (int i = 0; i != count; ++i)
    EXPECT(seen[i] == 2);
}

__shared__ int common;

__device__ __noinline__ int sumOfBlock(int value) {
  __shared__ int part[1024];
  part[threadIdx.x] = value;
  for (int half = blockDim.x / 2; half; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half)
      part[threadIdx.x] += part[threadIdx.x + half];
  }
  __syncthreads();
  return part[0];
}

__global__ void barriers() {
  extern __shared__ int dynamic[];
  int t = threadIdx.x, n = blockDim.x, local[5];
  for (int i = 0; i != 5; ++i)
    local[(t + i) % 5] = t;
  dynamic[t] = t + blockIdx.x;
  if (t == 0)
    common = -1;
  EXPECT(sumOfBlock(t) == n * (n - 1) / 2);
  EXPECT(dynamic[n - 1 - t] == n - 1 - t + blockIdx.x && common == -1);
  EXPECT(local[t % 5] == t);
  EXPECT(__syncthreads_count(t % 4 == 0) == n / 4);
  EXPECT(__syncthreads_or(t == 3) && !__syncthreads_and(t != 3));
  EXPECT(__cvta_shared_to_generic(unsigned(__cvta_generic_to_shared(&common))) == &common);
  EXPECT(__isShared(dynamic) && __isLocal(local) && !__isGlobal(&common));
}

SCENARIO(barriers) {
  for (int threads : {4, 64, 1024})
    barriers<<<5, threads, threads * sizeof(int)>>>();
}

// No warp operation or call, so this kernel and the next are cut into phases.
__global__ void strides(const int *in, int *sums, int *rounds, int n, int stop) {
  __shared__ int part[96];
  int t = threadIdx.y * blockDim.x + threadIdx.x, size = blockDim.x * blockDim.y;
  int i = blockIdx.x * size + t, sum = 0, kept[3] = {};
  for (; i < n && in[i] != stop; i += gridDim.x * size) {
    sum += in[i];
    ++kept[i % 3];
  }
  part[t] = sum;
  rounds[blockIdx.x * size + t] = (i - t) / size / gridDim.x - kept[0] - kept[1] - kept[2];
  if (t >= 64)
    return;
  __syncthreads();
  for (int j = t + 8; t < 8 && j < size; j += blockDim.y)
    sum += part[j];
  __syncthreads();
  if (t < 8)
    atomicAdd(sums, sum);
}

SCENARIO(stridingLoops) {
  int n = 5000, *in = managed<int>(n, 1), *sum = managed<int>(1), *rounds = managed<int>(288, 7);
  in[100] = -1;
  strides<<<3, dim3(12, 8)>>>(in, sum, rounds, n, -1);
  finish();
  EXPECT(*sum == n - (n - 100 + 287) / 288);
  for (int i = 0; i != 288; ++i)
    EXPECT(rounds[i] == 0);
}

__global__ void rotate(int *out, int turns) {
  __shared__ int ring[50];
  int t = threadIdx.x, mine = t, other = -t;
  for (int turn = 0; turn < turns; ++turn) {
    ring[t] = mine;
    __syncthreads();
    mine = other;
    other = ring[(t + 1) % 50];
    __syncthreads();
  }
  out[t] = mine * 100 + other;
}

SCENARIO(valuesCrossBarriers) {
  int *out = managed<int>(50);
  rotate<<<1, 50>>>(out, 7);
  finish();
  for (int t = 0; t != 50; ++t)
    EXPECT(out[t] == -((t + 3) % 50) * 100 + (t + 4) % 50);
}

// Both kernels use `common`, and each has most of the 48 KiB to itself.
template <int Id> __global__ void crowded() {
  __shared__ int own[10'000];
  own[threadIdx.x * 300] = Id;
  if (threadIdx.x == 0)
    common = Id;
  __syncthreads();
  EXPECT(own[(31 - threadIdx.x) * 300] == common);
}

SCENARIO(sharedLayout) {
  crowded<1><<<1, 32, 8000>>>();
  crowded<2><<<1, 32, 8000>>>();
}

__global__ void warps() {
  int lane = threadIdx.x % 32;
  EXPECT(__shfl_sync(All, lane * 3, 7) == 21);
  EXPECT(__shfl_sync(All, lane, 1, 8) == lane / 8 * 8 + 1);
  EXPECT(__shfl_up_sync(All, lane, 2, 16) == (lane % 16 < 2 ? lane : lane - 2));
  EXPECT(__shfl_down_sync(All, lane + 0.5, 3) == (lane > 28 ? lane : lane + 3) + 0.5);
  EXPECT(__shfl_xor_sync(All, float(lane), 5) == (lane ^ 5));
  EXPECT(__ballot_sync(All, lane & 1) == 0xaaaaaaaa);
  EXPECT(__any_sync(All, lane == 9) && !__all_sync(All, lane != 9) && __uni_sync(All, 0));
  EXPECT(__match_any_sync(All, lane / 4) == 0xfu << lane / 4 * 4);
  int same;
  EXPECT(__match_all_sync(All, 1ull << 40, &same) == All && same);
  EXPECT(__match_all_sync(All, lane, &same) == 0 && !same);
  EXPECT(__reduce_add_sync(All, lane) == 496 && __reduce_min_sync(All, -lane) == -31);
  EXPECT(__reduce_max_sync(All, unsigned(-lane)) == All);
  if (lane < 16)
    EXPECT(__shfl_sync(0xffff, lane, 15) == 15);
  else
    EXPECT(__ballot_sync(0xffff0000, 1) == 0xffff0000);
  __syncwarp();
  if (lane >= 20)
    return;
  EXPECT(__ballot_sync(All, 1) == 0xfffff);
}

SCENARIO(warps) { warps<<<2, 96>>>(); }

__device__ __noinline__ unsigned activeLanes() { return __activemask(); }

__global__ void converge(int rounds, unsigned *masks) {
  int lane = threadIdx.x;
  for (int i = 0; i < rounds; ++i)
    if (lane % 4 == i)
      masks[lane] = activeLanes();
  EXPECT(masks[lane] == 0x11111111u << lane % 4);
  __syncwarp();
  EXPECT(__activemask() == All);
}

SCENARIO(activeMask) { converge<<<1, 32>>>(4, managed<unsigned>(32)); }

__global__ void lockstep() {
  __shared__ int part[64];
  int t = threadIdx.x;
  part[t] = t;
  __syncthreads();
  volatile int *v = part;
  if (t < 32)
    for (int step = 32; step; step /= 2)
      v[t] += v[t + step];
  EXPECT(t != 0 || v[0] == 2016);
}

SCENARIO(volatileWarpReduction) { lockstep<<<2, 64>>>(); }

__global__ void groups(int *stage) {
  cg::thread_block block = cg::this_thread_block();
  auto tile = cg::tiled_partition<8>(block);
  EXPECT(cg::reduce(tile, float(tile.thread_rank()), cg::plus<float>()) == 28);
  EXPECT(tile.shfl(block.thread_rank(), 0) == block.thread_rank() / 8 * 8);
  if (threadIdx.x % 2)
    EXPECT(cg::coalesced_threads().size() == 16);

  cg::grid_group grid = cg::this_grid();
  for (int round = 1; round != 3; ++round) {
    stage[grid.thread_rank()] = round;
    grid.sync();
    EXPECT(stage[grid.size() - 1 - grid.thread_rank()] == round);
    grid.sync();
  }
}

SCENARIO(cooperativeGroups) {
  int *stage = managed<int>(12 * 64);
  void *arguments[] = {&stage};
  OK(cudaLaunchCooperativeKernel((void *)groups, 12, 64, arguments));
}

struct Totals {
  int sum, most, lock, guarded;
  unsigned wrapped;
  float real;
  double precise;
};

__global__ void atomics(Totals *totals) {
  __shared__ int count;
  if (threadIdx.x == 0)
    count = 0;
  __syncthreads();
  atomicAdd(&count, 1);
  __syncthreads();
  atomicAdd(&totals->sum, count);
  atomicMax(&totals->most, int(blockIdx.x));
  atomicInc(&totals->wrapped, 999);
  atomicAdd(&totals->real, 0.5f);
  atomicAdd_system(&totals->precise, 0.25);
  if (threadIdx.x % 32 == 0) {
    while (atomicCAS(&totals->lock, 0, 1)) {
    }
    __threadfence();
    ++*(volatile int *)&totals->guarded;
    __threadfence();
    atomicExch(&totals->lock, 0);
  }
}

SCENARIO(atomics) {
  Totals *t = managed<Totals>(1);
  atomics<<<500, 64>>>(t);
  finish();
  EXPECT(t->sum == 500 * 64 * 64 && t->most == 499 && t->wrapped == 0);
  EXPECT(t->real == 16000 && t->precise == 8000 && t->guarded == 1000);
}

// Each thread waits for the next one, which has not started yet.
__global__ void relay(volatile int *turn) {
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  while (*turn != id) {
  }
  *turn = id - 1;
}

SCENARIO(spinning) {
  int *turn = managed<int>(1, 4 * 40 - 1);
  relay<<<4, 40>>>(turn);
  finish();
  EXPECT(*turn == -1);
}

__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ int threadOf(int scale) { return threadIdx.x * scale; }
__device__ int (*functions[])(int) = {fibonacci, threadOf};

__device__ __noinline__ void leaveIf(bool condition) {
  if (condition)
    asm volatile("exit;");
}

__managed__ int left = 1;

__global__ void calls() {
  EXPECT(functions[threadIdx.x % 2](10) == (threadIdx.x % 2 ? threadIdx.x * 10 : 55));
  leaveIf(threadIdx.x % 3);
  atomicAdd(&left, 1);
}

SCENARIO(calls) {
  calls<<<3, 60>>>();
  finish();
  EXPECT(left == 61);
}

__global__ void stuckWarp(int *out) {
  // WARP: threads.cu:[[@LINE+2]]:{{.*}} warp operation can never complete{{.*}}[barrier-divergence]
  if (threadIdx.x < 16)
    *out = __shfl_sync(All, 1, 0);
  // WARP: in kernel stuckWarp{{$}}
  __syncthreads();
}

FATAL_SCENARIO(stuckWarp) { stuckWarp<<<1, 32>>>(managed<int>(1)); }

__global__ void stuckBarrier() {
  // BARRIER: threads.cu:[[@LINE+1]]:{{.*}} only 64 of 96 threads arrive{{.*}}[barrier-divergence]
  asm volatile("bar.sync 1, 96;");
}

FATAL_SCENARIO(stuckBarrier) { stuckBarrier<<<1, 64>>>(); }

__global__ void stuckGrid() {
  // GRID: threads.cu:[[@LINE+2]]:{{.*}} grid barrier can never complete{{.*}}[barrier-divergence]
  if (blockIdx.x != 2)
    cg::this_grid().sync();
}

FATAL_SCENARIO(stuckGrid) { cudaLaunchCooperativeKernel((void *)stuckGrid, 5, 64, nullptr); }

// HOST: threads.cu:{{.*}} cannot run a kernel that waits for ever, or for the host
FATAL_SCENARIO(waitForHost) {
  int *turn = managed<int>(1, -1);
  relay<<<1, 1>>>(turn);
  *turn = 0;
}
