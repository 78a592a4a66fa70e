// Profiling real kernels gives every count that was measured on an H100.
//
// RUN: kernproof-clang++ --kernproof-checks=profile --kernproof-device=cpu -O2 %s -o %t
// RUN: python3 %S/Inputs/profile_rows.py %t %S/../Inputs/h100-access-costs.csv | FileCheck %s
// RUN: %if gpu %{ kernproof-clang++ --kernproof-checks=profile -O2 %s -o %t %}
// RUN: %if gpu %{ python3 %S/Inputs/profile_rows.py %t %S/../Inputs/h100-access-costs.csv | FileCheck %s %}
// CHECK: 200 rows agree, 0 differ

#include <cstdlib>

using Vector16 = unsigned __attribute__((ext_vector_type(4)));
constexpr int Bytes = 16 * 1024;

struct Lanes {
  int offset[32]; // In bytes; negative for an inactive lane.
};

template <typename T> __global__ void probe(const T *in, T *out, Lanes lanes) {
  __shared__ T tile[Bytes / sizeof(T)];
  int offset = lanes.offset[threadIdx.x];
  int i = offset / int(sizeof(T));
  if (offset >= 0)
    tile[i] = in[i];
  __syncthreads();
  if (offset >= 0)
    out[i] = tile[i];
}

template <typename T> void launch(void *in, void *out, Lanes lanes) {
  probe<<<1, 32>>>(static_cast<T *>(in), static_cast<T *>(out), lanes);
}

// The arguments are rows: a width, and then 32 offsets.
int main(int argc, char **argv) {
  void *in, *out;
  cudaMalloc(&in, Bytes);
  cudaMalloc(&out, Bytes);
  for (char **row = argv + 1; row + 33 <= argv + argc; row += 33) {
    Lanes lanes;
    for (int lane = 0; lane < 32; ++lane)
      lanes.offset[lane] = *row[1 + lane] == '-' ? -1 : atoi(row[1 + lane]);
    switch (atoi(row[0])) {
    case 1: launch<unsigned char>(in, out, lanes); break;
    case 2: launch<unsigned short>(in, out, lanes); break;
    case 4: launch<unsigned>(in, out, lanes); break;
    case 8: launch<unsigned long long>(in, out, lanes); break;
    case 16: launch<Vector16>(in, out, lanes); break;
    }
  }
  return cudaDeviceSynchronize();
}
