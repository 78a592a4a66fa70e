// The device heap, recursion, and calls through pointers.
// RUN: kernproof-clang++ %if !gpu %{ --kernproof-device=cpu %} -O1 %s -o %t
// RUN: %t | FileCheck %s

#include "Inputs/scenario.h"

__device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void allocate(int **rows, int n) {
  rows[thread()] = (int *)malloc((n + thread()) * sizeof(int));
}
__global__ void touch(int **rows, int index) { rows[thread()][index] = 1; }
__global__ void release(int **rows, int shift) { free(rows[thread()] + shift); }
__global__ void shift(int **rows, int by) { rows[thread()] += by; }

// Blocks of each class, through pointers to their middles and ends, and far
// more bytes in all than the heap has.
// CHECK-LABEL: == heap_blocks
// CHECK-NEXT: no errors; {{.*}} 0 unchecked; {{.*}} 0 unchecked
// CHECK-NEXT: status 0
SCENARIO(heap_blocks, "summary=1") {
  ZEROED(int *, rows, 16);
  for (int round = 0; round < 12; ++round) {
    for (int n : {1, 15, 60, 250, 1020, 4090, 65530}) {
      allocate<<<2, 8>>>(rows, n);
      touch<<<2, 8>>>(rows, n - 1);
      for (int by : {n / 2, n - n / 2}) {
        shift<<<2, 8>>>(rows, by);
        touch<<<2, 8>>>(rows, -by);
      }
      release<<<2, 8>>>(rows, -n);
    }
  }
  OK(cudaDeviceSynchronize());
}

// CHECK-LABEL: == heap_overrun_in_a_later_kernel
// CHECK-NEXT: calls.cu:12:{{.*}} error: write to {{.*}}[100] is 1 element past the end of a buffer of 100 ints [out-of-bounds]
// CHECK: was allocated by a kernel (400 bytes)
// CHECK: status 1
SCENARIO(heap_overrun_in_a_later_kernel) {
  ZEROED(int *, rows, 4);
  allocate<<<1, 4>>>(rows, 100);
  touch<<<1, 4>>>(rows, 100);
}

// CHECK-LABEL: == heap_use_after_free
// CHECK-NEXT: calls.cu:12:{{.*}} [use-after-free]
// CHECK: status 1
SCENARIO(heap_use_after_free) {
  ZEROED(int *, rows, 2);
  allocate<<<1, 1>>>(rows, 100);
  release<<<1, 1>>>(rows, 0);
  allocate<<<1, 1>>>(rows + 1, 100);
  touch<<<1, 1>>>(rows, 0);
}

// CHECK-LABEL: == heap_block_as_an_argument
// CHECK-NEXT: in bounds
// CHECK-NEXT: calls.cu:[[#@LINE+2]]:{{.*}} [use-after-free]
// CHECK: status 1
__global__ void touchRow(int *row, int index) { row[index] = 1; }
SCENARIO(heap_block_as_an_argument) {
  ZEROED(int *, rows, 1);
  allocate<<<1, 1>>>(rows, 100);
  int *row = fetch(rows);
  touchRow<<<1, 1>>>(row, 99);
  release<<<1, 1>>>(rows, 0);
  OK(cudaDeviceSynchronize());
  puts("in bounds");
  touchRow<<<1, 1>>>(row, 0);
}

// CHECK-LABEL: == virtual_call_after_delete
// CHECK-NEXT: calls.cu:[[#@LINE+8]]:{{.*}} [use-after-free]
// CHECK: status 1
struct Counter {
  __device__ virtual ~Counter() {}
  __device__ virtual int next() { return 1; }
};
__global__ void newCounter(Counter **at) { *at = new Counter; }
__global__ void deleteCounter(Counter **at) { delete *at; }
__global__ void useCounter(Counter **at, int *out) { *out = (*at)->next(); }
SCENARIO(virtual_call_after_delete) {
  ZEROED(Counter *, at, 1);
  ZEROED(int, out, 1);
  newCounter<<<1, 1>>>(at);
  deleteCounter<<<1, 1>>>(at);
  useCounter<<<1, 1>>>(at, out);
}

