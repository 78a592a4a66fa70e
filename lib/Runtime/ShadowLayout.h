//===- ShadowLayout.h - The shadow memory of one launch ---------*- C++ -*-===//
//
// One piece of device memory holds the TrackingState and its regions, which the
// host writes, and then all that starts as zeros: cells, witnesses and ledger.
// Each tracked element has one cell of 8 bytes.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_RUNTIME_SHADOWLAYOUT_H
#define KERNPROOF_LIB_RUNTIME_SHADOWLAYOUT_H

#include "kernproof/Model/TrackingABI.h"
#include "kernproof/Model/TrackingPlanner.h"
#include "kernproof/Runtime/Device.h"

#include <optional>

namespace kernproof {

/// Nothing if a cell has no room for the launch's thread numbers.
std::optional<CellFormat> chooseCellFormat(const Summary &S, const Launch &L);

/// From the start of each to its end.
using AddressRanges = std::map<uint64_t, uint64_t>;

class ShadowLayout {
public:
  /// \p Places is as for TrackingPlanner::plan(). A pointer from memory may
  /// point into any of \p Live.
  ShadowLayout(const Summary &S, const Launch &L, CellFormat Format,
               std::span<const AccessReach> Tracked,
               std::span<const BufferExtent> Places, const AddressRanges &Live,
               const Device &Where);

  uint64_t bytes() const { return Bytes; }
  /// What the memory must start with if it is at \p Base. Zeros follow.
  std::vector<char> header(uint64_t Base, Coincidences *Stored) const;

private:
  void placeGlobal(std::vector<ShadowRegion> Wanted);
  void placeShared(const Summary &S, const Launch &L,
                   std::span<const AccessReach> Tracked, const Device &Where);
  uint64_t reserve(uint64_t Count, uint64_t Size);

  TrackingState State = {};
  std::vector<ShadowRegion> OfAccess, Searched;
  uint64_t Cells = 0, Bytes = 0;
  // Offsets in the memory, for the State's members of the same names.
  uint64_t OfAccessAt = 0, SearchedAt = 0, CellsAt = 0, WitnessesAt = 0;
  uint64_t StampAt = 0, ThreadsAt = 0, WarpsAt = 0, BlocksAt = 0;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_RUNTIME_SHADOWLAYOUT_H
