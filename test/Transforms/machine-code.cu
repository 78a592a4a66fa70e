// What a variant must not have, or ptxas slows the rest of it down.
//
// RUN: %device-ir %s > %t.ll
// RUN: %opt -passes='default<O3>' %t.ll -S -o %t.opt.ll
// RUN: llc -mcpu=sm_80 -mattr=+ptx70 < %t.opt.ll | FileCheck %s --implicit-check-not=membar --implicit-check-not=fence --implicit-check-not=call.uni
// RUN: FileCheck %s --check-prefix=COPIES --implicit-check-not=ptx_kernel < %t.opt.ll

struct Table {
  const int *keys;
  int *counts;
};

// One report is for threads that end, and one for those stopped in the loop.
// CHECK-LABEL:   .entry __kernproof_residual_wide_{{[0-9a-f]+}}_probe(
// CHECK-COUNT-2: atom.relaxed.sys.global.cas
// COPIES-DAG: ptx_kernel void @probe(
// COPIES-DAG: ptx_kernel void @__kernproof_residual_wide_{{[0-9a-f]+}}_probe(
// COPIES-DAG: ptx_kernel void @__kernproof_checked_wide_{{[0-9a-f]+}}_probe(
extern "C" __global__ void probe(const Table *table, int wanted) {
  int i = threadIdx.x;
  while (table->keys[i] != wanted)
    i++;
  __nvvm_atom_add_gen_i(&table->counts[i], 1);
}

// Only a faulty launch of this one is checked, so one compact copy will do.
// COPIES-DAG: ptx_kernel void @regular(
// COPIES-DAG: ptx_kernel void @__kernproof_checked_wide_{{[0-9a-f]+}}_regular(
extern "C" __global__ void regular(float *a, int n) {
  float window[8];
  for (int i = 0; i < 8; i++)
    window[i] = a[i * n + threadIdx.x];
  for (int i = 0; i < 8; i++)
    a[i * n + threadIdx.x] = window[7 - i];
}

// A correct launch of this one may not be proved, and must still be quick.
// COPIES-DAG: ptx_kernel void @irregular(
// COPIES-DAG: ptx_kernel void @__kernproof_checked_{{[0-9a-f]+}}_irregular(
// COPIES-DAG: ptx_kernel void @__kernproof_checked_wide_{{[0-9a-f]+}}_irregular(
extern "C" __global__ void irregular(float *a, int n) {
  float window[8];
  for (int i = 0, at = threadIdx.x; i < 8; i++, at = at * n + 1)
    window[i] = a[at];
  for (int i = 0; i < 8; i++)
    a[i * n + threadIdx.x] = window[7 - i];
}

// The check joins the program's own condition, which leaves one short branch.
// CHECK-LABEL: .entry __kernproof_residual_wide_{{[0-9a-f]+}}_scatter(
// CHECK:       ld.global
// CHECK-NOT:   bra
// CHECK:       {{and|or}}.pred
// CHECK:       bra
// CHECK-NOT:   bra
// CHECK:       st.global
// COPIES-DAG: ptx_kernel void @scatter(
// COPIES-DAG: ptx_kernel void @__kernproof_residual_wide_{{[0-9a-f]+}}_scatter(
// COPIES-DAG: ptx_kernel void @__kernproof_checked_wide_{{[0-9a-f]+}}_scatter(
extern "C" __global__ void scatter(const int *at, int *out) {
  if (int i = at[threadIdx.x]; i & 1)
    out[i] = 1;
}
