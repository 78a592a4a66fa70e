// How launches are followed through host code. Each kernel is correct for an
// exact size, so a proof or an error shows that the size was understood.
//
// RUN: %compile-sides
// RUN: not kernproof check --checks=memory %sides 2> %t.err | FileCheck %s --check-prefix=TABLE
// RUN: FileCheck %s --input-file=%t.err --implicit-check-not=error: --implicit-check-not=warning:

template <int Tag> __global__ void fill(float *out, int n) {
  if (globalId() < n)
    out[globalId()] = Tag;
}

// TABLE-LABEL: kernel fill<1>
// TABLE: store out {{.*}} proved
struct Image {
  int Width, Height;
  float *Pixels;
  Image(int W, int H) : Width(W), Height(H), Pixels(allocate(W * H)) {}
  void clear() const {
    dim3 Block(128), Grid((Width * Height + Block.x - 1) / Block.x);
    fill<1><<<Grid, Block>>>(Pixels, Width * Height);
  }
};
void inStruct() { (new Image(30, 7))->clear(); }

// TABLE-LABEL: kernel fill<2>
// TABLE: store out {{.*}} violated write to out[999] is 1 element past the end
// CHECK: error: write to out[999] is 1 element past the end of a buffer of 999 floats [out-of-bounds]
// CHECK: in kernel fill<2>, thread (231,0,0) of block (3,0,0)
// CHECK: launch-sites.cu:[[@LINE+4]]:{{.*}} note: launched here with <<<4, 256>>> and n = 1000
// CHECK: note: 'out' was allocated here (3996 bytes)
static int Count;
static void launchWith(float *Data) {
  fill<2><<<ceil(Count / 256.0), 256>>>(Data, Count);
}
void throughGlobal() {
  Count = 1000;
  launchWith(allocate(Count - 1));
}

// TABLE-LABEL: kernel fill<3>
// TABLE: store out {{.*}} proved
void pingPong(int Steps) {
  float *A = allocate(512), *B = allocate(600);
  for (int I = 0; I < Steps; ++I) {
    fill<3><<<2, 256>>>(A, 512);
    float *Old = A;
    A = B;
    B = Old;
  }
}

// Only the last of 500 chunks is too long, and no input can avoid it.
// TABLE-LABEL: kernel fill<4>
// TABLE: store out {{.*}} violated write to out[63] is 1 element past the end of a buffer of 31999 floats
void inChunks() {
  float *Data = allocate(500 * 64 - 1);
  for (int Chunk = 0; Chunk < 500; ++Chunk)
    fill<4><<<1, 64>>>(Data + Chunk * 64, 64);
}

// TABLE-LABEL: kernel fill<5>
// TABLE: store out {{.*}} proved
void inChunksThatFit() {
  float *Data = allocate(500 * 64);
  int Chunk = 0;
  do
    fill<5><<<1, 64>>>(Data + Chunk * 64, 64);
  while (++Chunk < 500);
}

// The loop may end early, so its last chunk is no certain fault.
// TABLE-LABEL: kernel fill<6>
// TABLE: store out {{.*}} checked it depends on a host value that is known only at run time
void untilDone(const float *Residuals) {
  float *Data = allocate(500 * 64 - 1);
  for (int Chunk = 0; Chunk < 500 && Residuals[Chunk] > 0.5f; ++Chunk)
    fill<6><<<1, 64>>>(Data + Chunk * 64, 64);
}

// Code that is not in sight may change what it was given.
// TABLE-LABEL: kernel fill<7>
// TABLE: store out {{.*}} checked it depends on a host value
void adjust(int *);
void afterUnknownCall() {
  int N = 100;
  float *Data = allocate(N);
  adjust(&N);
  fill<7><<<1, 256>>>(Data, N);
}

// TABLE-LABEL: kernel fill<8>
// TABLE: store out {{.*}} proved
// TABLE-LABEL: kernel fill<9>
// TABLE: store out {{.*}} proved
void throughPointer(bool First) {
  auto *Kernel = First ? fill<8> : fill<9>;
  float *Data = allocate(First ? 10 : 20);
  int N = First ? 10 : 20;
  void *Arguments[] = {&Data, &N};
  cudaLaunchKernel(reinterpret_cast<void *>(Kernel), 1, 32, Arguments, 0, 0);
}

// A kernel whose address is handed out may be launched in any way.
// TABLE-LABEL: kernel fill<10>
// TABLE: store out {{.*}} checked it depends on a launch that is not in sight
void enlist(void (*)(float *, int));
void handedOut() {
  fill<10><<<1, 32>>>(allocate(32), 32);
  enlist(fill<10>);
}

// CHECK: error: write to out[0] is in host memory, which the GPU cannot reach [host-pointer]
void onHost(int N) {
  fill<11><<<64, 256>>>(static_cast<float *>(malloc(N * sizeof(float))), N);
}

// CHECK: error: write to out[0] is in a buffer that has been freed [use-after-free]
// CHECK: launch-sites.cu:[[@LINE+3]]:{{.*}} note: 'out' was freed here
void afterFree() {
  float *Data = allocate(32);
  cudaFree(Data);
  fill<12><<<1, 32>>>(Data, 32);
}

