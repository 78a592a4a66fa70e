//===- Dependence.h - What an expression reads ------------------*- C++ -*-===//

#ifndef KERNPROOF_MODEL_DEPENDENCE_H
#define KERNPROOF_MODEL_DEPENDENCE_H

#include "kernproof/Model/Summary.h"

namespace kernproof {

/// The leaves below some expressions. A loop's variable depends on its start,
/// its update and the condition of its loop.
struct Dependence {
  Dependence() = default;

  /// Of \p Roots, which may be NoId, and the loops around \p Innermost.
  Dependence(const Summary &S, std::vector<ExprId> Roots,
             LoopId Innermost = NoId);

  /// Of all that decides whether and where \p A happens.
  Dependence(const Summary &S, const Access &A)
      : Dependence(S, {A.Offset, A.Bytes, A.Guard}, A.Loop) {}

  bool reads(SpecialRegister First, unsigned Axis = 0) const {
    return (Registers >> (static_cast<unsigned>(First) + Axis) & 1) != 0;
  }
  /// Whether the value can differ between threads along \p Axis of a block.
  bool readsThread(unsigned Axis) const {
    return reads(SpecialRegister::ThreadX, Axis) ||
           reads(SpecialRegister::Lane);
  }
  bool readsThread() const {
    return readsThread(0) || readsThread(1) || readsThread(2);
  }

  uint32_t Registers = 0; ///< A bit for each SpecialRegister.
  // Indices into the summary's tables, ascending.
  std::vector<uint32_t> Scalars, Addresses, Unknowns, Loops;
};

} // namespace kernproof

#endif // KERNPROOF_MODEL_DEPENDENCE_H
