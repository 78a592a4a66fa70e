// The runtime API, output, and what the CPU runner refuses.
//
// RUN: kernproof-clang++ --kernproof-device=cpu -O2 %s -o %t
// RUN: %t
// RUN: %t print | FileCheck %s --check-prefix=PRINT
// RUN: %t failedAssert 2>&1 | FileCheck %s --check-prefix=ASSERT
// RUN: not %t crash 2>&1 | FileCheck %s --check-prefix=CRASH
// RUN: %t reset
// RUN: sh -c '"$0" tensorCore 2>&1; echo status $?' %t | FileCheck %s --check-prefix=TENSOR
// RUN: sh -c '"$0" texture 2>&1; echo status $?' %t | FileCheck %s --check-prefix=TEXTURE
// RUN: env KERNPROOF_CPU_DEVICES=0 not %t 2>&1 | FileCheck %s --check-prefix=DEVICES
// RUN: %if gpu %{ kernproof-clang++ -O2 %s -o %t.gpu && %t.gpu %}

// DEVICES: KERNPROOF_CPU_DEVICES=0: give a number from 1 to 16

#include "Inputs/expect.h"

#include <cassert>
#include <thread>

__device__ int counter = 5;
__constant__ int weights[4];

struct alignas(32) Step {
  char tag;
  double amount;
};

__global__ void add(char, int *data, Step step) { data[threadIdx.x] += step.amount; }
__global__ void weigh() { counter += weights[3]; }

SCENARIO(symbols) {
  int three = 3, got = 0;
  OK(cudaMemcpyToSymbol(weights, &three, sizeof three, 3 * sizeof(int)));
  weigh<<<1, 1>>>();
  OK(cudaMemcpyFromSymbol(&got, counter, sizeof got));
  EXPECT(got == 8);
}

SCENARIO(pitchedMemory) {
  char rows[3][5] = {"abcd", "efgh", "ijkl"}, back[3][2], *device;
  size_t pitch;
  OK(cudaMallocPitch(&device, &pitch, 5, 3));
  OK(cudaMemcpy2D(device, pitch, rows, 5, 5, 3, cudaMemcpyHostToDevice));
  OK(cudaMemset2D(device + pitch + 2, pitch, 'x', 1, 2));
  OK(cudaMemcpy2D(back, 2, device + 1, pitch, 2, 3, cudaMemcpyDefault));
  EXPECT(memcmp(back, "bcfxjx", 6) == 0);
  OK(cudaFree(device));
}

