// Thrust and CUB run: they use inline PTX, and blocks that wait for each other.
//
// RUN: kernproof-clang++ --kernproof-device=cpu -O2 %s -o %t
// RUN: %t

#include "Inputs/expect.h"

#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <numeric>

SCENARIO(sortScanReduce) {
  std::vector<unsigned> expected(100'000), got(expected.size());
  unsigned state = 1;
  for (unsigned &value : expected)
    value = state = state * 1664525 + 1013904223;
  thrust::device_vector<unsigned> data(expected.begin(), expected.end());

  thrust::sort(data.begin(), data.end());
  thrust::inclusive_scan(data.begin(), data.end(), data.begin());
  std::sort(expected.begin(), expected.end());
  std::partial_sum(expected.begin(), expected.end(), expected.begin());

  thrust::copy(data.begin(), data.end(), got.begin());
  EXPECT(got == expected);
  EXPECT(thrust::reduce(data.begin(), data.end()) ==
         std::accumulate(expected.begin(), expected.end(), 0u));
}
