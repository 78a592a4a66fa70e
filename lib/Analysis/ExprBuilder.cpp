//===- ExprBuilder.cpp - Builds a summary's expressions -------------------===//

#include "ExprBuilder.h"

#include "kernproof/Model/Fold.h"

using namespace kernproof;

ExprId ExprBuilder::intern(const Expr &E) {
  uint32_t Shape = static_cast<uint32_t>(E.Kind) << 16 | E.Width << 8 |
                   E.NoSignedWrap << 1 | E.NoUnsignedWrap;
  auto [It, New] =
      Known.try_emplace({Shape, E.A, E.B, E.C, E.Value}, S.Exprs.size());
  if (New)
    S.Exprs.push_back(E);
  return It->second;
}

std::optional<int64_t> ExprBuilder::asConstant(ExprId Id) const {
  if (S.Exprs[Id].Kind != Op::Constant)
    return std::nullopt;
  return S.Exprs[Id].Value;
}

ExprId ExprBuilder::constant(int64_t Value, unsigned Width) {
  return leaf(Op::Constant, Width, signExtend(Value, Width));
}

ExprId ExprBuilder::leaf(Op Kind, unsigned Width, int64_t Value) {
  return intern(
      {.Kind = Kind, .Width = static_cast<uint8_t>(Width), .Value = Value});
}

ExprId ExprBuilder::unknown(unsigned Width, Unknown Info) {
  S.Unknowns.push_back(std::move(Info));
  return leaf(Op::Unknown, Width, std::ssize(S.Unknowns) - 1);
}

ExprId ExprBuilder::binary(Op Kind, ExprId A, ExprId B) {
  return binary({.Kind = Kind, .A = A, .B = B});
}

ExprId ExprBuilder::binary(Expr E) {
  E.Width = E.isComparison() ? 1 : S.Exprs[E.A].Width;
  bool Commutes = llvm::is_contained(
      {Op::Add, Op::Mul, Op::And, Op::Or, Op::Xor, Op::Eq, Op::Ne}, E.Kind);
  if (Commutes && asConstant(E.A))
    std::swap(E.A, E.B);
  if (auto B = asConstant(E.B); B && BitSteps == 0) {
    if (E.Kind == Op::And)
      E.A = keepBits(E.A, *B);
    else if (E.Kind == Op::LShr && uint64_t(*B) < E.Width)
      E.A = keepBits(E.A, UINT64_MAX << *B);
    BitSteps = 0;
  }
  ExprId Simpler = simplify(E);
  return Simpler != NoId ? Simpler : intern(E);
}

/// An expression that agrees with \p Id in \p Bits. This reads a bit-field
/// without its neighbours, which may be unknown.
ExprId ExprBuilder::keepBits(ExprId Id, uint64_t Bits) {
  constexpr unsigned MaxBitSteps = 256;
  const Expr E = S.Exprs[Id];
  Bits = zeroExtend(Bits, E.Width);
  if (Bits == 0 || (E.Kind == Op::Constant && !(E.Value & Bits)))
    return constant(0, E.Width);
  if (++BitSteps > MaxBitSteps || E.isLeaf() || E.Width == 1 ||
      E.NoSignedWrap || E.NoUnsignedWrap)
    return Id;
  if (E.Kind == Op::Trunc || E.Kind == Op::ZExt)
    return resize(Op::ZExt, keepBits(E.A, Bits), E.Width, E.Loc);
  if (E.Kind == Op::Or) {
    ExprId A = keepBits(E.A, Bits);
    return binary(Op::Or, A, keepBits(E.B, Bits));
  }

  std::optional<int64_t> B = E.B == NoId ? std::nullopt : asConstant(E.B);
  Expr Kept = E;
  if (B && E.Kind == Op::And)
    Kept.A = keepBits(E.A, Bits & *B);
  else if (B && uint64_t(*B) < E.Width && E.Kind == Op::Shl)
    Kept.A = keepBits(E.A, Bits >> *B);
  else if (B && uint64_t(*B) < E.Width && E.Kind == Op::LShr)
    Kept.A = keepBits(E.A, Bits << *B);
  return Kept.A == E.A ? Id : binary(Kept);
}

