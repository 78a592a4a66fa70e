// Device math, narrow floating point and inline PTX. The toolkit's own host
// code and the host's rounding modes are the references.
//
// RUN: kernproof-clang++ --kernproof-device=cpu -O2 -frounding-math %s -o %t
// RUN: %t
// RUN: %if gpu %{ kernproof-clang++ -O2 -frounding-math %s -o %t.gpu && %t.gpu %}

#include "Inputs/expect.h"

#include <cfenv>
#include <cmath>
#include <cstdint>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

constexpr int Samples = 20000;

/// Bits that make floats of all sizes, and often of similar ones.
__host__ __device__ uint64_t sample(uint64_t i) {
  uint64_t x = (i + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 31) * 0xbf58476d1ce4e5b9;
  x ^= x >> 29;
  return i % 5 == 0 ? x : (x & 0x83ff'ffff'83ff'ffff) | 0x3c00'0000'3c00'0000;
}

template <typename T> __host__ __device__ T pick(int i) {
  uint64_t bits = sample(i);
  T value;
  memcpy((void *)&value, &bits, sizeof value);
  return value;
}

template <typename F> __global__ void evaluate(F f, double *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = f(3 * i);
}

template <typename F, typename G>
void compare(int line, F onDevice, G onHost, double tolerance = 0) {
  static double *out = managed<double>(Samples);
  evaluate<<<Samples / 100, 100>>>(onDevice, out);
  finish();
  for (int i = 0; i != Samples; ++i) {
    double want = onHost(3 * i), got = out[i];
    if (memcmp(&want, &got, sizeof got) == 0 || (std::isnan(want) && std::isnan(got)) ||
        std::abs(got - want) < tolerance * (std::abs(want) + 1e-30))
      continue;
    printf("line %d, sample %d: %a on the device, %a on the host\n", line, i, got, want);
    exit(3);
  }
}

#define OF(T, expression)                                                      \
  (int i) -> double {                                                          \
    [[maybe_unused]] T x = pick<T>(i), y = pick<T>(i + 1), z = pick<T>(i + 2); \
    return expression;                                                         \
  }
#define SAME(T, device, host) compare(__LINE__, [] __device__ OF(T, device), [] OF(T, host))
#define BOTH(T, expression) SAME(T, expression, expression)
#define CLOSE(T, expression, tolerance)                                        \
  compare(__LINE__, [] __device__ OF(T, expression), [] OF(T, expression), tolerance)

template <typename F> auto rounding(int mode, F f) {
  return [=](int i) {
    fesetround(mode);
    double (*volatile call)(int) = f;
    double result = call(i);
    fesetround(FE_TONEAREST);
    return result;
  };
}

#define ROUNDED(T, mode, device, host)                                         \
  compare(__LINE__, [] __device__ OF(T, device), rounding(mode, [] OF(T, host)))

SCENARIO(directedRounding) {
  ROUNDED(float, FE_DOWNWARD, __fmaf_rd(x, y, z), fmaf(x, y, z));
  ROUNDED(float, FE_UPWARD, __fadd_ru(x, y), x + y);
  ROUNDED(float, FE_DOWNWARD, __fsub_rd(x, x), x - x);
  ROUNDED(float, FE_TOWARDZERO, __fmul_rz(x, y), x * y);
  ROUNDED(float, FE_UPWARD, __fdiv_ru(x, y), x / y);
  ROUNDED(double, FE_DOWNWARD, __dmul_rd(x, y), x * y);
  ROUNDED(double, FE_UPWARD, __dsqrt_ru(x), sqrt(x));
  ROUNDED(double, FE_TOWARDZERO, __double2float_rz(x), float(x));
  ROUNDED(int64_t, FE_UPWARD, __ll2float_ru(x), float(x));
  ROUNDED(int64_t, FE_DOWNWARD, __ll2double_rd(x), double(x));
}

SCENARIO(library) {
  CLOSE(float, expf(x) + logf(fabsf(y)) * 0.0f, 1e-6);
  CLOSE(float, sinf(x), 1e-6);
  CLOSE(float, powf(fabsf(x), 1.5f), 1e-6);
  CLOSE(double, cos(x), 1e-15);
  CLOSE(double, erf(x), 1e-15);
  CLOSE(double, cbrt(x), 1e-15);
  BOTH(float, rintf(x) + floorf(y));
  SAME(float, __float2int_rn(x), std::isnan(x) ? 0 : int(fmin(fmax(rint(x), INT_MIN), INT_MAX)));
}

SCENARIO(narrowFloats) {
  BOTH(__half, __half2float(__hadd_rn(__hmul_rn(x, y), __hneg(z))));
  BOTH(__half, __hlt(x, y) + 2 * __hgeu(x, z) + __half2float(__hmax(x, y)));
  BOTH(__half2, __high2float(__hsub2_sat(x, y)) + __low2float(__hle2(x, z)));
  BOTH(float, __half2float(__float2half_rd(x)) + __high2float(__floats2half2_rn(y, z)));
  BOTH(double, __half2float(__double2half(x * 1e9)));
  BOTH(int, __half2float(__int2half_rz(x >> 14)));
  BOTH(__nv_bfloat16, __bfloat162float(__hadd_rn(__hmul_rn(x, y), z)));
  BOTH(__nv_bfloat162, __high2float(__hmul2_rn(x, y)) + __hbgt2(x, z));
  BOTH(float, __bfloat162float(__float2bfloat16(x)) + __bfloat162float(__float2bfloat16_ru(y)));
  SAME(__half, __half2float(__hfma(x, y, z)),
       __half2float(__double2half(double(float(x)) * float(y) + float(z))));
  compare(__LINE__, [] __device__ OF(__half, __half2float(hsqrt(x))),
          [] OF(__half, sqrtf(__half2float(x))), 1e-3);
}

SCENARIO(integers) {
  SAME(uint64_t, __umul64hi(x, y) >> 12, uint64_t(__uint128_t(x) * y >> 76));
  SAME(int, __mulhi(x, y) ^ __mul24(x, z),
       int(int64_t(x) * y >> 32) ^ int(int64_t(int(unsigned(x) << 8) >> 8) * (int(unsigned(z) << 8) >> 8)));
  SAME(unsigned, __funnelshift_lc(x, y, z % 40),
       unsigned((uint64_t(y) << 32 | x) << std::min(z % 40, 32u) >> 32));
  SAME(unsigned, __byte_perm(x, y, 0x4123), __builtin_bswap32(x) << 8 >> 8 | y << 24);
  SAME(unsigned, __sad(x, y, 0), unsigned(std::abs(int64_t(int(x)) - int(y))));
}

__global__ void assembly(const float4 *in, float4 *out, __half2 *pair, __nv_bfloat16 *one,
                         unsigned zero) {
  unsigned r, low = ~zero, high = 1;
  asm("bfe.s32 %0, %1, 4, 8;" : "=r"(r) : "r"(0x1f80u + zero));
  EXPECT(r == 0xfffffff8);
  asm("bfi.b32 %0, %1, %2, 8, 4;" : "=r"(r) : "r"(0xabu), "r"(low));
  EXPECT(r == 0xfffffbff);
  asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(r) : "r"(0xf0u), "r"(0xccu), "r"(0xaau), "n"(0x96));
  EXPECT(r == 0x96);
  asm("add.cc.u32 %0, %0, 1; addc.u32 %1, %1, 0;" : "+r"(low), "+r"(high));
  EXPECT(low == 0 && high == 2);
  asm("{ .reg .pred p; setp.lt.u32 p, %%laneid, 2; mov.u32 %0, 5; @!p shl.b32 %0, %0, 40; }"
      : "=r"(r));
  EXPECT(r == (threadIdx.x < 2 ? 5 : 0));

  __shared__ float4 staged[4];
  unsigned slot = __cvta_generic_to_shared(&staged[threadIdx.x]);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.wait_all;"
               :: "r"(slot), "l"(in + threadIdx.x) : "memory");
  asm volatile("ld.shared.u32 %0, [%1+%2];" : "=r"(r) : "r"(slot), "n"(12) : "memory");
  EXPECT(__uint_as_float(r) == 4 && staged[threadIdx.x].y == __ldg(&in->y));
  __stcs(out + threadIdx.x, __ldcs(in + threadIdx.x));
  atomicAdd(pair, __floats2half2_rn(1, 2));
  atomicAdd(one, __float2bfloat16(0.5f));
  // Neither traps on a GPU.
  out[threadIdx.x].x = (1u << (32 + zero)) + (threadIdx.x / zero != 0);
}

__device__ __noinline__ double total(int count, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, count);
  double sum = 0;
  while (count--)
    sum += __builtin_va_arg(list, double);
  __builtin_va_end(list);
  return sum;
}
__global__ void variadic(double x) { EXPECT(total(3, x, 2.0, 4.0) == 7); }

SCENARIO(variable_arguments) {
  variadic<<<1, 2>>>(1);
  OK(cudaDeviceSynchronize());
}

SCENARIO(assembly) {
  float4 *out = managed<float4>(4);
  __half2 *pair = managed<__half2>(1, __floats2half2_rn(0, 0));
  __nv_bfloat16 *one = managed<__nv_bfloat16>(2, __float2bfloat16(0));
  assembly<<<1, 4>>>(managed<float4>(4, {1, 2, 3, 4}), out, pair, one, 0);
  finish();
  EXPECT(out[3].x == 1 && out[3].z == 3);
  EXPECT(__high2float(*pair) == 8 && __bfloat162float(*one) == 2);
}
