// From a source to IR, through an edit and the passes, and back to a program.

// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: kernproof emit --ir %s -o "the ir"
// RUN: cd "%t/the ir"
// DEFINE: %{link} = kernproof link --device=%{device}

// RUN: sed 's/i32 1234/i32 4321/' device.ll > edited.ll
// RUN: %{link} edited.ll host.ll -o plain
// RUN: ./plain | FileCheck %s --check-prefix=EDITED
// EDITED: 4321 30 5 8 3

// RUN: not kernproof run plain 2>&1 | FileCheck %s --check-prefix=UNCHECKED
// UNCHECKED: has no checks in it

// The files may come in either order, and the printed steps make the program.
// RUN: %opt -passes=kernproof device.ll -o device.bc
// RUN: %opt -passes=kernproof host.ll -o host.bc
// RUN: %{link} -v host.bc device.bc -o checked 2> steps
// RUN: rm checked && sh -e steps
// RUN: ./checked 2>&1 | FileCheck %s --check-prefix=SAME --implicit-check-not=error
// RUN: not ./checked fault 2>&1 | FileCheck %s --check-prefix=FAULT
// SAME: 1234 30 5 8 3

// RUN: %{link} device.ll host.bc -o half 2>&1 | FileCheck %s --check-prefix=HALF
// RUN: not ./half fault 2>&1 | FileCheck %s --check-prefix=FAULT
// HALF: only 'host.bc' is instrumented, so 'device.ll' is instrumented now

// IR straight from clang.
// DEFINE: %{clang} = clang++ --cuda-path=%{cuda} -Wno-unknown-cuda-version \
// DEFINE:   --cuda-gpu-arch=sm_80 -O2 -S -emit-llvm %s
// RUN: %{clang} --cuda-device-only -o clang-device.ll
// RUN: %{clang} --cuda-host-only -o clang-host.ll
// RUN: %{link} clang-device.ll clang-host.ll -o from-clang
// RUN: ./from-clang | FileCheck %s --check-prefix=SAME
// RUN: kernproof link -v clang-device.ll clang-host.ll 2>&1 | FileCheck %s --check-prefix=GPU
// GPU: ptxas{{'?}} --gpu-name sm_80
// GPU: fatbinary

// RUN: kernproof emit --ptx edited.ll -o - | FileCheck %s --check-prefix=PTX
// PTX: .entry first(
// PTX: 4321

// RUN: not kernproof link host.ll host.bc 2>&1 | FileCheck %s --check-prefix=TWO-HOSTS
// TWO-HOSTS: 'host.ll' and 'host.bc' are both host IR

// RUN: sed 's/@first/@other/' device.ll > other.ll
// RUN: not kernproof link other.ll host.ll 2>&1 | FileCheck %s --check-prefix=MISMATCH
// MISMATCH: 'other.ll' and 'host.ll' are not the two sides of one file: the device side has no kernel 'first'

// RUN: sed 's/@Table/@Chair/' device.ll > other.ll
// RUN: not kernproof link other.ll host.ll 2>&1 | grep "has no variable 'Table'"

// RUN: sed 's/"target-cpu"="sm_[0-9]*"/"target-cpu"="sm_30"/' device.ll > old.ll
// RUN: not kernproof link old.ll host.ll 2>&1 | FileCheck %s --check-prefix=DROPPED
// DROPPED: 'old.ll': CUDA {{.*}} has dropped sm_30

// RUN: head -c 3000 device.ll > cut.ll
// RUN: not kernproof link cut.ll host.ll 2>&1 | FileCheck %s --check-prefix=BROKEN
// BROKEN: 'cut.ll' is not valid LLVM 22 IR

// RUN: not kernproof link device.ll host.ll -o host.ll 2>&1 | FileCheck %s --check-prefix=OVERWRITE
// OVERWRITE: 'host.ll' is also an input

#include <cstdio>

__constant__ int Table[2];
static __device__ int Counter;
__device__ int Initialised = 5;

extern "C" __global__ void first(int *Out) { Out[0] = 1234; }

static __global__ void second(int *Out, int At) {
  // FAULT: round-trip.cu:[[@LINE+1]]:{{.*}} [out-of-bounds]
  Out[At] = Table[0] + Table[1];
  Counter = 3;
}

namespace v2 {
template <typename F> __global__ void apply(int *Out, F Function) {
  *Out = Function();
}
} // namespace v2

int main(int Count, char **) {
  int *Out, Host[5], Pair[] = {10, 20};
  cudaMalloc(&Out, 4 * sizeof(int));
  cudaMemcpyToSymbol(Table, Pair, sizeof Pair);
  first<<<1, 1>>>(Out);
  second<<<1, 1>>>(Out, Count > 1 ? 4 : 1);
  v2::apply<<<1, 1>>>(Out + 2, [] __device__ { return Initialised; });
  v2::apply<<<1, 1>>>(Out + 3, [] __device__ { return 8; });
  cudaMemcpy(Host, Out, 4 * sizeof(int), cudaMemcpyDeviceToHost);
  cudaMemcpyFromSymbol(&Host[4], Counter, sizeof(int));
  printf("%d %d %d %d %d\n", Host[0], Host[1], Host[2], Host[3], Host[4]);
}
