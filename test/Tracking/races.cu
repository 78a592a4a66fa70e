// Races that only a run can find, and their correct twins. The first argument
// names a kernel, whose fault a second argument switches on.
//
// RUN: %{build-cuda} --kernproof-checks=race %s -o %t
// RUN: env KERNPROOF_OPTIONS=summary=1 %t all 2>&1 | FileCheck %s --check-prefix=SILENT --implicit-check-not='{{error:|warning:}}'
// RUN: env KERNPROOF_OPTIONS=halt_on_error=0 not %t all racy 2>&1 | FileCheck %s
// RUN: %t sameValue racy 2>&1 | FileCheck %s --check-prefix=SAME --implicit-check-not=error:
// A counter that is reset, and a write after two readers, may be unchecked.
// SILENT: kernproof: no errors; {{.*}} {{[0-2]}} unchecked; {{.*}} 0 unchecked

#include <cooperative_groups.h>
#include <cstring>

namespace cg = cooperative_groups;

// `same` holds 0, 1, 2..., which hides each index from the proofs.
#define KERNEL(name) __global__ void name(int *a, int *b, const int *same, bool racy)

KERNEL(betweenWarps) {
  __shared__ int s[64];
  int t = same[threadIdx.x];
  s[t] = t + 1;
  if (!racy)
    __syncthreads();
  if (t == 0)
    a[blockIdx.x] = s[63];
  // CHECK: races.cu:{{.*}}error: {{write to|read of}} s[63] races with a {{read|write}} by another thread [race]
  // CHECK: in kernel betweenWarps, thread ({{63|0}},0,0) of block ([[#B:]],0,0)
  // CHECK: races.cu:{{.*}}the other is the {{.*}} s[63] by thread ({{0|63}},0,0) of block ([[#B]],0,0); no __syncthreads
}

KERNEL(withinWarp) {
  __shared__ int s[64];
  int t = same[threadIdx.x];
  s[t] = t;
  if (!racy)
    __syncwarp();
  a[blockIdx.x * 64 + threadIdx.x] = s[t ^ 1];
  // CHECK: error: {{.*}} s[{{.*}}] races
  // CHECK: in kernel withinWarp
  // CHECK: no __syncwarp lies between them
}

KERNEL(betweenTiles) {
  __shared__ int s[64];
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  int t = same[threadIdx.x];
  if (t % 16 < 8)
    tile.sync();
  s[t] = t;
  tile.sync();
  a[blockIdx.x * 64 + threadIdx.x] = s[t ^ (racy ? 8 : 4)];
  // CHECK: in kernel betweenTiles
}

// The tiles have met before, and each element is read in its own tile first.
KERNEL(acrossTiles) {
  __shared__ int s[64];
  auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  int t = same[threadIdx.x];
  __syncwarp();
  s[t] = t;
  tile.sync();
  int own = s[same[t]];
  if (!racy)
    __syncwarp();
  a[blockIdx.x * 64 + t] = own + (t & 16 ? s[t ^ 16] : 0);
  // CHECK: in kernel acrossTiles
}

// The writer has read the element too, and so have all the others.
KERNEL(afterReads) {
  __shared__ int s;
  if (threadIdx.x == 0)
    s = 1;
  __syncthreads();
  int old = (&s)[same[0]];
  if (!racy)
    __syncthreads();
  if (threadIdx.x == 63)
    s = old + 1;
  // CHECK: in kernel afterReads
  // CHECK: the other is the
}

KERNEL(betweenBlocks) {
  int i = same[blockIdx.x * 64 + threadIdx.x];
  a[i] = i;
  __syncthreads();
  b[i] = a[i ^ (racy ? 64 : 32)];
  // CHECK: in kernel betweenBlocks
  // CHECK: nothing orders the blocks of a launch
}

KERNEL(aliasing) {
  int i = blockIdx.x * 64 + threadIdx.x;
  a[i] = b[i] + 1;
  // CHECK: in kernel aliasing
  // CHECK: '{{a|b}}' and '{{a|b}}' overlap
}

KERNEL(atomicScope) {
  atomicAdd_block(&a[racy ? 0 : same[blockIdx.x]], 1);
  // CHECK: in kernel atomicScope
  // CHECK: an atomic of block scope is not atomic for other blocks
}

KERNEL(atomicAndRead) {
  float old = racy ? a[0] : 0;
  atomicMax(&a[0], old + threadIdx.x);
  // CHECK: in kernel atomicAndRead
}

