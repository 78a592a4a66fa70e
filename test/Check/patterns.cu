// RUN: %compile-sides
// RUN: kernproof check --checks=memory %sides --report %t.json 2> %t.err | FileCheck %s --check-prefix=TABLE
// RUN: FileCheck %s --input-file=%t.err --implicit-check-not=error: --implicit-check-not=warning:
// RUN: FileCheck %s --input-file=%t.json --check-prefix=JSON
// RUN: not kernproof check --checks=memory %sides --fail-on=warning

// JSON-DAG: "sectors_per_request": 32
// JSON-DAG: "wavefronts_per_request": 32

constexpr int N = 256;

__global__ void naiveTranspose(const float *in, float *out) {
  int x = globalId(), y = blockIdx.y * blockDim.y + threadIdx.y;
  // CHECK: [[@LINE+1]]:{{.*}} warning: write to 'out' touches 32 sectors (ideal 4) {{.*}} by staging a tile in shared memory [uncoalesced]
  out[x * N + y] = in[y * N + x];
}

__global__ void columnMajor(float *out) {
  int row = globalId(), col = blockIdx.y * blockDim.y + threadIdx.y;
  // CHECK: [[@LINE+1]]:{{.*}} warning: {{.*}}; let threadIdx.x walk the last dimension: swap the roles of threadIdx.x and threadIdx.y [uncoalesced]
  out[row * N + col] = 0;
}

__global__ void rowSums(const float *in, float *out) {
  float sum = 0;
  for (int col = 0; col < N; ++col)
    // CHECK: [[@LINE+1]]:{{.*}} warning: {{.*}} share the iterations of the loop at line [[@LINE-1]] among the lanes of a warp [uncoalesced]
    sum += in[globalId() * N + col];
  out[globalId()] = sum;
}

struct Particle {
  float mass, x, y, z, charge, spin;
};
// The worse of the two comes first.
__global__ void fields(Particle *all, float *even) {
  // CHECK: [[@LINE+3]]:{{.*}} warning: write to 'all' touches 24 sectors {{.*}}; keep each field of all in an array of its own
  // CHECK: [[@LINE+1]]:{{.*}} warning: write to 'even' touches 8 sectors
  even[2 * globalId()] = 0;
  all[globalId()].mass = 1;
}

// Four fields that are read together are one instruction.
// TABLE-LABEL: kernel wide
// TABLE: load in global 16 16 16 sectors proved
__global__ void wide(const float4 *in, float *out) {
  float4 v = in[globalId()];
  out[globalId()] = v.x + v.y + v.z + v.w;
}

// Which row it is makes no difference to the cost.
// TABLE-LABEL: kernel gatherRows
// TABLE: load table global 4 4 ~4 sectors checked
__global__ void gatherRows(const float *table, const int *rows, float *out) {
  out[globalId()] = table[rows[blockIdx.x] * N + threadIdx.x];
}

__global__ void interleaved(float *out) {
  __shared__ float part[N];
  part[threadIdx.x] = 1;
  for (int step = 1; step < N; step *= 2) {
    __syncthreads();
    if (int i = 2 * step * threadIdx.x; i < N)
      // CHECK: [[@LINE+1]]:{{.*}} warning: {{.*}}; pad part: keep element i at i + i / 32 [bank-conflict]
      part[i] += part[i + step];
  }
  out[threadIdx.x] = part[0];
}

// CHECK: warning: launch with <<<8, (32,4)>>>: the kernel never reads threadIdx.y, so 4 threads do each piece of its work [redundant-threads]
__global__ void onlyX(float *out) { out[globalId()] = 0; }

template <int Pitch> __global__ void transpose(const float *in, float *out) {
  __shared__ float tile[32][Pitch];
  int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = in[(blockIdx.y * 32 + y) * N + blockIdx.x * 32 + x];
  __syncthreads();
  // CHECK: [[@LINE+1]]:{{.*}} warning: read of 'tile' takes 32 wavefronts (ideal 1) per request, as its lanes are 128 bytes apart; declare tile[32][33] [bank-conflict]
  out[(blockIdx.x * 32 + y) * N + blockIdx.y * 32 + x] = tile[x][y];
}
// TABLE-LABEL: kernel transpose<33>
// TABLE: load tile shared 4 132 1 wavefront proved

void launch() {
  const dim3 Tile(32, 32), Tiles(N / 32, N / 32);
  float *A = allocate(N * N), *B = allocate(N * N);
  naiveTranspose<<<Tiles, Tile>>>(A, B);
  columnMajor<<<Tiles, Tile>>>(A);
  rowSums<<<1, N>>>(A, B);
  fields<<<1, N>>>(allocate<Particle>(N), A);
  wide<<<1, N>>>(allocate<float4>(N), A);
  gatherRows<<<4, N>>>(A, allocate<int>(4), B);
  interleaved<<<1, N>>>(A);
  onlyX<<<8, dim3(32, 4)>>>(A);
  transpose<32><<<Tiles, Tile>>>(A, B);
  transpose<33><<<Tiles, Tile>>>(A, B);
}
