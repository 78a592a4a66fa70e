// Allocations, frees, copies and pools.
// RUN: kernproof-clang++ %if !gpu %{ --kernproof-device=cpu %} -O1 -I%{src}/include %s -o %t
// RUN: %t | FileCheck %s %if !gpu %{ --check-prefixes=CHECK,CPU %}

#include "Inputs/scenario.h"
#include <kernproof/pool.h>
#include <nvtx3/nvToolsExtMem.h>
#include <set>

__global__ void fill(int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = i + 1;
}

__global__ void shifted(const int *in, int *out, int shift, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = in[i + shift];
}

__global__ void fromEnd(const int *end, const int *back, int *out) {
  out[threadIdx.x] = end[-1 - back[threadIdx.x]];
}

__global__ void viaTable(int *const *table, int index) {
  table[blockIdx.x][index] += 1;
}

// Hides where a pointer came from.
template <typename T> __attribute__((noinline)) T *opaque(T *p) { return p; }

// CHECK-LABEL: == past_the_end
// CHECK-NEXT: memory.cu:13:{{[0-9]+}}: error: write to out[1000] is 1 element past the end of a buffer of 1000 ints [out-of-bounds]
// CHECK: in kernel fill, thread (232,0,0) of block (3,0,0)
// CHECK: memory.cu:[[#@LINE+7]]:3: note: launched here with <<<4, 256>>> and n = 1001
// CHECK: memory.cu:[[#@LINE+5]]:3: note: 'out' was allocated here (4000 bytes)
// CHECK-NOT: went on
// CHECK: kernproof: 1 error; checks: memory
// CHECK-NEXT: status 1
SCENARIO(past_the_end) {
  ZEROED(int, out, 1000);
  fill<<<4, 256>>>(out, 1001);
  cudaDeviceSynchronize();
  puts("went on");
}

// CHECK-LABEL: == every_kind_of_memory
// CHECK-NEXT: no errors; {{.*}} 10 launches: 5 proved, 5 checked, 0 unchecked
// CHECK-NEXT: status 0
__device__ int variable[100];
SCENARIO(every_kind_of_memory, "summary=1") {
  int *p[5];
  OK(cudaMalloc(&p[0], 400));
  OK(cudaMallocManaged(&p[1], 400));
  OK(cudaMallocHost(&p[2], 400));
  OK(cudaMallocAsync(&p[3], 400, 0));
  OK(cudaGetSymbolAddress((void **)&p[4], variable));
  ZEROED(int, back, 32);
  ZEROED(int, out, 32);
  for (int *each : p) {
    fill<<<1, 128>>>(each, 100);
    fromEnd<<<1, 32>>>(opaque(each + 100), back, out);
    EXPECT(fetch(out) == 100);
  }
  OK(cudaFree(p[0]));
  OK(cudaFree(p[1]));
  OK(cudaFreeHost(p[2]));
  OK(cudaFreeAsync(p[3], 0));
  OK(cudaGetLastError());
}

// Pointers that lie outside their buffer, beside others that are padded or not.
// CHECK-LABEL: == shifted_pointers
// CHECK-NEXT: status 0
SCENARIO(shifted_pointers) {
  ZEROED(int, back, 32);
  ZEROED(int, out, 256);
  for (int n : {256, 1 << 18}) {
    int *all[8];
    for (int *&each : all) {
      OK(cudaMalloc(&each, n * sizeof(int)));
      fill<<<n / 256, 256>>>(each, n);
    }
    for (int *each : all) {
      shifted<<<1, 256>>>(each - 200, out, 200, 256);
      EXPECT(fetch(out) == 1);
      shifted<<<1, 256>>>(opaque(each - 1), out, 1, 256);
      EXPECT(fetch(out) == 1);
      shifted<<<1, 256>>>(opaque(each - 200), out, 200, 256);
      EXPECT(fetch(out) == 1);
      fromEnd<<<1, 32>>>(opaque(each + n), back, out);
      EXPECT(fetch(out) == n);
    }
  }
}

