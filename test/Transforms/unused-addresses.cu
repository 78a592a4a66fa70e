// A variant tests and looks up addresses ahead of their use. One that the
// program never uses may be undefined, and must do no harm.
//
// RUN: kernproof-clang++ --kernproof-device=cpu -O3 %s -o %t
// RUN: %t | FileCheck %s

#include <cstdio>

// The first level has no elements, and no valid shift.
__global__ void levels(const int *a, int *out) {
  int sum = 0, width = a[3];
  for (int level = 0; level < 3; level++)
    for (int i = 0; i < level * width; i++)
      sum += a[i + (1 << (level - 1))];
  *out = sum;
}

struct Extras {
  const int *values;
  int count;
  int pair[2];
};

// There are no values, so their pointer is never set.
__global__ void noExtras(const int *a, int *out) {
  Extras extras;
  extras.count = a[0];
  extras.pair[0] = a[4];
  extras.pair[1] = a[5];
  int sum = extras.pair[a[1]];
  for (int i = 0; i < extras.count; i++)
    sum += extras.values[i];
  *out = sum;
}

int main() {
  int *a, *out;
  cudaMallocManaged(&a, 8 * sizeof(int));
  cudaMallocManaged(&out, 2 * sizeof(int));
  for (int i = 0; i < 8; i++)
    a[i] = i;
  levels<<<1, 1>>>(a, out);
  noExtras<<<1, 1>>>(a, out + 1);
  cudaDeviceSynchronize();
  // CHECK: 33 5
  printf("%d %d\n", out[0], out[1]);
}
