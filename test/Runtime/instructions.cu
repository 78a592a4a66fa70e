// Instructions that the CPU runner lacks. Each scenario runs at the edge of its
// buffer, where it must give the right result, and then one step further.
// REQUIRES: gpu
// RUN: kernproof-nvcc -arch=sm_90 -std=c++17 --default-stream per-thread %s -o %t
// RUN: %t | FileCheck %s

#include "Inputs/scenario.h"
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/ptx>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>
#include <vector>

namespace cg = cooperative_groups;

template <typename T = int> static T *counting(int n) {
  std::vector<T> values;
  for (int i = 0; i < n; ++i)
    values.push_back(i);
  ZEROED(T, made, n);
  OK(cudaMemcpy(made, values.data(), n * sizeof(T), cudaMemcpyDefault));
  return made;
}

// Launches a kernel that copies 128 ints, which it is told to take \p step ints
// further the second time.
template <typename Kernel> static void copyTwice(Kernel kernel, int step) {
  int *in = counting(128 + step);
  ZEROED(int, out, 128);
  kernel<<<1, 32>>>(in, out, step);
  EXPECT(fetch(out + 127) == 127 + step);
  puts("in bounds");
  kernel<<<1, 32>>>(in, out, 2 * step);
}

__device__ void writeOut(const int *tile, int *out) {
  __syncthreads();
  for (int i = threadIdx.x; i < 128; i += 32)
    out[i] = tile[i];
}

__device__ unsigned sharedAddress(const void *pointer) {
  unsigned address;
  asm("{ .reg .u64 wide; cvta.to.shared.u64 wide, %1; cvt.u32.u64 %0, wide; }"
      : "=r"(address)
      : "l"(pointer));
  return address;
}

// CHECK-LABEL: == cp_async_by_hand
// CHECK-NEXT: in bounds
// CHECK-NEXT: error: {{.*}}read of in[132] {{.*}} [out-of-bounds]
// CHECK: 0 unchecked, 1 violated
__global__ void byHand(const int *in, int *out, int from) {
  __shared__ alignas(16) int tile[128];
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;\n"
               "cp.async.wait_all;" ::"r"(sharedAddress(tile + 4 * threadIdx.x)),
               "l"(in + from + 4 * threadIdx.x));
  writeOut(tile, out);
}
SCENARIO(cp_async_by_hand) { copyTwice(byHand, 4); }

// CHECK-LABEL: == pipeline_primitives
// CHECK-NEXT: in bounds
// CHECK-NEXT: error: {{.*}}read of in[132] {{.*}} [out-of-bounds]
// CHECK: 0 unchecked, 1 violated
__global__ void primitives(const int *in, int *out, int from) {
  __shared__ alignas(16) int tile[128];
  __pipeline_memcpy_async(tile + 4 * threadIdx.x, in + from + 4 * threadIdx.x, 16);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  writeOut(tile, out);
}
SCENARIO(pipeline_primitives) { copyTwice(primitives, 4); }

// CHECK-LABEL: == pipeline_object
// CHECK-NEXT: in bounds
// CHECK-NEXT: error: {{.*}}read of in[528] {{.*}} 528 bytes [out-of-bounds]
// CHECK: 0 unchecked, 1 violated
__global__ void piped(const int *in, int *out, int from) {
  __shared__ alignas(16) int tile[128];
  auto pipe = cuda::make_pipeline();
  pipe.producer_acquire();
  cuda::memcpy_async(tile + 4 * threadIdx.x, in + from + 4 * threadIdx.x,
                     cuda::aligned_size_t<16>(16), pipe);
  pipe.producer_commit();
  pipe.consumer_wait();
  writeOut(tile, out);
}
SCENARIO(pipeline_object) { copyTwice(piped, 4); }

