// What needs the real driver or a large device.
// REQUIRES: gpu
// RUN: kernproof-clang++ -O1 %s -o %t -pthread
// RUN: %t | FileCheck %s

#include "Inputs/scenario.h"
#include <cooperative_groups.h>
#include <cuda.h>
#include <thread>
#include <vector>

__global__ void fill(int *out, size_t n) {
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = 1;
}

__global__ void count(int *bins, const int *keys) {
  atomicAdd(&bins[keys[threadIdx.x]], 1);
}

__global__ void viaTable(int *const *table, int index) {
  table[blockIdx.x][index] += 1;
}

__global__ void together(int *bins, const int *keys) {
  atomicAdd(&bins[keys[0]], 1);
  cooperative_groups::this_grid().sync();
  bins[keys[0] + 1] = bins[keys[0]];
}

__global__ void allocate(int **made, int n) {
  *made = (int *)malloc(n * sizeof(int));
}

__global__ void overrunOwn(int n, int index) {
  volatile int *own = (int *)malloc(n * sizeof(int));
  own[index] = 1;
}

// Three mappings in two reservations make one buffer.
// CHECK-LABEL: == virtual_memory
// CHECK-NEXT: mapped twice
// CHECK-NEXT: error: write to out[1572864] is 1 element past the end of a buffer of 1572864 ints
// CHECK: status 1
SCENARIO(virtual_memory) {
  OK(cudaSetDevice(0));
  const size_t piece = 2 << 20, ints = piece / sizeof(int);
  CUmemAllocationProp kind{CU_MEM_ALLOCATION_TYPE_PINNED};
  kind.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr base;
  EXPECT(!DRIVER(cuMemAddressReserve)(&base, 8 * piece, 0, 0, 0));
  for (int i = 0; i < 3; ++i) {
    CUmemGenericAllocationHandle memory;
    EXPECT(!DRIVER(cuMemCreate)(&memory, piece, &kind, 0));
    EXPECT(!DRIVER(cuMemMap)(base + i * piece, piece, 0, memory, 0));
    EXPECT(!DRIVER(cuMemRelease)(memory));
    EXPECT(!DRIVER(cuMemSetAccess)(base + i * piece, piece, &access, 1));
    OK(cudaMemset((void *)base, 0, (i + 1) * piece));
    fill<<<2048, 1024>>>((int *)base, (i + 1) * ints);
    EXPECT(fetch((int *)base + (i + 1) * ints - 1) == 1);
  }
  puts("mapped twice");
  fill<<<2048, 1024>>>((int *)base, 3 * ints + 1);
}

// CHECK-LABEL: == clusters_and_grid_sync
// CHECK-NEXT: note: cooperative groups are trusted with the driver
// CHECK-NEXT: no errors; {{.*}} 2 launches: 0 proved, 2 checked, 0 unchecked
// CHECK-NEXT: status 0
SCENARIO(clusters_and_grid_sync, "summary=1") {
  ZEROED(int, bins, 2);
  ZEROED(int, keys, 32);
  cudaDeviceProp device;
  int resident;
  OK(cudaGetDeviceProperties(&device, 0));
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, together, 256, 0));
  int blocks = resident * device.multiProcessorCount;
  void *arguments[] = {&bins, &keys};
  OK(cudaLaunchCooperativeKernel(together, blocks, 256, arguments));
  EXPECT(fetch(bins + 1) == blocks * 256);

  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  cudaLaunchConfig_t config{dim3(4), dim3(32), 0, 0, &cluster, device.major >= 9};
  OK(cudaLaunchKernelEx(&config, count, bins, keys));
  EXPECT(fetch(bins) == blocks * 256 + 128);
}

// CHECK-LABEL: == memory_of_a_graph
// CHECK-NEXT: replayed
// CHECK-NEXT: error: write to out[100] is 1 element past the end
// CHECK: status 1
SCENARIO(memory_of_a_graph) {
  cudaStream_t stream = newStream();
  for (int n : {100, 101}) {
    int *scratch;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&scratch, 400, stream));
    fill<<<1, 128, 0, stream>>>(scratch, n);
    OK(cudaFreeAsync(scratch, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&exec, graph));
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaStreamSynchronize(stream));
    puts("replayed");
  }
}

// CHECK-LABEL: == graph_copies_freed_memory
// CHECK-NEXT: updated
// CHECK-NEXT: error: this graph copies or sets a buffer that has been freed [use-after-free]
// CHECK: status 1
SCENARIO(graph_copies_freed_memory) {
  ZEROED(int, to, 1);
  ZEROED(int, first, 1);
  ZEROED(int, second, 1);
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t exec;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, to, first, 4,
                              cudaMemcpyDefault));
  OK(cudaGraphInstantiate(&exec, graph));
  OK(cudaGraphExecMemcpyNodeSetParams1D(exec, node, to, second, 4,
                                        cudaMemcpyDefault));
  OK(cudaFree(first));
  OK(cudaGraphLaunch(exec, 0));
  OK(cudaGraphExecDestroy(exec));
  puts("updated");
  OK(cudaGraphInstantiate(&exec, graph));
  cudaGraphLaunch(exec, 0);
}

