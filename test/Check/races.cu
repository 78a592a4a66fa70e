// RUN: %compile-sides
// RUN: not kernproof check --checks=race,init %sides 2>&1 > /dev/null | FileCheck %s --implicit-check-not=error: --implicit-check-not='[race]'

// The two threads are seven blocks apart.
__global__ void farApart(float *out, const float *in) {
  // CHECK: [[@LINE+1]]:{{.*}} error: write to out[900] races with a read by another thread [race]
  out[globalId()] = in[globalId()];
  // CHECK: the other is the read of in[0] by thread (0,0,0) of block (0,0,0); nothing orders the blocks
  // CHECK: 'out' and 'in' overlap
}

__global__ void secondBarrier(float *out, int rounds) {
  __shared__ float tile[128];
  for (int round = 0; round < rounds; ++round) {
    // CHECK: [[@LINE+3]]:{{.*}} error: read of tile[{{.*}}] races with a write by another thread [race]
    tile[threadIdx.x] = round;
    __syncthreads();
    out[globalId()] += tile[127 - threadIdx.x];
  }
}

__global__ void halves(float *out, const float *in) {
  // CHECK: [[@LINE+1]]:{{.*}} error: write to out[0] races with a write by another thread [race]
  out[globalId() / 2] = in[globalId()] * 2;
}

__global__ void sameValue(float *out, const float *in) {
  // CHECK: [[@LINE+1]]:{{.*}} warning: write to out[0] races with another thread's write of the same value [race]
  out[globalId() / 2] = in[globalId() / 2] * 2;
}

// Whether these threads meet depends on data.
__global__ void scatter(float *out, const int *to) { out[to[globalId()]] = threadIdx.x; }

__global__ void tree(float *out) {
  __shared__ float sums[128];
  sums[threadIdx.x] = 1;
  for (int stride = 64; stride > 0; stride /= 2) {
    __syncthreads();
    if (threadIdx.x < stride)
      sums[threadIdx.x] += sums[threadIdx.x + stride];
  }
  if (threadIdx.x == 0)
    out[blockIdx.x] = sums[0];
}

__global__ void halfLoaded(float *out) {
  __shared__ float tile[128];
  if (threadIdx.x < 64)
    tile[threadIdx.x] = 1;
  __syncthreads();
  // CHECK: [[@LINE+1]]:{{.*}} error: read of tile[127] uses memory that has not been initialised [uninitialized]
  out[globalId()] = tile[threadIdx.x];
}

__global__ void countUp(int *counter) {
  // CHECK: [[@LINE+1]]:{{.*}} error: atomic update of counter[0] uses memory that has not been initialised
  __nvvm_atom_add_gen_i(counter, 1);
}

__global__ void produce(float *out) { out[globalId()] = 1; }
__global__ void consume(float *inout) { inout[globalId()] += 1; }

template <typename T> T *unwritten() {
  void *memory;
  cudaMalloc(&memory, 4096 * sizeof(T));
  return static_cast<T *>(memory);
}

int main() {
  float *a = allocate<float>(4096), *b = allocate<float>(4096);
  farApart<<<8, 128>>>(a, a + 900);
  secondBarrier<<<8, 128>>>(a, 2);
  halves<<<8, 128>>>(a, b);
  sameValue<<<8, 128>>>(a, b);
  scatter<<<8, 128>>>(a, allocate<int>(4096));
  tree<<<8, 128>>>(a);
  halfLoaded<<<8, 128>>>(a);
  countUp<<<8, 128>>>(unwritten<int>());
  float *fresh = unwritten<float>();
  produce<<<8, 128>>>(fresh);
  consume<<<8, 128>>>(fresh);
}
