//===- Query.h - A question about some threads of a launch ------*- C++ -*-===//
//
// A query ranges over all the valid launches of a site in which the host's
// arithmetic does not overflow, and over one or more threads of that launch.
//
// Each loop of a thread has an iteration number k. That k is reached is
// weakened to "the loop continued at k - 1", which is the same thing for loops
// that count towards a bound. Products of variables are weakened too. So
// "impossible" is a proof, while an example is a candidate for a Replay to
// confirm.
//
// The solver's limit counts its own steps, not time, so answers repeat.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_CHECK_QUERY_H
#define KERNPROOF_CHECK_QUERY_H

#include "kernproof/Check/Terms.h"
#include "kernproof/Check/Witness.h"
#include "kernproof/Model/LaunchSite.h"
#include "kernproof/Model/Replay.h"

#include <memory>
#include <unordered_map>

namespace kernproof {

enum class Answer : uint8_t { Impossible, Possible, GaveUp };

/// One for each file and host thread. It remembers its answers.
class Solver {
public:
  Solver();

  /// Grants the steps for the questions about one kernel. Those that are not
  /// for its accesses are divided by \p Thrift.
  void refill(const Summary &Kernel, unsigned Thrift = 1);
  /// Grants more, for one of its launch sites or for a fault that was found.
  void grant(const Summary &Kernel);
  /// Pays for work on questions outside the solver, in expressions handled.
  void charge(int64_t Expressions);
  /// From now on it gives up on each new question.
  bool exhausted() const { return StepsLeft <= 0; }

  z3::context &context() { return Context; }
  /// Fills \p Model, if it is given and the answer is Possible.
  Answer check(const z3::expr &Formula, std::optional<z3::model> *Model);

  /// For questions that are asked past the steps. Each proof earns another.
  int QuickTriesLeft = 0;

private:
  int64_t stepsTaken() const;

  z3::context Context;
  z3::solver Core;
  int64_t StepsLeft = 0, Taken = 0;
  unsigned Divisor = 1;
  int GivenUp = 0, GivenUpInFile = 0;
  std::unordered_map<unsigned, std::pair<z3::expr, Answer>> Known;
};

struct Example {
  std::vector<int64_t> Inputs; ///< For LaunchSite::instantiate().
  std::vector<ThreadExample> Threads;

  /// Nothing unless the launch is valid and has these threads, as the solver
  /// may have been wrong about a product.
  std::optional<Instance> launch(const Summary &S,
                                 const LaunchSite &Site) const;
};

class Query;

/// Any thread of the launch, at any reached iteration of one loop nest. Other
/// loops have run to their exits.
class SymbolicThread {
public:
  /// Read as signed. The value of a condition is a Boolean.
  Term value(ExprId Id);
  z3::expr holds(ExprId Condition);
  /// Whether \p Guard is undefined, or holds while one of \p Values is, or the
  /// condition of a loop around them is.
  z3::expr undefined(ExprId Guard, std::initializer_list<Term> Values);

  /// Knows of \p Condition from now on only that it is never undefined, and
  /// that it implies \p Implied.
  void abridge(ExprId Condition, ExprId Implied);

  /// Makes a new thread the one at \p Place along \p Axis of the whole grid, or
  /// else the nearest.
  void putAt(unsigned Axis, const Term &Place);

  const z3::expr &threadIdx(unsigned Axis) const { return Ids[Axis].Value; }
  const z3::expr &blockIdx(unsigned Axis) const { return Ids[3 + Axis].Value; }
  /// The thread's number in its block.
  Term flatIdx();
  const z3::expr &iteration(LoopId Id) { return counter(Id).Value; }

private:
  friend Query;

  SymbolicThread(Query &Owner, LoopId Innermost);
  /// The same thread as \p Base, but at \p Iteration of loop \p Moved.
  SymbolicThread(SymbolicThread &Base, LoopId Moved, const Term &Iteration);

  const Term &term(ExprId Id);
  Term encode(const Expr &E);
  Term special(SpecialRegister Register);
  Term recurrence(const Expr &E);
  std::optional<Term> geometric(const Expr &E, const Term &Iteration);
  const Term &counter(LoopId Id);
  SymbolicThread &previous(LoopId Id);
  bool isMoved(LoopId Id) const;
  bool moves(ExprId Id);
  void constrain(LoopId Id);

  Query &Owner;
  const Summary &S;
  TermBuilder &Terms;
  std::vector<LoopId> Nest;
  bool InEveryLoop = false;
  SymbolicThread *Base = nullptr;
  LoopId Moved = NoId;
  std::vector<Term> Ids;
  std::unordered_map<ExprId, Term> Encoded;
  std::unordered_map<ExprId, bool> Moves;
  std::map<LoopId, Term> Counters;
  std::map<LoopId, SymbolicThread *> Previous;
};

class Query {
public:
  /// If \p Fixed is not empty, it gives all the site's inputs their values.
  Query(Solver &Engine, const Summary &Kernel, const LaunchSite &Site,
        Arithmetic Mode, std::span<const int64_t> Fixed = {});

  SymbolicThread &addThread(LoopId Innermost);
  /// One that is at any reached iteration of every loop.
  SymbolicThread &addThreadAnywhere();

  TermBuilder &terms() { return Terms; }
  /// One of the site's expressions, read as signed.
  Term hostValue(ExprId Id);
  const Term &gridDim(unsigned Axis) const { return Geometry[3 + Axis]; }
  const Term &blockDim(unsigned Axis) const { return Geometry[Axis]; }
  const Term &dynamicShared() const { return Geometry[6]; }
  /// Of offset 0 of a buffer. Pointers into one allocation lie as they should.
  Term address(BufferId Id);
  /// Where \p Offset of a buffer lies in its allocation or variable,
  /// and the size of that. It is 0 for memory that may not be touched.
  struct Placement {
    Term Start, Size;
  };
  Placement place(BufferId Id, const Term &Offset);

  /// \p Goals, less the cases that a quick prover rules out: see Elimination.h.
  std::vector<z3::expr> prune(std::vector<z3::expr> Goals);
  Answer check(const z3::expr &Goal);
  /// A launch and threads for which \p Goal holds.
  std::optional<Example> findExample(const z3::expr &Goal);
  /// One in which the inputs \p Sizes are positive, or 0 for a counter, and as
  /// small as the solver can make them.
  std::optional<Example> findSmallExample(const z3::expr &Goal,
                                          std::span<const uint32_t> Sizes);
  /// Whether each of \p Sizes is as findSmallExample() wants, up to \p Limit.
  z3::expr areSizes(std::span<const uint32_t> Sizes, int64_t Limit = INT64_MAX);

private:
  friend SymbolicThread;

  const Term &hostTerm(ExprId Id);
  SymbolicThread &adopt(SymbolicThread *Thread);
  const z3::expr_vector &facts();
  z3::expr withFacts(const z3::expr &Goal);

  Solver &Engine;
  const Summary &Kernel;
  const LaunchSite &Site;
  TermBuilder Terms;
  std::vector<Term> Inputs, Geometry;
  std::unordered_map<ExprId, Term> HostTerms;
  std::map<BufferId, Term> Addresses;
  std::vector<std::unique_ptr<SymbolicThread>> Threads;
  /// Loops that have a counter, but not yet its constraints.
  std::vector<std::pair<SymbolicThread *, LoopId>> Unconstrained;
};

} // namespace kernproof

#endif // KERNPROOF_CHECK_QUERY_H