// CHECK-LABEL: == padding_is_invisible
// CHECK-NEXT: status 0
SCENARIO(padding_is_invisible) {
  int *managed;
  cudaStream_t stream = newStream();
  OK(cudaMallocManaged(&managed, 4096));
  OK(cudaStreamAttachMemAsync(stream, managed, 4096));

  cudaMemPool_t pool;
  uint64_t used;
  OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  OK(cudaMallocAsync(&managed, 4096, stream));
  OK(cudaFreeAsync(managed, stream));
  OK(cudaStreamSynchronize(stream));
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  EXPECT(used == 0);
}

// The second kernel ends the first, so no launch may wait for the GPU.
// CHECK-LABEL: == nothing_waits
// CHECK-NEXT: status 0
__global__ void spin(volatile int *flag, int *gaveUp) {
  long long start = clock64();
  while (!*flag && !(*gaveUp = clock64() - start > 4'000'000'000)) {
  }
}
SCENARIO(nothing_waits) {
  ZEROED(int, flag, 1);
  ZEROED(int, gaveUp, 1);
  ZEROED(int *, table, 1);
  ZEROED(int, freed, 1);
  OK(cudaFree(freed));
  OK(cudaMemcpy(table, &flag, 8, cudaMemcpyHostToDevice));
  cudaFuncAttributes attributes;
  OK(cudaFuncGetAttributes(&attributes, viaTable));
  cudaStream_t first = newStream(), second = newStream();
  spin<<<1, 1, 0, first>>>(flag, gaveUp);
  size_t free, total;
  OK(cudaMemGetInfo(&free, &total));
  viaTable<<<1, 1, 0, second>>>(table, 0);
  OK(cudaDeviceSynchronize());
  EXPECT(fetch(gaveUp) == 0);
}

// CHECK-LABEL: == recursion_near_the_stack_limit
// CHECK-NEXT: no errors; {{.*}} 1 launch: 0 proved, 1 checked, 0 unchecked
// CHECK-NEXT: status 0
__device__ __noinline__ int depth(const int *next, int at) {
  return at < 0 ? 0 : depth(next, next[at]) * 3 % 1000 + at;
}
__global__ void descend(const int *next, int *out) { *out = depth(next, 0); }
SCENARIO(recursion_near_the_stack_limit, "summary=1") {
  int list[200];
  for (int i = 0; i < 200; ++i)
    list[i] = i < 199 ? i + 1 : -1;
  ZEROED(int, next, 200);
  OK(cudaMemcpy(next, list, sizeof list, cudaMemcpyHostToDevice));
  OK(cudaDeviceSetLimit(cudaLimitStackSize, 200 * 40));
  descend<<<1, 1>>>(next, next);
  OK(cudaDeviceSynchronize());
}

// CHECK-LABEL: == device_malloc
// CHECK-NEXT: passed back
// CHECK-NEXT: error: write to {{.*}}[10] is 1 element past the end of a buffer of 10 ints
// CHECK: error: write to out[100] is 1 element past the end of a buffer of 100 ints
// CHECK: status 1
SCENARIO(device_malloc, "halt_on_error=0") {
  ZEROED(int *, made, 1);
  allocate<<<1, 1>>>(made, 100);
  viaTable<<<1, 1>>>(made, 99);
  fill<<<1, 128>>>(fetch(made), 100);
  overrunOwn<<<1, 1>>>(10, 9);
  OK(cudaDeviceSynchronize());
  puts("passed back");
  overrunOwn<<<1, 1>>>(10, 10);
  fill<<<1, 128>>>(fetch(made), 101);
}

// CHECK-LABEL: == device_heap_under_load
// CHECK-NEXT: no errors; {{.*}} 0 unchecked; {{.*}} 0 unchecked
// CHECK-NEXT: status 0
__global__ void churn(int **kept, int round, int *failures) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int *&mine = kept[(i + round * 33) % 4096];
  if (mine)
    mine[mine[0] - 1] += 1;
  free(mine);
  int n = 2 + (i * 7 + round * 13) % 100;
  if ((mine = (int *)malloc(n * sizeof(int))))
    mine[0] = n;
  else
    atomicAdd(failures, 1);
}
SCENARIO(device_heap_under_load, "summary=1") {
  ZEROED(int *, kept, 4096);
  ZEROED(int, failures, 1);
  for (int round = 0; round < 20; ++round)
    churn<<<32, 128>>>(kept, round, failures);
  EXPECT(fetch(failures) == 0);
}

// CHECK-LABEL: == device_heap_quarantine_gives_way
// CHECK-NEXT: status 0
__global__ void refill(int *counts) {
  for (int round = 0; round < 2; ++round) {
    void *list = nullptr;
    for (void **made; (made = (void **)malloc(200000)); ++counts[round])
      *made = list, list = made;
    while (list) {
      void *next = *(void **)list;
      free(list);
      list = next;
    }
  }
}
SCENARIO(device_heap_quarantine_gives_way) {
  ZEROED(int, counts, 2);
  refill<<<1, 1>>>(counts);
  EXPECT(fetch(counts) > 20 && fetch(counts + 1) == fetch(counts));
}