// CHECK-LABEL: == before_the_start_at_a_seam
// CHECK-NEXT: error: read of in[-1] is 1 element before the start of a buffer of 262144 ints
// CHECK: status 1
SCENARIO(before_the_start_at_a_seam) {
  int *all[8], n = 1 << 18;
  for (int *&each : all)
    OK(cudaMalloc(&each, n * sizeof(int)));
  shifted<<<n / 256, 256>>>(all[7], all[0], -1, n);
}

// CHECK-LABEL: == jump_into_a_neighbour
// CHECK-NEXT: error: write to out[0] is {{[0-9]+}} elements {{past the end|before the start}}
// CHECK: status 1
SCENARIO(jump_into_a_neighbour) {
  ZEROED(int, a, 256);
  ZEROED(int, b, 256);
  long distance = ((long)b - (long)a) / 4;
  fill<<<1, 1>>>(a + distance, 1);
}

// CHECK-LABEL: == use_after_free
// CHECK-NEXT: error: write to out[0] is in a buffer that has been freed [use-after-free]
// CHECK: memory.cu:[[#@LINE+5]]:6: note: 'out' was freed here
// CHECK: memory.cu:[[#@LINE+3]]:3: note: 'out' was allocated here
// CHECK: status 1
SCENARIO(use_after_free) {
  ZEROED(int, stale, 256);
  OK(cudaFree(stale));
  ZEROED(int, fresh, 256);
  fill<<<1, 1>>>(stale, 1);
}

// CHECK-LABEL: == use_after_free_without_quarantine
// CHECK-NEXT: [use-after-free]
// CHECK: status 1
SCENARIO(use_after_free_without_quarantine, "quarantine_size_mb=0") {
  ZEROED(int, stale, 256);
  OK(cudaFree(stale));
  fill<<<1, 1>>>(stale, 1);
}

// CHECK-LABEL: == dead_pointers_may_be_passed
// CHECK-NEXT: status 0
SCENARIO(dead_pointers_may_be_passed) {
  int host[4];
  ZEROED(int, stale, 256);
  OK(cudaFree(stale));
  for (int *p : {stale, host, (int *)nullptr})
    fill<<<1, 32>>>(p, 0);
  OK(cudaDeviceSynchronize());
}

// CHECK-LABEL: == null_pointer
// CHECK-NEXT: error: write to out[0] goes through a null pointer [out-of-bounds]
// CHECK: status 1
SCENARIO(null_pointer) { fill<<<1, 1>>>(nullptr, 1); }

// CHECK-LABEL: == host_pointer
// CHECK-NEXT: error: write to out[0] is in host memory, which the GPU cannot reach [host-pointer]
// CHECK: status 1
SCENARIO(host_pointer) { fill<<<1, 1>>>(new int, 1); }

// CHECK-LABEL: == invalid_frees
// CHECK-NEXT: memory.cu:[[#@LINE+9]]:10: error: cudaFree of a pointer 8 bytes into a buffer [invalid-free]
// CHECK: error: cudaFreeHost of device memory, which cudaFree must free
// CHECK: error: cudaFree of a buffer that has been freed already
// CHECK: memory.cu:[[#@LINE+8]]:6: note: the buffer was freed here
// CHECK: error: cudaFree of 0x{{[0-9a-f]+}}, host memory that CUDA did not allocate
// CHECK: kernproof: 4 errors
// CHECK-NEXT: status 1
SCENARIO(invalid_frees, "halt_on_error=0") {
  ZEROED(int, p, 256);
  EXPECT(cudaFree(p + 2) == cudaErrorInvalidValue);
  EXPECT(cudaFreeHost(p) == cudaErrorInvalidValue);
  OK(cudaFree(p));
  EXPECT(cudaFree(p) == cudaErrorInvalidValue);
  EXPECT(cudaFree(&p) == cudaErrorInvalidValue);
  OK(cudaFree(nullptr));
}

