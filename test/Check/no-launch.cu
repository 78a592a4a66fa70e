// Kernels with no launch in sight, and launches on the command line.
//
// RUN: %device-ir %s > %t.ll
// RUN: not kernproof check --checks=memory %t.ll 2> %t.err | FileCheck %s --check-prefix=TABLE
// RUN: FileCheck %s --input-file=%t.err --implicit-check-not=error: --implicit-check-not=warning:
//
// A host side that launches nothing changes nothing.
// RUN: echo 'target triple = "x86_64-pc-linux-gnu"' > %t.host.ll
// RUN: not kernproof check --checks=memory %t.ll %t.host.ll 2>&1 > /dev/null | diff - %t.err

// TABLE-LABEL: kernel blur
// TABLE: load in {{.*}} checked it depends on a launch that is not in sight
// TABLE: 'out' must hold n floats
// TABLE: 'in' must hold n + 1 floats
__global__ void blur(float *out, const float *in, int n, float weight) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = in[i] + weight * in[i + 1];
}

// DEFINE: %{blur} = kernproof check %t.ll --kernel blur --grid 4 --block 256,1,1 --arg n=1000 --arg weight=0.5 --buffer out=1000
// RUN: not %{blur} --buffer in=1000 2>&1 | FileCheck %s --check-prefix=SHORT
// SHORT: error: read of in[1000] is 1 element past the end of a buffer of 1000 floats
// SHORT: thread (231,0,0) of block (3,0,0)
// RUN: %{blur} --buffer 2=1001 2>&1 | FileCheck %s --check-prefix=ENOUGH
// ENOUGH: no errors; {{.*}} 3 accesses: 3 proved
// RUN: %{blur} 2>&1 | FileCheck %s --check-prefix=OPEN
// OPEN: 'in' must hold 1001 floats

// RUN: not %{blur} --arg m=1 2>&1 | FileCheck %s --check-prefix=NO-NAME
// NO-NAME: error: --arg: blur has no parameter 'm'; it has out, in, n, weight
// RUN: not %{blur} --arg n=5000000000 2>&1 | FileCheck %s --check-prefix=TOO-WIDE
// TOO-WIDE: error: --arg: 'n' is an integer of 32 bits, which '5000000000' is not
// RUN: not %{blur} --grid 1,2,3,4 2>&1 | FileCheck %s --check-prefix=NO-DIM3
// NO-DIM3: error: --grid takes one to three numbers
// RUN: not kernproof check %t.ll --kernel blurr 2>&1 | FileCheck %s --check-prefix=NO-KERNEL
// NO-KERNEL: error: no kernel named 'blurr' in '{{.*}}'; there are blur, scale,
// RUN: not kernproof check %t.ll --arg n=1 2>&1 | FileCheck %s --check-prefix=WHICH
// WHICH: error: '{{.*}}' has several kernels; say with --kernel

// TABLE-LABEL: kernel scale
// TABLE: 'matrix' must hold rows * cols floats
// TABLE: 'factors' must hold cols floats
// TABLE: a 32-bit index overflows from rows = 46341, cols = 46341
__global__ void scale(float *matrix, const float *factors, int rows, int cols) {
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows)
    return;
  for (int col = threadIdx.x; col < cols; col += blockDim.x)
    matrix[row * cols + col] *= factors[col];
}

// A count is of the declared elements, however the kernel reads them.
// RUN: not kernproof check %t.ll --kernel quads --grid 1 --block 32 --buffer data=127 2>&1 | FileCheck %s --check-prefix=QUADS
// QUADS: error: write to data[31] {{.*}} [out-of-bounds]
__global__ void quads(float *data) {
  reinterpret_cast<float4 *>(data)[threadIdx.x] = {};
}

// TABLE-LABEL: kernel staged
// TABLE-DAG: 'fixed' must hold blockDim.x floats, and it has 128
// TABLE-DAG: dynamic shared memory must hold 2 * blockDim.x floats
__global__ void staged() {
  __shared__ float fixed[128];
  extern __shared__ float dynamic[];
  fixed[threadIdx.x] = dynamic[threadIdx.x + blockDim.x] = 0;
}

__global__ void local(float *out) {
  float t[4];
  for (int k = 0; k <= 4; ++k)
    // CHECK: [[@LINE+1]]:{{.*}} error: write to t[4] is 1 element past the end of an array of 4 floats
    t[k] = k;
  out[threadIdx.x] = t[threadIdx.x % 4];
}

__global__ void halo(float *out, const float *in) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  // CHECK: [[@LINE+1]]:{{.*}} warning: read of in[-1] is out of bounds unless 'in' points into the middle of a buffer
  out[i] = in[i - 1];
}

// CHECK: kernproof: 1 error, 1 warning{{.*}} 2 suppressed
__global__ void silenced(float *a, float *b) {
  a[8 * threadIdx.x] = 0; // NOLINT(bugprone-foo, kernproof-uncoalesced)
  // NOLINTNEXTLINE(kernproof-*)
  b[8 * threadIdx.x] = 0;
}

// RUN: kernproof check %t.ll --kernel huge --checks=memory --grid 20000000 --block 256 \
// RUN:   --buffer bytes=5120000000 2>&1 | FileCheck %s --check-prefix=HUGE
// HUGE: warning: the 32-bit multiplication wrapped: 5119999744 became 825032448, so the write to bytes[825032703] is in bounds but misplaced [index-overflow]
__global__ void huge(char *bytes) {
  bytes[blockIdx.x * blockDim.x + threadIdx.x] = 0;
}
