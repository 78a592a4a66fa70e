// RUN: %compile-sides
// RUN: not kernproof check --checks=race %sides 2>&1 > /dev/null | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:

__global__ void inBranch(float *out) {
  if (threadIdx.x < 64)
    // CHECK: [[@LINE+1]]:{{.*}} error: only some threads of a block reach this barrier: thread (64,0,0) goes past it [barrier-divergence]
    __syncthreads();
  out[globalId()] = 0;
}

// The same branch is harmless in a block that it does not split.
__global__ void inWideBranch(float *out) {
  if (threadIdx.x < 128)
    __syncthreads();
  out[globalId()] = 0;
}

__global__ void inUniformBranch(float *out) {
  if (blockIdx.x % 2 == 0)
    __syncthreads();
  out[globalId()] = 0;
}

__global__ void inLoop(float *out, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    // CHECK: [[@LINE+1]]:{{.*}} error: {{.*}} thread (64,0,0) passes it 7812 times, not 7813 [barrier-divergence]
    __syncthreads();
  out[globalId()] = 0;
}

__global__ void afterReturn(float *out, int n) {
  if (globalId() >= n)
    return;
  // CHECK: [[@LINE+1]]:{{.*}} warning: {{.*}} thread (72,0,0) has returned by then [barrier-divergence]
  __syncthreads();
  out[globalId()] = 0;
}

__global__ void onData(float *out, const int *flags) {
  if (flags[globalId()])
    // CHECK: [[@LINE+1]]:{{.*}} warning: whether a thread reaches this barrier depends on data
    __syncthreads();
  out[globalId()] = 0;
}

__global__ void wholeMask(float *out) {
  if (threadIdx.x < 16)
    // CHECK: [[@LINE+1]]:{{.*}} warning: only some lanes of the mask reach this operation: thread (16,0,0) goes past it
    __nvvm_bar_warp_sync(0xffffffff);
  out[globalId()] = 0;
}

__global__ void halfMask(float *out) {
  if (threadIdx.x < 16)
    __nvvm_bar_warp_sync(0xffff);
  out[globalId()] = 0;
}

// The others have no more work, but they have not returned either.
__global__ void inReduction(float *out) {
  for (int half = 64; half > 0; half /= 2)
    if (threadIdx.x < half)
      // CHECK: [[@LINE+1]]:{{.*}} error: {{.*}} thread (1,0,0) passes it 6 times, not 7
      __syncthreads();
}

__global__ void beforeLeader(float *out) {
  if (threadIdx.x < 64)
    // CHECK: [[@LINE+1]]:{{.*}} error: {{.*}} thread (64,0,0) goes past it
    __syncthreads();
  if (threadIdx.x == 0)
    out[blockIdx.x] = 0;
}

__global__ void afterNestedReturn(float *out) {
  if (blockIdx.x == 0) {
    if (threadIdx.x >= 64)
      return;
    // CHECK: [[@LINE+1]]:{{.*}} warning: {{.*}} has returned by then
    __syncthreads();
  }
  out[globalId()] = 0;
}

__global__ void returnInLoop(float *out, int n) {
  for (int i = threadIdx.x; i < 4096; i += blockDim.x) {
    if (i >= n)
      return;
    if (i / blockDim.x % 2 == 1)
      // CHECK: [[@LINE+1]]:{{.*}} warning: {{.*}} has returned by then
      __syncthreads();
  }
  out[globalId()] = 0;
}

void launch() {
  float *Out = allocate(256);
  inBranch<<<2, 128>>>(Out);
  inWideBranch<<<2, 128>>>(Out);
  inUniformBranch<<<2, 128>>>(Out);
  inLoop<<<2, 128>>>(Out, 1000000);
  afterReturn<<<2, 128>>>(Out, 200);
  onData<<<2, 128>>>(Out, allocate<int>(256));
  wholeMask<<<2, 128>>>(Out);
  halfMask<<<2, 128>>>(Out);
  inReduction<<<2, 128>>>(Out);
  beforeLeader<<<2, 128>>>(Out);
  afterNestedReturn<<<2, 128>>>(Out);
  returnInLoop<<<2, 128>>>(Out, 200);
}