// CHECK-LABEL: == free_through_a_pointer
// CHECK-NEXT: [use-after-free]
// CHECK: status 1
SCENARIO(free_through_a_pointer) {
  ZEROED(int, p, 256);
  opaque(&cudaFree)(p);
  ZEROED(int, fresh, 256);
  fill<<<1, 1>>>(p, 1);
}

static int **tableOf(std::initializer_list<int *> pointers) {
  ZEROED(int *, table, pointers.size());
  OK(cudaMemcpy(table, pointers.begin(), pointers.size() * sizeof(int *),
                cudaMemcpyHostToDevice));
  return table;
}

// CHECK-LABEL: == loaded_pointers
// CHECK-NEXT: kernproof: no errors; {{.*}} 0 unchecked; 400 launches
// CHECK-NEXT: status 0
SCENARIO(loaded_pointers, "summary=1:quarantine_size_mb=1") {
  for (int n = 1; n < 100000; n += 1000) {
    ZEROED(int, a, n);
    int *b;
    OK(cudaMallocAsync(&b, n * sizeof(int), 0));
    int **starts = tableOf({a, b}), **ends = tableOf({a + n, b + n});
    viaTable<<<2, 1>>>(starts, n - 1);
    viaTable<<<2, 1>>>(ends, -n);
    viaTable<<<2, 1>>>(ends, -1);
    viaTable<<<2, 1>>>(tableOf({a + n / 2, b + n / 3}), -n / 3);
    OK(cudaFreeAsync(b, 0));
    EXPECT(fetch(a + n - 1) >= 2);
    OK(cudaFree(a));
  }
}

// CHECK-LABEL: == loaded_past_the_end
// CHECK-NEXT: error: read of {{.*}}[70] is 1 element past the end of a buffer of 70 ints
// CHECK: thread (0,0,0) of block (1,0,0)
// CHECK: memory.cu:[[#@LINE+4]]:3: note: {{.*}} was allocated here (280 bytes)
// CHECK: status 1
SCENARIO(loaded_past_the_end) {
  ZEROED(int, a, 100);
  ZEROED(int, b, 70);
  viaTable<<<2, 1>>>(tableOf({a, b}), 70);
}

// CHECK-LABEL: == loaded_from_the_middle
// CHECK-NEXT: error: read of {{.*}}[100000] is 1 element past the end of a buffer of 100000 ints
// CHECK: status 1
SCENARIO(loaded_from_the_middle) {
  ZEROED(int, rows, 100000);
  viaTable<<<2, 1>>>(tableOf({rows + 1000, rows + 50000}), 50000);
}

// CHECK-LABEL: == loaded_after_free
// CHECK-NEXT: first launch done
// CHECK-NEXT: [use-after-free]
// CHECK: status 1
SCENARIO(loaded_after_free) {
  int *a;
  OK(cudaMallocAsync(&a, 400, 0));
  int **table = tableOf({a});
  viaTable<<<1, 1>>>(table, 0);
  OK(cudaFreeAsync(a, 0));
  puts("first launch done");
  viaTable<<<1, 1>>>(table, 0);
}

// Good pointers that the host never had. Only a GPU's driver knows a literal.
// CHECK-LABEL: == loaded_unknown_pointers
// CHECK-NEXT: kernproof: no errors;
// CPU-SAME: {{[1-9]}} unchecked;
// CHECK-NEXT: status 0
__global__ void hide(int **table, const char **text) {
  static __device__ int own[4];
  table[0] = (int *)malloc(16), table[1] = own, text[0] = "literal";
}
__global__ void readText(const char **text, int *out) { *out = text[0][1]; }
SCENARIO(loaded_unknown_pointers, "summary=1") {
  ZEROED(int *, table, 2);
  ZEROED(const char *, text, 1);
  ZEROED(int, out, 1);
  hide<<<1, 1>>>(table, text);
  viaTable<<<2, 1>>>(table, 3);
  readText<<<1, 1>>>(text, out);
  EXPECT(fetch(out) == 'i');
}

