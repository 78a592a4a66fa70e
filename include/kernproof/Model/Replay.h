//===- Replay.h - One thread's values in one launch -------------*- C++ -*-===//
//
// Evaluates a summary's expressions as the machine does. A value is absent if
// it depends on an Unknown that nobody bound, or if the budget has run out; a
// value that is present is exact.
//
// A loop that the caller has entered stays at the iteration that the caller
// chooses. Any other loop is run to its exit when one of its variables is read.
// Long loops are not stepped through: each expression has a *trend*, the number
// of iterations over which it is a straight line, and the replay jumps from the
// start of one such stretch to the next.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_REPLAY_H
#define KERNPROOF_MODEL_REPLAY_H

#include "kernproof/Model/Launch.h"
#include "kernproof/Model/Summary.h"

#include <functional>
#include <optional>

namespace kernproof {

/// A thread's place in a launch.
struct ThreadId {
  Dim3 Thread{0, 0, 0}, Block{0, 0, 0};

  bool operator==(const ThreadId &) const = default;
};

/// The threadIdx of thread number \p Index in a block of \p Shape.
constexpr Dim3 unflatten(uint64_t Index, Dim3 Shape) {
  return {static_cast<uint32_t>(Index % Shape.X),
          static_cast<uint32_t>(Index / Shape.X % Shape.Y),
          static_cast<uint32_t>(Index / Shape.X / Shape.Y)};
}

/// \p Innermost and the loops around it, outermost first. None for NoId.
std::vector<LoopId> loopNest(const Summary &S, LoopId Innermost);

/// For the next Span iterations, a value changes by Slope in each and does not
/// wrap. An absent value stays absent.
struct Trend {
  static constexpr uint64_t Forever = uint64_t{1} << 62;

  int64_t Slope = 0;
  uint64_t Span = Forever;
};

class Replay {
public:
  /// \p S and \p L must outlive the replay. \p Budget counts the expressions
  /// evaluated for each thread.
  Replay(const Summary &S, const Launch &L, uint64_t Budget = 1 << 20);

  /// Turns to another launch, which costs less than a new replay does.
  void restart(const Launch &Next);

  /// Starts afresh, outside all loops. Bound Unknowns stay bound.
  void setThread(const ThreadId &Id);

  /// Gives Summary::Unknowns[Index] one value in all iterations.
  void bind(uint32_t Index, std::optional<int64_t> Value);

  /// Sign-extended, so true is -1.
  std::optional<int64_t> value(ExprId Id);
  /// NoId holds.
  std::optional<bool> holds(ExprId Condition);
  Trend trend(ExprId Id, LoopId Along);

  /// Goes to iteration 0. The loops around this one must have been entered.
  void enter(LoopId Id);
  /// Moves an entered loop on, whether or not it would continue.
  void advance(LoopId Id, uint64_t Iterations = 1);
  /// Enters a loop and moves on to \p Iteration, or to the iteration that
  /// leaves if that is earlier. Tells whether the loop gets that far.
  std::optional<bool> reach(LoopId Id, uint64_t Iteration);
  /// Lets the loop run to its exit again.
  void leave(LoopId Id);
  uint64_t iteration(LoopId Id) const { return Loops[Id].Iteration; }

  /// What a visitor returns to end a search. It may otherwise return how many
  /// of the innermost loop's following iterations it need not see.
  static constexpr uint64_t Found = UINT64_MAX;

  /// Calls \p Visit in the iterations of \p Innermost and the loops around it,
  /// in order; once for NoId. A loop whose condition is absent is taken to
  /// continue. Returns whether \p Visit said Found, and then stays there.
  bool search(LoopId Innermost, const std::function<uint64_t()> &Visit);

  // Each of these is about the current thread.
  bool exhausted() const { return Remaining == 0; }
  uint64_t spent() const { return Budget - Remaining; }
  /// Whether a search has gone on in a loop whose condition was absent.
  bool guessed() const { return Guessed; }
  /// Whether any thread so far has broken a no-wrap flag, divided by zero or
  /// shifted too far. The optimiser need not have kept the machine's result.
  bool undefined() const { return Undefined; }

  const ThreadId &thread() const { return Current; }
  const Launch &launch() const { return *L; }
  const Summary &summary() const { return *S; }

private:
  /// What must change for a value to change.
  enum Scope : uint8_t { PerLaunch, PerThread, PerIteration };
  enum class Phase : uint8_t { Outside, Entered, Left, Lost };

  struct Slot {
    std::optional<int64_t> Value;
    Trend Line;
    uint64_t ValueEpoch = 0, LineEpoch = 0;
    Scope Varies = PerLaunch;
  };
  struct LoopState {
    Phase Now = Phase::Outside;
    uint64_t Iteration = 0;
    std::vector<uint32_t> Recurrences;
    std::vector<LoopId> Children;
  };

  std::optional<int64_t> evaluate(const Expr &E);
  std::optional<int64_t> special(SpecialRegister Register) const;
  std::optional<int64_t> recurrence(uint32_t Index);
  Trend computeTrend(ExprId Id, LoopId Along);
  Trend compareTrend(const Expr &E, bool Signed, LoopId Along);
  void moved(LoopId Id);
  void invalidate(Scope From);
  bool searchFrom(const std::vector<LoopId> &Nest, size_t Depth,
                  const std::function<uint64_t()> &Visit);

  const Summary *S;
  const Launch *L;
  uint64_t Budget, Remaining;
  ThreadId Current;
  bool Guessed = false, Undefined = false;
  uint64_t Clock = 1;
  uint64_t Epochs[3] = {1, 1, 1}; ///< For each Scope.
  uint64_t LineEpoch = 1;
  LoopId LineLoop = NoId;
  std::vector<Slot> Slots;
  std::vector<LoopState> Loops;
  std::vector<std::optional<int64_t>> Carried, Bound;
};

/// A thread at one iteration of each loop of a nest.
struct ThreadExample {
  ThreadId Id;
  std::vector<uint64_t> Iterations; ///< Of its loop nest, outermost first.

  /// Takes \p Thread there. Returns whether those iterations are reached.
  bool replay(Replay &Thread, LoopId Innermost) const;
};

} // namespace kernproof

#endif // KERNPROOF_MODEL_REPLAY_H
