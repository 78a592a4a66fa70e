// Tracking in graphs and streams, without room, and in what the host gets back.
//
// RUN: %{build-cuda} --kernproof-checks=all -O1 %s -o %t
// RUN: %t | FileCheck %s

#include "../Runtime/Inputs/scenario.h"

#include <vector>

constexpr int N = 256;

__global__ void scatter(int *out, const int *to) {
  __shared__ int staged[N];
  staged[to[threadIdx.x]] = threadIdx.x;
  __syncthreads();
  out[blockIdx.x * N + to[threadIdx.x]] += staged[threadIdx.x];
}

__global__ void interior(float *out, const int *to) {
  if (to[threadIdx.x] >= 2)
    out[threadIdx.x] = 1;
}

__global__ void twice(float *out, const float *in) {
  out[threadIdx.x] = 2 * in[threadIdx.x];
}

__global__ void mark(char *bytes, const int *to) {
  bytes[size_t(to[threadIdx.x]) * to[threadIdx.x]] = 1;
}

// Kernels in these namespaces are taken for the toolkit's.
namespace cub {
__global__ void discard(int *out, const int *to) {
  __shared__ int slots[N];
  slots[to[threadIdx.x] / 2] = threadIdx.x;
  __syncthreads();
  out[to[threadIdx.x]] = threadIdx.x + (slots[threadIdx.x] < -1);
}
} // namespace cub

__global__ void wide(int *out, const int *to) {
  extern __shared__ char bytes[];
  bytes[to[threadIdx.x] * 100] = threadIdx.x;
  __syncthreads();
  unsigned size;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
  out[threadIdx.x] = size + bytes[to[N - 1 - threadIdx.x] * 100];
}

/// The numbers from `first` on, round and round; the last is `last` if set.
static void number(int *to, int first, int last = -1) {
  std::vector<int> host(N);
  for (int i = 0; i < N; ++i)
    host[i] = (first + i) % N;
  host.back() = last < 0 ? host.back() : last;
  OK(cudaMemcpy(to, host.data(), N * sizeof(int), cudaMemcpyHostToDevice));
}

template <typename T> static T *fresh(size_t count = N) {
  T *memory;
  OK(cudaMalloc(&memory, count * sizeof(T)));
  return memory;
}

template <typename Work> static cudaGraphExec_t capture(Work work) {
  cudaStream_t stream = newStream();
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work(stream);
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiate(&exec, graph));
  return exec;
}

static void replay(cudaGraphExec_t exec) {
  OK(cudaGraphLaunch(exec, nullptr));
  OK(cudaDeviceSynchronize());
}

// Each replay starts with no history, although other threads own the elements.
SCENARIO(race_in_a_later_replay) {
  ZEROED(int, out, 2 * N);
  int *to = fresh<int>();
  cudaGraphExec_t exec = capture(
      [&](cudaStream_t stream) { scatter<<<2, N, 0, stream>>>(out, to); });
  for (int first = 0; first < 3; ++first) {
    number(to, first);
    replay(exec);
  }
  puts("three replays");
  number(to, 0, 5);
  replay(exec);
}
// CHECK-LABEL: == race_in_a_later_replay
// CHECK-NEXT: three replays
// CHECK: error: write to staged[5] races with a write by another thread
// CHECK: status 1

SCENARIO(unwritten_in_a_replay) {
  float *in = fresh<float>(), *late = fresh<float>(), *out = fresh<float>();
  cudaGraphExec_t first = capture(
      [&](cudaStream_t stream) { twice<<<1, N, 0, stream>>>(out, late); });
  OK(cudaMemset(late, 0, N * sizeof(float)));
  replay(first);
  puts("written after the capture");
  replay(capture(
      [&](cudaStream_t stream) { twice<<<1, N, 0, stream>>>(out, in); }));
}
// CHECK-LABEL: == unwritten_in_a_replay
// CHECK-NEXT: written after the capture
// CHECK-NEXT: error: read of in[{{.*}}] uses memory that has not been initialised
// CHECK: status 1

SCENARIO(streams_have_their_own_shadow, "summary=1") {
  ZEROED(int, out, 4 * N);
  int *to = fresh<int>(), *shifted = fresh<int>();
  number(to, 0);
  number(shifted, 1);
  OK(cudaDeviceSynchronize());
  cudaStream_t streams[] = {newStream(), newStream()};
  for (int i = 0; i < 40; ++i)
    scatter<<<2, N, 0, streams[i % 2]>>>(out + i % 2 * 2 * N,
                                         i % 4 < 2 ? to : shifted);
  OK(cudaDeviceSynchronize());
}
// CHECK-LABEL: == streams_have_their_own_shadow
// CHECK: kernproof: no errors; {{.*}} 40 launches: {{.*}} 0 unchecked