// CHECK-LABEL: == loaded_host_pointer
// CHECK-NEXT: memory.cu:27:{{.*}} error: {{.*}} points to host memory that the GPU cannot reach [host-pointer]
// CHECK: status 1
SCENARIO(loaded_host_pointer) {
  viaTable<<<1, 1>>>(tableOf({new int}), 0);
  cudaDeviceSynchronize();
}

// CHECK-LABEL: == copies
// CHECK-NEXT: memory.cu:[[#@LINE+10]]:10: error: cudaMemcpy writes 404 bytes, which reaches 4 bytes past the end of a buffer of 400 bytes [out-of-bounds]
// CHECK: error: cudaMemcpyAsync reads 400 bytes from byte 4, which reaches 4 bytes past
// CHECK: error: cudaMemset2D writes 404 bytes
// CHECK: error: cudaMemcpyToSymbol writes 404 bytes, which reaches 4 bytes past the end of a variable of 400 bytes
// CHECK: error: cudaMemset writes a buffer that has been freed [use-after-free]
// CHECK: kernproof: 5 errors
// CHECK-NEXT: status 1
SCENARIO(copies, "halt_on_error=0") {
  int host[101] = {};
  ZEROED(int, p, 100);
  EXPECT(cudaMemcpy(p, host, 404, cudaMemcpyDefault) == cudaErrorInvalidValue);
  EXPECT(cudaGetLastError() == cudaErrorInvalidValue);
  cudaMemcpyAsync(host, p + 1, 400, cudaMemcpyDeviceToHost);
  OK(cudaMemset2D(p, 100, 0, 100, 4));
  cudaMemset2D(p, 200, 0, 4, 3);
  cudaMemcpyToSymbol(variable, host, 404);
  OK(cudaFree(p));
  cudaMemset(p, 0, 4);
}

// CHECK-LABEL: == copies_of_boxes_and_batches
// CHECK-NEXT: error: cudaMemcpy3D reads 220 bytes from byte 292, which reaches 1 byte past
// CHECK: error: cudaMemcpy3DPeer writes 64 bytes from byte 64000, which reaches
// CHECK: error: cudaMemset writes 64 bytes at 0x{{.*}}, which is in no CUDA allocation
// CHECK: status 1
SCENARIO(copies_of_boxes_and_batches, "halt_on_error=0") {
  ZEROED(char, volume, 511);
  ZEROED(char, corner, 64);
  cudaMemcpy3DParms box = {};
  box.srcPtr = {volume, 8, 8, 8};
  box.dstPtr = {corner, 4, 4, 4};
  box.extent = {4, 4, 4};
  box.kind = cudaMemcpyDeviceToDevice;
  box.srcPos = {3, 4, 4};
  OK(cudaMemcpy3D(&box));
  box.srcPos.x = 4;
  cudaMemcpy3D(&box);

  cudaMemcpy3DPeerParms peer = {};
  peer.srcPtr = box.srcPtr;
  peer.dstPtr = box.dstPtr;
  peer.extent = box.extent;
  OK(cudaMemcpy3DPeer(&peer));
  peer.dstPos.z = 4000;
  cudaMemcpy3DPeer(&peer);

#if CUDART_VERSION >= 13000
  void *to[] = {volume + 256, corner};
  const void *from[] = {volume, volume + 64};
  cudaMemcpyAttributes order = {cudaMemcpySrcAccessOrderStream};
  for (size_t last : {64, 65}) {
    size_t sizes[] = {64, last}, first = 0;
    EXPECT(cudaMemcpyBatchAsync(to, from, sizes, 2, &order, &first, 1,
                                newStream()) ==
           (last == 64 ? cudaSuccess : cudaErrorInvalidValue));
  }
#endif

  cudaMemset((void *)0x100000, 0, 64);
}

