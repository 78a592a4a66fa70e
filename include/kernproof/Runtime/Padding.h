//===- Padding.h - A gap after each allocation ------------------*- C++ -*-===//
//
// With a gap behind it, the end of one allocation is not the start of the next.
// A gap is free if the driver rounds the size up anyway. Otherwise it costs a
// unit of 512 bytes, or far more: the driver packs allocations into blocks of
// 2 MiB, so 1 MiB and a byte takes a whole block. Such gaps are paid for from
// an allowance, which starts at a few MiB and grows with each allocation.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_RUNTIME_PADDING_H
#define KERNPROOF_RUNTIME_PADDING_H

#include "kernproof/Model/DeviceState.h"

#include <algorithm>
#include <atomic>

namespace kernproof {

/// Safe in any thread.
class Padding {
public:
  /// Room for a pointer that is a little past one end or before the next start.
  static constexpr uint64_t Gap = 2 * AllocationTable::SeamBytes;
  static constexpr int64_t FirstAllowance = 6 << 20, AllowanceEach = 128;

  /// What an allocation of \p Size takes from the device, among many like it.
  static constexpr uint64_t footprint(uint64_t Size) {
    constexpr uint64_t Unit = 512, Block = 2 << 20;
    if (Size > Block / 2)
      return (Size + Block - 1) / Block * Block;
    return Block / (Block / ((Size + Unit - 1) / Unit * Unit));
  }

  /// How much to ask the driver for. \p Size is not 0.
  uint64_t reserve(uint64_t Size) {
    int64_t Left = Allowance += AllowanceEach;
    // A costly gap must leave enough for many cheap ones.
    if (Size > INT64_MAX || cost(Size) * 3 / 2 > std::max<int64_t>(Left, 0))
      return Size;
    Allowance -= cost(Size);
    return Size + Gap;
  }

  /// Undoes reserve().
  void giveBack(uint64_t Size, uint64_t Reserved) {
    Allowance += (Reserved == Size ? 0 : cost(Size)) - AllowanceEach;
  }

private:
  static constexpr int64_t cost(uint64_t Size) {
    return footprint(Size + Gap) - footprint(Size);
  }

  std::atomic<int64_t> Allowance = FirstAllowance;
};

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_PADDING_H