// CHECK-LABEL: == over_4_gib
// CHECK-NEXT: error: write to out[1342177280] is 1 element past the end of a buffer of 1342177280 ints
// CHECK: status 1
SCENARIO(over_4_gib) {
  size_t n = 5ULL << 28;
  ZEROED(int, out, n);
  fill<<<n / 1024 + 1, 1024>>>(out, n);
  EXPECT(fetch(out + n - 1) == 1);
  fill<<<n / 1024 + 1, 1024>>>(out, n + 1);
}

// CHECK-LABEL: == every_thread_faults
// CHECK-NEXT: [out-of-bounds]
// CHECK-NOT: error:
// CHECK: kernproof: 1 error
// CHECK-NEXT: status 1
SCENARIO(every_thread_faults) {
  ZEROED(int, out, 1);
  fill<<<1 << 20, 1024>>>(out, 1 << 30);
  cudaDeviceSynchronize();
}

// CHECK-LABEL: == many_allocations
// CHECK-NEXT: all reached
// CHECK-NEXT: error: read of {{.*}}[256] is 1 element past the end of a buffer of 256 ints
// CHECK: status 1
SCENARIO(many_allocations) {
  std::vector<int *> all(100000);
  ZEROED(int *, table, all.size());
  for (int *&each : all)
    OK(cudaMalloc(&each, 1024));
  OK(cudaMemcpy(table, all.data(), 8 * all.size(), cudaMemcpyHostToDevice));
  viaTable<<<all.size(), 1>>>(table, 255);
  OK(cudaDeviceSynchronize());
  puts("all reached");
  viaTable<<<all.size(), 1>>>(table, 256);
}

// What the quarantine holds is given back, and checks go on without any room.
// CHECK-LABEL: == alone_up_to_the_limit
// CHECK-NEXT: full
// CHECK-NEXT: error: atomic update of bins[1] is 1 element past the end
// CHECK: status 1
SCENARIO(alone_up_to_the_limit) {
  ZEROED(int, bins, 1);
  fill<<<1, 1>>>(bins, 0);
  ZEROED(char, freed, 100 << 20);
  OK(cudaFree(freed));
  size_t free, total;
  void *more;
  for (size_t size = 16ULL << 30; size >= 1 << 20; size /= 2)
    while (cudaMalloc(&more, size) == cudaSuccess) {
    }
  EXPECT(cudaGetLastError() == cudaErrorMemoryAllocation);
  OK(cudaMemGetInfo(&free, &total));
  EXPECT(free < 8 << 20);
  fill<<<1, 1>>>(bins, 1);
  EXPECT(fetch(bins) == 1);
  puts("full");
  count<<<1, 1>>>(bins, bins);
}

// The host runs far ahead, so addresses change hands under queued kernels.
// CHECK-LABEL: == table_under_queued_kernels
// CHECK-NOT: error:
// CHECK: status 0
__global__ void point(int **table, int *row, long long delay) {
  for (long long start = clock64(); clock64() - start < delay;) {
  }
  *table = row;
}
SCENARIO(table_under_queued_kernels, "quarantine_size_mb=1") {
  std::thread threads[4];
  for (int t = 0; t < 4; ++t)
    threads[t] = std::thread([t] {
      ZEROED(int *, table, 1);
      OK(cudaDeviceSynchronize());
      cudaStream_t stream = newStream();
      for (int i = 0; i < 3000; ++i) {
        int *row, n = i % 7 == 0 ? 400000 - i % 64 : 1 + i * 31 % (40 << t);
        OK(cudaMallocAsync(&row, n * sizeof(int), stream));
        point<<<1, 1, 0, stream>>>(table, row, i % 100 == 0 ? 5'000'000 : 0);
        viaTable<<<1, 1, 0, stream>>>(table, n - 1);
        OK(i % 11 ? cudaFreeAsync(row, stream)
                  : UNPATCHED(cudaFreeAsync, void *, void *)(row, stream));
      }
      OK(cudaStreamSynchronize(stream));
    });
  for (std::thread &each : threads)
    each.join();
}

// CHECK-LABEL: == a_million_launches
// CHECK-NEXT: no errors; {{.*}} 1000000 launches: 500000 proved, 500000 checked, 0 unchecked
// CHECK-NEXT: status 0
SCENARIO(a_million_launches, "summary=1") {
  ZEROED(int, bins, 1);
  ZEROED(int, keys, 32);
  OK(cudaDeviceSynchronize());
  std::thread threads[8];
  for (std::thread &each : threads)
    each = std::thread([=] {
      ZEROED(int, out, 1000);
      cudaStream_t stream = newStream();
      for (int i = 0; i < 62500; ++i) {
        fill<<<4, 256, 0, stream>>>(out, i % 1000);
        count<<<1, 1, 0, stream>>>(bins, keys);
      }
      OK(cudaStreamSynchronize(stream));
    });
  for (std::thread &each : threads)
    each.join();
  EXPECT(fetch(bins) == 500000);
}
