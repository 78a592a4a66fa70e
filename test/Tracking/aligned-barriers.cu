// Where races are tracked, a warp is gathered before a barrier that need not be
// reached whole.
//
// RUN: %device-ir %s | %opt -passes='kernproof-device<checks=race>' -S | FileCheck %s

// CHECK-LABEL: define {{.*}} @reverse(
// CHECK: @llvm.nvvm.barrier.cta.sync.all(i32 0)
// CHECK-LABEL: define {{.*}} @__kernproof_tracked_{{.*}}_reverse(
// CHECK: call void @llvm.nvvm.bar.warp.sync(i32 -1)
// CHECK-NEXT: call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
extern "C" __global__ void reverse(int *data) {
  __shared__ int staged[64];
  staged[data[threadIdx.x]] = 1;
  __nvvm_barrier_sync(0);
  data[threadIdx.x] = staged[63 - threadIdx.x];
}