// CHECK-LABEL: == group_copy
// CHECK-NEXT: in bounds
// CHECK-NEXT: error: {{.*}}read of in[132] {{.*}} [out-of-bounds]
// CHECK: 0 unchecked, 1 violated
__global__ void grouped(const int *in, int *out, int from) {
  __shared__ alignas(16) int tile[128];
  cg::memcpy_async(cg::this_thread_block(), tile, in + from, sizeof tile);
  cg::wait(cg::this_thread_block());
  writeOut(tile, out);
}
SCENARIO(group_copy) { copyTwice(grouped, 4); }

// On this architecture the library makes one bulk copy.
// CHECK-LABEL: == barrier_copy
// CHECK-NEXT: in bounds
// CHECK-NEXT: error: {{.*}}read of in{{.*}} [out-of-bounds]
// CHECK: 0 unchecked, 1 violated
__global__ void bulk(const int *in, int *out, int from) {
  __shared__ alignas(16) int tile[128];
  __shared__ cuda::barrier<cuda::thread_scope_block> done;
  if (threadIdx.x == 0)
    init(&done, 32);
  __syncthreads();
  cuda::memcpy_async(cg::this_thread_block(), tile, in + from,
                     cuda::aligned_size_t<16>(sizeof tile), done);
  done.arrive_and_wait();
  writeOut(tile, out);
}
SCENARIO(barrier_copy) { copyTwice(bulk, 4); }

// CHECK-LABEL: == load_matrix
// CHECK-NEXT: in bounds
// CHECK-NEXT: error: {{.*}}read of tile[512] {{.*}} 512 bytes [out-of-bounds]
// CHECK: 0 unchecked, 1 violated
__global__ void loadMatrix(int *out, int shift) {
  __shared__ alignas(16) int tile[128];
  for (int i = threadIdx.x; i < 128; i += 32)
    tile[i] = i;
  __syncthreads();
  unsigned row = __cvta_generic_to_shared(tile) + 16 * (threadIdx.x + shift);
  int a, b, c, d;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
               : "r"(row));
  out[threadIdx.x] = a + b + c + d;
}
SCENARIO(load_matrix) {
  ZEROED(int, out, 32);
  loadMatrix<<<1, 32>>>(out, 0);
  EXPECT(fetch(out + 1) == 1 + 33 + 65 + 97);
  puts("in bounds");
  loadMatrix<<<1, 32>>>(out, 1);
}

// CHECK-LABEL: == wmma
// CHECK-NEXT: in bounds
// CHECK-NEXT: error: {{.*}}write to c{{.*}} [out-of-bounds]
// CHECK: 0 unchecked, 1 violated
__global__ void multiply(const half *a, float *c, int stride) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, col_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  load_matrix_sync(left, a, 16);
  load_matrix_sync(right, a, 16);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(c, sum, stride, mem_row_major);
}
SCENARIO(wmma) {
  half *a = counting<half>(256);
  ZEROED(float, c, 256);
  multiply<<<1, 32>>>(a, c, 16);
  EXPECT(fetch(c) == 1240);
  puts("in bounds");
  multiply<<<1, 32>>>(a, c, 24);
}

struct Inputs {
  int weights[4];
  const int *rows[2];
};

// CHECK-LABEL: == grid_constant
// CHECK-NEXT: in bounds
// CHECK-NEXT: error: read of {{.*}}[8] {{.*}} [out-of-bounds]
// CHECK: 0 unchecked, 1 violated
__device__ __noinline__ int weigh(const Inputs &all, int i) {
  return all.weights[i % 4] * all.rows[i % 2][i];
}
__global__ void weighted(const __grid_constant__ Inputs all, int *out) {
  out[threadIdx.x] = weigh(all, threadIdx.x);
}
SCENARIO(grid_constant) {
  ZEROED(int, out, 9);
  Inputs all = {{1, 2, 3, 4}, {counting(8), counting(8)}};
  weighted<<<1, 8>>>(all, out);
  EXPECT(fetch(out + 7) == 28);
  puts("in bounds");
  weighted<<<1, 9>>>(all, out);
}

