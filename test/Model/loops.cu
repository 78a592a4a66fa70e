// RUN: %decide

#define TID (blockIdx.x * blockDim.x + threadIdx.x)

// original: grid_stride grid=7 block=96 n=100000 a=100000
// checked:  grid_stride grid=7 block=96 n=100001 a=100000
// original: grid_stride grid=4194304 block=256 n=1073741824 a=0x40000000
// checked:  grid_stride grid=4194320 block=256 n=1073745920 a=0x40001000
__global__ void grid_stride(char *a, int n) {
  for (int i = TID; i < n; i += gridDim.x * blockDim.x) a[i] = 0;
}

// original: wide_stride grid=7 block=96 n=5000000000 a=5000000000
// checked:  wide_stride grid=7 block=96 n=5000000001 a=5000000000
__global__ void wide_stride(char *a, size_t n) {
  for (size_t i = TID; i < n; i += gridDim.x * blockDim.x) a[i] = 0;
}

// original: unsigned_stride grid=1 block=32 n=4000000000 a=4000000000
// checked:  unsigned_stride grid=1 block=32 n=4000000001 a=4000000000
__global__ void unsigned_stride(char *a, unsigned n) {
  for (unsigned i = threadIdx.x; i < n; i += 32) a[i] = 0;
}

// original: tiled grid=4,3 block=16,16 m=40 n=50 k=70 a=11200 b=14000
// checked:  tiled grid=4,3 block=16,16 m=40 n=50 k=70 a=11200 b=13996
__global__ void tiled(const float *a, const float *b, int m, int n, int k) {
  __shared__ float as[16][16], bs[16][16];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * 16 + ty, col = blockIdx.x * 16 + tx;
  for (int t = 0; t < (k + 15) / 16; t++) {
    as[ty][tx] = row < m && t * 16 + tx < k ? a[row * k + t * 16 + tx] : 0;
    bs[ty][tx] = col < n && t * 16 + ty < k ? b[(t * 16 + ty) * n + col] : 0;
    for (int i = 0; i < 16; i++) as[ty][tx] += as[ty][i] * bs[i][tx];
  }
}

// original: in_step grid=2,2 block=16,16 w=32 a=4096 b=4096
// checked:  in_step grid=2,2 block=16,16 w=32 a=4096 b=4092
__global__ void in_step(float *a, const float *b, int w) {
  int first = w * 16 * blockIdx.y, j = 16 * blockIdx.x;
  for (int i = first; i <= first + w - 1; i += 16, j += 16 * w)
    a[i + w * threadIdx.y + threadIdx.x] = b[j + w * threadIdx.y + threadIdx.x];
}

// original: halving grid=1 block=256 shared=1024
// checked:  halving grid=1 block=256 shared=1020
__global__ void halving() {
  extern __shared__ float s[];
  for (unsigned d = blockDim.x / 2; d > 0; d >>= 1)
    if (threadIdx.x < d) s[threadIdx.x] += s[threadIdx.x + d];
}

// original: interleaved grid=1 block=256 shared=1024
// checked:  interleaved grid=1 block=200 shared=800
__global__ void interleaved() {
  extern __shared__ float s[];
  for (int d = 1; d < blockDim.x; d *= 2)
    if (threadIdx.x % (2 * d) == 0) s[threadIdx.x] += s[threadIdx.x + d];
}

// original: sweep grid=1 block=256 n=512 shared=2048
// checked:  sweep grid=1 block=256 n=512 shared=2044
__global__ void sweep(int n) {
  extern __shared__ float s[];
  int t = threadIdx.x, offset = 1;
  for (int d = n >> 1; d > 0; d >>= 1, offset *= 2)
    if (t < d) s[offset * (2 * t + 2) - 1] += s[offset * (2 * t + 1) - 1];
  for (int d = 1; d < n; d *= 2) {
    offset >>= 1;
    if (t < d) s[offset * (2 * t + 1) - 1] = s[offset * (2 * t + 2) - 1];
  }
}

// original: bitonic grid=1 block=512 n=1024 shared=4096
// checked:  bitonic grid=1 block=512 n=1024 shared=4092
__global__ void bitonic(unsigned n) {
  extern __shared__ float s[];
  for (unsigned size = 2; size <= n; size <<= 1)
    for (unsigned d = size / 2; d > 0; d >>= 1) {
      unsigned at = 2 * threadIdx.x - (threadIdx.x & (d - 1));
      s[at] = s[at + d];
    }
}

// original: triangle grid=1 block=64 n=50 a=10000
// checked:  triangle grid=1 block=64 n=50 a=9796
__global__ void triangle(float *a, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    for (int j = i + 1; j < n; j++) a[i * n + j] = a[j - i - 1];
}

// original: countdown grid=1 block=1 n=10 a=40
// checked:  countdown grid=1 block=1 n=11 a=40
__global__ void countdown(float *a, int n) {
  for (int i = n - 1; i >= 0; i--) a[i] = 0;
  for (unsigned i = n; i > 0; i--) a[i - 1] = 0;
}

// checked: endless grid=1 block=1 n=10 a=44
__global__ void endless(float *a, unsigned n) {
  for (unsigned i = n; i >= 0; i--) a[i] = 0;
}

