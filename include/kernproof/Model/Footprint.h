//===- Footprint.h - The bytes that one access reaches ----------*- C++ -*-===//

#ifndef KERNPROOF_MODEL_FOOTPRINT_H
#define KERNPROOF_MODEL_FOOTPRINT_H

#include "kernproof/Model/Evaluator.h"

#include <span>

namespace kernproof {

/// An access in one launch, for all threads: whenever it runs, there are values
/// of the atoms that satisfy the facts and give its offset. The first atoms are
/// the thread's ids.
struct Footprint {
  bool Runs = true; ///< False if it is known not to.
  LinearForm Offset = LinearForm::lost();
  Wide Bytes = 0; ///< At most.
  /// The offsets of the bytes that it may touch.
  Range Reach = {-Constraints::Infinity, Constraints::Infinity};
  std::vector<Range> Atoms;
  /// For a range of launches: the atoms after the ids that are the launch's own
  /// values, and so the same in all of its threads.
  uint32_t LaunchAtoms = 0;

  /// Bounds on a sum of atoms. Its first factor is positive.
  struct Fact {
    LinearForm Sum;
    Range Within;
  };
  std::vector<Fact> Facts;
};

/// \p LaunchValues are expressions that get the LaunchAtoms.
Footprint findFootprint(Evaluator &Eval, const LaunchRange &Of, const Access &A,
                        std::span<const ExprId> LaunchValues = {});

/// The offsets of bytes that \p A is certain to write, if it has no gaps and
/// its offset and guard are linear in the ids and in its loops' counts.
std::optional<Range> findCoveredBytes(const Summary &S, Evaluator &Eval,
                                      const LaunchRange &Of, const Access &A);

} // namespace kernproof

#endif // KERNPROOF_MODEL_FOOTPRINT_H
