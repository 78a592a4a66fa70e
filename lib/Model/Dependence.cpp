//===- Dependence.cpp - What an expression reads --------------------------===//

#include "kernproof/Model/Dependence.h"

#include <algorithm>
#include <unordered_set>

using namespace kernproof;

Dependence::Dependence(const Summary &S, std::vector<ExprId> Roots,
                       LoopId Innermost) {
  const auto AddLoop = [&](LoopId Id) {
    Loops.push_back(Id);
    Roots.push_back(S.Loops[Id].Continue);
  };
  for (LoopId Id = Innermost; Id != NoId; Id = S.Loops[Id].Parent)
    AddLoop(Id);

  std::unordered_set<ExprId> Seen;
  while (!Roots.empty()) {
    const ExprId Id = Roots.back();
    Roots.pop_back();
    if (Id == NoId || !Seen.insert(Id).second)
      continue;
    const Expr &E = S.Exprs[Id];
    Roots.insert(Roots.end(), {E.A, E.B, E.C});
    if (E.Kind == Op::Special) {
      Registers |= 1U << E.Value;
    } else if (E.Kind == Op::Scalar) {
      Scalars.push_back(E.Value);
    } else if (E.Kind == Op::Address) {
      Addresses.push_back(E.Value);
    } else if (E.Kind == Op::Unknown) {
      Unknowns.push_back(E.Value);
    } else if (E.Kind == Op::Recurrence) {
      const Recurrence &R = S.Recurrences[E.Value];
      Roots.insert(Roots.end(), {R.Init, R.Next});
      AddLoop(R.Loop);
    }
  }
  for (std::vector<uint32_t> *List :
       {&Scalars, &Addresses, &Unknowns, &Loops}) {
    std::sort(List->begin(), List->end());
    List->erase(std::unique(List->begin(), List->end()), List->end());
  }
}
