// Sizes that the program reads: an access is proved for all of them, or one
// that fails is named.
//
// RUN: %compile-sides
// RUN: not kernproof check --checks=memory %sides 2> %t.err | FileCheck %s --check-prefix=TABLE
// RUN: FileCheck %s --input-file=%t.err --implicit-check-not=error: --implicit-check-not=warning:

static int blocks(int Threads, int Block) { return (Threads + Block - 1) / Block; }

// TABLE-LABEL: kernel guarded
// TABLE: store out {{.*}} proved
__global__ void guarded(float *out, int n) {
  if (int i = globalId(); i < n)
    out[i] = 0;
}

// CHECK: [[@LINE+1]]:{{.*}} warning: write to out[257] is 1 element past the end of a buffer of 257 floats; fails for n = 257 [out-of-bounds]
__global__ void unguarded(float *out) { out[globalId()] = 0; }

// TABLE-LABEL: kernel wholeBlocks
// TABLE: store out {{.*}} proved
__global__ void wholeBlocks(float *out) { out[globalId()] = 0; }

// No size is safe, so this one is certain.
__global__ void neighbour(float *out, const float *in, int n) {
  if (int i = globalId(); i < n)
    // CHECK: [[@LINE+1]]:{{.*}} error: read of in[257] is 1 element past the end
    out[i] = in[i + 1];
}

// TABLE-LABEL: kernel deliberateWrap
// TABLE: store out {{.*}} proved
__global__ void deliberateWrap(float *out, unsigned n) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i - 1 < n)
    out[(i - 1) * 2654435761u % n] = 0; // NOLINT(kernproof-uncoalesced)
}

// TABLE-LABEL: kernel gridStride
// TABLE: store out {{.*}} checked it is in bounds unless its index overflows, as it does from n = 2147467265
__global__ void gridStride(float *out, int n) {
  for (int i = globalId(); i < n; i += gridDim.x * blockDim.x)
    out[i] = 0;
}

// TABLE-LABEL: kernel wideStride
// TABLE: store out {{.*}} proved
__global__ void wideStride(float *out, size_t n) {
  for (size_t i = globalId(); i < n; i += gridDim.x * blockDim.x)
    out[i] = 0;
}

// TABLE-LABEL: kernel matmul
// TABLE: load a {{.*}} proved
// TABLE: load b {{.*}} proved
// TABLE: store c {{.*}} proved
__global__ void matmul(const float *a, const float *b, float *c, int m, int n, int k) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = globalId();
  if (row >= m || col >= n)
    return;
  float sum = 0;
  for (int i = 0; i < k; ++i)
    sum += a[row * k + i] * b[i * n + col];
  c[row * n + col] = sum;
}

__global__ void wrongPitch(float *out, int rows, int cols) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = globalId();
  if (row < rows && col < cols)
    // CHECK: [[@LINE+1]]:{{.*}} warning: write to out[{{.*}}; fails for n = 64, m = 128 [out-of-bounds]
    out[row * rows + col] = 0;
}

// The host takes care to size this buffer in 64 bits, and the kernel does not.
__global__ void square(float *out, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = globalId();
  if (row < n && col < n)
    // CHECK: [[@LINE+1]]:{{.*}} warning: the 32-bit addition wrapped: {{.*}} it overflows from n = 46341 [index-overflow]
    out[row * n + col] = 0;
}

// TABLE-LABEL: kernel unflatten
// TABLE: load bias {{.*}} proved
// TABLE: load scale {{.*}} proved
// TABLE: store out {{.*}} proved
__global__ void unflatten(float *out, const float *bias, const float *scale, int rows, int cols) {
  if (int i = globalId(); i < rows * cols)
    out[i] = bias[i % cols] * scale[i / cols];
}

// TABLE-LABEL: kernel reduce
// TABLE-COUNT-7: proved
__global__ void reduce(const float *in, float *out, int n) {
  extern __shared__ float part[];
  unsigned t = threadIdx.x;
  part[t] = globalId() < n ? in[globalId()] : 0;
  for (unsigned half = blockDim.x / 2; half > 0; half >>= 1) {
    __syncthreads();
    if (t < half)
      part[t] += part[t + half];
  }
  if (t == 0)
    out[blockIdx.x] = part[0];
}

