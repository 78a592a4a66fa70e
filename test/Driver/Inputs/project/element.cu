// Device code that only another file's kernel calls.
#include "element.h"

__device__ int Calls;
static __constant__ float Factor;

__device__ void scaleElement(float *Values, int Index) {
  Values[Index] *= Factor;
  atomicAdd(&Calls, 1);
}

void setFactor(float Value) { cudaMemcpyToSymbol(Factor, &Value, sizeof Value); }
