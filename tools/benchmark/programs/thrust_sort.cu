// Thrust's radix sort.

#include "Benchmark.h"

#include <thrust/execution_policy.h>
#include <thrust/sort.h>

BENCHMARK(thrust_sort) {
  int n = trial.size(30000, 8000000);
  auto in = trial.randomInts(n, 1 << 30);
  DeviceArray<int> unsorted(in), keys(n);
  trial.measure([&] {
    keys.copyFrom(unsorted);
    thrust::sort(thrust::device, keys.get(), keys.get() + n);
  });
  auto out = keys.download();
  long difference = 0;
  for (int i = 0; i < n; i++)
    difference += out[i] - in[i];
  trial.expect(difference == 0 && std::is_sorted(out.begin(), out.end()));
}
