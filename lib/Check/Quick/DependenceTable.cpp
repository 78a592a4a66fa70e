//===- DependenceTable.cpp - What each expression reads -------------------===//

#include "kernproof/Check/DependenceTable.h"

#include <algorithm>
#include <array>
#include <utility>

using namespace kernproof;

DependenceTable::DependenceTable(const Summary &S)
    : S(S), Entries(S.Exprs.size()) {
  std::vector<std::vector<ExprId>> Users(S.Exprs.size());
  for (ExprId Id = 0; Id != S.Exprs.size(); ++Id) {
    const Expr &E = S.Exprs[Id];
    std::array Operands = {E.A, E.B, E.C};
    if (E.Kind == Op::Recurrence) {
      const Recurrence &R = S.Recurrences[E.Value];
      Operands = {R.Init, R.Next, S.Loops[R.Loop].Continue};
    }
    for (ExprId Operand : Operands)
      if (Operand != NoId)
        Users[Operand].push_back(Id);
  }

  // Mark tells whether an expression is new to it.
  const auto Spread = [&](ExprId Leaf, auto Mark) {
    for (std::vector<ExprId> Left = {Leaf}; !Left.empty();) {
      const ExprId Id = Left.back();
      Left.pop_back();
      if (Mark(Id))
        Left.insert(Left.end(), Users[Id].begin(), Users[Id].end());
    }
  };
  for (ExprId Leaf = 0; Leaf != S.Exprs.size(); ++Leaf) {
    const Expr &E = S.Exprs[Leaf];
    const auto Index = static_cast<uint32_t>(E.Value);
    if (E.Kind == Op::Special) {
      Spread(Leaf, [&](ExprId Id) {
        uint32_t &Bits = Entries[Id].Registers;
        return (std::exchange(Bits, Bits | 1U << Index) >> Index & 1) == 0;
      });
    } else if (E.Kind == Op::Unknown) {
      Spread(Leaf, [&](ExprId Id) {
        uint32_t &First = Entries[Id].Unknown;
        return std::exchange(First, std::min(First, Index)) > Index;
      });
    } else if (E.Kind == Op::Scalar || E.Kind == Op::Address) {
      std::vector<bool> &Readers =
          (E.Kind == Op::Scalar ? Scalars : Addresses)[Index];
      Readers.resize(S.Exprs.size());
      Spread(Leaf, [&](ExprId Id) {
        const bool IsNew = !Readers[Id];
        Readers[Id] = true;
        return IsNew;
      });
    }
  }
}

Dependence DependenceTable::of(std::span<const ExprId> Roots,
                               LoopId Innermost) const {
  std::vector<ExprId> All(Roots.begin(), Roots.end());
  for (LoopId Id = Innermost; Id != NoId; Id = S.Loops[Id].Parent)
    All.push_back(S.Loops[Id].Continue);
  std::erase(All, NoId);

  Dependence Reads;
  uint32_t Unknown = NoId;
  for (ExprId Id : All) {
    Reads.Registers |= Entries[Id].Registers;
    Unknown = std::min(Unknown, Entries[Id].Unknown);
  }
  if (Unknown != NoId)
    Reads.Unknowns = {Unknown};
  for (auto [Leaves, Read] :
       {std::pair(&Scalars, &Reads.Scalars), {&Addresses, &Reads.Addresses}})
    for (const auto &[Index, Readers] : *Leaves)
      if (std::ranges::any_of(All, [&](ExprId Id) { return Readers[Id]; }))
        Read->push_back(Index);
  return Reads;
}
