//===- AddressIndex.h - A flat hash table by address ------------*- C++ -*-===//

#ifndef KERNPROOF_RUNTIME_ADDRESSINDEX_H
#define KERNPROOF_RUNTIME_ADDRESSINDEX_H

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace kernproof {

/// Maps addresses other than 0 to pointers. A look-up costs one cache miss,
/// which can be started early; std::unordered_map costs three in a row.
template <typename T> class AddressIndex {
public:
  T *find(uint64_t Address) const { return Slots[slotOf(Address)].Value; }
  void prefetch(uint64_t Address) const {
    __builtin_prefetch(&Slots[home(Address)]);
  }

  /// A null \p Value removes the address.
  void set(uint64_t Address, T *Value) {
    Slot &S = Slots[slotOf(Address)];
    Taken += S.Address == 0;
    S = {Address, Value};
    if (2 * Taken > Slots.size())
      rebuild();
  }

private:
  struct Slot {
    uint64_t Address = 0;
    T *Value = nullptr;
  };
  static constexpr size_t FewestSlots = 256;

  size_t home(uint64_t Address) const {
    return Address * 0x9E3779B97F4A7C15 >> (std::countl_zero(Slots.size()) + 1);
  }

  size_t slotOf(uint64_t Address) const {
    size_t Index = home(Address);
    while (Slots[Index].Address != Address && Slots[Index].Address != 0)
      Index = (Index + 1) & (Slots.size() - 1);
    return Index;
  }

  void rebuild() {
    std::vector<Slot> Old = std::move(Slots);
    std::erase_if(Old, [](const Slot &S) { return !S.Value; });
    Taken = Old.size();
    Slots.assign(std::max(std::bit_ceil(3 * Taken), FewestSlots), {});
    for (const Slot &S : Old)
      Slots[slotOf(S.Address)] = S;
  }

  std::vector<Slot> Slots = std::vector<Slot>(FewestSlots);
  size_t Taken = 0;
};

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_ADDRESSINDEX_H
