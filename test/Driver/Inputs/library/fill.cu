// FILL names the function, so that one file makes several libraries.
__global__ static void fillKernel(int *Values) { Values[threadIdx.x] = 7; }

extern "C" void FILL(int *Values, int Count) {
  fillKernel<<<1, Count>>>(Values);
  cudaDeviceSynchronize();
}

extern "C" int *allocate(int Count) {
  int *Values = nullptr;
  cudaMallocManaged(&Values, Count * sizeof(int));
  return Values;
}
