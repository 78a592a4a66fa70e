// Reads of memory that nothing has written, and writes that are easy to miss.
//
// RUN: %{build-cuda} --kernproof-checks=init %s -o %t
// RUN: env KERNPROOF_OPTIONS=summary=1 %t 2>&1 | FileCheck %s --check-prefix=SILENT --implicit-check-not='{{error:|warning:}}'
// RUN: env KERNPROOF_OPTIONS=halt_on_error=0 not %t faulty 2>&1 | FileCheck %s
// SILENT: kernproof: no errors

#include <vector>

constexpr int N = 1 << 14, Poison = int(0x83a702d9);
#define INDEX int i = blockIdx.x * blockDim.x + threadIdx.x
#define GRID <<<N / 128, 128>>>

__global__ void fill(int *to, int n, int value) {
  INDEX;
  if (i < n)
    to[i] = value;
}

__global__ void fillBut(int *to, int hole, int value) {
  INDEX;
  if (i != hole)
    to[i] = value;
}

__global__ void afterCopy(const int *in, int *out) {
  INDEX;
  out[i] = in[i];
  // CHECK: uninitialized.cu:[[#@LINE-1]]:{{.*}}error: read of in[16383] uses memory that has not been initialised [uninitialized]
  // CHECK: thread (127,0,0) of block (127,0,0)
  // CHECK: note: 'in' was allocated here
}

__global__ void afterKernel(const int *in, int *out) {
  INDEX;
  out[i] = in[i];
  // CHECK: uninitialized.cu:[[#@LINE-1]]:{{.*}}error: read of in[16383]
}

__global__ void afterHole(const int *in, int *out) {
  INDEX;
  out[i] = in[i];
  // CHECK: uninitialized.cu:[[#@LINE-1]]:{{.*}}error: read of in[777]
}

__global__ void count(int *counter) {
  atomicAdd(counter, 1);
  // CHECK: uninitialized.cu:[[#@LINE-1]]:{{.*}}error: atomic update of counter[0]
}

__global__ void flags(const bool *seen, int *out) {
  INDEX;
  out[i] = seen[i];
  // CHECK: uninitialized.cu:[[#@LINE-1]]:{{.*}}error: read of seen[
}

__global__ void staged(int *out, int loaders) {
  __shared__ int tile[128];
  if (threadIdx.x < loaders)
    tile[threadIdx.x] = 1;
  __syncthreads();
  out[blockIdx.x * 128 + threadIdx.x] = tile[127 - threadIdx.x];
  // CHECK: uninitialized.cu:[[#@LINE-1]]:{{.*}}error: read of tile[127]
}

__global__ void overrun(const int *in, int *out, int shift) {
  INDEX;
  out[i] = in[i + shift];
  // CHECK: uninitialized.cu:[[#@LINE-1]]:{{.*}}error: read of in[16384] is 1 element past the end
}

struct Padded {
  char tag;
  double value;
};

__global__ void setFields(Padded *to) {
  to[threadIdx.x].tag = 1;
  to[threadIdx.x].value = 2;
}

__global__ void copyWhole(const Padded *from, Padded *to) {
  Padded p = from[threadIdx.x];
  p.value += 1;
  to[threadIdx.x] = p;
  to[32 + threadIdx.x] = from[threadIdx.x];
}

__global__ void read(const int *in, int *out) {
  INDEX;
  out[i] = in[i] + 1;
}

template <typename T = int> T *fresh(size_t count = N) {
  T *memory;
  cudaDeviceSynchronize();
  cudaMalloc(&memory, count * sizeof(T));
  return memory;
}

int main(int argc, char **) {
  const bool faulty = argc > 1;
  std::vector<int> host(N, 7);
  int *out = fresh(), *in = fresh();
  cudaMemcpy(in, host.data(), (N - faulty) * sizeof(int), cudaMemcpyHostToDevice);
  afterCopy GRID(in, out);
  fill GRID(in = fresh(), N - faulty, 1);
  afterKernel GRID(in, out);
  fillBut GRID(in = fresh(), faulty ? 777 : -1, 1);
  afterHole GRID(in, out);
  cudaMemset(in = fresh(1), 0, faulty ? 0 : sizeof(int));
  count<<<2, 32>>>(in);
  bool *seen = fresh<bool>();
  cudaMemset(seen, 0, faulty ? N / 2 : N);
  flags GRID(seen, out);
  cudaDeviceSynchronize();
  staged GRID(out, 128 - faulty);

  fillBut GRID(in = fresh(), -1, 1);
  overrun GRID(in, out, faulty);

  Padded *from = fresh<Padded>(32), *to = fresh<Padded>(64);
  setFields<<<1, 32>>>(from);
  copyWhole<<<1, 32>>>(from, to);

  // A closed library writes through the driver, which nothing patches.
  int (*libraryFill)(int *, unsigned char, size_t, cudaStream_t);
  cudaGetDriverEntryPointByVersion("cuMemsetD8Async", (void **)&libraryFill, 12000, cudaEnableDefault);
  libraryFill(in = fresh(), 0, N * sizeof(int), nullptr);
  read GRID(in, out);

  // Its values may equal the mark here and there, by chance.
  int (*libraryCopy)(int *, const int *, size_t, cudaStream_t);
  cudaGetDriverEntryPointByVersion("cuMemcpyAsync", (void **)&libraryCopy, 12000, cudaEnableDefault);
  host[100] = host[101 + 128] = host[5000] = host[5002] = Poison;
  libraryCopy(in = fresh(), host.data(), N * sizeof(int), nullptr);
  read GRID(in, out);

  // The program's own values may equal the mark.
  host.assign(N, Poison);
  cudaMemcpy(in = fresh(N + 1), host.data(), N * sizeof(int), cudaMemcpyHostToDevice);
  read GRID(in, out);
  fillBut GRID(in = fresh(), -1, Poison);
  read GRID(in, out);
  return cudaDeviceSynchronize();
}