// CHECK: [[@LINE+2]]:{{.*}} error: launch with <<<1, (64,32)>>> cannot start: a block has 2048 threads, but the limit is 1024 [bad-launch]
// CHECK: [[@LINE+2]]:{{.*}} error: launch with <<<0, 256>>> cannot start: gridDim.x is 0 [bad-launch]
void tooWide() { fill<13><<<1, dim3(64, 32)>>>(allocate(64), 64); }
void roundedDown() { fill<14><<<100 / 256, 256>>>(allocate(100), 100); }
// CHECK: [[@LINE+2]]:{{.*}} error: {{.*}} it asks for 65536 bytes of dynamic shared memory, but the limit is 49152 [bad-launch]
// CHECK: [[@LINE+2]]:{{.*}} warning: {{.*}} blockDim.x is 1025, but the limit is 1024; fails for N = 1025 [bad-launch]
void tooMuchShared() { fill<15><<<1, 32, 65536>>>(allocate(32), 32); }
void oneBlock(int N) { fill<16><<<1, N>>>(allocate(N), N); }

// TABLE-LABEL: kernel fill<17>
// TABLE: store out {{.*}} proved
void oneLimitedBlock() {
  int N;
  scanf("%d", &N);
  if (N > 1024)
    exit(1);
  fill<17><<<1, N>>>(allocate(N), N);
}

// A kernel may have changed what the host wrote to managed memory.
// TABLE-LABEL: kernel fill<18>
// TABLE: store out {{.*}} checked it depends on a host value
__global__ void count(int *total) { *total = 1; }
void sizedByKernel() {
  int *Total;
  cudaMallocManaged(reinterpret_cast<void **>(&Total), sizeof(int));
  *Total = 0;
  count<<<1, 1>>>(Total);
  fill<18><<<*Total, 32>>>(allocate(32), 32);
}

// Another thread may have set the variable.
// TABLE-LABEL: kernel fill<19>
// TABLE: store out {{.*}} checked the size of 'out' is not known
static float *Shared;
void inThread(void (*)());
void setElsewhere() {
  Shared = nullptr;
  inThread([] { Shared = allocate(32); });
  fill<19><<<1, 32>>>(Shared, 32);
}

// No GPU has so many multiprocessors that the index would overflow.
// TABLE-LABEL: kernel fill<20>
// TABLE: store out {{.*}} proved
void forEachMultiprocessor() {
  int Count;
  cudaDeviceGetAttribute(&Count, /*cudaDevAttrMultiProcessorCount*/ 16, 0);
  fill<20><<<4 * Count, 256>>>(allocate(1000), 1000);
}

// TABLE-LABEL: kernel fill<21>
// TABLE: store out {{.*}} violated write to out[0] is in host memory
__device__ float Table[32];
void byShadow() { fill<21><<<1, 32>>>(Table, 32); }

// A pointer from elsewhere may be null, or not.
// TABLE-LABEL: kernel optional<1>
// TABLE: store out {{.*}} checked it depends on a host value
// TABLE: store out {{.*}} checked it depends on a host value
template <int Tag> __global__ void optional(float *out, const float *bias) {
  if (bias)
    out[32] = 1;
  else
    out[33] = 0;
}
void withOptional(const float *Bias) { optional<1><<<1, 1>>>(allocate(32), Bias); }

// TABLE-LABEL: kernel rebased<1>
// TABLE: store a {{.*}} checked the index depends on where its buffers lie
template <int Tag> __global__ void rebased(float *a, float *b) { a[b - a] = 0; }
void apart() { rebased<1><<<1, 1>>>(allocate(1), allocate(1)); }

// It is called here, and by code that is not in sight.
// TABLE-LABEL: kernel fill<22>
// TABLE: store out {{.*}} checked
static void work(int N) { fill<22><<<1, 64>>>(allocate(32), N); }
void later(void (*)(int));
void twoWays() {
  work(32);
  later(work);
}

// What a counted loop adds up is known after it.
// TABLE-LABEL: kernel last<1>
// TABLE: store out {{.*}} violated write to out[899] is 1 element past the end of a buffer of 899 floats
template <int Tag> __global__ void last(float *out, int n) { out[n - 1] = Tag; }
// CHECK: error: write to out[899] is 1 element past the end
void summed() {
  int Total = 0;
  for (int I = 0; I < 200; ++I)
    Total += 2;
  for (int I = 1; I <= 300; I += 3)
    ++Total;
  for (unsigned Left = 200; Left > 0; --Left)
    ++Total;
  for (int I = 800; I != 0; I -= 4)
    ++Total;
  last<1><<<1, 1>>>(allocate(899), Total);
}

// CHECK: warning: write to out[{{.*}}; fails for multiProcessorCount = 132 [out-of-bounds]
template <int Tag> __global__ void mark(float *out) { out[globalId()] = Tag; }
void onSmallerGPUs() {
  int Count;
  cudaDeviceGetAttribute(&Count, /*cudaDevAttrMultiProcessorCount*/ 16, 0);
  mark<1><<<Count, 32>>>(allocate(108 * 32));
}

// The copy is taken apart into its fields, but it is one access.
// CHECK: error: 16-byte read of in at byte 0 is 4 bytes past a multiple of 16 [misaligned]
template <int Tag> __global__ void sum(float *out, const float4 *in) {
  float4 quad = *in;
  *out = quad.x + quad.y + quad.z + quad.w;
}
void offByOne() { sum<1><<<1, 1>>>(allocate(1), reinterpret_cast<float4 *>(allocate(8) + 1)); }

// The last step has no rows left.
// CHECK: [[@LINE+4]]:{{.*}} error: launch with <<<0, 64>>> cannot start: gridDim.x is 0 [bad-launch]
void shrinking() {
  float *Data = allocate(500);
  for (int Step = 0; Step < 500; ++Step)
    fill<24><<<ceil((499 - Step) / 64.f), 64>>>(Data, 499 - Step);
}