// CHECK-LABEL: == heap_invalid_frees
// CHECK-NEXT: calls.cu:13:{{.*}} error: free of a pointer 8 bytes into a buffer [invalid-free]
// CHECK: calls.cu:[[#@LINE+2]]:{{.*}} error: free of a buffer that has been freed already
// CHECK: status 1
__global__ void releaseAgain(int **rows) { delete[] rows[0]; }
SCENARIO(heap_invalid_frees, "halt_on_error=0") {
  ZEROED(int *, rows, 1);
  allocate<<<1, 1>>>(rows, 100);
  release<<<1, 1>>>(rows, 2);
  release<<<1, 1>>>(rows, 0);
  OK(cudaDeviceSynchronize());
  releaseAgain<<<1, 1>>>(rows);
}

// CHECK-LABEL: == heap_free_of_other_memory
// CHECK-NEXT: error: free of a buffer that the host has allocated [invalid-free]
// CHECK: status 1
SCENARIO(heap_free_of_other_memory) {
  ZEROED(int *, rows, 1);
  OK(cudaMemcpy(rows, &rows, 8, cudaMemcpyDefault));
  release<<<1, 1>>>(rows, 0);
}

// CHECK-LABEL: == heap_free_in_an_unseen_launch
// CHECK-NOT: error:
// CHECK: status 0
SCENARIO(heap_free_in_an_unseen_launch) {
  ZEROED(int *, rows, 1);
  int shift = 0;
  void *arguments[] = {&rows, &shift};
  allocate<<<1, 1>>>(rows, 5);
  OK(UNPATCHED(cudaLaunchKernel, void *, dim3, dim3, void **, size_t,
               void *)((void *)release, 1, 1, arguments, 0, nullptr));
  allocate<<<1, 1>>>(rows, 10);
  touch<<<1, 1>>>(rows, 9);
}

struct Node {
  int value;
  Node *next;
};

// CHECK-LABEL: == heap_use_after_own_free
// CHECK-NEXT: sum 45
// CHECK-NEXT: calls.cu:[[#@LINE+12]]:{{.*}} [use-after-free]
// CHECK: status 1
__global__ void sumList(bool readsLate, int *sum) {
  Node *list = nullptr;
  for (int i = 0; i < 10; ++i)
    list = new Node{i, list};
  while (list) {
    Node *next = list->next;
    if (!readsLate)
      *sum += list->value;
    delete list;
    if (readsLate)
      *sum += list->value;
    list = next;
  }
}
SCENARIO(heap_use_after_own_free) {
  ZEROED(int, sum, 1);
  sumList<<<1, 1>>>(false, sum);
  printf("sum %d\n", fetch(sum));
  sumList<<<1, 1>>>(true, sum);
}

__device__ void mark(int *cells, int step, int depth, int &marked) {
  if (depth == 0) {
    *cells = ++marked;
    return;
  }
  mark(cells + step, step, depth - 1, marked);
  marked += depth % 2;
}

__global__ void marks(int *global, int space, int step, int depth) {
  __shared__ int shared[16];
  int local[8], marked = 0;
  mark(space == 0 ? global : space == 1 ? shared : local, step, depth, marked);
  global[0] = marked;
}

// CHECK-LABEL: == recursion_in_bounds
// CHECK-NEXT: no errors; {{.*}} 0 unchecked; {{.*}} 0 unchecked
// CHECK-NEXT: status 0
SCENARIO(recursion_in_bounds, "summary=1") {
  ZEROED(int, cells, 64);
  marks<<<1, 1>>>(cells, 0, 21, 3);
  marks<<<1, 1>>>(cells + 63, 0, -21, 3);
  marks<<<1, 1>>>(cells, 1, 5, 3);
  marks<<<1, 1>>>(cells, 2, 1, 7);
  EXPECT(fetch(cells) == 5);
}

