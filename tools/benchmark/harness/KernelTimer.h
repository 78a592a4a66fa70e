//===- KernelTimer.h - Kernel durations from CUPTI --------------*- C++ -*-===//
//
// The GPU's own time stamps leave out launch gaps and copies, and name the
// variant that ran. CUPTI cannot share a process with compute-sanitizer, so the
// timer is a library of its own that is loaded on request.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_KERNELTIMER_H
#define KERNPROOF_KERNELTIMER_H

#include <functional>
#include <map>
#include <string>

struct KernelTime {
  long Launches = 0;
  double Microseconds = 0;
};

/// By the kernel's linker name.
using KernelTimes = std::map<std::string, KernelTime>;

/// Adds the kernels that \p Work runs, and waits for, to \p Times.
extern "C" void timeKernels(const std::function<void()> &Work,
                            KernelTimes &Times);

#endif // KERNPROOF_KERNELTIMER_H
