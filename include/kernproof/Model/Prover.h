//===- Prover.h - Shows that accesses are in bounds -------------*- C++ -*-===//
//
// Accesses are first tried quickly, sharing the work on their common guards.
// One that resists is tried again on its own with the thorough search, and then
// case by case over the evaluator's choices. Past a budget it is not proved.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_PROVER_H
#define KERNPROOF_MODEL_PROVER_H

#include "kernproof/Model/Evaluator.h"

#include <span>

namespace kernproof {

enum class Effort : uint8_t { Quick, Thorough };

class Prover {
public:
  /// The evaluator's steps for one try at one access.
  static constexpr int64_t QuickSteps = 4'000;
  static constexpr int64_t ThoroughSteps = 60'000;
  /// The steps for all thorough tries of one launch.
  static constexpr int64_t LaunchSteps = 1'000'000;

  /// \p S must outlive the prover. \p Anchors are as in Evaluator.
  explicit Prover(const Summary &S, std::vector<ExprId> Anchors = {})
      : S(S), Eval(S) {
    Eval.Anchors = std::move(Anchors);
  }

  /// Turns to one launch, which must outlive the proofs.
  void start(const Launch &L);
  /// Turns to a set of launches. Without \p Buffers, no access to a buffer of
  /// kind Argument is in bounds.
  void start(const LaunchRange &Of, std::span<const BufferExtent> Buffers = {});

  /// Whether the access is aligned and in bounds whenever it runs. It is
  /// quickest to ask in the order of the summary.
  bool proveAccess(AccessId Id, Effort Limit = Effort::Thorough);
  bool proveAssumption(const Assumption &A);

  /// For each buffer of kind Argument, an extent that is large enough for all
  /// proofs since start(). Begin > End if none of them touches it.
  std::span<const BufferExtent> needed() const { return Needed; }

private:
  template <typename Goal> bool prove(ExprId Guard, Effort Limit, Goal Holds);
  template <typename Goal>
  bool proveByCases(ExprId Guard, Goal Holds, unsigned Splits);
  void restart();
  void enter(ExprId Guard);
  bool isInBounds(const Access &A);

  const Summary &S;
  Evaluator Eval;
  LaunchRange Launches;
  std::span<const BufferExtent> Buffers;
  std::vector<BufferExtent> Needed;
  int64_t StepsLeft = 0;
  /// The guards that are assumed, each the first operand of the next.
  std::vector<std::pair<ExprId, Evaluator::Mark>> Entered;
  std::vector<ExprId> Chain;
};

} // namespace kernproof

#endif // KERNPROOF_MODEL_PROVER_H
