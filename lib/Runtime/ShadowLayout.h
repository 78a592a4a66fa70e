//===- ShadowLayout.h - The shadow memory of one launch ---------*- C++ -*-===//
//
// One piece of device memory holds the TrackingState and its regions, which the
// host writes, and then all that starts as zeros: cells, witnesses and ledger.
// Each tracked element has one cell of 8 bytes. The cells of shared arrays are
// in shared memory instead, where they fit.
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

/// Of one block, static and dynamic.
uint64_t sharedBytes(const Summary &S, const Launch &L);
/// The blocks that can run at once, if registers are no limit.
uint64_t mostResidentBlocks(const Summary &S, const Launch &L,
                            const Device &Where);

/// From the start of each to its end.
using AddressRanges = std::map<uint64_t, uint64_t>;

class ShadowLayout {
public:
  /// \p Places is as for TrackingPlanner::plan(). A pointer from memory may
  /// point into any of \p Live. Cells may take \p SpareShared bytes of each
  /// block's shared memory.
  ShadowLayout(const Summary &S, const Launch &L, CellFormat Format,
               std::span<const AccessReach> Tracked,
               std::span<const BufferExtent> Places, const AddressRanges &Live,
               const Device &Where, uint64_t SpareShared);

  uint64_t bytes() const { return Bytes; }
  /// What the launch needs beyond the program's dynamic shared memory.
  uint64_t extraShared() const { return ExtraShared; }
  /// What the memory must start with if it is at \p Base. Zeros follow.
  std::vector<char> header(uint64_t Base, const TrackingState &Idle) const;
  /// Writes the RaceParameters and what follows them, over zeros.
  void writeParameters(uint64_t Base, std::span<uint64_t> Words) const;

private:
  void placeGlobal(std::span<const BufferExtent> Places,
                   const AddressRanges &Live);
  void placeShared(const Launch &L);
  uint64_t reserve(uint64_t Count, uint64_t Size);
  ShadowRegion at(uint64_t Base, ShadowRegion Global) const;

  const Summary &S;
  std::span<const AccessReach> Tracked;
  TrackingState State = {};
  RaceParameters Parameters;
  /// Their Cells count from the first cell.
  std::vector<ShadowRegion> OfBuffer, Searched;
  uint64_t GlobalCells = 0, Bytes = 0, ExtraShared = 0;
  // Offsets in the memory, or 0, for the members of the same names.
  uint64_t SearchedAt = 0, CellsAt = 0, SlotsAt = 0, WitnessesAt = 0;
  uint64_t BoardAt = 0, ThreadsAt = 0, WarpsAt = 0, BlocksAt = 0;
  uint64_t ReceiptsAt = 0;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_RUNTIME_SHADOWLAYOUT_H
