//===- Certainty.cpp - Does every launch of a site fault? -----------------===//
//
// A fault that was seen for some inputs is an error if no inputs avoid it. That
// is asked of a few candidate threads, whose places are given in terms of the
// inputs: can all of them escape?
//
//===----------------------------------------------------------------------===//

#include "Bounds.h"

#include <algorithm>

using namespace kernproof;

/// The arguments that an index is likely to run up to.
static std::span<const uint32_t> limitsOf(const Dependence &Reads) {
  constexpr size_t MaxLimits = 3;
  return std::span(Reads.Scalars)
      .first(std::min(Reads.Scalars.size(), MaxLimits));
}

/// The candidates are the first thread, the last, the one that was \p Seen to
/// fault, and those just below an argument.
bool BoundsCheck::alwaysFaults(AccessId Id, const Witness &Seen) const {
  const Access &A = S.Accesses[Id];
  const Dependence All = Reads.of(A), Looping = Reads.of({}, A.Loop);
  if (!All.Unknowns.empty() || Engine.exhausted())
    return false;
  // A later iteration will do only if every thread of every launch reaches it.
  const bool SameLoops =
      Looping.Registers == 0 && Site.inputsOf(Site.feeding(Looping)).empty();
  const ThreadExample &Where = Seen.Fault.Where;

  Query Q(Engine, S, Site, Arithmetic::Ideal);
  TermBuilder &Terms = Q.terms();
  z3::expr Escapes = Engine.context().bool_val(true);
  const auto Candidate = [&](auto Place) {
    SymbolicThread &Thread = Q.addThread(A.Loop);
    for (unsigned Axis = 0; Axis != 3; ++Axis)
      Thread.putAt(Axis, Place(Axis));
    for (size_t Depth = 0; LoopId Around : loopNest(S, A.Loop))
      Terms.assume(Thread.iteration(Around) ==
                   Terms.number(SameLoops ? Where.Iterations[Depth++] : 0));
    Escapes = both(Escapes, negation(attempt(Q, Thread, Id).Faults));
  };
  Candidate([&](unsigned) { return Terms.constant(0); });
  Candidate([&](unsigned) { return Terms.constant(INT64_MAX); });
  Candidate([&](unsigned Axis) {
    const int64_t Width = Seen.Failing.Values.Block[Axis];
    return Terms.constant(Where.Id.Block[Axis] * Width + Where.Id.Thread[Axis]);
  });
  for (uint32_t Index : limitsOf(All))
    Candidate([&](unsigned Axis) {
      return Axis ? Terms.constant(0)
                  : Terms.add(Q.hostValue(Site.Scalars[Index]),
                              Terms.constant(-1));
    });
  return Q.check(Escapes) == Answer::Impossible;
}

/// In a grid-stride loop, the candidates are the threads and iterations whose
/// turn it is at an argument, and just below it.
bool BoundsCheck::strideAlwaysFaults(AccessId Id) const {
  const Access &A = S.Accesses[Id];
  const Dependence All = Reads.of(A);
  if (A.Loop == NoId || S.Loops[A.Loop].Parent != NoId ||
      !All.reads(SpecialRegister::GridDimX) || !All.Unknowns.empty() ||
      Engine.exhausted())
    return false;

  const auto FaultsAt = [&](uint32_t Limit, int Below) {
    Query Q(Engine, S, Site, Arithmetic::Ideal);
    TermBuilder &Terms = Q.terms();
    const Term Element =
        Terms.subtract(Q.hostValue(Site.Scalars[Limit]), Terms.constant(Below));
    const Term Stride = Terms.multiply(Q.gridDim(0), Q.blockDim(0));
    const auto [Turn, Place] = Terms.divideDown(Element, Stride);
    SymbolicThread &Thread = Q.addThread(A.Loop);
    for (unsigned Axis = 0; Axis != 3; ++Axis)
      Thread.putAt(Axis, Axis ? Terms.constant(0) : Place);
    const Attempt One = attempt(Q, Thread, Id);
    // It escapes by leaving the loop before its turn, or by being right then.
    const z3::expr &Now = One.Thread.iteration(A.Loop);
    const z3::expr Leaves =
        negation(One.Thread.holds(S.Loops[A.Loop].Continue));
    return Q.check((Element.Value < 0 && Now == 0 && !One.Faults) ||
                   (Now < Turn.Value && Leaves) ||
                   (Now == Turn.Value && !One.Faults)) == Answer::Impossible;
  };
  return std::ranges::any_of(limitsOf(All), [&](uint32_t Limit) {
    return FaultsAt(Limit, 0) || FaultsAt(Limit, 1);
  });
}