// CHECK-LABEL: == leaks
// CHECK-NEXT: memory.cu:[[#@LINE+5]]:5: warning: 1200 bytes in 3 allocations made here were never freed [leak]
// CHECK: kernproof: no errors, 1 warning
// CHECK-NEXT: status 0
SCENARIO(leaks, "leak=1") {
  for (int i = 0; i < 4; ++i) {
    ZEROED(int, p, 100);
    if (i == 0)
      OK(cudaFree(p));
  }
}

// CHECK-LABEL: == quarantine_gives_way
// CHECK-NEXT: status 0
SCENARIO(quarantine_gives_way) {
  size_t before, after, total;
  OK(cudaMemGetInfo(&before, &total));
  ZEROED(char, p, 8 << 20);
  OK(cudaFree(p));
  EXPECT(cudaMalloc(&p, 2 * total) == cudaErrorMemoryAllocation);
  EXPECT(cudaGetLastError() == cudaErrorMemoryAllocation);
  ZEROED(char, q, 8 << 20);
  OK(cudaGetLastError());
}

// Once the quarantine is full, its oldest blocks are used again.
// CHECK-LABEL: == quarantine_recycles
// CHECK-NEXT: 32 addresses
// CHECK-NEXT: 32 addresses
// CHECK-NEXT: [use-after-free]
// CHECK: status 1
SCENARIO(quarantine_recycles, "quarantine_size_mb=1") {
  int *p;
  for (bool async : {false, true}) {
    std::set<int *> seen;
    for (int i = 0; i < 200; ++i) {
      OK(async ? cudaMallocAsync(&p, 400, 0) : cudaMalloc(&p, 400));
      fill<<<1, 128>>>(p, 100);
      seen.insert(p);
      OK(async ? cudaFreeAsync(p, 0) : cudaFree(p));
    }
    printf("%zu addresses\n", seen.size());
  }
  ZEROED(int, fresh, 100);
  fill<<<1, 1>>>(p, 1);
}

// CHECK-LABEL: == pool_header
// CHECK-NEXT: error: write to out[100] is 1 element past the end of a buffer of 100 ints
// CHECK: memory.cu:[[#@LINE+5]]: note: 'out' was allocated here (400 bytes)
// CHECK: status 1
SCENARIO(pool_header) {
  ZEROED(int, block, 1024);
  kernproof_pool_alloc(block, 1024);
  kernproof_pool_alloc(block + 256, 400);
  OK(cudaMemset(block, 0, 4096));
  fill<<<1, 256>>>(block, 256);
  fill<<<1, 256>>>(block + 256, 101);
}

// CHECK-LABEL: == pool_copy_from_the_first_byte
// CHECK-NEXT: whole parts
// CHECK-NEXT: warning: cudaMemset writes 600 bytes, {{.*}} past the end of a pool's first part of 400 bytes
// CHECK: error: cudaMemset writes 404 bytes, which reaches 4 bytes past the end of a buffer of 400 bytes
// CHECK: status 1
SCENARIO(pool_copy_from_the_first_byte) {
  ZEROED(char, block, 4000);
  kernproof_pool_alloc(block, 400);
  kernproof_pool_alloc(block + 512, 100);
  for (int bytes : {400, 416, 512, 612, 768, 4000})
    OK(cudaMemset(block, 0, bytes));
  puts("whole parts");
  OK(cudaMemset(block, 0, 600));
  OK(cudaMemset(block, 0, 404));
}

