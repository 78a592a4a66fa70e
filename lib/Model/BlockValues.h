//===- BlockValues.h - Expressions for each thread of a block ---*- C++ -*-===//

#ifndef KERNPROOF_LIB_MODEL_BLOCKVALUES_H
#define KERNPROOF_LIB_MODEL_BLOCKVALUES_H

#include "kernproof/Model/Launch.h"
#include "kernproof/Model/Summary.h"

#include <set>

namespace kernproof {

/// A value for each thread, or one for all.
struct PerThread {
  static constexpr int64_t Unknown = INT64_MIN;

  std::vector<int64_t> Values;

  int64_t operator[](uint32_t Thread) const {
    return Values[Values.size() == 1 ? 0 : Thread];
  }
  bool isUnknown() const { return Values.size() == 1 && Values[0] == Unknown; }
};

/// Evaluates for any block of a launch, in the iterations that the caller sets.
class BlockValues {
public:
  /// Only the loop variables that \p Indices depend on get values.
  BlockValues(const Summary &S, const Launch &L, std::vector<ExprId> Indices);

  const PerThread &get(ExprId Id);
  /// Settles a condition that no loop changes, before anything is asked.
  void suppose(ExprId Condition, bool Holds) {
    Known[Condition] = {{-int64_t{Holds}}};
  }

  /// Whether any variable of the loop has values.
  bool isFollowed(LoopId Id) const { return !Variables[Id].empty(); }
  bool variesWith(ExprId Id, LoopId Along) const {
    return Loops[Id] >> Along % 64 & 1;
  }
  void enter(LoopId Id);
  /// Takes the threads in \p Continuing to the next iteration.
  void advance(LoopId Id, const std::vector<bool> &Continuing);
  void forget(LoopId Id);

  std::set<uint32_t> ScalarsRead;
  int64_t Steps = 0; ///< Counts the values computed.

private:
  PerThread compute(const Expr &E);
  PerThread special(SpecialRegister Register) const;
  void assign(LoopId Id, std::vector<PerThread> Values);

  const Summary &S;
  const Launch &L;
  uint32_t Threads;
  std::vector<PerThread> Known;   ///< For each expression; empty until asked.
  std::vector<uint64_t> Loops;    ///< For each, a bit for each loop it reads.
  std::vector<bool> Hopeless;     ///< For each, that no thread knows it.
  std::vector<PerThread> Carried; ///< For each recurrence.
  std::vector<std::vector<uint32_t>> Variables; ///< For each loop.
  std::vector<ExprId> Varying; ///< Those known now that read a loop.
};

} // namespace kernproof

#endif // KERNPROOF_LIB_MODEL_BLOCKVALUES_H
