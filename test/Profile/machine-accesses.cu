// The widths here are those of the SASS that ptxas 13.0 makes for sm_90.
//
// RUN: %device-ir %s | %opt -passes='default<O3>,print<kernproof-machine-accesses>' -kernproof-checks=memory -disable-output 2>&1 | FileCheck %s

struct __attribute__((aligned(16))) Quad { unsigned x, y, z, w; };

extern "C" {
// CHECK-LABEL: kernel copy
// CHECK-COUNT-2: load global 8
// CHECK-COUNT-2: store global 8
__global__ void copy(Quad *a, Quad *b) { a[threadIdx.x] = b[threadIdx.x]; }

// CHECK-LABEL: kernel threeFields
// CHECK-NEXT: load global 16
// CHECK-NEXT: store global 4
__global__ void threeFields(unsigned *a, Quad *b) {
  Quad v = b[threadIdx.x];
  *a = v.x + v.y + v.z;
}

// CHECK-LABEL: kernel twoFields
// CHECK-COUNT-2: load global 4
__global__ void twoFields(unsigned *a, Quad *b) {
  Quad v = b[threadIdx.x];
  *a = v.x + v.w;
}

// CHECK-LABEL: kernel aligned
// CHECK: load shared 16
// CHECK-NEXT: store global 4
__global__ void aligned(float *a) {
  __shared__ float s[256];
  s[threadIdx.y] = *a;
  __syncthreads();
  float *row = s + 4 * threadIdx.x;
  *a = row[0] + row[1] + row[2];
}

// The first array moves the second off its alignment.
// CHECK-LABEL: kernel displaced
// CHECK-COUNT-4: load shared 4
__global__ void displaced(float *a) {
  __shared__ float first[3], s[256];
  first[threadIdx.z] = s[threadIdx.y] = *a;
  __syncthreads();
  float *row = s + 4 * threadIdx.x;
  *a = row[0] + row[1] + row[2] + first[threadIdx.y];
}
}