KERNEL(neighbouringBytes) {
  int i = same[blockIdx.x * 64 + threadIdx.x];
  reinterpret_cast<char *>(a)[i] = i;
  if (racy && i == 0)
    b[0] = a[0];
  // CHECK: in kernel neighbouringBytes
}

KERNEL(flag) {
  volatile int *ready = b;
  if (threadIdx.x != 0)
    return;
  if (blockIdx.x == 0) {
    a[0] = 42;
    racy ? __threadfence_block() : __threadfence();
    *ready = 1;
  } else {
    while (*ready == 0) {
    }
    a[1] = a[0];
  }
  // CHECK: races.cu:[[#@LINE-2]]:{{.*}}error: read of a[0] races with a write
  // CHECK: no fence reaches both threads
}

// The first block has set its flag, but the second waits for another.
KERNEL(wrongFlag) {
  volatile int *ready = b;
  const int sender = blockIdx.x == 0 && threadIdx.x % 32 == 0 ? threadIdx.x / 32 : -1;
  if (sender >= 0) {
    a[sender] = 42;
    __threadfence();
    ready[sender] = 1;
  } else if (blockIdx.x == 1 && threadIdx.x == 0) {
    while (ready[1] == 0) {
    }
    a[2] = a[racy ? 0 : 1];
  }
  // CHECK: in kernel wrongFlag
}

// Both stages may well be over by the time that the first flag is read.
KERNEL(earlierStage) {
  volatile int *ready = b;
  if (threadIdx.x != 0)
    return;
  for (int stage = 0; blockIdx.x == 0 && stage < 2; ++stage) {
    a[stage] = 42;
    __threadfence();
    ready[stage] = 1;
  }
  if (blockIdx.x == 1) {
    while (ready[!racy] == 0) {
    }
    a[2] = a[1];
  }
  // CHECK: in kernel earlierStage
}

// The last thread reads a flag that the first never touched.
KERNEL(relay) {
  volatile int *ready = b;
  const int step = (blockIdx.x * 64 + threadIdx.x) / 32;
  if (threadIdx.x % 32 != 0)
    return;
  while (step > 0 && !(racy && step == 2) && ready[step - 1] == 0) {
  }
  if (step % 3 == 0)
    a[0] += 1;
  __threadfence();
  ready[step] = 1;
  // CHECK: in kernel relay
}

KERNEL(fenceIsNoBarrier) {
  __shared__ int s[64];
  int t = same[threadIdx.x];
  __syncwarp();
  s[t] = t;
  __threadfence_block();
  if (!racy)
    __syncwarp();
  if (t % 32 == 31)
    a[blockIdx.x * 64 + t] = s[t - 31];
  // CHECK: in kernel fenceIsNoBarrier
}

KERNEL(lock) {
  if (threadIdx.x % 32 != 0)
    return;
  while (atomicCAS(b, 0, 1) != 0) {
  }
  if (!racy)
    __threadfence();
  a[0] += 1;
  __threadfence();
  atomicExch(b, 0);
  // CHECK: in kernel lock
}

