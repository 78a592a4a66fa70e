// What a checked kernel does at a fault, and that it changes nothing otherwise.
// Each scenario runs just inside its bounds, and then one step outside.
//
// RUN: kernproof-clang++ --kernproof-device=cpu %s -o %t
// RUN: env KERNPROOF_OPTIONS=fail_on=warning %t 0 | FileCheck %s --check-prefix=CLEAN
// RUN: env KERNPROOF_OPTIONS=halt_on_error=0 not %t 1 > %t.out 2> %t.err
// RUN: FileCheck %s < %t.err
// RUN: FileCheck %s --check-prefix=REFUSED < %t.out

#include <cstdio>
#include <cstdlib>

// The loop is tested at its ends, and runs checked if that fails.
__global__ void rowSums(const int *a, const int *ends, int *out) {
  int sum = 0;
  for (int i = ends[0] + threadIdx.x; i < ends[1]; i += 3)
    sum += a[2 * i + 1];
  // CHECK: checks.cu:[[#@LINE-1]]:12: error: read of a[65] is 2 elements past the end of a buffer of 64 ints
  atomicAdd(out, sum);
}

// The test before this loop fails, but the loop leaves before it faults.
__global__ void leavesEarly(const int *a, const int *ends, int *out) {
  for (int i = 0; i < ends[1] + 100; i++) {
    *out += a[i];
    if (i == 9)
      break;
  }
}

// Other ways to count have such a test too, and a thread takes one of them.
__global__ void counting(const int *a, const int *ends, int *out) {
  int sum = 0, end = ends[1] + 32;
  if (threadIdx.x == 0)
    for (int i = 60; i != end; i++)
      sum += a[i];
  // CHECK: checks.cu:[[#@LINE-1]]:14: error: read of a[64] is 1 element past the end
  if (threadIdx.x == 1)
    for (int i = 60; size_t(end) > i; i++)
      sum += a[i];
  // CHECK: checks.cu:[[#@LINE-1]]:14: error: read of a[64] is 1 element past the end
  if (threadIdx.x == 2)
    for (int i = 2; i >= 0; i--)
      sum += a[i + 64 - end];
  // CHECK: checks.cu:[[#@LINE-1]]:14: error: read of a[-1] is 1 element before the start
  atomicAdd(out, sum);
}

// The row is worked out once, and only the column is tested in the loop.
__global__ void columns(const int *a, const int *at, int *out) {
  const int *row = a + 60L * gridDim.x;
  for (int i = 0; i < at[0]; i++)
    *out += row[a[i] + 1];
  // CHECK: checks.cu:[[#@LINE-1]]:13: error: read of a[64] is 1 element past the end
}

// Each check of this loop keeps one index, and the first faulty line is named.
__global__ void gathers(const int *a, const int *at, int *out) {
  int sum = 0;
  for (int i = 0; i < at[0]; i++) {
    int j = a[a[i] + 61];
    // CHECK: checks.cu:[[#@LINE-1]]:13: error: read of a[64] is 1 element past the end
    sum += a[j - 1];
  }
  *out = sum;
}

// The same with no valid index at all: a fault only if the access runs.
__global__ void emptyWindow(const int *none, const int *a, const int *at, int *out) {
  for (int i = 0; i < at[0]; i++)
    if (a[i] == 3)
      *out += none[a[i] - 3];
  // CHECK: checks.cu:[[#@LINE-1]]:15: error: read of none[0]
}

struct Rows {
  const int *values;
};

// The pointer is loaded before the loop, but only if the loop runs.
__global__ void loadedOnce(const Rows *rows, const int *at, int *out) {
  const Rows *mine = rows + threadIdx.x * at[0];
  int sum = 0;
  for (int i = 0; i < (threadIdx.x == 0) * at[0]; i++)
    sum += mine->values[i * i + 55];
  // CHECK: checks.cu:[[#@LINE-1]]:12: error: read of {{.*}}[64] is 1 element past the end
  atomicAdd(out, sum);
}

// A refused load gives zero, which this loop would wait on for ever.
__global__ void search(const int *a, int wanted, int *out) {
  int i = 0;
  while (a[i] != wanted)
    i++;
  // CHECK: checks.cu:[[#@LINE-2]]:10: error: read of a[64] is 1 element past the end
  *out = i;
}

struct Record {
  int counts[4];
  int guard;
};

__global__ void member(Record *r, const int *at) {
  r->counts[*at] = 7;
  // CHECK: checks.cu:[[#@LINE-1]]:18: error: write to r.counts[4] is 1 element past the end
}

__global__ void local(const int *at, int *out) {
  int t[4] = {1, 2, 3, 4};
  *out = t[*at];
  // CHECK: checks.cu:[[#@LINE-1]]:10: error: read of t[4] is 1 element past the end
}

__global__ void either(int *large, int *small, const int *at) {
  int *p = at[0] > 100 ? large : small;
  p[at[0] + 1] = 5;
  // CHECK: checks.cu:[[#@LINE-1]]:16: error: write to small[5] is 1 element past the end
}

// A pointer that went through memory still knows its shared array.
__global__ void throughMemory(const int *at, int *out) {
  __shared__ int first[4], second[4];
  int *volatile arrays[2];
  arrays[0] = first, arrays[1] = second;
  arrays[blockIdx.x][*at] = 1;
  // CHECK: checks.cu:[[#@LINE-1]]:27: error: write to {{.*}}[4] is 1 element past the end
  *out = first[3];
}

