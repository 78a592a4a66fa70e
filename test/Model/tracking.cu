// RUN: %decide

#define TID (blockIdx.x * blockDim.x + threadIdx.x)
#define ALL 0xffffffff

// races():  shift grid=4096 block=256 n=1000000 by=0 a=8000000 b=8000000
// races():  shift grid=4096 block=256 n=1000000 by=0 a=8000000 b=@a
// races(a,b): shift grid=4096 block=256 n=1000000 by=0 a=8000000 b=@a+4
// races(a,b): shift grid=4096 block=256 n=1000000 by=999999 a=8000000 b=@a
// races():  shift grid=4096 block=256 n=1000000 by=1000000 a=8000000 b=@a
// races(a): shift grid=4096 block=256,2 n=1000000 by=0 a=8000000 b=8000000
// covers(0..4000000): shift grid=4096 block=256 n=1000000 by=0 a=8000000 b=8000000
// covers(0..4096): shift grid=4 block=256 n=1000000 by=0 a=8000000 b=8000000
__global__ void shift(float *a, const float *b, int n, int by) {
  int i = TID;
  if (i < n) a[i] = b[i + by];
}

// races():  rows grid=32,63 block=32,16 width=1000 height=1000 pitch=1000 a=4100000
// races(a): rows grid=32,63 block=32,16 width=1000 height=1000 pitch=999 a=4100000
// covers(0..4000000): rows grid=32,63 block=32,16 width=1000 height=1000 pitch=1000 a=4100000
// covers(): rows grid=32,63 block=32,16 width=1000 height=1000 pitch=1001 a=4100000
__global__ void rows(float *a, int width, int height, int pitch) {
  int x = TID, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  a[y * pitch + x] = 0;
}

// races():  stride grid=7 block=96 n=100000 step=672 a=400000
// races(a): stride grid=7 block=96 n=100000 step=671 a=400000
// covers(0..400000): stride grid=7 block=96 n=100000 step=672 a=400000
// covers(): stride grid=7 block=96 n=100000 step=673 a=400000
__global__ void stride(float *a, int n, int step) {
  for (int i = TID; i < n; i += step) a[i] = 1;
}

// races():  eliminate grid=32,32 block=32,32 n=1000 k=17 first=18 a=4000000
// races(a): eliminate grid=32,32 block=32,32 n=1000 k=17 first=17 a=4000000
__global__ void eliminate(float *a, int n, int k, int first) {
  int j = TID, i = blockIdx.y * blockDim.y + threadIdx.y;
  if (i >= first && j >= first && i < n && j < n) a[i * n + j] -= a[i * n + k] * a[k * n + j];
}

// races(): warp_per_row grid=100 block=256 cols=1000 a=3200000 sums=3200
// diverges(no): warp_per_row grid=100 block=256 cols=1000 a=3200000 sums=3200
__global__ void warp_per_row(float *a, float *sums, int cols) {
  int row = TID / 32, lane = threadIdx.x % 32;
  for (int c = lane; c < cols; c += 32) a[row * cols + c] *= 2;
  if (lane == 0) sums[row] = 1;
}

// races():  reverse grid=9 block=64 last=63 a=4096
// races(a): reverse grid=9 block=64 last=64 a=4096
__global__ void reverse(int *a, int last) {
  int value = a[blockIdx.x * 64 + threadIdx.x];
  __syncthreads();
  a[blockIdx.x * 64 + last - threadIdx.x] = value;
}

// races(out): scatter grid=9 block=64 to=4096 out=4096 counts=4096
__global__ void scatter(const int *to, int *out, int *counts) {
  out[to[TID]] = 1;
  atomicAdd(&counts[to[TID]], 1);
}

// races():  tree grid=9 block=256 sync=1 out=4096
// races(s): tree grid=9 block=256 sync=0 out=4096
// unwritten():  tree grid=9 block=256 sync=1 out=4096
__global__ void tree(int *out, int sync) {
  __shared__ int s[256];
  s[threadIdx.x] = 1;
  if (blockIdx.x >= 5) return;
  for (int d = 1; d < blockDim.x; d *= 2) {
    if (sync) __syncthreads();
    if (threadIdx.x % (2 * d) == 0) s[threadIdx.x] += s[threadIdx.x + d];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = s[0];
}

// races():  bitonic grid=9 block=128 rounds=100000 again=1
// races(s): bitonic grid=9 block=128 rounds=100000 again=0
// unwritten():  bitonic grid=9 block=128 rounds=100000 again=1
// unwritten(s): bitonic grid=9 block=96 rounds=100000 again=1
__global__ void bitonic(int rounds, int again) {
  __shared__ int s[128];
  unsigned t = threadIdx.x;
  for (int round = blockIdx.x; round < rounds; ++round) {
    s[t] = round;
    for (unsigned j = 64; j > 0; j >>= 1) {
      __syncthreads();
      if ((t ^ j) > t) s[t] = s[t ^ j] += s[t];
    }
    if (again) __syncthreads();
  }
}

// races(s): maybe_barrier grid=9 block=64 n=4096 out=4096
__global__ void maybe_barrier(const int *n, int *out) {
  __shared__ int s[64];
  s[threadIdx.x] = 1;
  for (int i = 0; i < n[blockIdx.x]; ++i) __syncthreads();
  out[TID] = s[threadIdx.x ^ 1];
}

// races():  in_warp grid=1 block=64 partner=31 out=256
// races(s): in_warp grid=1 block=64 partner=32 out=256
__global__ void in_warp(int *out, int partner) {
  __shared__ int s[64];
  s[threadIdx.x] = 1;
  __nvvm_bar_warp_sync(ALL);
  out[threadIdx.x] = s[threadIdx.x ^ partner];
}

// races():      histogram grid=9 block=64 shared=1024 bins=256 in=4096 out=1024
// unwritten():  histogram grid=9 block=64 shared=1024 bins=256 in=4096 out=1024
// unwritten(s): histogram grid=9 block=64 shared=1024 bins=255 in=4096 out=1024
__global__ void histogram(const int *in, int *out, int bins) {
  extern __shared__ int s[];
  for (int i = threadIdx.x; i < bins; i += blockDim.x) s[i] = 0;
  __syncthreads();
  atomicAdd(&s[in[TID]], 1);
  __syncthreads();
  for (int i = threadIdx.x; i < bins; i += blockDim.x) atomicAdd(&out[i], s[i]);
}

// diverges(no):  some_warps grid=9 block=128 count=64 out=8192
// diverges(yes): some_warps grid=9 block=128 count=65 out=8192
__global__ void some_warps(int *out, int count) {
  if (threadIdx.x < count) __nvvm_bar_warp_sync(ALL);
  out[TID] = 1;
}

// diverges(no): returns grid=9 block=128 n=1000 out=8192
__global__ void returns(int *out, int n) {
  if (TID >= n) return;
  __syncthreads();
  out[TID] = 1;
}
