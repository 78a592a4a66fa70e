//===- Constraints.h - Bounds of linear forms -------------------*- C++ -*-===//
//
// A stack of atoms, each with a range, and of facts, each a form that is known
// not to be negative.
//
// The bound of a form F starts as its largest value over the atoms' ranges. For
// a fact G and any y >= 0, F <= F + y * G, and a y that cancels an atom often
// gives a smaller bound. So each bound is a certificate from the dual of the
// linear program, and is right however the search found it. The quick search
// takes only steps that help at once; the thorough one first takes a few
// others.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_CONSTRAINTS_H
#define KERNPROOF_MODEL_CONSTRAINTS_H

#include "kernproof/Model/LinearForm.h"

#include <cstddef>
#include <vector>

namespace kernproof {

class Constraints {
public:
  /// Larger than any form, and the bound of one that is lost.
  static constexpr Wide Infinity = Wide{1} << 126;

  /// A form for a new variable in \p R: a constant if \p R is one point, and
  /// lost if \p R needs more than 64 bits.
  LinearForm variable(Range R);
  /// The same, for a variable that is a multiple of \p Multiple.
  LinearForm variable(Range R, int64_t Multiple) {
    return variable(
               {-floorDivide(-R.Lo, Multiple), floorDivide(R.Hi, Multiple)}) *
           Multiple;
  }
  /// The same, but an atom even for one point.
  AtomId addAtom(int64_t Lo, int64_t Hi);
  size_t atoms() const { return Atoms.size(); }
  Range rangeOf(AtomId Atom) const { return {Atoms[Atom].Lo, Atoms[Atom].Hi}; }

  /// Adds the fact that \p Form >= 0.
  void assume(const LinearForm &Form);
  void assumeWithin(const LinearForm &Form, Range R);
  const std::vector<LinearForm> &facts() const { return Facts; }
  /// Narrows the atoms by each fact again, now that others are narrower.
  void propagate();
  void contradict() { Contradictory = true; }
  /// Whether a contradiction has shown. Then every bound holds.
  bool isContradictory() const { return Contradictory; }
  /// Looks harder for one.
  bool refute();

  /// The range of \p Form from the atoms' ranges alone.
  Range interval(const LinearForm &Form) const;
  /// An upper bound of \p Form. The search stops once it is at most \p Goal.
  Wide upper(const LinearForm &Form, Wide Goal);
  Wide lower(const LinearForm &Form, Wide Goal) { return -upper(-Form, -Goal); }
  /// As tight a range as the quick search finds.
  Range bounds(const LinearForm &Form);
  bool isWithin(const LinearForm &Form, Range R);
  bool isNonNegative(const LinearForm &Form) {
    return isWithin(Form, {0, Infinity - 1});
  }

  struct Mark {
    uint32_t Atoms, Narrowed, Facts;
    bool Contradictory;
  };
  Mark mark() const;
  /// Forgets all that was added since \p To.
  void rewind(const Mark &To);

  bool Thorough = false;
  /// Work counts this down, and searches stop when it is not positive.
  int64_t Steps = 0;

private:
  struct AtomRange {
    int64_t Lo, Hi;
  };
  /// F / Scale bounds the form that was asked about.
  struct Certificate {
    LinearForm F;
    int64_t Scale;
    uint64_t UsedFacts;
  };

  Wide maximum(const LinearForm &Form) const;
  Wide boundOf(const Certificate &C) const;
  Wide search(const LinearForm &Form, Wide Goal, bool Detours);
  template <typename Visitor>
  bool anyStep(const Certificate &From, Visitor Visit);
  Wide descend(Certificate From, Wide Goal);
  Wide explore(const Certificate &From, Wide Goal, unsigned Detours);
  bool narrowBy(const LinearForm &Form);
  void narrow(AtomId Atom, Range To);

  std::vector<AtomRange> Atoms;
  std::vector<std::pair<AtomId, AtomRange>> Narrowed; ///< To undo.
  std::vector<LinearForm> Facts;
  bool Contradictory = false;
};

} // namespace kernproof

#endif // KERNPROOF_MODEL_CONSTRAINTS_H