__device__ int scratch[4];
__device__ int *current = scratch;

__global__ void throughVariable(const int *at) {
  current[*at] = 1;
  // CHECK: checks.cu:[[#@LINE-1]]:16: error: write to current[4] is 1 element past the end
}

__device__ int low(const int *a, int i) { return a[i]; }
__device__ int high(const int *a, int i) { return a[60 + i]; }
// CHECK: checks.cu:[[#@LINE-1]]:51: error: read of a[64] is 1 element past the end
__device__ int (*readers[2])(const int *, int) = {low, high};

__global__ void indirect(const int *a, const int *at, int *out) {
  *out = readers[1](a, *at);
}

__device__ int total(const int *a, int from, int to) {
  if (to - from == 1)
    return a[from];
  // CHECK: checks.cu:[[#@LINE-1]]:12: error: read of a[64] is 1 element past the end
  int middle = (from + to) / 2;
  return total(a, from, middle) + total(a, middle, to);
}

__global__ void recursive(const int *a, int n, int *out) { *out = total(a, 0, n); }

__global__ void overflow(char *a, const int *row) {
  a[*row * 1000000] = 0;
  // CHECK: checks.cu:[[#@LINE-1]]:10: error: {{.*}} [index-overflow]
}

// Dividing by a refused load must not let the optimiser drop the check.
__global__ void divides(const int *a, int first, unsigned wanted, int *out) {
  if (blockDim.y / a[first + threadIdx.x] == wanted)
    *out = 1;
  // CHECK: checks.cu:[[#@LINE-2]]:20: error: read of a[64] is 1 element past the end
}

template <typename T> T *make(size_t count) {
  T *p;
  cudaMallocManaged(&p, count * sizeof(T));
  for (size_t i = 0; i < count; i++)
    p[i] = {};
  return p;
}

int main(int, char **argv) {
  int over = atoi(argv[1]);
  int *a = make<int>(64), *ends = make<int>(2), *at = make<int>(1);
  int *out = make<int>(1), *small = make<int>(5), *row = make<int>(1);
  Record *r = make<Record>(1);
  for (int i = 0; i < 64; i++)
    a[i] = i;
  ends[1] = 32 + over;
  *at = 3 + over;
  *row = 3000 * over;
  auto show = [&](const char *name, int *value) {
    cudaDeviceSynchronize();
    printf("%s %d\n", name, *value);
    *out = 0;
  };

  rowSums<<<1, 3>>>(a, ends, out);
  show("rowSums", out);
  leavesEarly<<<1, 1>>>(a, ends, out);
  show("leavesEarly", out);
  counting<<<1, 3>>>(a, ends, out);
  show("counting", out);
  columns<<<1, 1>>>(a, at, out);
  show("columns", out);
  gathers<<<1, 1>>>(a, at, out);
  show("gathers", out);
  emptyWindow<<<1, 1>>>(nullptr, a, at, out);
  show("emptyWindow", out);
  Rows *rows = make<Rows>(1);
  rows->values = a;
  loadedOnce<<<1, 2>>>(rows, at, out);
  show("loadedOnce", out);
  search<<<1, 1>>>(a, 63 + over, out);
  show("search", out);
  member<<<1, 1>>>(r, at);
  show("guard", &r->guard);
  local<<<1, 1>>>(at, out);
  show("local", out);
  either<<<1, 1>>>(a, small, at);
  show("either", &small[4]);
  throughMemory<<<1, 1>>>(at, out);
  show("throughMemory", out);
  throughVariable<<<1, 1>>>(at);
  cudaDeviceSynchronize();
  indirect<<<1, 1>>>(a, at, out);
  show("indirect", out);
  recursive<<<1, 1>>>(a, 64 + over, out);
  show("recursive", out);
  overflow<<<1, 1>>>((char *)small, row);
  cudaDeviceSynchronize();
  divides<<<1, 1>>>(a, 63 + over, 5, out);
  cudaDeviceSynchronize();
}

// CLEAN:      rowSums 1024
// CLEAN-NEXT: leavesEarly 45
// CLEAN-NEXT: counting 495
// CLEAN-NEXT: columns 186
// CLEAN-NEXT: gathers 183
// CLEAN-NEXT: emptyWindow 0
// CLEAN-NEXT: loadedOnce 170
// CLEAN-NEXT: search 63
// CLEAN-NEXT: guard 0
// CLEAN-NEXT: local 4
// CLEAN-NEXT: either 5
// CLEAN-NEXT: throughMemory 1
// CLEAN-NEXT: indirect 63
// CLEAN-NEXT: recursive 2016

// REFUSED:      rowSums 1024
// REFUSED-NEXT: leavesEarly 45
// REFUSED-NEXT: counting 493
// REFUSED-NEXT: columns 186
// REFUSED-NEXT: gathers 183
// REFUSED-NEXT: emptyWindow 0
// REFUSED-NEXT: loadedOnce 170
// REFUSED-NEXT: search 0
// REFUSED-NEXT: guard 0
// REFUSED-NEXT: local 0
// REFUSED-NEXT: either 0
