//===- AllocationProbe.h - Has other code allocated? ------------*- C++ -*-===//
//
// The driver numbers the allocations of a process in sequence. So the id of a
// byte that is allocated now tells how many were made since the last such byte,
// by any code. If the runtime has seen them all, no address has changed hands
// behind its back. A driver that numbers them otherwise only makes it doubt.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_RUNTIME_ALLOCATIONPROBE_H
#define KERNPROOF_RUNTIME_ALLOCATIONPROBE_H

#include "kernproof/Runtime/Device.h"

#include <map>

namespace kernproof {

/// One thread may use it at a time.
class AllocationProbe {
public:
  /// A patched call has made the allocation with this id.
  void saw(uint64_t DriverId) { Seen += DriverId > LastId; }

  /// False only if every allocation since the last call was seen. The caller
  /// otherwise asks the driver \p Questions times; where that is cheaper than a
  /// probe, none is made. \p Where must be current.
  bool mayHaveMissedOne(const Device &Where, size_t Questions);

private:
  /// 0 if there is none to be had.
  uint64_t newId(const Device &Where);

  std::map<const Device *, CUmemoryPool> Pools;
  uint64_t LastId = 0, Seen = 0;
  size_t Asked = 0;
};

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_ALLOCATIONPROBE_H
