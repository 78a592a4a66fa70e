// RUN: %device-ir %s | %opt -passes='print<kernproof-accesses>' -disable-output 2>&1 | FileCheck %s
// RUN: %device-ir -O0 %s | %opt -passes='print<kernproof-accesses>' -disable-output 2>&1 | FileCheck %s

// CHECK-LABEL: kernel guarded
// CHECK:      buffer out: global argument 0 + 0
// CHECK-NEXT: buffer in: global argument 1 + 0
// CHECK-NEXT: launch load of 4 bytes of in + (sext64(threadIdx.x +nsw 1) * 4) if threadIdx.x < n at accesses.cu:[[#@LINE+4]]:23
// CHECK-NEXT: launch store of 4 bytes of out + (sext64(threadIdx.x) * 4) if threadIdx.x < n at accesses.cu:[[#@LINE+3]]:21
__global__ void guarded(float *out, const float *in, int n) {
  int i = threadIdx.x;
  if (i < n) out[i] = in[i + 1];
}

// CHECK-LABEL: kernel strided
// CHECK:      loop 0 continues while i#0 < n
// CHECK-NEXT: i#0 in loop 0 starts at threadIdx.x and steps by blockDim.x
// CHECK-NEXT: launch atomic of 4 bytes of a + (sext64(i#0) * 4) if i#0 < n at cuda.h:{{.*}} from accesses.cu:[[#@LINE+2]]
__global__ void strided(int *a, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) atomicAdd(&a[i], 1);
}

__constant__ int table[8];
__device__ float total;

// CHECK-LABEL: kernel variables
// CHECK-DAG: buffer tile: shared variable of 4096 bytes
// CHECK-DAG: buffer rest: shared dynamic
// CHECK-DAG: buffer table: constant variable of 32 bytes
// CHECK-DAG: buffer total: global variable of 4 bytes
// CHECK:      static load of 4 bytes of table + (zext64(threadIdx.x & 7) * 4)
// CHECK-NEXT: static store of 4 bytes of tile + (zext64(threadIdx.x) * 4)
// CHECK-NEXT: launch load of 4 bytes of rest + 0
// CHECK-NEXT: static store of 4 bytes of total + 0
// CHECK-NEXT: block barrier
__global__ void variables() {
  __shared__ float tile[1024];
  extern __shared__ float rest[];
  tile[threadIdx.x] = table[threadIdx.x & 7];
  total = rest[0];
  __syncthreads();
}

// The optimiser would delete both of these.
__device__ void setFifth(float *p) { p[4] = 1; }
__device__ const int primes[3] = {2, 3, 5};
__device__ int prime(int i) { return primes[i]; }

// CHECK-LABEL: kernel undefined
// CHECK: launch store of 4 bytes of t + 16
// CHECK: launch load of 4 bytes of primes + 12
__global__ void undefined(float *out) {
  float t[4] = {};
  setFifth(t);
  *out = t[0] + prime(3);
}

// CHECK-LABEL: kernel from_data
// CHECK: residual load of 4 bytes of row + {{.*}} (the pointer is only known at run time)
// CHECK: residual store of 4 bytes of out + (sext64(?0) * 4) {{.*}} (the index depends on a value loaded from memory)
__global__ void from_data(float *out, int **rows) {
  int *row = rows[blockIdx.x];
  out[row[threadIdx.x]] = 0;
}

template <typename F> __global__ void each(F f) { f(threadIdx.x); }

struct Scale {
  int count;
  float *data;
  __device__ void operator()(int i) const {
    if (i < count) data[i] *= 2;
  }
};

// CHECK-LABEL: kernel each<Scale>
// CHECK: buffer f.data: global argument 0 + 8
// CHECK: launch store of 4 bytes of f.data + (sext64(threadIdx.x) * 4) if threadIdx.x < f
template __global__ void each(Scale);

// As PyTorch's accessors are made: a row points into its matrix's strides.
struct RowBase {
  float *data;
  const int *stride;
};
struct Row : RowBase {
  __device__ Row(float *data, const int *stride) : RowBase{data, stride} {}
  __device__ float &operator[](int i) { return data[*stride * i]; }
};
struct Matrix {
  float *data;
  int strides[2];
  __device__ Row operator[](int i) { return {data + strides[0] * i, strides + 1}; }
};

// CHECK-LABEL: kernel returned_view
// CHECK: launch store of 4 bytes of m{{.*}} + {{.*}}blockIdx.x{{.*}}threadIdx.x
__global__ void returned_view(Matrix m) { m[blockIdx.x][threadIdx.x] = 0; }
