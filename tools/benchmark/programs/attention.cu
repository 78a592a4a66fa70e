// Causal attention with an online softmax; keys and values pass through tiles.

#include "Benchmark.h"

constexpr int DIM = 32, KEYS = 32;

__global__ void attend(const float *q, const float *k, const float *v,
                       float *out, int length, float scale) {
  extern __shared__ float tiles[];
  float *keyTile = tiles, *valueTile = tiles + KEYS * DIM;
  size_t head = (size_t)blockIdx.y * length * DIM;
  int query = blockIdx.x * blockDim.x + threadIdx.x;
  float mine[DIM], acc[DIM], peak = -INFINITY, total = 0;
  for (int d = 0; d < DIM; d++) {
    mine[d] = query < length ? q[head + query * DIM + d] : 0;
    acc[d] = 0;
  }

  int end = min(length, (int)((blockIdx.x + 1) * blockDim.x));
  for (int first = 0; first < end; first += KEYS) {
    int count = min(KEYS, end - first);
    for (int i = threadIdx.x; i < count * DIM; i += blockDim.x) {
      keyTile[i] = k[head + first * DIM + i];
      valueTile[i] = v[head + first * DIM + i];
    }
    __syncthreads();
    for (int j = 0; j < count && first + j <= query; j++) {
      float score = 0;
      for (int d = 0; d < DIM; d++)
        score += mine[d] * keyTile[j * DIM + d];
      score *= scale;
      float newPeak = fmaxf(peak, score);
      float fade = __expf(peak - newPeak), weight = __expf(score - newPeak);
      total = total * fade + weight;
      for (int d = 0; d < DIM; d++)
        acc[d] = acc[d] * fade + weight * valueTile[j * DIM + d];
      peak = newPeak;
    }
    __syncthreads();
  }
  if (query < length)
    for (int d = 0; d < DIM; d++)
      out[head + query * DIM + d] = acc[d] / total;
}

BENCHMARK(attention) {
  int heads = trial.size(2, 48), length = trial.size(100, 700);
  int n = heads * length * DIM;
  float scale = 1 / std::sqrt(float(DIM));
  auto q = trial.randomFloats(n), k = trial.randomFloats(n);
  auto v = trial.randomFloats(n);
  DeviceArray<float> dq(q), dk(k), dv(v), dout(n);
  trial.measure([&] {
    attend<<<dim3(divUp(length, 64), heads), 64,
             2 * KEYS * DIM * sizeof(float)>>>(dq, dk, dv, dout, length, scale);
  });
  auto out = dout.download();
  for (int s = 0; s < 200; s++) {
    int row = trial.random(heads * length), col = trial.random(DIM);
    double sum = 0, total = 0;
    for (int key = row - row % length; key <= row; key++) {
      double score = 0;
      for (int d = 0; d < DIM; d++)
        score += q[row * DIM + d] * k[key * DIM + d];
      total += std::exp(score * scale);
      sum += std::exp(score * scale) * v[key * DIM + col];
    }
    trial.expectNear(out[row * DIM + col], sum / total);
  }
}