KERNEL(lastBlock) {
  __shared__ bool last;
  a[blockIdx.x * 64 + threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x == 0) {
    if (!racy)
      __threadfence();
    last = atomicAdd(b, 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (last)
    a[128 + threadIdx.x] = a[threadIdx.x] + a[64 + threadIdx.x];
  if (last && threadIdx.x == 0)
    *b = 0;
  // CHECK: in kernel lastBlock
}

// Each thread fences, but nothing makes the ticket wait for that.
KERNEL(earlyTicket) {
  __shared__ bool last;
  a[blockIdx.x * 64 + threadIdx.x] = 1;
  __threadfence();
  if (!racy)
    __syncthreads();
  if (threadIdx.x == 0)
    last = atomicAdd(b, 1) == gridDim.x - 1;
  __syncthreads();
  if (last)
    a[128 + threadIdx.x] = a[threadIdx.x] + a[64 + threadIdx.x];
  // CHECK: in kernel earlyTicket
}

// Whichever block has the lock first, the other could have had it.
KERNEL(afterUnlock) {
  if (threadIdx.x != 0)
    return;
  while (atomicCAS(b, 0, 1) != 0) {
  }
  __threadfence();
  a[1 + blockIdx.x] = a[0];
  if (!racy && blockIdx.x == 1)
    a[0] = 7;
  __threadfence();
  atomicExch(b, 0);
  if (racy && blockIdx.x == 1)
    a[0] = 7;
  // CHECK: in kernel afterUnlock
}

KERNEL(differentLocks) {
  if (threadIdx.x != 0)
    return;
  int *lock = b + racy * blockIdx.x;
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  a[0] += 1;
  __threadfence();
  atomicExch(lock, 0);
  // CHECK: in kernel differentLocks
}

KERNEL(lockScope) {
  if (threadIdx.x != 0)
    return;
  while (atomicCAS_block(b + !racy * blockIdx.x, 0, 1) != 0) {
  }
  atomicExch(b + !racy * blockIdx.x, 0);
  // CHECK: in kernel lockScope
}

KERNEL(literalMask) {
  __shared__ int s[64];
  int t = same[threadIdx.x];
  s[t] = t;
  asm volatile("bar.warp.sync 0xffffffff;" ::: "memory");
  a[blockIdx.x * 64 + threadIdx.x] = s[t ^ (racy ? 32 : 1)];
  // CHECK: in kernel literalMask
}

// The reads of the first phase must not stand for those of the second.
KERNEL(readInTwoPhases) {
  int sum = a[0];
  cg::this_grid().sync();
  sum += a[0];
  if (!racy)
    cg::this_grid().sync();
  if (cg::this_grid().thread_rank() == 127)
    a[0] = sum + 1;
  // CHECK: in kernel readInTwoPhases
}

KERNEL(gridSync) {
  cg::grid_group grid = cg::this_grid();
  int i = grid.thread_rank();
  for (int round = 0; round < 3; ++round) {
    a[i] = i + round;
    if (!racy || round != 1)
      grid.sync();
    b[i] = a[i ^ 64];
    grid.sync();
  }
  // CHECK: in kernel gridSync
}

__device__ int *table[2];
KERNEL(loadedPointers) {
  if (threadIdx.x == 0)
    table[blockIdx.x] = racy ? a : a + blockIdx.x * 64;
  __syncthreads();
  table[same[blockIdx.x]][threadIdx.x] += 1;
  // CHECK: races.cu:[[#@LINE-1]]:{{.*}}error:
  // CHECK: in kernel loadedPointers
}

// The compare-and-swap loop of the programming guide starts with a plain read.
KERNEL(swapLoop) {
  int old = a[0], assumed;
  do {
    assumed = old;
    old = atomicCAS(&a[0], assumed, assumed * 3 + 1);
  } while (old != assumed);
}

KERNEL(sameValue) {
  if (racy && same[threadIdx.x] > 3)
    a[0] = 1;
  // SAME: races.cu:[[#@LINE-1]]:{{.*}}warning: write to a[0] races with another thread's write of the same value
}

int main(int argc, char **argv) {
  int *a, *b, *same, counting[128];
  for (int i = 0; i < 128; ++i)
    counting[i] = i;
  cudaMalloc(&a, 1024);
  cudaMalloc(&b, 1024);
  cudaMalloc(&same, sizeof counting);
  cudaMemcpy(same, counting, sizeof counting, cudaMemcpyHostToDevice);
  bool racy = argc > 2;
  auto run = [&](const char *name, auto *kernel, int *second) {
    if (strcmp(argv[1], name) && strcmp(argv[1], "all"))
      return;
    cudaMemset(a, 0, 1024);
    cudaMemset(b, 0, 1024);
    void *arguments[] = {&a, &second, &same, &racy};
    cudaLaunchCooperativeKernel((void *)kernel, 2, 64, arguments);
    cudaDeviceSynchronize();
  };
#define RUN(name) run(#name, name, b)
  RUN(betweenWarps);
  RUN(withinWarp);
  RUN(betweenTiles);
  RUN(acrossTiles);
  RUN(afterReads);
  RUN(betweenBlocks);
  run("aliasing", aliasing, a + racy);
  RUN(atomicScope);
  RUN(atomicAndRead);
  RUN(neighbouringBytes);
  RUN(flag);
  RUN(wrongFlag);
  RUN(earlierStage);
  RUN(relay);
  RUN(fenceIsNoBarrier);
  RUN(lock);
  RUN(lastBlock);
  RUN(earlyTicket);
  RUN(afterUnlock);
  RUN(differentLocks);
  RUN(lockScope);
  RUN(literalMask);
  RUN(readInTwoPhases);
  RUN(gridSync);
  RUN(loadedPointers);
  RUN(swapLoop);
  RUN(sameValue);
  return cudaGetLastError();
}
