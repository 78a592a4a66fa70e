// Edit distance with one launch for each anti-diagonal: thousands of tiny
// kernels.

#include "Benchmark.h"

__global__ void editDiagonal(int *cost, const int *a, const int *b, int n,
                             int diagonal, int firstRow, int cells) {
  int t = blockIdx.x * blockDim.x + threadIdx.x;
  if (t >= cells)
    return;
  int row = firstRow + t, col = diagonal - row, pitch = n + 1;
  int *cell = cost + row * pitch + col;
  if (row == 0 || col == 0)
    *cell = diagonal;
  else
    *cell = min(min(cell[-1], cell[-pitch]) + 1,
                cell[-pitch - 1] + (a[row - 1] != b[col - 1]));
}

BENCHMARK(tiny_launches) {
  int n = trial.size(100, 1500);
  auto a = trial.randomInts(n, 4), b = trial.randomInts(n, 4);
  DeviceArray<int> da(a), db(b), cost((n + 1) * (n + 1));
  trial.measure([&] {
    for (int diagonal = 0; diagonal <= 2 * n; diagonal++) {
      int firstRow = std::max(0, diagonal - n);
      int cells = std::min(diagonal, n) - firstRow + 1;
      editDiagonal<<<divUp(cells, 128), 128>>>(cost, da, db, n, diagonal,
                                               firstRow, cells);
    }
  });
  std::vector<int> above(n + 1), here(n + 1);
  for (int row = 0; row <= n; row++, above.swap(here))
    for (int col = 0; col <= n; col++)
      here[col] = !row || !col
                      ? row + col
                      : std::min({here[col - 1] + 1, above[col] + 1,
                                  above[col - 1] + (a[row - 1] != b[col - 1])});
  trial.expect(cost.download().back() == above[n]);
}
