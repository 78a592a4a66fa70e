// Breadth-first search of a random graph, with a frontier queue.

#include "Benchmark.h"

__global__ void expandFrontier(const int *edgeStart, const int *edges,
                               const int *frontier, int frontierSize, int *next,
                               int *nextSize, int *depth, int level) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= frontierSize)
    return;
  int node = frontier[i];
  for (int e = edgeStart[node]; e < edgeStart[node + 1]; e++) {
    int neighbour = edges[e];
    if (atomicCAS(&depth[neighbour], -1, level) == -1)
      next[atomicAdd(nextSize, 1)] = neighbour;
  }
}

BENCHMARK(bfs) {
  int n = trial.size(5000, 600000);
  std::vector<int> edgeStart{0}, edges;
  for (int node = 0; node < n; node++) {
    for (int e = 2 + trial.random(12); e > 0; e--)
      edges.push_back(trial.random(n));
    edgeStart.push_back(edges.size());
  }
  DeviceArray<int> dstart(edgeStart), dedges(edges);
  DeviceArray<int> queueA(n), queueB(n), nextSize(1), ddepth(n);
  trial.measure([&] {
    int *frontier = queueA, *next = queueB;
    ddepth.clear(0xff);
    check(cudaMemset(ddepth, 0, sizeof(int)));
    check(cudaMemset(frontier, 0, sizeof(int)));
    for (int level = 1, size = 1; size > 0; level++) {
      nextSize.clear();
      expandFrontier<<<divUp(size, 256), 256>>>(dstart, dedges, frontier, size,
                                                next, nextSize, ddepth, level);
      size = nextSize.download()[0];
      std::swap(frontier, next);
    }
  });
  std::vector<int> depth(n, -1), queue{0};
  depth[0] = 0;
  for (size_t head = 0; head < queue.size(); head++)
    for (int node = queue[head], e = edgeStart[node]; e < edgeStart[node + 1];
         e++)
      if (depth[edges[e]] < 0) {
        depth[edges[e]] = depth[node] + 1;
        queue.push_back(edges[e]);
      }
  trial.expect(ddepth.download() == depth);
}
