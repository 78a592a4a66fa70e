__global__ void spread(float *out, const float *in, int n) {
  int i = threadIdx.x;
  out[i * STRIDE] = in[i + n];
}
int main() {
  float *out, *in;
  cudaMalloc(&out, 4096);
  cudaMalloc(&in, 128);
  cudaMemset(in, 0, 128);
  spread<<<1, 32>>>(out, in, SHIFT);
  cudaDeviceSynchronize();
}
