// A 2-D five-point stencil through a tile with a halo, and a 3-D seven-point
// one.

#include "Benchmark.h"

#define TILE 16

__global__ void jacobi2d(const float *in, float *out, int width, int height) {
  __shared__ float tile[TILE + 2][TILE + 2];
  int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
  int tx = threadIdx.x + 1, ty = threadIdx.y + 1;
  int i = y * width + x;
  if (x < width && y < height) {
    tile[ty][tx] = in[i];
    if (threadIdx.x == 0 && x > 0)
      tile[ty][0] = in[i - 1];
    if (threadIdx.x == TILE - 1 && x < width - 1)
      tile[ty][TILE + 1] = in[i + 1];
    if (threadIdx.y == 0 && y > 0)
      tile[0][tx] = in[i - width];
    if (threadIdx.y == TILE - 1 && y < height - 1)
      tile[TILE + 1][tx] = in[i + width];
  }
  __syncthreads();
  if (x > 0 && x < width - 1 && y > 0 && y < height - 1)
    out[i] = 0.25f * (tile[ty][tx - 1] + tile[ty][tx + 1] + tile[ty - 1][tx] +
                      tile[ty + 1][tx]);
}

__global__ void laplace3d(const float *in, float *out, int nx, int ny, int nz) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x == 0 || y == 0 || x >= nx - 1 || y >= ny - 1)
    return;
  int plane = nx * ny, i = plane + y * nx + x;
  for (int z = 1; z < nz - 1; z++, i += plane)
    out[i] = in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx] + in[i - plane] +
             in[i + plane] - 6 * in[i];
}

BENCHMARK(stencil) {
  int nx = trial.size(60, 500), ny = trial.size(50, 450),
      nz = trial.size(9, 60);
  int plane = nx * ny, n = plane * nz;
  auto in = trial.randomFloats(n);
  DeviceArray<float> din(in), d2(n), d3(n);
  trial.measure([&] {
    jacobi2d<<<dim3(divUp(nx, TILE), divUp(ny * nz, TILE)), dim3(TILE, TILE)>>>(
        din, d2, nx, ny * nz);
    laplace3d<<<dim3(divUp(nx, 32), divUp(ny, 8)), dim3(32, 8)>>>(din, d3, nx,
                                                                  ny, nz);
  });
  auto out2 = d2.download(), out3 = d3.download();
  for (int s = 0; s < 2000; s++) {
    int i = (1 + trial.random(nz - 2)) * plane;
    i += (1 + trial.random(ny - 2)) * nx;
    i += 1 + trial.random(nx - 2);
    float around = in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx];
    trial.expectNear(out2[i], around / 4);
    trial.expectNear(out3[i],
                     around + in[i - plane] + in[i + plane] - 6 * in[i]);
  }
}