// CHECK-LABEL: == scoped_atomic
// CHECK-NEXT: in bounds
// CHECK-NEXT: error: atomic update of bins[32] {{.*}} [out-of-bounds]
// CHECK: 0 unchecked, 1 violated
__global__ void tally(int *bins, const int *keys) {
  cuda::atomic_ref<int, cuda::thread_scope_device> bin(bins[keys[threadIdx.x]]);
  bin.fetch_add(1, cuda::memory_order_relaxed);
}
SCENARIO(scoped_atomic) {
  ZEROED(int, bins, 32);
  tally<<<1, 32>>>(bins, counting(33));
  EXPECT(fetch(bins + 31) == 1);
  puts("in bounds");
  tally<<<1, 33>>>(bins, counting(33));
}

// CHECK-LABEL: == shared_memory_of_a_cluster
// CHECK-NEXT: in bounds
// CHECK-NEXT: error: read of tile[32] {{.*}} [out-of-bounds]
// CHECK: 0 unchecked, 1 violated
__global__ void __cluster_dims__(2, 1, 1) exchange(int *out, int shift) {
  __shared__ int tile[32];
  cg::cluster_group cluster = cg::this_cluster();
  tile[threadIdx.x] = blockIdx.x;
  cluster.sync();
  int *other = cluster.map_shared_rank(tile, cluster.block_rank() ^ 1);
  out[blockIdx.x * 32 + threadIdx.x] = other[threadIdx.x + shift];
  cluster.sync();
}
SCENARIO(shared_memory_of_a_cluster) {
  ZEROED(int, out, 64);
  exchange<<<2, 32>>>(out, 0);
  EXPECT(fetch(out) == 1);
  puts("in bounds");
  exchange<<<2, 32>>>(out, 1);
}

// Only a launch in the thread's own default stream can be captured.
// CHECK-LABEL: == per_thread_stream
// CHECK-NEXT: error: atomic update of bins[32] {{.*}} [out-of-bounds]
// CHECK: status 1
SCENARIO(per_thread_stream) {
  ZEROED(int, bins, 32);
  int *keys = counting(33);
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  OK(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
  tally<<<1, 33>>>(bins, keys);
  OK(cudaStreamEndCapture(0, &graph));
  OK(cudaGraphInstantiate(&exec, graph));
  OK(cudaGraphLaunch(exec, 0));
}

// It is out of reach, and runs right beside accesses that are checked.
// CHECK-LABEL: == tensor_map
// CHECK-NEXT: no errors; {{.*}} 1 unchecked; 1 launch: 0 proved, 1 checked
// CHECK-NEXT: status 0
__global__ void viaMap(const __grid_constant__ CUtensorMap map, const int *keys,
                       int *out) {
  namespace ptx = cuda::ptx;
  __shared__ alignas(128) int tile[128];
  __shared__ uint64_t done;
  ptx::mbarrier_init(&done, 1);
  ptx::fence_proxy_async(ptx::space_shared);
  const int32_t start[] = {128};
  ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, &map,
                            start, &done);
  ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta,
                                 ptx::space_shared, &done, sizeof tile);
  while (!ptx::mbarrier_try_wait_parity(&done, 0)) {
  }
  *out = tile[keys[5]];
}
SCENARIO(tensor_map) {
  int *in = counting(256);
  ZEROED(int, out, 1);
  CUtensorMap map;
  cuuint64_t size = 256, stride = 0;
  cuuint32_t box = 128, step = 1;
  EXPECT(!DRIVER(cuTensorMapEncodeTiled)(
      &map, CU_TENSOR_MAP_DATA_TYPE_INT32, 1, in, &size, &stride, &box, &step,
      CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
      CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  viaMap<<<1, 1>>>(map, in, out);
  EXPECT(fetch(out) == 133);
}