// Nothing here touches more than a few pages.
SCENARIO(shadow_does_not_fit, "summary=1:checks=race") {
  size_t free, total;
  OK(cudaMemGetInfo(&free, &total));
  char *bytes = fresh<char>(total / 7);
  int *to = fresh<int>();
  number(to, 0);
  mark<<<1, N>>>(bytes, to);
  EXPECT(fetch(bytes + 255 * 255) == 1);
  number(to, 0, 1 << 24);
  mark<<<1, N>>>(bytes, to);
  cudaDeviceSynchronize();
}
// CHECK-LABEL: == shadow_does_not_fit
// CHECK-NEXT: error: write to bytes[{{.*}} [out-of-bounds]
// CHECK: note: kernel mark ran unchecked for races: its shadow memory does not fit
// CHECK: 2 launches: 0 proved, 0 checked, 2 unchecked

// The first array's cells fit beside it, and the second's do not.
SCENARIO(cells_of_shared_memory) {
  int *out = fresh<int>(), *to = fresh<int>();
  number(to, 0);
  for (int bytes : {N * 100, 40'000}) {
    wide<<<1, N, bytes>>>(out, to);
    EXPECT(fetch(out + N - 1) == bytes);
  }
  puts("right sizes");
  number(to, 0, 5);
  wide<<<1, N, 40'000>>>(out, to);
  cudaDeviceSynchronize();
}
// CHECK-LABEL: == cells_of_shared_memory
// CHECK-NEXT: right sizes
// CHECK-NEXT: error: write to bytes[500] races

SCENARIO(toolkit_scratch_is_trusted) {
  int *out = fresh<int>(), *to = fresh<int>();
  number(to, 0);
  cub::discard<<<1, N>>>(out, to);
  OK(cudaDeviceSynchronize());
  puts("no report");
  number(to, 0, 200);
  cub::discard<<<1, N>>>(out, to);
  cudaDeviceSynchronize();
}
// CHECK-LABEL: == toolkit_scratch_is_trusted
// CHECK-NEXT: no report
// CHECK-NEXT: error: write to out[200] races
// CHECK: note: CUB's and Thrust's own kernels are trusted

SCENARIO(host_gets_zeros) {
  float *out = fresh<float>(), pageable[N], *pinned;
  int *to = fresh<int>();
  number(to, 0);
  interior<<<1, N>>>(out, to);
  OK(cudaMemcpy(pageable, out, sizeof pageable, cudaMemcpyDeviceToHost));
  EXPECT(pageable[0] == 0 && pageable[1] == 0 && pageable[2] == 1);
  OK(cudaMallocHost(&pinned, sizeof pageable));
  cudaStream_t stream = newStream();
  OK(cudaMemcpyAsync(pinned, out, sizeof pageable, cudaMemcpyDefault, stream));
  OK(cudaStreamSynchronize(stream));
  EXPECT(memcmp(pinned, pageable, sizeof pageable) == 0);
  puts("zeros");
  twice<<<1, N>>>(fresh<float>(), out);
  cudaDeviceSynchronize();
}
// CHECK-LABEL: == host_gets_zeros
// CHECK-NEXT: zeros
// CHECK-NEXT: error: read of in[{{0|1}}] uses memory

SCENARIO(written_out_of_sight, "summary=1") {
  float *managed, *pinned, *copied = fresh<float>(), *out = fresh<float>();
  OK(cudaMallocManaged(&managed, N * sizeof(float)));
  OK(cudaMallocHost(&pinned, N * sizeof(float)));
  for (int i = 0; i < N; ++i)
    managed[i] = pinned[i] = i;
  int (*libraryCopy)(float *, const float *, size_t, cudaStream_t);
  OK(cudaGetDriverEntryPointByVersion("cuMemcpyAsync", (void **)&libraryCopy,
                                      12000, cudaEnableDefault));
  EXPECT(libraryCopy(copied, pinned, N * sizeof(float), nullptr) == 0);
  for (float *in : {managed, pinned, copied})
    twice<<<1, N>>>(out, in);
  EXPECT(fetch(out + 7) == 14);
}
// CHECK-LABEL: == written_out_of_sight
// CHECK-NEXT: note: managed and pinned memory is taken as initialised
// CHECK-NEXT: kernproof: no errors
