//===- Barriers.cpp - What a kernel's barriers keep apart -----------------===//

#include "kernproof/Model/Barriers.h"

#include "kernproof/Model/Dependence.h"

#include <array>

using namespace kernproof;

static bool negates(const Summary &S, ExprId Negation, ExprId Id) {
  const Expr &N = S.Exprs[Negation], &E = S.Exprs[Id];
  if (N.Kind == Op::Xor)
    return N.A == Id && S.Exprs[N.B].Kind == Op::Constant &&
           S.Exprs[N.B].Value != 0;
  if (N.Kind == Op::Ne)
    return E.Kind == Op::Eq && N.A == E.A && N.B == E.B;
  return N.A == E.B && N.B == E.A &&
         ((N.Kind == Op::SLE && E.Kind == Op::SLT) ||
          (N.Kind == Op::ULE && E.Kind == Op::ULT));
}

bool kernproof::areOpposite(const Summary &S, ExprId A, ExprId B) {
  return negates(S, A, B) || negates(S, B, A);
}

/// A condition that its loop does not change may be used before the loop too.
static bool endsLoop(const Summary &S, ExprId Condition, LoopId In) {
  for (LoopId Id = 0; Id != S.Loops.size(); ++Id) {
    if (!areOpposite(S, Condition, S.Loops[Id].Continue) || isInside(S, In, Id))
      continue;
    const Dependence Of(S, {Condition});
    if (std::ranges::count(Of.Loops, Id) ||
        std::ranges::any_of(Of.Unknowns, [&](uint32_t Index) {
          return S.Unknowns[Index].Loop == Id;
        }))
      return true;
  }
  return false;
}

Conjuncts kernproof::conjunctsOf(const Summary &S, ExprId Condition,
                                 LoopId In) {
  Conjuncts Found;
  std::vector<ExprId> Left = {Condition};
  while (!Left.empty()) {
    // Operands come first, so the copies of a shared one surface together.
    const ExprId Id = Left.front();
    for (; !Left.empty() && Left.front() == Id; Left.pop_back())
      std::ranges::pop_heap(Left);
    if (Id == NoId)
      continue;
    const Expr &E = S.Exprs[Id];
    if (E.Kind == Op::And) {
      for (ExprId Operand : {E.A, E.B}) {
        Left.push_back(Operand);
        std::ranges::push_heap(Left);
      }
    } else if (E.Kind == Op::Constant ? E.Value == 0 : !endsLoop(S, Id, In)) {
      Found.push_back(Id);
    }
  }
  std::ranges::reverse(Found);
  return Found;
}

Conjuncts kernproof::continuationOf(const Summary &S, LoopId Id) {
  const Loop &L = S.Loops[Id];
  const Conjuncts Entry = conjunctsOf(S, L.Guard, L.Parent);
  Conjuncts Own = conjunctsOf(S, L.Continue, Id);
  std::erase_if(Own,
                [&](ExprId Condition) { return implies(Entry, {Condition}); });
  return Own;
}

bool kernproof::isInside(const Summary &S, LoopId Inner, LoopId Outer) {
  while (Inner != Outer && Inner != NoId)
    Inner = S.Loops[Inner].Parent;
  return Inner == Outer;
}

LoopId kernproof::commonLoop(const Summary &S, LoopId A, LoopId B) {
  while (!isInside(S, B, A))
    A = S.Loops[A].Parent;
  return A;
}

bool kernproof::isInCallee(const Summary &S, const Access &A) {
  return std::ranges::all_of(std::array{A.Offset, A.Guard}, [&](ExprId Id) {
    const Expr &E = S.Exprs[Id];
    return E.Kind == Op::Unknown && S.Unknowns[E.Value].From == NoId &&
           S.Unknowns[E.Value].Loc == NoId;
  });
}

bool kernproof::isToolkitKernel(const Summary &S) {
  const std::string_view Name(S.Name.data(),
                              std::min(S.Name.find('<'), S.Name.size()));
  // A project may wrap them in a namespace of its own.
  return std::ranges::any_of(
      std::array<std::string_view, 2>{"::cub::", "::thrust::"},
      [&](std::string_view Scope) {
        return Name.starts_with(Scope.substr(2)) ||
               Name.find(Scope) != std::string_view::npos;
      });
}

bool kernproof::isToolkitScratch(const Summary &S, const Buffer &Of) {
  const auto IsIn = [&](const char *Namespace) {
    return Of.Symbol.find(Namespace) != std::string::npos;
  };
  return Of.Memory == Space::Shared &&
         (Of.Kind != BufferKind::Static || IsIn("3cub") || IsIn("6thrust")) &&
         isToolkitKernel(S);
}

Touch kernproof::touchOf(const Summary &S, const Access &A) {
  if (A.Buffer == NoId || A.Kind == Operation::Reference)
    return Touch::None;
  const Buffer &B = S.Buffers[A.Buffer];
  if (B.Kind == BufferKind::Member || isToolkitScratch(S, B) ||
      (B.Memory != Space::Global && B.Memory != Space::Shared))
    return Touch::None;
  switch (A.Role) {
  case Sharing::Plain:
    return A.Kind == Operation::Load ? Touch::Read : Touch::Write;
  case Sharing::BlockAtomic:
    return Touch::BlockAtomic;
  case Sharing::DeviceAtomic:
    return Touch::DeviceAtomic;
  default:
    return Touch::None;
  }
}

bool kernproof::hasSync(const Summary &S, SyncKind Kind) {
  return std::ranges::find(S.Syncs, Kind, &Sync::Kind) != S.Syncs.end();
}

bool kernproof::namesAllLanes(const Summary &S, const Sync &Op) {
  return Op.Mask != NoId && S.Exprs[Op.Mask].Kind == Op::Constant &&
         S.Exprs[Op.Mask].Value == -1;
}

bool kernproof::areSeparated(const Summary &S, const Access &A,
                             const Access &B) {
  if (A.Order > B.Order)
    return areSeparated(S, B, A);
  const LoopId Common = commonLoop(S, A.Loop, B.Loop);
  const Conjuncts OfA = guardOf(S, A), OfB = guardOf(S, B);
  bool Between = false, Around = Common == NoId;
  for (const Sync &Barrier : S.Syncs) {
    if (Barrier.Kind != SyncKind::BlockBarrier || Barrier.Loop != Common)
      continue;
    const Conjuncts Needed = guardOf(S, Barrier);
    if (Barrier.Order < A.Order)
      Around |= implies(OfA, Needed);
    else if (Barrier.Order > B.Order)
      Around |= implies(OfB, Needed);
    else
      Between |= implies(OfA, Needed) || implies(OfB, Needed);
  }
  return Between && Around;
}
