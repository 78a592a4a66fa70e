//===- IndexOverflow.h - Did a faulting index wrap? -------------*- C++ -*-===//
//
// The index is computed a second time in unbounded integers. It overflowed if
// a signed operation did, or if a later operation reads the wrapped bits as a
// number that differs from the unbounded one. Unsigned arithmetic that only
// dips below zero (`i - 1`), or whose result is then masked, shifted or reduced
// (a hash), is deliberate. So is whatever happens in 64 bits.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_INDEXOVERFLOW_H
#define KERNPROOF_MODEL_INDEXOVERFLOW_H

#include "kernproof/Model/Replay.h"

namespace kernproof {

struct IndexOverflow {
  ExprId Operation = NoId;
  LocationId Loc = NoId; ///< Of the operation if it has one, else the access's.
  unsigned Width = 32;
  int64_t Exact = 0;   ///< What the operation should have given,
  int64_t Wrapped = 0; ///< and what it gave.

  /// "the 32-bit multiplication wrapped: 2147483648 became -2147483648"
  std::string describe(const Summary &S) const;
};

/// The first operation that wrapped in the offset of access \p Id, in the
/// iterations that \p Thread is at.
std::optional<IndexOverflow> findOverflow(Replay &Thread, AccessId Id);

/// The value that a fault record gives for CheckSite::Witness.
struct WitnessValue {
  ExprId Unknown = NoId;
  int64_t Value = 0;
};

/// The same, for the iterations in which the access has \p Offset. Like
/// Access::Offset, that counts from the buffer's pointer.
std::optional<IndexOverflow> findOverflow(const Summary &S, const Launch &L,
                                          const ThreadId &Thread, AccessId Id,
                                          int64_t Offset,
                                          WitnessValue Witness = {});

} // namespace kernproof

#endif // KERNPROOF_MODEL_INDEXOVERFLOW_H
