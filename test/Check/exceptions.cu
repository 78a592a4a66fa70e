// Exceptions are not followed, so a launch after one is caught is not in sight.
//
// RUN: %compile-sides
// RUN: kernproof check %sides | FileCheck %s

// CHECK: store out {{.*}} checked it depends on a launch that is not in sight
__global__ void fill(float *out) { out[threadIdx.x] = 0; }

void mayThrow();

int main() {
  int threads = 64;
  try {
    mayThrow();
    threads = 32;
  } catch (...) {
  }
  fill<<<1, threads>>>(allocate(32));
}
