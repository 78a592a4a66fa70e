//===- Process.h - When faults are reported, and how it ends ----*- C++ -*-===//
//
// Kernels post faults to host memory, and each patched call looks there as it
// returns. So no synchronisation is added, and the program halts at the latest
// when it next waits for the GPU.
//
// The program may also wait in code that was not patched, such as Python's. For
// that case a faulting thread keeps its kernel from finishing unless the host
// is in a patched call, and a thread of the runtime looks at the log a few
// times a second. It halts the program before the wait can return.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_RUNTIME_PROCESS_H
#define KERNPROOF_RUNTIME_PROCESS_H

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

namespace kernproof {

class Device;

/// While one exists, faulting kernels may finish. A checkpoint ends it.
class Attendance {
public:
  Attendance();
  ~Attendance();
  Attendance(const Attendance &) = delete;

private:
  Device *Newest;
};

/// Called once CUDA has started, so that the runtime's exit handler runs before
/// CUDA's own.
void watchProcess();

/// Runs \p Work, which may never end, in another thread. Returns whether it
/// ended within \p Limit.
bool finishesWithin(std::chrono::milliseconds Limit,
                    std::function<void()> Work);

/// Waits for \p Where and takes from it all that reports need.
void collectFrom(Device &Where);

/// Writes the reports and ends the process: Kernproof cannot do its job.
[[noreturn]] void giveUp(const std::string &Message);

/// Ends the process with no report: the options or the build are unusable.
[[noreturn]] void refuse(const std::string &Message);

/// The Check bits of the files that have been loaded.
uint8_t builtChecks();
void addBuiltChecks(uint8_t Checks);

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_PROCESS_H
