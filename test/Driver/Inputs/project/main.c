// With "fault", scales one element too many. With "cublas", calls cuBLAS too.
#include <cuda_runtime.h>
#include <stdio.h>
#include <string.h>
#ifdef WITH_CUBLAS
#include <cublas_v2.h>
#endif

int scale(float *Values, int Count, float Factor);

int main(int Count, char **Words) {
  const char *Mode = Count > 1 ? Words[1] : "";
  float Host[100], *Values;
  for (int I = 0; I < 100; ++I)
    Host[I] = I;
  cudaMalloc((void **)&Values, sizeof Host);
  cudaMemcpy(Values, Host, sizeof Host, cudaMemcpyHostToDevice);
  int Counted = scale(Values, strcmp(Mode, "fault") ? 100 : 101, 2);
#ifdef WITH_CUBLAS
  if (!strcmp(Mode, "cublas")) {
    cublasHandle_t Handle;
    float Sum = 0;
    cublasCreate(&Handle);
    cublasSasum(Handle, 100, Values, 1, &Sum);
    printf("sum %g\n", Sum);
  }
#endif
  cudaMemcpy(Host, Values, sizeof Host, cudaMemcpyDeviceToHost);
  printf("last %g, counted %d\n", Host[99], Counted);
  return 0;
}
