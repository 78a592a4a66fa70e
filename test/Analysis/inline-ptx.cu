// RUN: %device-ir %s | %opt -passes='print<kernproof-accesses>' -disable-output 2>&1 | FileCheck %s

// CHECK-LABEL: kernel plain
// CHECK:      launch load of 8 bytes of a + 16
// CHECK-NEXT: launch store of 2 bytes of a + 0
// CHECK-NEXT: launch atomic of 4 bytes of a + 4
__global__ void plain(float *a) {
  float x, y;
  asm("ld.global.cs.v2.f32 {%0, %1}, [%2+16];" : "=f"(x), "=f"(y) : "l"(a));
  asm volatile("st.global.wt.u16 [%0], %1;" ::"l"(a), "h"((short)x));
  asm volatile("red.global.add.f32 [%0], %1;" ::"l"(a + 1), "f"(y));
}

// CHECK-LABEL: kernel predicated
// CHECK: launch load of 4 bytes of a + 0 if threadIdx.x <u n
__global__ void predicated(int *a, unsigned n) {
  int x = 0;
  asm volatile("{\n .reg .pred p;\n setp.ne.b32 p, %2, 0;\n @p ld.global.b32 %0, [%1];\n}"
               : "+r"(x) : "l"(a), "r"((int)(threadIdx.x < n)));
}

// CHECK-LABEL: kernel async_copy
// CHECK:      store of 16 bytes of tile + {{.*}}threadIdx.x
// CHECK-NEXT: launch load of zext64(bytes) bytes of a + 0 if zext64(bytes) != 0
// CHECK-NEXT: load of 16 bytes of tile + {{.*}} if lane <u 16
__global__ void async_copy(const float4 *a, int bytes) {
  __shared__ float4 tile[32];
  unsigned to = (size_t)(__attribute__((address_space(3))) void *)tile + 16 * threadIdx.x;
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(a), "r"(bytes));
  int x, y;
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(x), "=r"(y) : "r"(to));
}

// CHECK-LABEL: kernel computed
// CHECK:      launch load of 4 bytes of a + {{.*}}n{{.*}} if threadIdx.x < n
// CHECK-NEXT: launch store of 4 bytes of a + 16 if n != 0
__global__ void computed(int *a, int n) {
  int x = 0;
  asm volatile("{ .reg .pred p; .reg .u64 t; setp.lt.s32 p, %2, %3; mad.wide.s32 t, %3, 4, %1;"
               "  cvta.to.global.u64 t, t; @p ld.global.u32 %0, [t]; }"
               : "+r"(x) : "l"(a), "r"(threadIdx.x), "r"(n));
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %1, 0; @!p st.u32 [%0 + %2], %1; }" ::"l"(a), "r"(n), "n"(16));
}

__device__ unsigned sharedAddress(void *pointer) {
  unsigned s;
  asm("{ .reg .u64 t; cvta.to.shared.u64 t, %1; cvt.u32.u64 %0, t; }" : "=r"(s) : "l"(pointer));
  return s;
}

// CHECK-LABEL: kernel two_stages
// CHECK:      store of 4 bytes of {{first|second}} + {{.*}}threadIdx.x
// CHECK-NEXT: store of 4 bytes of {{first|second}} + {{.*}}threadIdx.x
__global__ void two_stages(int n) {
  __shared__ int first[32], second[32];
  unsigned s = n & 1 ? sharedAddress(first) : sharedAddress(second);
  asm volatile("st.shared.u32 [%0], 1;" ::"r"(s + 4 * threadIdx.x));
}

// CHECK-LABEL: kernel integer_argument
// CHECK: launch store of 4 bytes of a + {{.*}}n
__global__ void integer_argument(size_t a, int n) {
  asm volatile("st.global.u32 [%0], 1;" ::"l"(a + 4 * n));
}

// CHECK-LABEL: kernel labels_and_comments
// CHECK:      launch store of 4 bytes of a + 4
// CHECK-NEXT: launch load of 4 bytes of a + 8
__global__ void labels_and_comments(int *a) {
  int x;
  asm volatile("first%=:st.u32 [%0+4], 1;" ::"l"(a));
  asm volatile("ld.u32 %0, /* a; [b], */ [%1+8]; // [c]" : "=r"(x) : "l"(a));
}

__device__ void elsewhere(int *);

// CHECK-LABEL: kernel out_of_reach
// CHECK:      unchecked {{.*}} (the inline PTX instruction ld)
// CHECK-NEXT: unchecked {{.*}} (an address in inline PTX that no pointer leads to)
// CHECK-NEXT: unchecked {{.*}} (a copy through a tensor map)
// CHECK-NEXT: unchecked {{.*}} (an "m" operand of inline PTX)
// CHECK-NEXT: unchecked {{.*}} (a call to elsewhere(int*), which this file does not define)
__global__ void out_of_reach(int *a, unsigned s) {
  int x;
  asm volatile("{ .reg .u64 t; brev.b64 t, %1; ld.u32 %0, [t]; }" : "=r"(x) : "l"(a));
  asm volatile("st.shared.u32 [%0], %1;" ::"r"(s), "r"(x));
  asm volatile("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {%1}], [%1];" ::"l"(a), "r"(s));
  asm volatile("st.u32 %0, 1;" : "=m"(*a));
  elsewhere(a);
}