// Parts that touch, and are carved one from another.
// CHECK-LABEL: == pool_parts_that_touch
// CHECK-NEXT: status 0
SCENARIO(pool_parts_that_touch) {
  ZEROED(int, back, 32);
  ZEROED(int, out, 32);
  ZEROED(int, block, 1024);
  int *a = opaque(block), *b = a + 256, *c = b + 256;
  kernproof_pool_alloc(a, 1024);
  kernproof_pool_alloc(b, 1024);
  fill<<<1, 256>>>(b + 5, 251);
  fill<<<2, 256>>>(c, 512);
  fromEnd<<<1, 32>>>(b, back, out);
  shifted<<<1, 32>>>(opaque(b) - 1, out, 1, 32);
  shifted<<<1, 32>>>(opaque(b - 200), out, 200, 32);
}

// CHECK-LABEL: == pool_parts_through_a_table
// CHECK-NEXT: in bounds
// CHECK-NEXT: error: read of {{.*}}[50] is 1 element past the end of a buffer of 50 ints
// CHECK: status 1
SCENARIO(pool_parts_through_a_table) {
  ZEROED(int, block, 1 << 16);
  int *lower = block + 1024, *upper = block + 2048;
  int **table = tableOf({upper});
  kernproof_pool_alloc(upper, 40000);
  viaTable<<<1, 1>>>(table, 9999);
  kernproof_pool_alloc(lower, 4096);
  viaTable<<<1, 1>>>(table, -1024);
  kernproof_pool_free(lower);
  kernproof_pool_alloc(upper, 200);
  OK(cudaDeviceSynchronize());
  puts("in bounds");
  viaTable<<<1, 1>>>(table, 50);
}

// CHECK-LABEL: == two_devices
// CHECK-NEXT: error: read of {{.*}}[10] is 1 element past the end
// CHECK: status 1
SCENARIO(two_devices) {
  setenv("KERNPROOF_CPU_DEVICES", "2", 1);
  int devices;
  OK(cudaGetDeviceCount(&devices));
  for (int round = 0; round < 3; ++round) {
    OK(cudaSetDevice(round % devices));
    ZEROED(int, a, 10);
    viaTable<<<1, 1>>>(tableOf({a}), 8 + round);
    OK(cudaSetDevice(0));
    OK(cudaFree(a));
  }
}

// CHECK-LABEL: == pool_nvtx
// CHECK-NEXT: error: write to out[0] is in a buffer that has been freed
// CHECK: note: 'out' is a part of a pool (800 bytes)
// CHECK: status 1
SCENARIO(pool_nvtx) {
  ZEROED(int, block, 1024);
  nvtxMemVirtualRangeDesc_t whole{4096, block}, part{400, block + 256};
  nvtxMemHeapDesc_t desc{NVTX_EXT_COMPATID_MEM, sizeof desc, 0,
                         NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR,
                         NVTX_MEM_TYPE_VIRTUAL_ADDRESS, sizeof whole, &whole};
  nvtxMemHeapHandle_t heap = nvtxMemHeapRegister(nullptr, &desc);
  nvtxMemRegionsRegisterBatch_t add{NVTX_EXT_COMPATID_MEM, sizeof add,
                                    NVTX_MEM_TYPE_VIRTUAL_ADDRESS, heap, 1,
                                    sizeof part, &part};
  nvtxMemRegionsRegister(nullptr, &add);
  part.size = 800;
  nvtxMemRegionsResizeBatch_t resize{NVTX_EXT_COMPATID_MEM, sizeof resize,
                                     NVTX_MEM_TYPE_VIRTUAL_ADDRESS, 1,
                                     sizeof part, &part};
  nvtxMemRegionsResize(nullptr, &resize);
  fill<<<1, 256>>>(block + 256, 200);
  nvtxMemHeapReset(nullptr, heap);
  fill<<<1, 1>>>(block + 256, 1);
}

// CHECK-LABEL: == undeclared_pool
// CHECK-NEXT: note: some kernels take several parts of one allocation
// CHECK-NEXT: no errors
// CHECK-NEXT: status 0
SCENARIO(undeclared_pool, "summary=1") {
  ZEROED(int, block, 1024);
  shifted<<<1, 256>>>(block, block + 256, 0, 256);
}
