// The generated kernels as CUDA, and the host code that launches them.

#include "../Program.h"

#include <cuda_runtime.h>

using namespace soundness;

template <typename T> using P = T *;
using Quad = int __attribute__((ext_vector_type(4)));

struct View {
  signed char tag;
  int *data;
  int small[4];
  int rows;
};

struct Record {
  int values[3];
  int last;
};

template <typename T, typename U> __device__ T *cast(U *pointer) {
  return reinterpret_cast<T *>(pointer);
}
__device__ inline int sum(Quad q) { return q.x + q.y + q.z + q.w; }

__device__ int sink;
__device__ unsigned turn;
__constant__ int constants[24];
__device__ int variable[40];
extern __shared__ int dynamic[];

#define DEVICE __device__ inline
#define OUT_OF_LINE __device__ __noinline__
#define KERNEL __global__ void
#define AT
#define STEP
#define REF(T) T &
#define SHARED(NAME, SIZE) __shared__ int NAME[SIZE]
#define SHARED_2D(NAME, ROWS, COLUMNS) __shared__ int NAME[ROWS][COLUMNS]
#define LOCAL(NAME, SIZE) int NAME[SIZE] = {1, 2}
#define CELL(NAME, COLUMNS, I, J) NAME[I][J]
#define FIELD(POINTER, I, J) cast<Record>(POINTER)[I].values[J]
#define FILL(POINTER, BYTES) __builtin_memset(POINTER, 0, BYTES)
#define VIA_INTEGER(POINTER, I) (int *)(uintptr_t(POINTER) + uint64_t(I) * 4)
#define DIV(A, B) ((A) / (B))
#define REM(A, B) ((A) % (B))
#define SHL(A, B) ((A) << (B))
#define SHR(A, B) ((A) >> (B))
#define LANE __nvvm_read_ptx_sreg_laneid()
#define ASSUME(CONDITION) __builtin_assume(CONDITION)
#define HAND_OVER(FIRST, FENCED)                                               \
  if (FIRST) {                                                                 \
    unsigned own = blockIdx.y * gridDim.x + blockIdx.x;                        \
    while (atomicAdd(&turn, 0) != own) {                                       \
    }                                                                          \
    if (FENCED)                                                                \
      __threadfence();                                                         \
    atomicExch(&turn, (own + 1) % (gridDim.x * gridDim.y));                    \
  }
#define KEEP(VALUE) (sink = (VALUE))
#define RETURN return void(atomicAdd(&sink, acc));

#include "kernels.inc"

// Watch.cpp calls these from the optimised kernels.

__device__ Watch watch;

extern "C" __device__ __attribute__((used)) void watchEntry() {
  watch.OriginalRan = true;
}

extern "C" __device__ __attribute__((used)) void watchStep() {
  if (watch.StepsLeft == 0)
    __nvvm_exit();
  --watch.StepsLeft;
}

/// \p Object is null unless the pointer is known to come from a variable.
extern "C" __device__ __attribute__((used)) void
watchAccess(const char *Pointer, uint64_t Bytes, uint64_t Align,
            const char *Object, uint64_t Size) {
  auto Within = [&](const char *Begin, uint64_t Room) {
    uint64_t Offset = uint64_t(Pointer) - uint64_t(Begin);
    return Offset <= Room && Bytes <= Room - Offset;
  };
  bool Inside = false;
  if (Object) {
    unsigned DynamicSize;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(DynamicSize));
    Inside = Within(Object, Size ? Size : DynamicSize);
  } else {
    for (int I = 0; I != BufferCount; ++I)
      Inside |= Within(watch.Begin[I], watch.End[I] - watch.Begin[I]);
    Inside |= Within((char *)&sink, sizeof sink);
    Inside |= Within((char *)variable, sizeof variable) || !__isGlobal(Pointer);
  }
  if (Bytes == 0 || (Inside && uint64_t(Pointer) % Align == 0))
    return;
  watch.Faulted = true;
  __nvvm_exit();
}

static char *allocate(uint64_t Bytes) {
  char *Memory = nullptr;
  cudaMallocManaged(&Memory, Bytes);
  return Memory;
}

static char *allocateFresh(uint64_t Bytes, uint64_t Cleared) {
  char *Memory = nullptr;
  cudaMalloc(&Memory, Bytes);
  cudaMemset(Memory, 0, Cleared);
  return Memory;
}

static bool launch(unsigned Kernel, const Arguments &A,
                   const std::array<char *, BufferCount> &Pointers,
                   unsigned SharedBytes, Watch &Seen) {
  auto At = [&](Buffer B) { return reinterpret_cast<int *>(Pointers[B]); };
  static int **Table = reinterpret_cast<int **>(allocate(2 * sizeof(int *)));
  Table[0] = At(Loaded0);
  Table[1] = At(Loaded1);
  Seen.Begin.back() = reinterpret_cast<char *>(Table);
  Seen.End.back() = reinterpret_cast<char *>(Table + 2);
  cudaMemcpyToSymbol(watch, &Seen, sizeof Seen);
  Kernels[Kernel]<<<dim3(A.Grid[0], A.Grid[1], A.Grid[2]),
                    dim3(A.Block[0], A.Block[1], A.Block[2]), SharedBytes>>>(
      At(First), At(Second), At(Indices), Table,
      {static_cast<signed char>(A.C), At(Viewed), {}, A.Rows}, A.N, A.M, A.U,
      A.W, A.S, A.C);
  return !cudaGetLastError() && !cudaMemcpyFromSymbol(&Seen, watch, sizeof Seen);
}

bool enumerate(unsigned Kernel, const Arguments &A, Trace &Out);

extern "C" const Program *getProgram() {
  static Program Self = {std::size(Kernels), enumerate, allocate, allocateFresh,
                         [](char *Memory) { cudaFree(Memory); }, launch};
  return &Self;
}
