// What host code may have changed on the way to a launch is not relied on.
//
// RUN: kernproof check --checks=memory %s | FileCheck %s

#include <cstdio>
#include <cstdlib>

template <int Tag> __global__ void fill(float *out) { out[threadIdx.x] = Tag; }

static float *allocate(int count) {
  float *made;
  cudaMalloc(&made, count * sizeof(float));
  return made;
}

static int threadsFor(int mode) {
  try {
    if (mode < 0)
      throw mode;
    return 32;
  } catch (int) {
    return 64;
  }
}

// CHECK-LABEL: kernel fill<0>
// CHECK: store out {{.*}} proved
// CHECK-LABEL: kernel fill<1>
// CHECK: store out {{.*}} checked it depends on a host value
void afterHandler(int mode) {
  fill<0><<<1, threadsFor(1)>>>(allocate(32));
  fill<1><<<1, threadsFor(mode)>>>(allocate(32));
}

// CHECK-LABEL: kernel fill<2>
// CHECK: store out {{.*}} checked it depends on a host value
void afterParsing(char *text) {
  char *end = text;
  strtol(text, &end, 10);
  fill<2><<<1, end == text ? 32 : 64>>>(allocate(32));
}

// CHECK-LABEL: kernel fill<3>
// CHECK: store out {{.*}} checked it depends on a host value
void afterReading(FILE *file) {
  struct {
    int rows, columns;
  } header = {1, 32};
  fread(&header.rows, sizeof(int), 2, file);
  fill<3><<<1, header.columns>>>(allocate(32));
}

// CHECK-LABEL: kernel fill<4>
// CHECK: store out {{.*}} checked it depends on a host value
void afterAssembly() {
  int threads = 32;
  asm volatile("" : "+m"(threads));
  fill<4><<<1, threads>>>(allocate(32));
}

// CHECK-LABEL: kernel fill<5>
// CHECK: store out {{.*}} checked 'out' may have been freed
// CHECK-LABEL: kernel fill<6>
// CHECK: store out {{.*}} checked 'out' may have been freed
// CHECK-LABEL: kernel fill<7>
// CHECK: store out {{.*}} checked 'out' may have been freed
void afterFrees(bool early) {
  float *a = allocate(32), *b = allocate(32), *c = allocate(32);
  if (early)
    cudaFree(a);
  fill<5><<<1, 32>>>(a);
  cudaFreeAsync(b, nullptr);
  fill<6><<<1, 32>>>(b);
  cudaDeviceReset();
  fill<7><<<1, 32>>>(c);
}