static cudaMemoryType typeOf(const void *pointer) {
  cudaPointerAttributes attributes;
  OK(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type;
}

SCENARIO(kindsOfMemory) {
  int *device, *pinned, *mapped, *huge;
  std::vector<int> pageable(4);
  OK(cudaMalloc(&device, 16));
  OK(cudaHostAlloc(&pinned, 16, cudaHostAllocMapped));
  EXPECT(typeOf(device + 3) == cudaMemoryTypeDevice && typeOf(pinned) == cudaMemoryTypeHost);
  EXPECT(typeOf(managed<int>(1)) == cudaMemoryTypeManaged);
  EXPECT(typeOf(pageable.data()) == cudaMemoryTypeUnregistered);
  OK(cudaHostRegister(pageable.data(), 16, cudaHostRegisterMapped));
  OK(cudaHostGetDevicePointer(&mapped, pageable.data(), 0));
  add<<<1, 4>>>(0, mapped, {0, 2});
  finish();
  EXPECT(pageable[3] == 2);
  OK(cudaHostUnregister(pageable.data()));
  OK(cudaFreeHost(pinned));
  OK(cudaFree(device));
  EXPECT(cudaMalloc(&huge, size_t(1) << 60) == cudaErrorMemoryAllocation);
  EXPECT(cudaPeekAtLastError() == cudaGetLastError() && cudaGetLastError() == cudaSuccess);
}

__global__ void useHeap() {
  int *cell = new int[2]{1, int(threadIdx.x)};
  EXPECT(cell[1] == threadIdx.x);
  delete[] cell;
}

SCENARIO(deviceHeap) { useHeap<<<2, 8>>>(); }

SCENARIO(graphs) {
  int *data = managed<int>(2), calls = 0;
  cudaStream_t first, second;
  cudaEvent_t forked, joined;
  OK(cudaStreamCreate(&first));
  OK(cudaStreamCreate(&second));
  OK(cudaEventCreate(&forked));
  OK(cudaEventCreate(&joined));
  OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
  add<<<1, 2, 0, first>>>(0, data, {0, 1});
  OK(cudaEventRecord(forked, first));
  OK(cudaStreamWaitEvent(second, forked));
  add<<<1, 1, 0, second>>>(0, data, {0, 10});
  OK(cudaLaunchHostFunc(second, [](void *count) { ++*(int *)count; }, &calls));
  OK(cudaEventRecord(joined, second));
  OK(cudaStreamWaitEvent(first, joined));
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  OK(cudaStreamEndCapture(first, &graph));
  OK(cudaGraphInstantiate(&instance, graph));
  OK(cudaGraphDestroy(graph));
  EXPECT(data[0] == 0 && calls == 0);

  OK(cudaEventRecord(forked, first));
  for (int i = 0; i != 3; ++i)
    OK(cudaGraphLaunch(instance, first));
  OK(cudaEventRecord(joined, first));
  OK(cudaEventSynchronize(joined));
  float milliseconds = 0;
  OK(cudaEventElapsedTime(&milliseconds, forked, joined));
  EXPECT(data[0] == 33 && data[1] == 3 && calls == 3 && milliseconds > 0);
  OK(cudaGraphExecDestroy(instance));
}

SCENARIO(devicesAndHostThreads) {
  int count = 0;
  OK(cudaGetDeviceCount(&count));
  std::vector<std::thread> threads;
  for (int device = 0; device != 2 * count; ++device)
    threads.emplace_back([=] {
      int *data, got = 0;
      OK(cudaSetDevice(device % count));
      OK(cudaMalloc(&data, sizeof got));
      OK(cudaMemset(data, 0, sizeof got));
      for (int i = 0; i != 100; ++i)
        add<<<1, 1>>>(0, data, {0, 1});
      OK(cudaMemcpy(&got, data, sizeof got, cudaMemcpyDeviceToHost));
      EXPECT(got == 100);
      OK(cudaFree(data));
    });
  for (std::thread &thread : threads)
    thread.join();
  EXPECT(cudaSetDevice(count) == cudaErrorInvalidDevice && cudaGetLastError());
}

FATAL_SCENARIO(reset) {
  int got = 0;
  OK(cudaMemcpyToSymbol(counter, &got, sizeof got));
  OK(cudaDeviceReset());
  OK(cudaMemcpyFromSymbol(&got, counter, sizeof got));
  EXPECT(got == 5);
}

__global__ void print() {
  printf("%d %5.2f %s %lld%% %c %*x\n", -1, 2.5f, "text", 1ll << 40, 'c', 4, 255);
}

// PRINT: host
// PRINT-NEXT: -1  2.50 text 1099511627776% c   ff
FATAL_SCENARIO(print) {
  print<<<1, 1>>>();
  puts("host");
  finish();
}

// ASSERT: runtime.cu:[[@LINE+1]]: {{.*}}block: [0,0,0], thread: [3,0,0] Assertion `threadIdx.x != 3` failed.
__global__ void failAssert() { assert(threadIdx.x != 3); }

FATAL_SCENARIO(failedAssert) {
  failAssert<<<1, 8>>>();
  EXPECT(cudaDeviceSynchronize() == cudaErrorAssert);
  EXPECT(cudaDeviceSynchronize() == cudaErrorAssert);
}

__device__ __noinline__ int descend(int above) {
  volatile int here = above + 1;
  return descend(here) + here;
}

__global__ void overflow(int *out) { *out = descend(*out); }

FATAL_SCENARIO(crash) {
  overflow<<<1, 1>>>(managed<int>(1));
  // CRASH: runtime.cu:[[@LINE+1]]:{{.*}} bad address
  cudaDeviceSynchronize();
}

__global__ void tensorCore(unsigned *out, bool reached) {
  // TENSOR: runtime.cu:[[@LINE+3]]:{{.*}} cannot run the PTX instruction 'movmatrix.sync.aligned.m8n8.trans.b16'
  // TENSOR: status 2
  if (reached)
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(out[threadIdx.x]));
}

SCENARIO(unreachedTensorCore) { tensorCore<<<1, 32>>>(managed<unsigned>(32), false); }
FATAL_SCENARIO(tensorCore) { tensorCore<<<1, 32>>>(managed<unsigned>(32), true); }

FATAL_SCENARIO(texture) {
  cudaTextureObject_t texture;
  cudaResourceDesc resource = {};
  cudaTextureDesc sampling = {};
  // TEXTURE: runtime.cu:[[@LINE+2]]:{{.*}} 'cudaCreateTextureObject'
  // TEXTURE: status 2
  cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
}
