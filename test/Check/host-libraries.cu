// Host code as people write it, with the headers of C++ and of CUDA.
//
// RUN: not kernproof check --checks=memory %s 2> %t.err | FileCheck %s --check-prefix=TABLE
// RUN: FileCheck %s --input-file=%t.err --implicit-check-not=error: --implicit-check-not=warning:

#include <cstring>
#include <getopt.h>
#include <memory>
#include <string>
#include <vector>

template <int Tag> __global__ void fill(float *out, int n) {
  if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n)
    out[i] = Tag;
}

static float *allocate(size_t Count) {
  float *Pointer;
  cudaMalloc(&Pointer, Count * sizeof(float));
  return Pointer;
}

// TABLE-LABEL: kernel fill<1>
// TABLE: proved
struct Field {
  std::string Name;
  int Size;
  float *Data;
  Field(std::string N, int S) : Name(std::move(N)), Size(S), Data(allocate(S)) {}
};
void withString(const char *Name) {
  Field F(Name, 100);
  F.Name += ".out";
  fill<1><<<1, 128>>>(F.Data, F.Size);
}

// TABLE-LABEL: kernel fill<2>
// TABLE: proved
// TABLE-LABEL: kernel fill<3>
// TABLE: checked
void grow(std::vector<float> &);
void withCallersVector(std::vector<float> &V) {
  float *Data = allocate(V.size());
  fill<2><<<64, 256>>>(Data, V.size() % 1000);
  grow(V);
  fill<3><<<64, 256>>>(Data, V.size() % 1000);
}

// CHECK: error: write to out[999] is 1 element past the end of a buffer of 999 floats
void withPushBack() {
  std::vector<float> V;
  for (int I = 0; I < 1000; ++I)
    V.push_back(I);
  fill<4><<<4, 256>>>(allocate(999), V.size());
}

// CHECK: warning: write to out[{{.*}}; fails for Size = 1024 [out-of-bounds]
template <int Tag> __global__ void last(float *out, int n) { out[n - 1] = Tag; }
void withOptions(int Count, char **Words) {
  int Size = 1000;
  for (int I = 1; I < Count; ++I)
    if (std::strcmp(Words[I], "-n") == 0)
      Size = std::stoi(Words[++I]);
  if (Size > 0)
    last<1><<<1, 1>>>(allocate(1000), Size);
}

// CHECK: warning: write to out[1000] {{.*}}; fails for blockSize = 1024 [out-of-bounds]
template <int Tag> __global__ void mark(float *out) { out[threadIdx.x] = Tag; }
void withOccupancy() {
  int Grid, Block;
  cudaOccupancyMaxPotentialBlockSize(&Grid, &Block, mark<1>);
  mark<1><<<1, Block>>>(allocate(1000));
}

// TABLE-LABEL: kernel slices<30>
// TABLE: proved
// TABLE-LABEL: kernel slices<32>
// TABLE: violated
// CHECK: error: write to volume.ptr
template <int Depth> __global__ void slices(cudaPitchedPtr volume) {
  char *row = static_cast<char *>(volume.ptr) + (blockIdx.y * volume.ysize + blockIdx.x) * volume.pitch;
  reinterpret_cast<float *>(row)[threadIdx.x] = 0;
}
void withPitch() {
  cudaPitchedPtr Volume;
  cudaMalloc3D(&Volume, make_cudaExtent(100 * sizeof(float), 20, 30));
  slices<30><<<dim3(20, 30), 100>>>(Volume);
  slices<32><<<dim3(20, 32), 100>>>(Volume);
}

// CHECK: error: write to out[0] is in a buffer that has been freed
template <int Tag> __global__ void first(float *out) { *out = Tag; }
void withSharedOwner() {
  std::shared_ptr<float> Owner(allocate(1), cudaFree), Other = Owner;
  float *Data = Owner.get();
  Owner.reset();
  first<1><<<1, 1>>>(Data);
  Other.reset();
  first<2><<<1, 1>>>(Data);
}

// TABLE-LABEL: kernel first<1>
// TABLE: proved
// TABLE-LABEL: kernel first<3>
// TABLE: checked
void withFlag(int Count, char **Words) {
  int Skip = 0;
  const option Options[] = {{"skip", no_argument, &Skip, 1}, {}};
  getopt_long(Count, Words, "", Options, nullptr);
  first<3><<<1, 1>>>(allocate(1) + Skip);
}
