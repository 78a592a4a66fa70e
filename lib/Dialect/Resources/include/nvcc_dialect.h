//===- nvcc_dialect.h - What nvcc gives every CUDA file ---------*- C++ -*-===//
//
// The driver includes this before each CUDA source, after clang's own CUDA
// headers. It adds what nvcc declares and they do not, in such a way that code
// which was written for clang means what it did.
//
//===----------------------------------------------------------------------===//

#if defined(__CUDA__) && !defined(__KERNPROOF_NVCC_DIALECT_H__)
#define __KERNPROOF_NVCC_DIALECT_H__
#pragma clang system_header

#include <assert.h>
#include <math.h>
#include <new>
#include <stdio.h>
#include <time.h>

// Clang ignores the attribute. The dialect's plugin looks for the section.
#undef __managed__
#define __managed__ __attribute__((device, section("kernproof.managed")))

// Clang drops these too. The plugin reads the annotations.
#undef __cluster_dims__
#define __cluster_dims__(...)                                                  \
  __attribute__((annotate("kernproof.nvvm.cluster_dim", ##__VA_ARGS__)))
#undef __maxnreg__
#define __maxnreg__(Count)                                                     \
  __attribute__((annotate("kernproof.nvvm.maxnreg", Count)))

#undef __inline_hint__
#define __inline_hint__
#undef __nv_pure__
#define __nv_pure__ __attribute__((pure))

// The loads and stores with cache hints that clang lacks. These cost nothing
// until they are used, where the toolkit's overloads would slow every compile.
template <typename __T> struct __kernproof_same {
  typedef __T __type;
};

#define __KERNPROOF_BY_SIZE(Size, Word, ...)                                   \
  if (sizeof(__T) == Size) {                                                   \
    Word __w[(Size + sizeof(Word) - 1) / sizeof(Word)] = {};                   \
    __builtin_memcpy(__w, &__v, Size);                                         \
    asm volatile(__VA_ARGS__ : "memory");                                      \
    __builtin_memcpy(&__v, __w, Size);                                         \
  }
#define __KERNPROOF_ONE_ACCESS                                                 \
  _Static_assert(sizeof(__T) <= 16 && sizeof(__T) == __alignof__(__T),         \
                 "no one instruction moves this type");

#define __KERNPROOF_LOAD(Name, Op)                                             \
  template <typename __T> inline __device__ __T Name(const __T *__p) {         \
    __KERNPROOF_ONE_ACCESS                                                     \
    __T __v = __T();                                                           \
    __KERNPROOF_BY_SIZE(1, short, Op ".u8 %0, [%1];" : "=h"(*__w) : "l"(__p))  \
    __KERNPROOF_BY_SIZE(2, short, Op ".u16 %0, [%1];" : "=h"(*__w) : "l"(__p)) \
    __KERNPROOF_BY_SIZE(4, int, Op ".u32 %0, [%1];" : "=r"(*__w) : "l"(__p))   \
    __KERNPROOF_BY_SIZE(8, long, Op ".u64 %0, [%1];" : "=l"(*__w) : "l"(__p))  \
    __KERNPROOF_BY_SIZE(16, long, Op ".v2.u64 {%0, %1}, [%2];" : "=l"(__w[0]), \
                        "=l"(__w[1]) : "l"(__p))                               \
    return __v;                                                                \
  }
#define __KERNPROOF_STORE(Name, Op)                                            \
  template <typename __T>                                                      \
  inline __device__ void Name(__T *__p,                                        \
                              typename __kernproof_same<__T>::__type __v) {    \
    __KERNPROOF_ONE_ACCESS                                                     \
    __KERNPROOF_BY_SIZE(1, short, Op ".u8 [%0], %1;" : : "l"(__p), "h"(*__w))  \
    __KERNPROOF_BY_SIZE(2, short, Op ".u16 [%0], %1;" : : "l"(__p), "h"(*__w)) \
    __KERNPROOF_BY_SIZE(4, int, Op ".u32 [%0], %1;" : : "l"(__p), "r"(*__w))   \
    __KERNPROOF_BY_SIZE(8, long, Op ".u64 [%0], %1;" : : "l"(__p), "l"(*__w))  \
    __KERNPROOF_BY_SIZE(16, long, Op ".v2.u64 [%0], {%1, %2};" : : "l"(__p),   \
                        "l"(__w[0]), "l"(__w[1]))                              \
  }
__KERNPROOF_LOAD(__ldca, "ld.global.ca")
__KERNPROOF_LOAD(__ldlu, "ld.global.lu")
__KERNPROOF_STORE(__stwb, "st.global.wb")
__KERNPROOF_STORE(__stcg, "st.global.cg")
__KERNPROOF_STORE(__stcs, "st.global.cs")
#undef __KERNPROOF_STORE
#undef __KERNPROOF_LOAD
#undef __KERNPROOF_ONE_ACCESS
#undef __KERNPROOF_BY_SIZE

// Each function below is a template, so that a program's own takes precedence.
// Its parameter is not a type, so that min<float>(a, b) is still std::min.

#define __KERNPROOF_MIN_MAX(Result, A, B)                                      \
  template <int = 0> inline __host__ Result min(A __a, B __b) {                \
    return (Result)__a < (Result)__b || __b != __b ? (Result)__a               \
                                                   : (Result)__b;              \
  }                                                                            \
  template <int = 0> inline __host__ Result max(A __a, B __b) {                \
    return (Result)__a > (Result)__b || __b != __b ? (Result)__a               \
                                                   : (Result)__b;              \
  }
#define __KERNPROOF_MIXED(Narrow, Wide)                                        \
  __KERNPROOF_MIN_MAX(Narrow, Narrow, Narrow)                                  \
  __KERNPROOF_MIN_MAX(Wide, Narrow, Wide)                                      \
  __KERNPROOF_MIN_MAX(Wide, Wide, Narrow)                                      \
  __KERNPROOF_MIN_MAX(Wide, Wide, Wide)
__KERNPROOF_MIXED(int, unsigned)
__KERNPROOF_MIXED(long, unsigned long)
__KERNPROOF_MIXED(long long, unsigned long long)
__KERNPROOF_MIXED(float, double)
#undef __KERNPROOF_MIXED
#undef __KERNPROOF_MIN_MAX

#define __KERNPROOF_NAMED(Prefix, Type)                                        \
  template <int = 0> inline __host__ Type Prefix##min(Type __a, Type __b) {    \
    return __a < __b ? __a : __b;                                              \
  }                                                                            \
  template <int = 0> inline __host__ Type Prefix##max(Type __a, Type __b) {    \
    return __a > __b ? __a : __b;                                              \
  }
__KERNPROOF_NAMED(u, unsigned)
__KERNPROOF_NAMED(ll, long long)
__KERNPROOF_NAMED(ull, unsigned long long)
#undef __KERNPROOF_NAMED

// The hardware, too, makes these atomic only for each element.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
#define __KERNPROOF_VECTOR_ADD(Add)                                            \
  template <int = 0> inline __device__ float2 Add(float2 *__p, float2 __v) {   \
    return make_float2(Add(&__p->x, __v.x), Add(&__p->y, __v.y));              \
  }                                                                            \
  template <int = 0> inline __device__ float4 Add(float4 *__p, float4 __v) {   \
    return make_float4(Add(&__p->x, __v.x), Add(&__p->y, __v.y),               \
                       Add(&__p->z, __v.z), Add(&__p->w, __v.w));              \
  }
__KERNPROOF_VECTOR_ADD(atomicAdd)
__KERNPROOF_VECTOR_ADD(atomicAdd_block)
__KERNPROOF_VECTOR_ADD(atomicAdd_system)
#undef __KERNPROOF_VECTOR_ADD
#endif

#ifdef __KERNPROOF_POSE_AS_NVCC__
// Thrust, CUB and libcu++ settle here which compiler they have, and must learn
// the truth: their code for nvcc uses what only nvcc has.
#if __has_include(<cuda/std/__cccl/compiler.h>)
#include <cuda/std/__cccl/compiler.h>
#endif

#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ __KERNPROOF_CUDA_MAJOR__
#define __CUDACC_VER_MINOR__ __KERNPROOF_CUDA_MINOR__
#define __CUDACC_VER_BUILD__ 0
#define __CUDA_API_VER_MAJOR__ __KERNPROOF_CUDA_MAJOR__
#define __CUDA_API_VER_MINOR__ __KERNPROOF_CUDA_MINOR__

// What the driver puts in place of a __shared__ variable with a constructor.
template <typename __T> struct __kernproof_storage {
  __attribute__((aligned(__alignof__(__T)))) char __bytes[sizeof(__T)];
};

// Clang's lambdas are ordinary ones, which need none of nvcc's special cases.
#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false
#endif

#endif
