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

// The replay leaves out most rounds, and goes on after them.
__global__ void afterRounds(float *out) {
  __shared__ float tile[128];
  for (int round = 0; round < 1000; ++round) {
    __syncthreads();
    out[globalId()] += round ? tile[127 - threadIdx.x] : 0;
    __syncthreads();
    tile[threadIdx.x] = round;
  }
  __syncthreads();
  tile[threadIdx.x] += 1;
  // CHECK: [[@LINE+1]]:{{.*}} error: read of tile[{{.*}}] races with a write by another thread [race]
  out[globalId()] = tile[threadIdx.x ^ 64];
}

__global__ void epilogue(float *out) {
  __shared__ float tile[128];
  if (blockIdx.x != gridDim.x - 1)
    return;
  tile[threadIdx.x] = 1;
  // CHECK: [[@LINE+1]]:{{.*}} error: read of tile[{{.*}}] races with a write by another thread [race]
  out[threadIdx.x] = tile[127 - threadIdx.x];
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

__global__ void consumeRest(float *out, const float *in) {
  // CHECK: [[@LINE+1]]:{{.*}} error: read of in[896] uses memory that has not been initialised
  out[globalId()] = in[globalId()];
}

__global__ void shifted(float *out, int by) {
  if (threadIdx.x == 3)
    out[3 + by] = 1;
  // CHECK: [[@LINE+2]]:{{.*}} warning: write to out[100] races with a write by another thread; fails for by = 97 [race]
  if (threadIdx.x == 100)
    out[100] = 2;
}

// No size makes these two halves meet.
__global__ void fold(float *data, int half) {
  if (globalId() < half)
    data[globalId()] += data[globalId() + half];
}

__global__ void largest(float *most, const float *in) {
  // CHECK: [[@LINE+2]]:{{.*}} warning: write to most[0] races with a write by another thread, if the data of both passes the test before it [race]
  if (in[globalId()] > *most)
    *most = in[globalId()];
}

// A key may be there once, but then it would not be counted.
__global__ void search(int *place, int *count, const int *in, int key) {
  if (in[globalId()] == key) {
    *place = globalId();
    // CHECK: [[@LINE+1]]:{{.*}} warning: write to count[0] races with a read by another thread, if the data {{.*}} [race]
    ++*count;
  }
}

template <int Reserved> __global__ void append(int *queue, int *end) {
  int at = __nvvm_atom_add_gen_i(end, Reserved);
  queue[at] = 1;
  // CHECK: [[@LINE+2]]:{{.*}} warning: write to queue[1] races with a write by another thread, as the atomic counter can give both the same place [race]
  // CHECK: in kernel append<1>
  queue[at + 1] = 2;
}

template <int Bins> __global__ void histogram(int *bins, const int *in) {
  // CHECK: [[@LINE+1]]:{{.*}} error: update of 'bins' is not atomic, and more than 1000 threads pick one of 1000 elements by their data [race]
  ++bins[in[globalId()]];
}

template <typename T> T *unwritten() {
  void *memory;
  cudaMalloc(&memory, 4096 * sizeof(T));
  return static_cast<T *>(memory);
}

int main(int, char **argv) {
  float *a = allocate<float>(4096), *b = allocate<float>(4096);
  farApart<<<8, 128>>>(a, a + 900);
  secondBarrier<<<8, 128>>>(a, 2);
  halves<<<8, 128>>>(a, b);
  sameValue<<<8, 128>>>(a, b);
  afterRounds<<<8, 128>>>(a);
  epilogue<<<8, 128>>>(a);
  scatter<<<8, 128>>>(a, allocate<int>(4096));
  tree<<<8, 128>>>(a);
  halfLoaded<<<8, 128>>>(a);
  countUp<<<8, 128>>>(unwritten<int>());
  float *fresh = unwritten<float>();
  produce<<<8, 128>>>(fresh);
  consume<<<8, 128>>>(fresh);
  float *partly = unwritten<float>();
  cudaMemset(partly, 0, 1024); // Elements, where bytes are due.
  consumeRest<<<8, 128>>>(a, partly);

  const int by = atoi(argv[1]);
  shifted<<<1, 128>>>(a, by);
  fold<<<8, 128>>>(a, by);
  largest<<<8, 128>>>(a, b);
  search<<<8, 128>>>(allocate<int>(1), allocate<int>(1), allocate<int>(1024), 7);
  append<1><<<8, 128>>>(allocate<int>(4096), allocate<int>(1));
  append<2><<<8, 128>>>(allocate<int>(4096), allocate<int>(1));
  histogram<1000><<<8, 128>>>(allocate<int>(1000), allocate<int>(1024));
  histogram<1024><<<8, 128>>>(allocate<int>(1024), allocate<int>(1024));
}
