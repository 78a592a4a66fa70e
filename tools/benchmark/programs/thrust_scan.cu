// Thrust's single-pass scan.

#include "Benchmark.h"

#include <thrust/execution_policy.h>
#include <thrust/scan.h>

BENCHMARK(thrust_scan) {
  int n = trial.size(40000, 16000000);
  auto in = trial.randomInts(n, 100);
  DeviceArray<int> din(in), dout(n);
  trial.measure([&] {
    thrust::inclusive_scan(thrust::device, din.get(), din.get() + n,
                           dout.get());
  });
  auto out = dout.download();
  for (int i = 0, sum = 0; i < n; i++)
    trial.expect(out[i] == (sum += in[i]));
}
