//===- Benchmark.h - What a benchmark program is written with ---*- C++ -*-===//
//
// Each program is one file, so that its build time can be measured, and all are
// linked into one executable, so that CUDA starts once for each configuration.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_BENCHMARK_H
#define KERNPROOF_BENCHMARK_H

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

/// Ends the process unless \p Status is a success.
void check(cudaError_t Status);

/// One program at one size.
class Trial {
public:
  virtual ~Trial() = default;

  /// Picks the value for this trial's size.
  int size(int Small, int Large) const { return IsLarge ? Large : Small; }

  /// Times \p Work, which is repeated and must give the same result each time.
  virtual void measure(const std::function<void()> &Work) = 0;

  /// The self-check. A trial passes if it expected something and all of it
  /// held.
  void expect(bool Holds) { ++(Holds ? Right : Wrong); }
  void expectNear(double Got, double Wanted) {
    expect(std::abs(Got - Wanted) <= 1e-3 * (1 + std::abs(Wanted)));
  }

  /// A number below \p Limit. Every configuration sees the same sequence.
  int random(int Limit) {
    Seed = Seed * 6364136223846793005 + 1442695040888963407;
    return static_cast<int>((Seed >> 32) * Limit >> 32);
  }
  /// Numbers from -1 to 1.
  std::vector<float> randomFloats(size_t Count);
  std::vector<int> randomInts(size_t Count, int Limit);

protected:
  bool IsLarge = false;
  long Right = 0, Wrong = 0;

private:
  uint64_t Seed = 1;
};

/// An allocation on the device, which converts to its pointer.
template <typename T> class DeviceArray {
public:
  explicit DeviceArray(size_t Count) : Count(Count) {
    check(cudaMalloc(&Data, Count * sizeof(T)));
    clear();
  }
  explicit DeviceArray(const std::vector<T> &Host) : DeviceArray(Host.size()) {
    check(cudaMemcpy(Data, Host.data(), Count * sizeof(T),
                     cudaMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray &) = delete;
  ~DeviceArray() { cudaFree(Data); }

  T *get() const { return Data; }
  operator T *() const { return Data; }

  void clear(int Byte = 0) { check(cudaMemset(Data, Byte, Count * sizeof(T))); }
  void copyFrom(const DeviceArray &Other) {
    check(cudaMemcpy(Data, Other.Data, Count * sizeof(T),
                     cudaMemcpyDeviceToDevice));
  }
  std::vector<T> download() const {
    std::vector<T> Host(Count);
    check(cudaMemcpy(Host.data(), Data, Count * sizeof(T),
                     cudaMemcpyDeviceToHost));
    return Host;
  }

private:
  T *Data = nullptr;
  size_t Count;
};

inline int divUp(int A, int B) { return (A + B - 1) / B; }

bool registerProgram(const char *Name, void (*Body)(Trial &));

/// Defines a program, whose name must be that of its file.
#define BENCHMARK(NAME)                                                        \
  static void NAME##Body(Trial &);                                             \
  static const bool NAME##Registered = registerProgram(#NAME, NAME##Body);     \
  static void NAME##Body(Trial &trial)

/// Prints the host's time for a launch, and the device memory in use.
void measureOverheads();

#endif // KERNPROOF_BENCHMARK_H
