//===- API.h - CUDA's declarations, exported --------------------*- C++ -*-===//

#ifndef KERNPROOF_EMULATOR_RUNTIME_API_H
#define KERNPROOF_EMULATOR_RUNTIME_API_H

#pragma GCC visibility push(default)
#include <cuda.h>
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include <pthread.h>

/// For entry points that no public header declares.
#define KERNPROOF_CPU_EXPORT extern "C" __attribute__((visibility("default")))

namespace kernproof::cpu {

/// Notes a failure for cudaGetLastError(), and returns it.
cudaError_t record(cudaError_t Error);

/// Answers a query through its out-parameter.
template <typename T, typename U> cudaError_t answer(T *Out, const U &Value) {
  if (!Out)
    return record(cudaErrorInvalidValue);
  *Out = static_cast<T>(Value);
  return cudaSuccess;
}

/// The one T of the process. It is never destroyed, because programs call CUDA
/// from their own static destructors.
template <typename T> T &immortal() {
  static T *Instance = new T;
  return *Instance;
}

/// The calling thread's T. Unlike a thread_local, the main thread's outlives
/// static destructors.
template <typename T> T &perThread() {
  static const pthread_key_t Key = [] {
    pthread_key_t Made = 0;
    pthread_key_create(&Made, [](void *Old) { delete static_cast<T *>(Old); });
    return Made;
  }();
  auto *Own = static_cast<T *>(pthread_getspecific(Key));
  if (!Own)
    pthread_setspecific(Key, Own = new T);
  return *Own;
}

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_RUNTIME_API_H