// original: do_while grid=1 block=32 n=100 a=400
// checked:  do_while grid=1 block=32 n=20 a=80
__global__ void do_while(float *a, int n) {
  int i = threadIdx.x;
  do a[i] = 0; while ((i += 32) < n);
}

// original: iterators grid=1 block=4 n=10 a=160
// checked:  iterators grid=1 block=4 n=10 a=156
// checked:  iterators grid=1 block=4 n=-1 a=+80:160
__global__ void iterators(float *a, int n) {
  float *begin = a + (int)threadIdx.x * n;
  for (float *p = begin; p != begin + n; ++p) *p = 0;
  for (float *p = begin; p < begin + n; p += 2) *p = 0;
}

// original: missed_end grid=1 block=1 n=10 a=40
// checked:  missed_end grid=1 block=1 n=9 a=40
__global__ void missed_end(float *a, int n) {
  for (int i = 0; i != n; i += 2) a[i] = 0;
}

// original: remainder grid=1 block=1 n=103 a=412
// checked:  remainder grid=1 block=1 n=103 a=408
__global__ void remainder(float *a, int n) {
  int i = 0;
  for (; i + 3 < n; i += 4) a[i] = a[i + 3];
  for (; i < n; i++) a[i] = 0;
}

// original: search grid=1 block=1 key=7 n=100 a=404
// checked:  search grid=1 block=1 key=7 n=100 a=400
__global__ void search(int *a, int n, int key) {
  int i = 0;
  for (; i < n; i++)
    if (a[i] == key) break;
  a[i] = key;
}

// original: bisect grid=1 block=1 key=7 n=100 a=400
// residual: bisect grid=1 block=1 key=7 n=101 a=400
__global__ void bisect(const int *a, int n, int key) {
  for (int lo = 0, hi = n; lo < hi;) {
    int mid = (lo + hi) / 2;
    if (a[mid] < key) lo = mid + 1; else hi = mid;
  }
}

// residual: sentinel grid=1 block=1 a=400
__global__ void sentinel(int *a) {
  for (int i = 0; a[i]; i++) a[i] = 0;
}

// original: ping_pong grid=1 block=32 n=5 a=128 b=128
// checked:  ping_pong grid=1 block=32 n=5 a=128 b=124
__global__ void ping_pong(float *a, float *b, int n) {
  for (int i = 0; i < n; i++) {
    a[threadIdx.x] = 0;
    float *t = a; a = b; b = t;
  }
}

// original: double_buffer grid=1 block=32 n=500 shared=256
// checked:  double_buffer grid=1 block=32 n=500 shared=252
__global__ void double_buffer(int n) {
  extern __shared__ float s[];
  for (int i = 0, side = 0; i < n; i++, side = 1 - side)
    s[side * 32 + threadIdx.x] = s[(side ^ 1) * 32 + threadIdx.x];
}

// original: narrow_counter grid=1 block=1 n=127 a=+512:1024
// checked:  narrow_counter grid=1 block=1 n=128 a=512
__global__ void narrow_counter(float *a, int n) {
  for (signed char i = 0; i < n; i++) a[i] = 0;
}

struct Agent {
  float *out;
  int extents[3];
};

// original: fields grid=1 block=24 out=96 x=2 y=3 z=4
// checked:  fields grid=1 block=24 out=92 x=2 y=3 z=4
__global__ void fields(float *out, int x, int y, int z) {
  Agent agent = {out, {x, y, z}};
  int n = 1;
  for (int i = 0; i < 3; i++) n *= agent.extents[i];
  if (threadIdx.x < n) agent.out[threadIdx.x] = 0;
}

// original: pairs grid=1 block=512 n=512 shared=2048
// original: pairs grid=1 block=512 n=300 shared=2048
// checked:  pairs grid=1 block=512 n=512 shared=2044
__global__ void pairs(int n) {
  extern __shared__ float s[];
  int t = threadIdx.x;
  for (int d = 2; d <= n; d = 2 * d)
    if ((t + 1) % d == 0) s[t] += s[t - d / 2];
}

// original: nearest grid=1 block=1 n=100 a=400 counts=400
// residual: nearest grid=1 block=1 n=100 a=400 counts=396
__global__ void nearest(const int *a, int n, int *counts) {
  int best = 0;
  for (int i = 0, least = 1000; i < n; i++)
    if (a[i] < least) least = a[i], best = i;
  counts[best]++;
}

// A verdict holds only for the distance between two pointers that are compared.
// original: range grid=1 block=32 first=4096 last=@first+4096
// checked:  range grid=1 block=32 first=4096 last=@first+4352
// original: range grid=1 block=32 first=4096 last=@first+256
// checked:  range grid=1 block=32 first=4096 last=4096
__global__ void range(int *first, int *last) {
  for (int *p = first + threadIdx.x; p < last; p += blockDim.x) *p = 0;
}

// original: counted grid=1 block=32 first=4096 last=@first+4096
// checked:  counted grid=1 block=32 first=4096 last=@first+4352
__global__ void counted(int *first, int *last) {
  for (long i = threadIdx.x; i < last - first; i += blockDim.x) first[i] = 0;
}
