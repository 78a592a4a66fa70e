// Launches come in pairs on the two sides of a boundary.
// RUN: %decide

#define TID (blockIdx.x * blockDim.x + threadIdx.x)

// original: tail grid=4 block=256 n=1000 a=4000
// checked:  tail grid=4 block=256 n=1000 a=3999
// checked:  tail grid=4 block=256 n=1001 a=4000
// original: tail grid=3 block=256 n=1001 a=3072
// original: tail grid=4 block=256 n=0 a=null
// checked:  tail grid=4 block=256 n=1 a=null
// checked:  tail grid=4 block=256 n=100 a=+2:4000
// original: tail grid=4 block=256 n=100 a=+4:404
__global__ void tail(float *a, int n) {
  int i = TID;
  if (i < n) a[i] = 0;
}

// original: unguarded grid=4 block=256 a=4096
// checked:  unguarded grid=4 block=256 a=4095
__global__ void unguarded(float *a) { a[TID] = 0; }

// original: early_return grid=4,3 block=16,16 w=60 h=41 a=9840
// checked:  early_return grid=4,3 block=16,16 w=60 h=41 a=9836
__global__ void early_return(float *a, int w, int h) {
  int x = TID, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  a[y * w + x] = 0;
}

// original: volume grid=2,3,4 block=8,4,2 nx=15 ny=11 nz=7 a=4620
// checked:  volume grid=2,3,4 block=8,4,2 nx=15 ny=11 nz=7 a=4616
__global__ void volume(float *a, int nx, int ny, int nz) {
  int x = TID, y = blockIdx.y * blockDim.y + threadIdx.y;
  int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x > 0 && x < nx - 1 && y > 0 && y < ny - 1 && z > 0 && z < nz - 1) {
    int c = (z * ny + y) * nx + x;
    a[c] = a[c - nx * ny - nx - 1] + a[c + nx * ny + nx + 1];
  }
}

// original: border grid=3,8 block=32,8 w=96 h=64 a=24576
// checked:  border grid=3,8 block=32,8 w=96 h=64 a=24568
__global__ void border(float *a, int w, int h) {
  int x = TID, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h || x == 0 || x == w - 1 || y == 0 || y == h - 1) return;
  a[y * w + x] = a[(y - 1) * w + x] + a[(y + 1) * w + x];
}

// original: halo grid=1 block=64 a=+4:264
// checked:  halo grid=1 block=64 a=+0:264
__global__ void halo(float *a) { a[(int)threadIdx.x - 1] = a[threadIdx.x + 1]; }

// original: unsigned_guard grid=2 block=64 n=100 a=400
// checked:  unsigned_guard grid=2 block=64 n=101 a=400
__global__ void unsigned_guard(float *a, unsigned n) {
  unsigned i = TID;
  if (i - 1 < n) a[i - 1] = 0;
}

// original: either grid=1 block=128 n=100 a=400
// checked:  either grid=1 block=128 n=100 a=396
__global__ void either(float *a, int n) {
  int i = threadIdx.x;
  if (i == 0 || i == n - 1) a[i] = 0;
}

// original: clamp grid=4 block=256 n=1000 a=4000
// checked:  clamp grid=4 block=256 n=1000 a=3996
__global__ void clamp(float *a, int n) {
  int i = TID;
  a[min(max(i - 3, 0), n - 1)] = a[i < 2 ? 0 : i + 2 >= n ? n - 1 : i + 2];
}

// original: wrap_around grid=4 block=256 n=1000 a=4000
// checked:  wrap_around grid=4 block=256 n=1000 a=3996
__global__ void wrap_around(float *a, int n) {
  int i = TID;
  if (i < n) a[i == 0 ? n - 1 : i - 1] = a[(i + 1) % n];
}

// original: optional grid=1 block=32 a=128 bias=null
// original: optional grid=1 block=32 a=128 bias=128
// checked:  optional grid=1 block=32 a=128 bias=124
__global__ void optional(float *a, const float *bias) {
  a[threadIdx.x] = bias ? bias[threadIdx.x] : 0;
}

// original: two_buffers grid=1 block=64 a=64 b=256
// checked:  two_buffers grid=1 block=64 a=60 b=256
__global__ void two_buffers(float *a, float *b) {
  float *p = threadIdx.x < 16 ? a : b;
  p[threadIdx.x] = 0;
}

// original: modes grid=1 block=32 mode=1 a=128
// checked:  modes grid=1 block=32 mode=2 a=128
// original: modes grid=1 block=32 mode=3 a=4
__global__ void modes(float *a, int mode) {
  switch (mode) {
  case 1: a[threadIdx.x] = 0; break;
  case 2: a[2 * threadIdx.x] = 0; break;
  default: a[0] = 0;
  }
}

// original: trapped grid=1 block=128 n=100 a=400
__global__ void trapped(float *a, int n) {
  if (threadIdx.x >= n) __builtin_trap();
  a[threadIdx.x] = 0;
}

struct View {
  int rows;
  float *data;
  __device__ float &operator[](int i) const { return data[i]; }
};

// original: by_value grid=1 block=128 v.rows=100 v.data=400
// checked:  by_value grid=1 block=128 v.rows=101 v.data=400
__global__ void by_value(View v) {
  if (threadIdx.x < v.rows) v[threadIdx.x] = 0;
}

// original: dynamic grid=1 block=64 shared=256
// checked:  dynamic grid=1 block=64 shared=255
__global__ void dynamic() {
  extern __shared__ float work[];
  work[threadIdx.x] = 0;
}

// original: tile grid=1 block=16,16
// checked:  tile grid=1 block=16,17
__global__ void tile() {
  __shared__ float t[16][16];
  t[threadIdx.y][threadIdx.x] = 0;
}

struct Record {
  int head[4];
  int tail[4];
};

// original: member grid=1 block=4 r=32
// checked:  member grid=1 block=5 r=32
__global__ void member(Record *r) { r->head[threadIdx.x] = 0; }

// original: trailing grid=1 block=8 r=48
__global__ void trailing(Record *r) { r->tail[threadIdx.x] = 0; }
