; RUN: %opt -passes='print<kernproof-accesses>' -disable-output %s 2>&1 | FileCheck %s
; RUN: %opt -passes=kernproof -disable-output %s

target triple = "nvptx64-nvidia-cuda"

; With two ways into a cycle, there are no iterations to count.
; CHECK-LABEL: kernel irreducible
; CHECK: residual store of 1 bytes of a + {{.*}} (the index depends on a jump into the middle of a loop)
define ptx_kernel void @irreducible(ptr %a, i1 %c) {
entry:
  br i1 %c, label %left, label %right
left:
  %i = phi i64 [ 0, %entry ], [ %j, %right ]
  %p = getelementptr i8, ptr %a, i64 %i
  store i8 0, ptr %p
  %next = add i64 %i, 1
  br label %right
right:
  %j = phi i64 [ 5, %entry ], [ %next, %left ]
  %more = icmp ult i64 %j, 9
  br i1 %more, label %left, label %done
done:
  ret void
}

; for (i = 0;;) { if (i < n) { i += 1; continue; } a[i] = 0; if (i > 20) break; i += 2; }
; CHECK-LABEL: kernel two_latches
; CHECK: i#0 in loop 0 starts at 0 and becomes (i#0 < n) ? (i#0 + 1) : (i#0 + 2)
; CHECK: launch store of 1 bytes of a + i#0 if n <= i#0
define ptx_kernel void @two_latches(ptr %a, i64 %n) {
entry:
  br label %head
head:
  %i = phi i64 [ 0, %entry ], [ %one, %head ], [ %two, %body ]
  %one = add i64 %i, 1
  %skip = icmp slt i64 %i, %n
  br i1 %skip, label %head, label %body
body:
  %p = getelementptr i8, ptr %a, i64 %i
  store i8 0, ptr %p
  %two = add i64 %i, 2
  %stop = icmp sgt i64 %i, 20
  br i1 %stop, label %done, label %head
done:
  ret void
}

; CHECK-LABEL: kernel wide
; CHECK: residual store of 1 bytes of a + ?0 (the index depends on an operation that is not modelled)
define ptx_kernel void @wide(ptr %a, i128 %n) {
  %i = trunc i128 %n to i64
  %p = getelementptr i8, ptr %a, i64 %i
  store i8 0, ptr %p
  ret void
}
