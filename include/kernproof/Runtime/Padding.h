//===- Padding.h - A gap after each allocation ------------------*- C++ -*-===//
//
// With a gap behind it, the end of one allocation is not the start of the next.
// But the driver packs allocations into blocks of 2 MiB, where a few more bytes
// can cost far more: 1 MiB and a byte takes a whole block. So an allocation is
// padded if that costs at most one more unit of 512 bytes, and otherwise only
// while a small allowance lasts.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_RUNTIME_PADDING_H
#define KERNPROOF_RUNTIME_PADDING_H

#include "kernproof/Model/DeviceState.h"

#include <atomic>

namespace kernproof {

class Padding {
public:
  /// Room for a pointer that is a little past one end or before the next start.
  static constexpr uint64_t Gap = 2 * AllocationTable::SeamBytes;
  static constexpr uint64_t Unit = 512, Block = 2 << 20;

  /// What an allocation of \p Size takes from the device, among many like it.
  static constexpr uint64_t footprint(uint64_t Size) {
    if (Size > Block / 2)
      return (Size + Block - 1) / Block * Block;
    return Block / (Block / ((Size + Unit - 1) / Unit * Unit));
  }

  /// How much to ask the driver for. \p Size is not 0.
  uint64_t reserve(uint64_t Size) {
    if (Size > UINT64_MAX / 2)
      return Size;
    int64_t Cost = charge(Size);
    if (Cost == 0 || Allowance.fetch_sub(Cost) >= Cost)
      return Size + Gap;
    Allowance += Cost;
    return Size;
  }

  /// Undoes reserve().
  void giveBack(uint64_t Size, uint64_t Reserved) {
    if (Reserved != Size)
      Allowance += charge(Size);
  }

private:
  static constexpr int64_t charge(uint64_t Size) {
    uint64_t Growth = footprint(Size + Gap) - footprint(Size);
    return Growth <= Unit + Unit / 16 ? 0 : Growth;
  }

  std::atomic<int64_t> Allowance = 2 * Block;
};

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_PADDING_H
