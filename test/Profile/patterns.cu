// Each scenario profiles one kind of code. The counts are per machine access.
//
// RUN: kernproof-clang++ --kernproof-checks=profile --kernproof-device=cpu -O2 %s -o %t
// DEFINE: %{profile} = kernproof profile %t

#include <cstring>

struct View {
  float *data;
  int pitch;
};

// RUN: %{profile} -- column 2>&1 | FileCheck --check-prefix=COLUMN %s
// COLUMN: Memory traffic: 72 global sectors, 78% wasted
// COLUMN: 56  {{.*}}:[[@LINE+3]]:{{.*}} load v.data  2  32  32 sectors (ideal 4)  0..4032 of 4096
// COLUMN:  0  {{.*}}:[[@LINE+2]]:{{.*}} store out    2  32  4 sectors             0..63 of 4096
__global__ void column(float *out, View v) {
  out[threadIdx.x] = v.data[threadIdx.x * v.pitch];
}

// Each call site of a helper has its own counts, inlined or not.
// RUN: %{profile} -- sites 2>&1 | FileCheck --check-prefix=SITES %s
// SITES: :[[@LINE+3]]:{{[0-9]+}} from [[@LINE+8]] {{.*}} load in {{.*}} 8 sectors (ideal 4)
// SITES: :[[@LINE+2]]:{{[0-9]+}} from [[@LINE+5]] {{.*}} load in {{.*}} 4 sectors
__device__ __noinline__ float at(const float *p, int i) {
  return p[i];
}
__global__ void sites(float *out, const float *in) {
  float near = at(in, threadIdx.x);
  // The stride is 2.
  float far = at(in, 2 * threadIdx.x);
  out[threadIdx.x] = near + far;
}

// RUN: %{profile} -- gather 2>&1 | FileCheck --check-prefix=GATHER %s
// GATHER: load in  1  16  16 sectors (ideal 2)  0..1500 of 4096
// GATHER: 1 launch: 0 proved, 1 checked
__global__ void gather(float *out, const float *in, const int *index) {
  if (threadIdx.x < 16)
    out[threadIdx.x] = in[index[threadIdx.x]];
}

// A profile is a checked run too.
// RUN: not %{profile} -- overrun 2>&1 | FileCheck --check-prefix=FAULT %s
// FAULT: error: read of in[{{[0-9]+}}] {{.*}} [out-of-bounds]

// Clang copies a 16-byte struct in two halves, and ptxas joins the shared ones.
// RUN: %{profile} -- copy 2>&1 | FileCheck --check-prefix=COPY %s
// COPY-DAG: load in     2  32  16 sectors (ideal 8)
// COPY-DAG: store tile  1  32  4 wavefronts
__global__ void copy(uint4 *out, const uint4 *in) {
  __shared__ uint4 tile[32];
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x].x = tile[31 - threadIdx.y].y;
}

