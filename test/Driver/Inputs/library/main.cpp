// Allocates 32 ints, and has as many filled as its argument says.
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

extern "C" void fill(int *Values, int Count);

int main(int, char **Words) {
  int *Values = nullptr, Last = 0;
  cudaMalloc(&Values, 32 * sizeof(int));
  fill(Values, std::atoi(Words[1]));
  cudaMemcpy(&Last, Values + 31, sizeof Last, cudaMemcpyDeviceToHost);
  std::printf("last %d\n", Last);
}
