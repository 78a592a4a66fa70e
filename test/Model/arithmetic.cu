// RUN: %decide

#define TID (blockIdx.x * blockDim.x + threadIdx.x)

// original: flat grid=5 block=128 w=30 h=20 a=2400 b=2400
// checked:  flat grid=5 block=128 w=30 h=20 a=2400 b=2396
__global__ void flat(float *a, float *b, int w, int h) {
  int i = TID, row = i / w, col = i % w;
  if (row < h) b[col * h + row] = a[i];
}

// original: heads grid=6 block=256 n=3 t=7 d=64 a=5376
// checked:  heads grid=6 block=256 n=3 t=7 d=64 a=5372
__global__ void heads(float *a, int n, int t, int d) {
  int i = TID;
  if (i >= n * t * d) return;
  int h = i / (t * d), rest = i - h * t * d;
  a[(rest / d * n + h) * d + rest % d] = 0;
}

// original: warps grid=9 block=1024 a=1152
// checked:  warps grid=9 block=1024 a=1148
__global__ void warps(float *a) {
  __shared__ float partial[32];
  partial[threadIdx.x >> 5] = 0;
  if ((threadIdx.x & 31) == 0) a[TID / 32] = partial[threadIdx.x & 31];
}

// original: partner grid=4 block=256 j=512 a=4096
// checked:  partner grid=3 block=256 j=512 a=3072
__global__ void partner(int *a, int j) {
  unsigned i = TID, other = i ^ j;
  if (other > i) a[other] = a[i];
}

// original: butterfly grid=2 block=256 stride=64 a=4096
// checked:  butterfly grid=2 block=256 stride=64 a=4092
__global__ void butterfly(int *a, int stride) {
  int i = TID, low = 2 * i - (i & (stride - 1));
  a[low] = a[low + stride];
}

// original: masked_data grid=1 block=32 in=128 bins=1024
// checked:  masked_data grid=1 block=32 in=128 bins=1020
__global__ void masked_data(const unsigned *in, int *bins) {
  atomicAdd(&bins[(in[threadIdx.x] * 2654435761u >> 7) & 255], 1);
}

// original: guarded_data grid=1 block=32 in=128 n=10 a=40
// residual: guarded_data grid=1 block=32 in=128 n=11 a=40
// checked:  guarded_data grid=1 block=33 in=128 n=10 a=40
__global__ void guarded_data(const int *in, float *a, int n) {
  int e = in[threadIdx.x];
  if (e >= 0 && e < n) a[e] = 0;
}

// residual: negative_data grid=1 block=32 in=128 n=10 a=40
__global__ void negative_data(const int *in, float *a, int n) {
  int e = in[threadIdx.x];
  if (e < n) a[e] = a[e % n];
}

// original: narrow grid=1 block=1024 a=1024
// checked:  narrow grid=1 block=1024 a=1020
__global__ void narrow(float *a) { a[(unsigned char)threadIdx.x] = 0; }

// original: narrow_signed grid=1 block=128 a=512
// checked:  narrow_signed grid=1 block=129 a=516
__global__ void narrow_signed(float *a) { a[(signed char)threadIdx.x] = 0; }

// original: large grid=8388608 block=256 n=2147483647 a=0x80000000
// checked:  large grid=8388609 block=256 n=2147483647 a=0x90000000
__global__ void large(char *a, int n) {
  int i = TID;
  if (i < n) a[i] = 0;
}

// The optimiser may drop "i >= 0" once it knows that w is not negative.
// original: overflowing grid=1 block=64 w=10 n=50 a=200
// checked:  overflowing grid=1 block=64 w=2147483647 n=50 a=200
__global__ void overflowing(float *a, int w, int n) {
  int i = w + (int)threadIdx.x;
  if (w >= 0 && i >= 0 && i < n) a[i] = 0;
}

// original: shifted grid=1 block=1 s=31 a=16
// checked:  shifted grid=1 block=1 s=32 a=16
__global__ void shifted(float *a, int s) { a[(1u << s) & 3] = 0; }

// The optimiser may take a divisor to be non-zero, and an assumption to hold.
// original: divisor grid=1 block=1 d=1 a=8
// checked:  divisor grid=1 block=1 d=0 a=8
__global__ void divisor(int *a, int d) {
  a[0] = 100 / d;
  if (d) a[1] = 0;
}

// original: assumed grid=1 block=32 n=32 a=128
// checked:  assumed grid=1 block=64 n=32 a=128
__global__ void assumed(float *a, int n) {
  int i = threadIdx.x;
  __builtin_assume(i < n);
  if (i < n) a[i] = 0;
}

// original: unreachable grid=1 block=32 n=32 a=128
// checked:  unreachable grid=1 block=64 n=32 a=128
__global__ void unreachable(float *a, int n) {
  if (threadIdx.x >= n) __builtin_unreachable();
  a[threadIdx.x] = 0;
}

// A reference lets the optimiser load before the guard.
__device__ float pick(const float &x, bool use) { return use ? x : 0; }

// original: reference grid=1 block=32 n=20 a=128 out=128
// checked:  reference grid=1 block=32 n=20 a=80 out=128
__global__ void reference(const float *a, float *out, int n) {
  out[threadIdx.x] = pick(a[threadIdx.x], threadIdx.x < n);
}

// original: rows grid=12 block=64 cols=1000 m=48000
// checked:  rows grid=12 block=64 cols=1002 m=48096
// original: rows grid=1 block=64 cols=1002 m=48096
__global__ void rows(float *m, int cols) {
  float4 *row = (float4 *)(m + (size_t)blockIdx.x * cols);
  if (threadIdx.x < cols / 4) row[threadIdx.x] = {};
}