// CHECK-LABEL: == recursion_far_from_its_buffer
// CHECK-NEXT: error: write to cells[3000] is 2937 elements past the end of a buffer of 64 ints [out-of-bounds]
// CHECK: 'cells' was allocated here (256 bytes)
// CHECK: status 1
SCENARIO(recursion_far_from_its_buffer) {
  ZEROED(int, cells, 64);
  ZEROED(int, neighbour, 10000);
  marks<<<1, 1>>>(cells, 0, 1000, 3);
}

// CHECK-LABEL: == recursion_in_shared_memory
// CHECK-NEXT: error: write to cells[16] is 1 element past the end of a buffer of 16 ints
// CHECK: status 1
SCENARIO(recursion_in_shared_memory) {
  ZEROED(int, cells, 64);
  marks<<<1, 1>>>(cells, 1, 4, 4);
}

// CHECK-LABEL: == recursion_in_local_memory
// CHECK-NEXT: error: write to cells[-3] is 3 elements before the start of a buffer of 8 ints
// CHECK: status 1
SCENARIO(recursion_in_local_memory) {
  ZEROED(int, cells, 64);
  marks<<<1, 1>>>(cells, 2, -1, 3);
}

// CHECK-LABEL: == recursion_on_a_struct
// CHECK-NEXT: error: read of {{.*}}[16] is 1 element past the end of a buffer of 16 ints
// CHECK: status 1
struct Span {
  int *data, size;
};
__device__ int total(Span all) {
  int half = all.size / 2;
  return half ? total({all.data, half}) + total({all.data + half, all.size - half})
              : all.data[0];
}
__global__ void sumShared(int *out, int n) {
  __shared__ int shared[16];
  shared[threadIdx.x] = 1;
  __syncthreads();
  *out = total({shared, n});
}
SCENARIO(recursion_on_a_struct) {
  ZEROED(int, out, 1);
  sumShared<<<1, 16>>>(out, 16);
  EXPECT(fetch(out) == 16);
  sumShared<<<1, 16>>>(out, 17);
}

// CHECK-LABEL: == recursion_after_free
// CHECK-NEXT: [use-after-free]
// CHECK: status 1
SCENARIO(recursion_after_free) {
  ZEROED(int, cells, 64);
  OK(cudaFree(cells));
  marks<<<1, 1>>>(cells, 0, 1, 3);
}

struct Reader {
  __device__ virtual int read(const int *from) const { return from[0]; }
};
struct FarReader : Reader {
  __device__ int read(const int *from) const override { return from[4]; }
};

// CHECK-LABEL: == virtual_calls
// CHECK-NEXT: calls.cu:[[#@LINE-4]]:{{.*}} error: read of from[4] is 1 element past the end
// CHECK: 1 error; {{.*}} 0 unchecked, 1 violated
// CHECK-NEXT: status 1
__global__ void makeReaders(Reader **all) {
  all[0] = new Reader, all[1] = new FarReader;
}
__global__ void useReader(Reader **all, int which, int *from) {
  from[1] = all[which]->read(from);
}
SCENARIO(virtual_calls) {
  ZEROED(Reader *, all, 2);
  ZEROED(int, from, 4);
  makeReaders<<<1, 1>>>(all);
  useReader<<<1, 1>>>(all, 0, from);
  OK(cudaDeviceSynchronize());
  useReader<<<1, 1>>>(all, 1, from);
}

// The function has another type than the pointer, so no call is matched to it.
// CHECK-LABEL: == stray_call
// CHECK-NEXT: no errors; {{.*}} 1 unchecked;
// CHECK-NEXT: status 0
__device__ long same(long value) { return value; }
__device__ long (*hook)(long) = same;
__global__ void callHook(long *out) { *out = (long)((int *(*)(int *))hook)(0); }
SCENARIO(stray_call) {
  ZEROED(long, out, 1);
  callHook<<<1, 1>>>(out);
}
