//===- Premises.cpp - What a race on data takes for granted ---------------===//

#include "Premises.h"

#include "kernproof/Model/Barriers.h"

using namespace kernproof;

static constexpr unsigned MaxTested = 64;

/// Whether \p Condition is arithmetic on loads, one of them the thread's own.
static bool testsOwnData(const SampledLaunch &In, ExprId Condition) {
  bool IsOwn = false;
  for (uint32_t Index : Dependence(In.S, {Condition}).Unknowns) {
    const std::vector<AccessId> &Loads = In.Facts.Origins[Index].Loads;
    if (Loads.empty())
      return false;
    for (AccessId Id : Loads)
      IsOwn |= In.Reads.of({In.S.Accesses[Id].Offset}).readsThread();
  }
  return IsOwn;
}

static bool usuallyHolds(const SampledLaunch &In, ExprId Condition) {
  const Expr *E = &In.S.Exprs[Condition];
  const bool IsNegated =
      E->Kind == Op::Xor && In.S.Exprs[E->B].Kind == Op::Constant;
  if (IsNegated)
    E = &In.S.Exprs[E->A];
  if (E->Kind != Op::Unknown)
    return E->isComparison() && E->Kind != (IsNegated ? Op::Ne : Op::Eq);
  const KernelFacts::Origin &From = In.Facts.Origins[E->Value];
  return From.IsComparison && From.Rarely != !IsNegated;
}

static Premise findTest(const SampledLaunch &In, const Access &A) {
  Premise P;
  for (ExprId Condition : guardOf(In.S, A))
    if (!In.Reads.readsData(Condition))
      P.Rest.push_back(Condition);
    else if (P.Subject.size() < 4 && testsOwnData(In, Condition))
      P.Subject.push_back(Condition);
    else
      return {};
  if (P.Subject.empty())
    return {};
  P.Kind = P.Subject.size() == 1 && usuallyHolds(In, P.Subject.front())
               ? Premise::UsualTest
               : Premise::RareTest;
  return P;
}

static Premise findTicket(const SampledLaunch &In, const Access &A) {
  const Summary &S = In.S;
  const std::vector<uint32_t> Data = Dependence(S, A).Unknowns;
  const AccessId From = Data.size() == 1 ? S.Unknowns[Data[0]].From : NoId;
  if (From == NoId)
    return {};
  const Access &Counter = S.Accesses[From];
  const Dependence Place = In.Reads.of({Counter.Offset});
  const bool IsOnlyUse = std::ranges::none_of(S.Accesses, [&](const Access &B) {
    return &B != &Counter && B.Buffer == Counter.Buffer;
  });
  if (Counter.Kind != Operation::Atomic || Counter.Value == NoId ||
      Counter.Loop != NoId || Place.Registers != 0 || !IsOnlyUse)
    return {};
  return {Premise::Ticket, Data};
}

std::vector<Premise> kernproof::findPremises(const SampledLaunch &In,
                                             std::span<const AccessId> Among) {
  std::vector<Premise> Premises(In.S.Accesses.size());
  unsigned Tested = 0;
  for (AccessId Id : Among) {
    const Access &A = In.S.Accesses[Id];
    const bool MovesWithData = In.Reads.readsData(A.Offset);
    if (In.Site.InSight && (MovesWithData || In.Reads.readsData(A.Guard)) &&
        ++Tested <= MaxTested)
      Premises[Id] = MovesWithData ? findTicket(In, A) : findTest(In, A);
  }
  return Premises;
}