// original: aligned_rows grid=12 block=64 cols=1002 m=48096
// original: aligned_rows grid=12 block=64 cols=1000 m=+4:48004
__global__ void aligned_rows(float *m, int cols) {
  float *row = m + (size_t)blockIdx.x * cols;
  int quads = (size_t)row % 16 == 0 ? cols / 4 : 0;
  for (int q = threadIdx.x; q < quads; q += blockDim.x) ((float4 *)row)[q] = {};
}

// original: rounded_up grid=1 block=4 p=+4:80
// checked:  rounded_up grid=1 block=4 p=+4:79
__global__ void rounded_up(char *p) {
  ((float4 *)(((size_t)p + 15) & ~(size_t)15))[threadIdx.x] = {};
}

struct Packed {
  unsigned kind : 3, rank : 13, size : 16;
};

// original: bit_fields grid=2 block=64 a=512
// checked:  bit_fields grid=2 block=64 a=508
__global__ void bit_fields(float *a) {
  Packed p;
  p.rank = threadIdx.x;
  p.size = blockDim.x;
  a[blockIdx.x * p.size + p.rank] = 0;
}

// original: copy grid=1 block=4 n=10 a=40 b=10
// checked:  copy grid=1 block=4 n=11 a=44 b=10
// original: copy grid=1 block=4 n=0 a=null b=null
__global__ void copy(char *a, const char *b, size_t n) {
  __builtin_memcpy(a + threadIdx.x * n, b, n);
}

// PTX defines these for any amount, and clamps it to the width.
// original: fields grid=1 block=32 first=40 bits=6 keys=128 a=256 b=256
// checked:  fields grid=1 block=32 first=3 bits=7 keys=128 a=512 b=508
// checked:  fields grid=1 block=32 first=3 bits=7 keys=128 a=508 b=512
// checked:  fields grid=1 block=32 first=0 bits=-1 keys=128 a=256 b=256
__global__ void fields(const unsigned *keys, int *a, int *b, int first, int bits) {
  unsigned key = keys[TID], shifted, mask, digit;
  asm("shr.b32 %0, %1, %2;" : "=r"(shifted) : "r"(key), "r"(first));
  asm("bmsk.clamp.b32 %0, %1, %2;" : "=r"(mask) : "r"(0), "r"(bits));
  asm("bfe.u32 %0, %1, %2, %3;" : "=r"(digit) : "r"(key), "r"(first), "r"(bits));
  a[shifted & mask] = b[digit];
}

struct Tag {};
__device__ int pick(const Tag &, int i) { return i; }
__device__ int pick(const bool &flag, int i) { return i < 0 ? flag : i; }

// A null reference is harmless only if nothing reads or tests it.
// original: nullTag grid=1 block=32 a=128
__global__ void nullTag(int *a) {
  Tag *none = nullptr;
  a[pick(*none, TID)] = 0;
}

// residual: nullFlag grid=1 block=32 a=128
__global__ void nullFlag(int *a) {
  bool *none = nullptr;
  a[pick(*none, TID)] = 0;
}

__device__ bool isNull(const char *p) { return !p; }
__device__ int pick(const char &c, int i) { return isNull(&c) ? 0 : i; }

// checked: nullTested grid=1 block=64 a=128
__global__ void nullTested(int *a) {
  char *none = nullptr;
  a[pick(*none, TID)] = 0;
}

__device__ __attribute__((nonnull)) int pick(const int *p, int i) {
  return isNull((const char *)p) ? 0 : i;
}

// original: declaredNotNull grid=1 block=32 a=128 b=4
// checked:  declaredNotNull grid=1 block=64 a=128 b=null
__global__ void declaredNotNull(int *a, int *b) { a[pick(b, TID)] = *a + (b ? *b : 0); }

// original: referenceParameter grid=1 block=1 n=0 x=4 a=4
// checked:  referenceParameter grid=1 block=1 n=0 x=null a=4
__global__ void referenceParameter(const int &x, int n, int *a) { *a = n ? x : 0; }

// The optimiser drops the test, since one of its paths divides by zero.
// original: zeroArrives grid=1 block=32 n=32 a=128 out=128
// checked:  zeroArrives grid=1 block=32 n=20 a=80 out=128
__global__ void zeroArrives(const int *a, int *out, int n) {
  int count = 0;
  if (TID < n) count = a[TID];
  out[TID] = 100 / count;
}

// original: zeroIsKeptAway grid=1 block=32 n=20 a=80 out=128
__global__ void zeroIsKeptAway(const int *a, int *out, int n) {
  int count = 0;
  if (TID < n) count = a[TID];
  if (count) out[TID] = 100 / count;
}

// original: branchOnUnset grid=1 block=32 n=32 a=128
// checked:  branchOnUnset grid=1 block=32 n=20 a=80
__global__ void branchOnUnset(int *a, int n) {
  int unset;
  if (TID < n) a[TID] = 1;
  else if (unset == 3) *a = 2;
}

// The optimiser merges the two loads, and drops the test.
// residual: assumedOfData grid=1 block=32 at=128 a=64
__global__ void assumedOfData(const unsigned *at, int *a) {
  at += TID;
  __builtin_assume(*at < 16);
  unsigned i = *at;
  if (i < 16) a[i] = 0;
}

// original: assumedAligned grid=1 block=1 from=4 a=64
// checked:  assumedAligned grid=1 block=1 from=1 a=64
__global__ void assumedAligned(int *a, int from) {
  int *row = static_cast<int *>(__builtin_assume_aligned(a + from, 16));
  row[0] = row[1] = row[2] = row[3] = 0;
}
