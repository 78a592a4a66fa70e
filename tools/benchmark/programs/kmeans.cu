// One step of k-means: assign each point, then add it to its cluster.

#include "Benchmark.h"

static __host__ __device__ int nearest(const float *point, const float *centres,
                                       int k, int dims) {
  int best = 0;
  float bestDistance = INFINITY;
  for (int c = 0; c < k; c++) {
    float distance = 0;
    for (int d = 0; d < dims; d++)
      distance += fabsf(point[d] - centres[c * dims + d]);
    if (distance < bestDistance) {
      bestDistance = distance;
      best = c;
    }
  }
  return best;
}

__global__ void assignPoints(const float *points, const float *centres,
                             int *cluster, int n, int k, int dims) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    cluster[i] = nearest(points + i * dims, centres, k, dims);
}

__global__ void sumClusters(const float *points, const int *cluster,
                            float *sums, int *sizes, int n, int dims) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n * dims)
    return;
  int c = cluster[i / dims], d = i % dims;
  atomicAdd(&sums[c * dims + d], points[i]);
  if (d == 0)
    atomicAdd(&sizes[c], 1);
}

BENCHMARK(kmeans) {
  int n = trial.size(3000, 200000), k = trial.size(8, 64), dims = 6;
  auto points = trial.randomFloats(n * dims),
       centres = trial.randomFloats(k * dims);
  DeviceArray<float> dpoints(points), dcentres(centres), dsums(k * dims);
  DeviceArray<int> dcluster(n), dsizes(k);
  trial.measure([&] {
    dsums.clear();
    dsizes.clear();
    assignPoints<<<divUp(n, 256), 256>>>(dpoints, dcentres, dcluster, n, k,
                                         dims);
    sumClusters<<<divUp(n * dims, 256), 256>>>(dpoints, dcluster, dsums, dsizes,
                                               n, dims);
  });
  auto cluster = dcluster.download();
  for (int i = n - 1; i >= 0; i -= 53)
    trial.expect(cluster[i] ==
                 nearest(&points[i * dims], centres.data(), k, dims));
  std::vector<int> sizes(k);
  for (int c : cluster)
    sizes.at(c)++;
  trial.expect(dsizes.download() == sizes);
}
