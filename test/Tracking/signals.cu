// Only what another thread may read as a flag goes into the ledger.
//
// RUN: %device-ir %s | %opt -passes='kernproof-device<checks=race>' -S > %t.ll
// RUN: FileCheck %s < %t.ll

// CHECK-LABEL: define {{.*}} @__kernproof_tracked{{.*}}counts(
// CHECK-NOT:   call {{.*}}signal
// CHECK:       atomicrmw add
// CHECK:       call {{.*}}signal
// CHECK:       atomicrmw fadd
// CHECK:       call {{.*}}signal
// CHECK:       atomicrmw xchg
extern "C" __global__ void counts(float *sum, int *flag) {
  __shared__ int bins[32];
  __nvvm_atom_add_gen_i(&bins[threadIdx.x % 32], 1);
  __nvvm_atom_add_gen_f(sum, 1);
  __nvvm_membar_gl();
  __nvvm_atom_xchg_gen_i(flag, 1);
}
