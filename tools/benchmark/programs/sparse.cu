// Sparse matrix times vector in CSR form, with a thread and with a warp to a
// row.

#include "Benchmark.h"

struct CsrMatrix {
  int rows;
  const int *rowStart, *column;
  const float *value;
};

__global__ void spmvScalar(CsrMatrix a, const float *x, float *y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= a.rows)
    return;
  float sum = 0;
  for (int j = a.rowStart[row]; j < a.rowStart[row + 1]; j++)
    sum += a.value[j] * x[a.column[j]];
  y[row] = sum;
}

__global__ void spmvWarp(CsrMatrix a, const float *x, float *y) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32,
      lane = threadIdx.x & 31;
  if (row >= a.rows)
    return;
  float sum = 0;
  int end = a.rowStart[row + 1];
  for (int j = a.rowStart[row] + lane; j < end; j += 32)
    sum += a.value[j] * __ldg(&x[a.column[j]]);
  for (int offset = 16; offset > 0; offset >>= 1)
    sum += __shfl_down_sync(0xffffffff, sum, offset);
  if (lane == 0)
    y[row] = sum;
}

BENCHMARK(sparse) {
  int rows = trial.size(2000, 250000);
  std::vector<int> rowStart{0}, column;
  for (int row = 0; row < rows; row++) {
    for (int j = 4 + trial.random(56); j > 0; j--)
      column.push_back((row + trial.random(1000)) % rows);
    rowStart.push_back(column.size());
  }
  auto value = trial.randomFloats(column.size()), x = trial.randomFloats(rows);
  DeviceArray<int> dstart(rowStart), dcolumn(column);
  DeviceArray<float> dvalue(value), dx(x), dy1(rows), dy2(rows);
  CsrMatrix a{rows, dstart, dcolumn, dvalue};
  trial.measure([&] {
    spmvScalar<<<divUp(rows, 128), 128>>>(a, dx, dy1);
    spmvWarp<<<divUp(rows, 4), 128>>>(a, dx, dy2);
  });
  auto y1 = dy1.download(), y2 = dy2.download();
  for (int row = rows - 1; row >= 0; row -= 7) {
    double sum = 0;
    for (int j = rowStart[row]; j < rowStart[row + 1]; j++)
      sum += value[j] * x[column[j]];
    trial.expectNear(y1[row], sum);
    trial.expectNear(y2[row], sum);
  }
}
