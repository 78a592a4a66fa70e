// RUN: %device-ir %s > %t.ll
// RUN: %opt -passes=kernproof %t.ll -S -o %t.once.ll
// RUN: FileCheck %s < %t.once.ll
//
// A second run changes nothing.
// RUN: %opt -passes=kernproof-device < %t.once.ll -S -o %t.twice.ll
// RUN: %opt < %t.once.ll -S | diff - %t.twice.ll
//
// The originals compile to the same code as without the plugin.
// RUN: opt -O3 %t.ll | llvm-extract -func=gather | opt -passes=strip | llc -mcpu=sm_80 > %t.plain.ptx
// RUN: opt -O3 %t.once.ll | llvm-extract -func=gather | opt -passes=strip | llc -mcpu=sm_80 | diff - %t.plain.ptx
//
// RUN: %opt -passes='kernproof-device<checks=init;race>' -print-pipeline-passes -disable-output %t.ll | FileCheck %s --check-prefix=PIPELINE
// PIPELINE: kernproof-device<checks=memory;race;init>
// RUN: not %opt -passes='kernproof<checks=rice>' -disable-output %t.ll 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: unknown check 'rice'

// CHECK-DAG: @__kernproof_summary_fixed = {{.*}}addrspace(1) constant
// CHECK-DAG: @__kernproof_summary_gather = {{.*}}addrspace(1) constant

// CHECK-LABEL: define {{.*}} @fixed(
extern "C" __global__ void fixed() {
  __shared__ int tile[1024];
  tile[threadIdx.x] = 0;
}

// CHECK-LABEL: define {{.*}} @gather(
extern "C" __global__ void gather(float *out, const float *in, const int *at) {
  out[threadIdx.x] = in[at[threadIdx.x]];
}

// The residual variant loads at[...] unchecked, and compares the result.
// CHECK-LABEL: define {{.*}} @__kernproof_residual_wide_{{[0-9a-f]+}}_gather(
// CHECK-SAME:    byval({{.*}}) align 8 %kernproof.context)
// CHECK:      [[AT:%.*]] = getelementptr {{.*}} ptr %at
// CHECK-NEXT: [[I:%.*]] = load i32, ptr [[AT]]
// CHECK:      icmp sle i32 %{{.*}}, [[I]]
// CHECK-NEXT: icmp sle i32 [[I]], %
// CHECK:      [[VALUE:%.*]] = phi float
// CHECK:      getelementptr {{.*}} ptr %out
// CHECK-NEXT: store float [[VALUE]]
// CHECK:      call void @__kernproof_report(

// CHECK-LABEL: define {{.*}} @__kernproof_checked_wide_{{[0-9a-f]+}}_gather(
// CHECK-COUNT-3: icmp {{[su]}}le i32 %{{[0-9]+}}, %
