#include "element.h"

__managed__ int Launches;

static __global__ void scaleKernel(float *Values, int Count) {
  int Index = blockIdx.x * blockDim.x + threadIdx.x;
  if (Index < Count)
    scaleElement(Values, Index);
  if (Index == 0)
    ++Launches;
}

// Returns how many elements and launches the device has counted.
extern "C" int scale(float *Values, int Count, float Factor) {
  setFactor(Factor);
  scaleKernel<<<(Count + 63) / 64, 64>>>(Values, Count);
  int Counted = 0;
  cudaMemcpyFromSymbol(&Counted, Calls, sizeof Counted);
  return Counted + Launches;
}