// TABLE-LABEL: kernel gather
// TABLE: load in {{.*}} checked the index depends on a value loaded from memory
__global__ void gather(float *out, const float *in, const int *index, int n) {
  if (int i = globalId(); i < n)
    out[i] = in[index[i]];
}

__global__ void rowQuads(float4 *out, const float *in, int cols) {
  // CHECK: [[@LINE+1]]:{{.*}} warning: {{.*}}; fails for n = 257 [misaligned]
  out[blockIdx.x] = *reinterpret_cast<const float4 *>(in + blockIdx.x * cols);
}

// TABLE-LABEL: kernel volume
// TABLE-COUNT-3: proved
__global__ void volume(float *out, const float *in, int nx, int ny, int nz) {
  int x = globalId(), y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z;
  if (x < nx && y < ny && z > 0 && z < nz - 1)
    out[x + nx * (y + ny * z)] = in[x + nx * (y + ny * (z - 1))] + in[x + nx * (y + ny * (z + 1))];
}

// Only the ends of so long a guard are looked at.
#define STEP(K) if (i + K >= n) return; sum += in[i + K];
#define TEN(K) STEP(K##0) STEP(K##1) STEP(K##2) STEP(K##3) STEP(K##4) STEP(K##5) STEP(K##6) STEP(K##7) STEP(K##8) STEP(K##9)
// TABLE-LABEL: kernel earlyReturns
// TABLE-NOT: checked
// TABLE: load in {{.*}} checked it fails for n = 257
// TABLE: store out {{.*}} proved
__global__ void earlyReturns(float *out, const float *in, int n) {
  int i = globalId();
  float sum = 0;
  TEN(1) TEN(2) TEN(3) TEN(4)
  // CHECK: [[@LINE+1]]:{{.*}} warning: read of in[257] is 1 element past the end
  out[i] = sum + in[i + 50];
}

// Some thread's turn comes at n, whatever the grid is.
__global__ void strideTooFar(float *out, int n) {
  for (int i = globalId(); i <= n; i += gridDim.x * blockDim.x)
    // CHECK: [[@LINE+1]]:{{.*}} error: write to out[257] is 1 element past the end
    out[i] = 0;
}

int main(int argc, char **argv) {
  const int n = atoi(argv[1]), m = atoi(argv[2]), k = atoi(argv[3]);
  const dim3 Tile(16, 16), Tiles(blocks(n, 16), blocks(m, 16));
  switch (atoi(argv[4])) {
  case 0:
    guarded<<<blocks(n, 256), 256>>>(allocate(n), n);
    unguarded<<<blocks(n, 256), 256>>>(allocate(n));
    if (n % 256 != 0)
      return 1;
    wholeBlocks<<<blocks(n, 256), 256>>>(allocate(n));
    break;
  case 1:
    neighbour<<<blocks(n, 256), 256>>>(allocate(n), allocate(n), n);
    deliberateWrap<<<64, 256>>>(allocate(n), n);
    gridStride<<<64, 256>>>(allocate(n), n);
    wideStride<<<64, 256>>>(allocate(n), n);
    break;
  case 2:
    matmul<<<Tiles, Tile>>>(allocate(m * k), allocate(k * n), allocate(m * n), m, n, k);
    wrongPitch<<<Tiles, Tile>>>(allocate(m * n), m, n);
    square<<<dim3(Tiles.x, Tiles.x), Tile>>>(allocate(size_t(n) * n), n);
    unflatten<<<blocks(m * n, 128), 128>>>(allocate(m * n), allocate(n), allocate(m), m, n);
    break;
  case 3:
    volume<<<dim3(Tiles.x, Tiles.y, k), Tile>>>(allocate(n * m * k), allocate(n * m * k), n, m, k);
    if (n < 1 << 30)
      earlyReturns<<<blocks(n, 256), 256>>>(allocate(n), allocate(n), n);
    if (n >= 0)
      strideTooFar<<<blocks(n, 1024), 256>>>(allocate(n), n);
    break;
  default:
    reduce<<<blocks(n, 256), 256, 256 * sizeof(float)>>>(allocate(n), allocate(blocks(n, 256)), n);
    gather<<<blocks(n, 256), 256>>>(allocate(n), allocate(n), allocate<int>(n), n);
    if (n >= 4)
      rowQuads<<<8, 1>>>(allocate<float4>(8), allocate(8 * n), n);
  }
}
