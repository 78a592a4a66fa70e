; RUN: %opt -passes=kernproof-host,verify -S %s -o %t.once
; RUN: FileCheck %s < %t.once

; A second run changes nothing.
; RUN: %opt -passes=kernproof-host -S < %t.once | tail -n +2 > %t.twice
; RUN: tail -n +2 %t.once | diff - %t.twice

; Nor does a run on a file with no CUDA in it.
; RUN: echo 'define void @cudaFree(ptr) { ret void }' > %t.plain.ll
; RUN: opt -S %t.plain.ll -o %t.before
; RUN: %opt -passes=kernproof-host -S %t.plain.ll | diff - %t.before

target triple = "x86_64-pc-linux-gnu"

; CHECK: @deleter = global ptr @__kernproof_thunk_cudaFree
; CHECK: @__kernproof_module = internal constant {{.*}} [ptr @cudaGetDriverEntryPointByVersion,
; CHECK: @[[FILE:[a-z.0-9]+]] = private {{.*}} c"/src/app.cu\00"
; CHECK-DAG: @[[LAUNCH:[a-z.0-9]+]] = private global {{.*}} ptr null, ptr @[[FILE]], i32 7, i32 3, i32 0, ptr null }
; CHECK-DAG: @[[COPY:[a-z.0-9]+]] = private global {{.*}} ptr @cudaMemcpy_ptds, ptr @[[FILE]], i32 8, i32 3, i32 1, ptr null }
; CHECK: @llvm.global_ctors = {{.*}} i32 101, ptr @kernproof.register
@deleter = global ptr @cudaFree

; float *halo = d - 1;
; blur<<<...>>>(halo);
; cudaMemcpy(d, d, 4, cudaMemcpyDefault);
; CHECK-LABEL: define void @run(
; CHECK:      call void @__kernproof_enter(ptr @[[LAUNCH]])
; CHECK-NEXT: call void @__kernproof_derived(ptr %argument, ptr %d)
; CHECK-NEXT: call void @__device_stub__blur(ptr %argument)
; CHECK-NEXT: call void @__kernproof_enter(ptr null)
; CHECK-NEXT: %status = invoke i32 @__kernproof_cudaMemcpy(ptr %d, ptr %d, i64 4, i32 4, ptr @[[COPY]])
define void @run(ptr %d) personality ptr null !dbg !3 {
  %halo = alloca ptr
  %shifted = getelementptr float, ptr %d, i64 -1
  store ptr %shifted, ptr %halo
  %argument = load ptr, ptr %halo
  call void @__device_stub__blur(ptr %argument), !dbg !DILocation(line: 7, column: 3, scope: !3)
  %status = invoke i32 @cudaMemcpy_ptds(ptr %d, ptr %d, i64 4, i32 4)
      to label %done unwind label %thrown, !dbg !DILocation(line: 8, column: 3, scope: !3)
done:
  ret void
thrown:
  %exception = landingpad ptr cleanup
  resume ptr %exception
}

; A variable that is assigned twice may hold either pointer.
; CHECK-LABEL: define void @reassigned(
; CHECK:      call void @__kernproof_enter(
; CHECK-NEXT: call void @__device_stub__blur(
define void @reassigned(ptr %d, ptr %e) {
  %halo = alloca ptr
  %shifted = getelementptr float, ptr %d, i64 -1
  store ptr %shifted, ptr %halo
  store ptr %e, ptr %halo
  %argument = load ptr, ptr %halo
  call void @__device_stub__blur(ptr %argument)
  ret void
}

; CHECK-LABEL: define linkonce_odr hidden i32 @__kernproof_thunk_cudaFree(
; CHECK-NEXT: call i32 @__kernproof_cudaFree(ptr %0, ptr @kernproof.site
declare i32 @cudaFree(ptr)
declare i32 @cudaMemcpy_ptds(ptr, ptr, i64, i32)
declare void @__device_stub__blur(ptr)

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !2, emissionKind: LineTablesOnly)
!2 = !DIFile(filename: "app.cu", directory: "/src")
!3 = distinct !DISubprogram(name: "run", file: !2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
