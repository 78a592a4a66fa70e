// Batches of separate allocations, reached through tables in device memory.

#include "Benchmark.h"

#include <deque>

struct Tensor {
  float *data;
  int size;
};

__global__ void batchedGemv(const float *const *matrices, const float *x,
                            float *const *results, int rows, int cols) {
  const float *a = matrices[blockIdx.y];
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols)
    return;
  float sum = 0;
  for (int row = 0; row < rows; row++)
    sum += a[row * cols + col] * x[row];
  results[blockIdx.y][col] = sum;
}

__global__ void scaleTensors(const Tensor *tensors, float factor) {
  Tensor t = tensors[blockIdx.x];
  for (int i = threadIdx.x; i < t.size; i += blockDim.x)
    t.data[i] *= factor;
}

BENCHMARK(pointer_table) {
  int batch = trial.size(16, 600), rows = trial.size(24, 64);
  int cols = trial.size(100, 500);
  auto a = trial.randomFloats(rows * cols), x = trial.randomFloats(rows);
  std::deque<DeviceArray<float>> matrices, results;
  std::vector<float *> matrixTable, resultTable;
  std::vector<Tensor> tensors;
  for (int b = 0; b < batch; b++) {
    matrixTable.push_back(matrices.emplace_back(a));
    resultTable.push_back(results.emplace_back(cols));
    tensors.push_back({resultTable.back(), cols});
  }
  DeviceArray<float *> dmatrices(matrixTable), dresults(resultTable);
  DeviceArray<Tensor> dtensors(tensors);
  DeviceArray<float> dx(x);
  trial.measure([&] {
    batchedGemv<<<dim3(divUp(cols, 128), batch), 128>>>(
        dmatrices.get(), dx, dresults.get(), rows, cols);
    scaleTensors<<<batch, 128>>>(dtensors, 2);
  });
  for (int b = batch - 1; b >= 0; b -= 13) {
    auto y = results[b].download();
    for (int col = 0; col < cols; col++) {
      double sum = 0;
      for (int row = 0; row < rows; row++)
        sum += a[row * cols + col] * x[row];
      trial.expectNear(y[col], 2 * sum);
    }
  }
}
