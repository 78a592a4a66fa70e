// All-pairs gravity, with bodies staged through shared memory.

#include "Benchmark.h"

static __host__ __device__ void attract(const float4 &self, const float4 &other,
                                        float3 &force) {
  float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
  float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
  float strength = other.w * inverse * inverse * inverse;
  force.x += dx * strength;
  force.y += dy * strength;
  force.z += dz * strength;
}

__global__ void gravity(const float4 *bodies, float3 *forces, int n) {
  extern __shared__ float4 staged[];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 self = bodies[min(i, n - 1)];
  float3 force = {0, 0, 0};
  for (int tile = 0; tile < gridDim.x; tile++) {
    int j = tile * blockDim.x + threadIdx.x;
    staged[threadIdx.x] = j < n ? bodies[j] : make_float4(0, 0, 0, 0);
    __syncthreads();
#pragma unroll 8
    for (int s = 0; s < blockDim.x; s++)
      attract(self, staged[s], force);
    __syncthreads();
  }
  if (i < n)
    forces[i] = force;
}

BENCHMARK(nbody) {
  int n = trial.size(500, 12000);
  auto r = trial.randomFloats(3 * n);
  std::vector<float4> bodies;
  for (int i = 0; i < n; i++)
    bodies.push_back({r[3 * i], r[3 * i + 1], r[3 * i + 2], 1.0f / n});
  DeviceArray<float4> dbodies(bodies);
  DeviceArray<float3> dforces(n);
  trial.measure([&] {
    gravity<<<divUp(n, 128), 128, 128 * sizeof(float4)>>>(dbodies, dforces, n);
  });
  auto forces = dforces.download();
  for (int i = n - 1; i >= 0; i -= n / 40) {
    float3 force = {0, 0, 0};
    for (const float4 &other : bodies)
      attract(bodies[i], other, force);
    trial.expectNear(forces[i].x, force.x);
    trial.expectNear(forces[i].z, force.z);
  }
}
