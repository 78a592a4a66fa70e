//===- MachineAccess.h - The instructions of an access ----------*- C++ -*-===//
//
// Costs belong to machine instructions, and two steps that shape those come
// after all IR. The backend splits what one instruction cannot move. ptxas
// merges neighbouring shared accesses, in aligned windows of 16 bytes:
//
//   words used   load      store
//   all four     16        16
//   three        16        8 and 4
//   a half       8         8
//   two apart    4 and 4   4 and 4
//
// It narrows a vector load from global memory by the same table. It never
// merges accesses of 1 or 2 bytes. It lays static shared variables out in the
// order of their declarations, and aligns dynamic shared memory to 16 bytes.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_MACHINEACCESS_H
#define KERNPROOF_MODEL_MACHINEACCESS_H

#include <cstdint>
#include <vector>

namespace kernproof {

/// Bytes at a fixed distance from a base address.
struct Piece {
  int64_t Offset = 0;
  uint32_t Bytes = 0;
  uint32_t Tag = 0; ///< The caller's. A merged piece has the lowest.

  bool operator==(const Piece &) const = default;
};

/// The instructions for \p Whole, whose address is a multiple of \p Align. A
/// copy or a fill of a struct, as against a load or a store of a value, goes in
/// pieces of at most 8 bytes.
std::vector<Piece> splitAccess(Piece Whole, uint32_t Align, bool IsCopy);

/// The instructions, by offset, for a run of shared loads or of shared stores.
/// They are in one basic block, with no other shared store or barrier between
/// them, and their base is known to be a multiple of \p BaseAlign.
std::vector<Piece> mergeNeighbours(std::vector<Piece> Pieces,
                                   uint32_t BaseAlign, bool IsLoad);

} // namespace kernproof

#endif // KERNPROOF_MODEL_MACHINEACCESS_H
