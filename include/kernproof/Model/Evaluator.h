//===- Evaluator.h - Expressions for all threads at once --------*- C++ -*-===//
//
// Evaluates a summary's expressions for an arbitrary thread of a launch, under
// the conditions assumed so far. The launch's values are constants here, so
// nearly every index is a linear form over a few atoms: thread ids, block ids
// and iteration counts. Any other operation makes a new atom, with a range and
// with facts that tie it to its operands.
//
// Soundness rests on three rules.
//  - A form is only congruent to the machine's value, modulo 2^width. Before it
//    is extended, compared or divided, it is shown to lie in the signed or the
//    unsigned range, or else replaced by an atom that may be anything.
//  - A value is *poison* unless each no-wrap flag, shift amount and divisor
//    behind it is shown to be valid. Nothing is learnt from comparing poison.
//  - What is known about a loop is shown by induction over its iterations, with
//    everything known about the current iteration out of sight.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_EVALUATOR_H
#define KERNPROOF_MODEL_EVALUATOR_H

#include "kernproof/Model/Constraints.h"
#include "kernproof/Model/Launch.h"
#include "kernproof/Model/Summary.h"

#include <array>

namespace kernproof {

/// A set of launches.
struct LaunchRange {
  std::array<Range, 3> Grid, Block;
  Range DynamicShared;
  std::vector<Range> Scalars; ///< Signed.
  /// Of each buffer of kind Argument; they may be anything if this is empty.
  std::vector<uint64_t> Addresses;

  /// All launches that the hardware accepts.
  static LaunchRange any(const Summary &S);
  /// Becomes the set of \p L alone.
  void assign(const Launch &L);
};

/// A point at which the evaluator covered several cases at once, and could be
/// more precise if it were told which one holds.
struct Choice {
  /// A select, a minimum or maximum, a disjunction or a disequality, which have
  /// cases 0 and 1. Or a Recurrence, whose cases are its loop's iterations.
  ExprId At = NoId;
  uint32_t Case = 0;
};

class Evaluator {
public:
  /// The first atoms are threadIdx and blockIdx, as SpecialRegister numbers
  /// them.
  static constexpr AtomId IdAtoms = 6;

  /// \p S must outlive the evaluator.
  explicit Evaluator(const Summary &S);

  /// Forgets everything. \p Of must outlive the evaluation.
  void start(const LaunchRange &Of);

  /// The value of an expression as a signed or an unsigned integer, unless it
  /// may be poison or has no such form.
  std::optional<LinearForm> exact(ExprId Id, bool Signed);
  /// The truth of a condition, if it is the same whenever the assumptions hold.
  std::optional<bool> decide(ExprId Condition);
  void assume(ExprId Condition, bool Holds = true);
  bool isMultiple(const LinearForm &Form, int64_t Of);

  struct Mark {
    Constraints::Mark Known;
    uint32_t Values, Overwritten, Divisions;
  };
  Mark mark() const;
  /// Forgets what was assumed and evaluated since \p To.
  void rewind(const Mark &To);

  /// What of an address the evaluator depends on.
  static uint64_t classifyAddress(uint64_t Address);

  Constraints Known;
  /// Empty, or for each buffer NoId or the Address of an earlier one. Then a
  /// proof also depends on the distance between the two.
  std::vector<ExprId> Anchors;
  /// The cases to take for granted.
  std::vector<Choice> Chosen;
  /// The points met since start() for which Chosen has no case.
  std::vector<ExprId> Open;
  /// The Recurrences met since start() whose chosen iteration may be reached.
  std::vector<ExprId> Reached;

private:
  struct Value {
    LinearForm Form;
    bool Signed = false;   ///< Form is the value, read as signed.
    bool Unsigned = false; ///< Form is the value, read as unsigned.
    bool Poison = false;
  };
  struct Division {
    LinearForm Quotient, Remainder;
  };
  struct KnownDivision {
    LinearForm Dividend;
    int64_t Divisor;
    Division Result;
  };
  /// The loops that an expression varies with are numbered in First...Last.
  struct LoopSpan {
    LoopId First = NoId, Last = 0;
  };
  struct LoopFacts {
    LoopId LastNested = 0;
    std::vector<ExprId> Recurrences;
  };
  struct Carried;
  class Hypothetical;

  // Evaluator.cpp
  static Value poison() { return {.Poison = true}; }
  Value anything(unsigned Width, int64_t Multiple = 1);
  Value get(ExprId Id);
  void set(ExprId Id, const Value &V);
  void forget(ExprId Id);
  Value compute(ExprId Id);
  Value leaf(const Expr &E);
  Value special(SpecialRegister Register);
  Value address(BufferId Id);
  std::optional<uint32_t> choose(ExprId At);

  // EvaluatorArithmetic.cpp
  Value sumOrProduct(const Expr &E);
  LinearForm multiply(const LinearForm &A, const LinearForm &B);
  std::optional<LinearForm> powerOfTwo(const Expr &Shift);
  Division divide(const LinearForm &Dividend, int64_t Divisor);
  Division divideRest(const LinearForm &Rest, int64_t Divisor);
  Value quotientOrRemainder(const Expr &E);
  Value bitwise(const Expr &E);
  LinearForm mask(const LinearForm &X, int64_t Mask);

  // EvaluatorConditions.cpp
  std::optional<LinearForm> difference(ExprId A, ExprId B, bool Signed);
  std::optional<bool> compare(const Expr &E);
  std::optional<LinearForm> distance(const Expr &E);
  Value condition(const Expr &E);
  std::optional<bool> chooseArm(ExprId Id);
  bool assumeComparison(ExprId Id, bool Holds);
  bool assumeOrder(ExprId Low, ExprId High, bool Signed, bool Strict);
  void assumeEither(ExprId Id, bool Holds);
  Value minOrMax(ExprId Id);
  Value select(ExprId Id);

  // EvaluatorLoops.cpp
  void enterLoop(LoopId L);
  void hideIteration(LoopId L);
  void unroll(LoopId L, uint32_t Iterations);
  void boundByExitValue(LoopId L, ExprId Continue, const LinearForm &Count);
  void bind(Carried &Variable);
  bool checkInduction(LoopId L, std::vector<Carried> &Variables);
  bool checkStep(Carried &Variable);

  const Summary &S;
  const LaunchRange *Launches = nullptr;
  std::vector<LoopSpan> Spans;
  std::vector<LoopFacts> Loops;

  std::vector<uint32_t> Slots; ///< For each expression; into Values, or NoId.
  std::vector<Value> Values;
  std::vector<std::pair<ExprId, uint32_t>> Overwritten; ///< Slots, to undo.
  std::vector<KnownDivision> Divisions;
  unsigned Depth = 0;
  /// How many select arms and loop iterations are being tried out.
  unsigned Supposing = 0;
};

/// What is assumed while one of these lives is forgotten after it, and cases
/// chosen for the actual execution do not apply.
class Evaluator::Hypothetical {
public:
  explicit Hypothetical(Evaluator &E) : E(E), Before(E.mark()) {
    ++E.Supposing;
  }
  ~Hypothetical() {
    --E.Supposing;
    E.rewind(Before);
  }
  Hypothetical(const Hypothetical &) = delete;
  Hypothetical &operator=(const Hypothetical &) = delete;

private:
  Evaluator &E;
  Mark Before;
};

} // namespace kernproof

#endif // KERNPROOF_MODEL_EVALUATOR_H