// ptxas loads four words of a row at once; a column stays 32 loads.
// RUN: %{profile} -- tiles 2>&1 | FileCheck --check-prefix=TILES %s
// TILES-DAG: load a  8  32  2 wavefronts  0..31 of 1024
// TILES-DAG: load b 32  32  1 wavefront   0..1023 of 1024
__global__ void tiles(float *out) {
  __shared__ float a[32][32], b[32][32];
  for (int row = 0; row < 32; ++row)
    a[row][threadIdx.x] = b[row][threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  float sum = 0;
#pragma unroll
  for (int k = 0; k < 32; ++k)
    sum += a[threadIdx.y][k] * b[k][threadIdx.x];
  out[threadIdx.x] = sum;
}

// Loops are counted before they run. Lane t goes down from 40 + t to 2t + 1, so
// 40 iterations start with all lanes and lose one in each of the last 31.
// RUN: %{profile} -- ragged 2>&1 | FileCheck --check-prefix=RAGGED %s
// RAGGED: Memory traffic: 155 global sectors
// RAGGED-DAG: load in  40  20  {{.*}} 1..71 of 4096
// RAGGED-DAG: store out  3  32  {{.*}} 0..93 of 4096
__global__ void ragged(float *out, const float *in, int top, int rounds) {
  int t = threadIdx.x;
  float sum = 0;
#pragma unroll 1
  for (int i = top + t; i > 2 * t; --i)
    sum += in[i];
#pragma unroll 1
  for (int i = 1; i <= rounds; ++i)
    out[i * t] = sum;
}

// RUN: %{profile} -- either 2>&1 | FileCheck --check-prefix=EITHER %s
// EITHER-DAG: :[[@LINE+7]]:{{.*}} load in    1   8  1 sector
// EITHER-DAG: :[[@LINE+6]]:{{.*}} load tile  1  24  1 wavefront
// EITHER-DAG: atomic tile  1  32  ~1 wavefront
// EITHER:     ~ approximate: shared atomics
__global__ void either(int *out, int *in) {
  __shared__ int tile[32];
  atomicExch(&tile[threadIdx.x], 1);
  out[threadIdx.x] = (threadIdx.x < 8 ? in : tile)[threadIdx.x];
}

// A sample of 1 block in 8 gives the same totals here, and says that it is one.
// RUN: %{profile} -- large 2>&1 | FileCheck --check-prefixes=LARGE,SAMPLED %s
// RUN: %{profile} --exact -- large 2>&1 | FileCheck --check-prefix=LARGE --implicit-check-not=sample %s
// LARGE:   store out  8192  32  1 sector  0..1023 of 4096
// SAMPLED: note: large launches of 1 kernel counted a sample of blocks, at least 1 in 8,
__global__ void large(float *out) { out[blockIdx.x] = 0; }

// Launches that repeat another are not counted again, but add up the same.
// RUN: %{profile} -- repeat 2>&1 | FileCheck --check-prefix=REPEAT %s
// RUN: env KERNPROOF_OPTIONS=reuse=0 %t repeat 2>&1 | FileCheck --check-prefix=REPEAT %s
// REPEAT: Memory traffic: 11.5k global sectors
// REPEAT: store out  3000  {{.*}} 0..199 of 4096
// REPEAT-NOT: leaves out
__global__ void stride(float *out, int n, float value) {
  for (int i = threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    out[i] = value;
}

// What cannot be measured is counted.
// RUN: %{profile} -- recursive 2>&1 | FileCheck --check-prefix=RECURSIVE %s
// RECURSIVE: note: the profile of recursive leaves out {{[1-9]}} request
__device__ float tree(const float *p, int depth) {
  return depth ? tree(p, depth - 1) * tree(p + 1, depth - 1) : *p;
}
__global__ void recursive(float *out, int depth) { out[9] = tree(out, depth); }

// Counts add up over launches, and outlive the device.
// RUN: %{profile} -- reset 2>&1 | FileCheck --check-prefix=RESET %s
// RESET: store out  3  32

int main(int, char **argv) {
  auto is = [&](const char *name) { return strcmp(argv[1], name) == 0; };
  float *out, *in;
  int *index, steps[16];
  cudaMalloc(&out, 4096 * sizeof(float));
  cudaMalloc(&in, 4096 * sizeof(float));
  cudaMalloc(&index, sizeof steps);
  for (int i = 0; i < 16; ++i)
    steps[i] = (15 - i) * (is("overrun") ? 1000 : 100);
  cudaMemcpy(index, steps, sizeof steps, cudaMemcpyHostToDevice);

  if (is("column"))
    column<<<1, 64>>>(out, {in, 64});
  if (is("sites"))
    sites<<<1, 32>>>(out, in);
  if (is("gather") || is("overrun"))
    gather<<<1, 32>>>(out, in, index);
  if (is("copy"))
    copy<<<1, 32>>>((uint4 *)out, (uint4 *)in);
  if (is("tiles"))
    tiles<<<1, 32>>>(out);
  if (is("ragged"))
    ragged<<<1, 32>>>(out, in, 40, 3);
  if (is("either"))
    either<<<1, 32>>>((int *)out, (int *)in);
  if (is("large"))
    large<<<1024, 256>>>(out);
  for (int i = 0; is("repeat") && i < 600; ++i)
    stride<<<1, 32>>>(out + i % 2, i % 3 ? 100 : 200, i);
  if (is("recursive"))
    recursive<<<1, 1>>>(out, 3);
  if (is("reset")) {
    large<<<2, 32>>>(out);
    cudaDeviceReset();
    cudaMalloc(&out, 4);
    large<<<1, 32>>>(out);
  }
  return cudaDeviceSynchronize();
}
