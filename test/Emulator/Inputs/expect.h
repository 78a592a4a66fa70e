// Self-checking scenarios: PROGRAM runs them all, PROGRAM NAME runs one.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include <cuda_runtime.h>

/// Holds on the host and on the device, where it fails the next OK().
#define EXPECT(condition)                                                      \
  do {                                                                         \
    if (!(condition)) {                                                        \
      printf("%s:%d: expected %s\n", __FILE__, __LINE__, #condition);          \
      giveUp();                                                                \
    }                                                                          \
  } while (0)

#define OK(call) EXPECT((call) == cudaSuccess)

__host__ __device__ inline void giveUp() {
#ifdef __CUDA_ARCH__
  __trap();
#else
  exit(3);
#endif
}

template <typename T> T *managed(size_t count, T value = {}) {
  T *data = nullptr;
  OK(cudaMallocManaged(&data, count * sizeof(T)));
  for (size_t i = 0; i != count; ++i)
    data[i] = value;
  return data;
}

inline void finish() {
  OK(cudaGetLastError());
  OK(cudaDeviceSynchronize());
}

struct Scenario {
  const char *name;
  void (*run)();
  bool fatal; ///< It ends the program or the context, so it runs only by name.
};

inline std::vector<Scenario> scenarios;

#define DEFINE_SCENARIO(name, fatal)                                           \
  static void name##Scenario();                                                \
  static auto name##Entry =                                                    \
      scenarios.emplace_back(Scenario{#name, name##Scenario, fatal});          \
  static void name##Scenario()
#define SCENARIO(name) DEFINE_SCENARIO(name, false)
#define FATAL_SCENARIO(name) DEFINE_SCENARIO(name, true)

int main(int argc, char **argv) {
  int ran = 0;
  for (const Scenario &scenario : scenarios) {
    if (argc > 1 ? strcmp(argv[1], scenario.name) != 0 : scenario.fatal)
      continue;
    scenario.run();
    if (!scenario.fatal)
      finish();
    ++ran;
  }
  printf("%d scenarios ran\n", ran);
  return ran == 0;
}