ExprId ExprBuilder::simplify(const Expr &E) {
  const Expr A = S.Exprs[E.A];
  std::optional<int64_t> B = asConstant(E.B);
  if (!B)
    return (E.Kind == Op::And || E.Kind == Op::Or) && E.A == E.B ? E.A : NoId;
  if (A.Kind == Op::Constant) {
    // What the optimiser may fold to poison is left for the prover to refuse.
    auto Folded = fold(E.Kind, E.Width, A.Width, A.Value, *B);
    bool Flagged = E.NoSignedWrap || E.NoUnsignedWrap;
    bool Small = !E.NoUnsignedWrap && A.Width >= 32 && E.Kind != Op::Shl &&
                 A.Value == signExtend(A.Value, 15) && *B == signExtend(*B, 15);
    return Folded && (!Flagged || Small) ? constant(*Folded, E.Width) : NoId;
  }
  switch (E.Kind) {
  case Op::Add:
  case Op::Sub:
  case Op::Shl:
  case Op::LShr:
  case Op::AShr:
    return *B == 0 ? E.A : NoId;
  case Op::Mul:
    return *B == 0 ? E.B : *B == 1 ? E.A : NoId;
  case Op::And:
    return *B == 0 ? E.B : *B == -1 ? E.A : NoId;
  case Op::Or:
    return *B == 0 ? E.A : *B == -1 ? E.B : NoId;
  case Op::Xor:
    return *B == 0 ? E.A : E.Width == 1 ? negate(E.A) : NoId;
  case Op::Eq:
  case Op::Ne: {
    // C++ widens a condition to test it, and pointers are told apart by tags.
    if (A.Width == 1)
      return (*B != 0) == (E.Kind == Op::Eq) ? E.A : negate(E.A);
    if (A.Kind == Op::ZExt && S.Exprs[A.A].Width == 1 && (*B == 0 || *B == 1))
      return binary(E.Kind, A.A, boolean(*B));
    if (A.Kind == Op::Select && asConstant(A.B) && asConstant(A.C))
      return select(A.A, binary(E.Kind, A.B, E.B), binary(E.Kind, A.C, E.B));
    return NoId;
  }
  default:
    return NoId;
  }
}

ExprId ExprBuilder::negate(ExprId Condition) {
  const Expr E = S.Exprs[Condition];
  switch (E.Kind) {
  case Op::Constant:
    return boolean(E.Value == 0);
  case Op::Eq:
    return binary(Op::Ne, E.A, E.B);
  case Op::Ne:
    return binary(Op::Eq, E.A, E.B);
  case Op::SLT:
    return binary(Op::SLE, E.B, E.A);
  case Op::SLE:
    return binary(Op::SLT, E.B, E.A);
  case Op::ULT:
    return binary(Op::ULE, E.B, E.A);
  case Op::ULE:
    return binary(Op::ULT, E.B, E.A);
  default:
    if (E.Kind == Op::Xor && asConstant(E.B))
      return E.A;
    return intern(
        {.Kind = Op::Xor, .Width = 1, .A = Condition, .B = boolean(true)});
  }
}

ExprId ExprBuilder::resize(Op Extension, ExprId A, unsigned Width,
                           LocationId Loc) {
  if (Width < S.Exprs[A].Width && BitSteps == 0) {
    A = keepBits(A, zeroExtend(UINT64_MAX, Width));
    BitSteps = 0;
  }
  const Expr E = S.Exprs[A];
  if (E.Width == Width)
    return A;
  if (E.Kind == Op::Constant)
    return constant(
        Extension == Op::ZExt ? zeroExtend(E.Value, E.Width) : E.Value, Width);
  bool Narrows = Width < E.Width;
  if (E.Kind == Op::ZExt || (E.Kind == Op::SExt && Extension == Op::SExt) ||
      (E.Kind == Op::SExt && Narrows))
    return resize(E.Kind, E.A, Width, Loc);
  return intern({.Kind = Narrows ? Op::Trunc : Extension,
                 .Width = static_cast<uint8_t>(Width),
                 .A = A,
                 .Loc = Loc});
}

ExprId ExprBuilder::matchMinMax(const Expr &Condition, ExprId Then,
                                ExprId Else) {
  bool Signed = Condition.Kind == Op::SLT || Condition.Kind == Op::SLE;
  if (!Signed && Condition.Kind != Op::ULT && Condition.Kind != Op::ULE)
    return NoId;
  if (Condition.A == Then && Condition.B == Else)
    return binary(Signed ? Op::SMin : Op::UMin, Then, Else);
  if (Condition.A == Else && Condition.B == Then)
    return binary(Signed ? Op::SMax : Op::UMax, Then, Else);
  return NoId;
}

ExprId ExprBuilder::select(ExprId Condition, ExprId Then, ExprId Else) {
  if (auto Fixed = asConstant(Condition))
    return *Fixed ? Then : Else;
  if (Then == Else)
    return Then;
  uint8_t Width = S.Exprs[Then].Width;
  if (Width == 1) {
    if (auto Fixed = asConstant(Else))
      return *Fixed ? binary(Op::Or, negate(Condition), Then)
                    : binary(Op::And, Condition, Then);
    if (auto Fixed = asConstant(Then))
      return *Fixed ? binary(Op::Or, Condition, Else)
                    : binary(Op::And, negate(Condition), Else);
  }
  if (ExprId MinMax = matchMinMax((*this)[Condition], Then, Else);
      MinMax != NoId)
    return MinMax;
  return intern({.Kind = Op::Select,
                 .Width = Width,
                 .A = Condition,
                 .B = Then,
                 .C = Else});
}
