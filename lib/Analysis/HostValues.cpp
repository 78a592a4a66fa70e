//===- HostValues.cpp - Symbolic values of host code ----------------------===//

#include "HostValues.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/DerivedTypes.h"
#include "llvm/IR/InstrTypes.h"

using namespace llvm;
using namespace kernproof;

/// A pointer that may point to more objects than this points Anywhere.
static constexpr size_t MaxTargets = 16;

ExprId HostValues::input(unsigned Width, InputKind Kind, std::string Name) {
  Scalars.push_back({.Name = std::move(Name), .Size = (Width + 7) / 8});
  Kinds.push_back(Kind);
  return leaf(Op::Scalar, Width, std::ssize(Kinds) - 1);
}

HostValue HostValues::answer(Type *Ty) {
  HostValue V = any(Ty, InputKind::Free);
  if (V.isInteger())
    Answers.insert(V.Bits);
  return V;
}

bool HostValues::isUnfollowed(ExprId Id) {
  for (ExprId Next = Unfollowed.size(); Next <= Id; ++Next) {
    const Expr &E = Exprs[Next];
    Unfollowed.push_back(
        E.Kind == Op::Scalar
            ? Kinds[E.Value] == InputKind::Opaque || Answers.contains(Next)
            : any_of(std::array{E.A, E.B, E.C}, [&](ExprId Operand) {
                return Operand != NoId && Unfollowed[Operand];
              }));
  }
  return Unfollowed[Id];
}

ExprId HostValues::ofDevice(ExprId Id, int64_t TypicalValue) {
  Kinds[Exprs[Id].Value] = InputKind::Device;
  Typical[Exprs[Id].Value] = TypicalValue;
  return Id;
}

void HostValues::name(ExprId Id, function_ref<std::string()> Name) {
  constexpr unsigned MaxVisits = 8;
  SmallVector<ExprId> Copies = {Id};
  for (unsigned I = 0; I < Copies.size() && I != MaxVisits; ++I) {
    const Expr &E = Exprs[Copies[I]];
    if (E.Kind == Op::Select)
      Copies.append({E.B, E.C});
    else if (!E.isLeaf() && E.B == NoId)
      Copies.push_back(E.A);
    else if (E.Kind == Op::Scalar && Scalars[E.Value].Name.empty())
      Scalars[E.Value].Name = Name();
  }
}

HostValue HostValues::pointer(ObjectId Object, int64_t Offset) {
  return {Object == Anywhere ? input(64, InputKind::Opaque)
                             : constant(Offset, 64),
          constant(Object, 64)};
}

HostValue HostValues::displaceBy(HostValue Pointer, ExprId Bytes) {
  Pointer = asPointer(Pointer);
  Pointer.Bits = binary(Op::Add, Pointer.Bits, Bytes);
  return Pointer;
}

HostValue HostValues::displace(const HostValue &Pointer, int64_t Bytes) {
  return displaceBy(Pointer, constant(Bytes, 64));
}

HostValue HostValues::any(Type *Ty, InputKind Kind) {
  if (Ty->isPointerTy())
    return pointer(Anywhere);
  if (Ty->isIntegerTy() && Ty->getIntegerBitWidth() <= 64)
    return {input(Ty->getIntegerBitWidth(), Kind)};
  return {};
}

ExprId HostValues::integer(const HostValue &V, unsigned Width) {
  return V.isInteger() && Exprs[V.Bits].Width == Width
             ? V.Bits
             : input(Width, InputKind::Opaque);
}

HostValue HostValues::asPointer(const HostValue &V) {
  if (V.isPointer())
    return V;
  return pointer(V.isInteger() && asConstant(V.Bits) == 0 ? NullObject
                                                          : Anywhere);
}

HostValue HostValues::choose(ExprId Condition, const HostValue &Then,
                             const HostValue &Else) {
  if (std::optional<int64_t> Known = asConstant(Condition))
    return *Known ? Then : Else;
  if (Then == Else)
    return Then;
  if (Then.isPointer() || Else.isPointer()) {
    const HostValue A = asPointer(Then), B = asPointer(Else);
    return {select(Condition, A.Bits, B.Bits),
            select(Condition, A.Object, B.Object)};
  }
  if (Then.isInteger() && Else.isInteger() &&
      Exprs[Then.Bits].Width == Exprs[Else.Bits].Width)
    return {select(Condition, Then.Bits, Else.Bits)};
  return {};
}

HostValue HostValues::mapObjects(ExprId Object,
                                 function_ref<HostValue(ObjectId)> Leaf) {
  if (objectsOf({NoId, Object}).size() > MaxTargets)
    return Leaf(Anywhere);
  SmallDenseMap<ExprId, HostValue> Mapped;
  const auto Map = [&](auto &Self, ExprId Id) -> HostValue {
    if (auto It = Mapped.find(Id); It != Mapped.end())
      return It->second;
    const Expr E = Exprs[Id];
    if (E.Kind != Op::Select)
      return Mapped[Id] = Leaf(E.Kind == Op::Constant ? E.Value : Anywhere);
    const HostValue Then = Self(Self, E.B), Else = Self(Self, E.C);
    return Mapped[Id] = choose(E.A, Then, Else);
  };
  return Map(Map, Object);
}

SmallVector<ObjectId, 2> HostValues::objectsOf(const HostValue &V) const {
  SmallVector<ObjectId, 2> Found;
  SmallSetVector<ExprId, 4> Nodes;
  if (V.isPointer())
    Nodes.insert(V.Object);
  for (size_t I = 0; I != Nodes.size(); ++I) {
    const Expr &E = Exprs[Nodes[I]];
    if (E.Kind == Op::Select)
      Nodes.insert_range(std::array{E.B, E.C});
    else
      Found.push_back(E.Kind == Op::Constant ? E.Value : Anywhere);
  }
  return Found;
}

/// The operand of \p E that is compared with a constant, if one is.
static ExprId testedBy(const HostValues &Values, const Expr &E) {
  if (!E.isComparison())
    return NoId;
  return Values.asConstant(E.B) ? E.A : Values.asConstant(E.A) ? E.B : NoId;
}

/// The values of that operand for which \p E holds.
static ConstantRange rangeOf(const HostValues &Values, const Expr &E) {
  const CmpInst::Predicate Test = E.Kind == Op::Eq    ? CmpInst::ICMP_EQ
                                  : E.Kind == Op::Ne  ? CmpInst::ICMP_NE
                                  : E.Kind == Op::SLT ? CmpInst::ICMP_SLT
                                  : E.Kind == Op::SLE ? CmpInst::ICMP_SLE
                                  : E.Kind == Op::ULT ? CmpInst::ICMP_ULT
                                                      : CmpInst::ICMP_ULE;
  const bool IsLeft = Values.asConstant(E.B).has_value();
  const Expr Limit = Values[IsLeft ? E.B : E.A];
  return ConstantRange::makeExactICmpRegion(
      IsLeft ? Test : CmpInst::getSwappedPredicate(Test),
      APInt(Limit.Width, Limit.Value, /*isSigned=*/true));
}

bool HostValues::rulesOut(const HostPath &Path, ExprId Condition) {
  if (const std::optional<int64_t> Known = asConstant(Condition))
    return *Known == 0;
  if (is_contained(Path, negate(Condition)))
    return true;
  const ExprId Tested = testedBy(*this, Exprs[Condition]);
  if (Tested == NoId)
    return false;
  ConstantRange Room = rangeOf(*this, Exprs[Condition]);
  for (ExprId Earlier : Path)
    if (const Expr &E = Exprs[Earlier];
        (E.A == Tested || E.B == Tested) && testedBy(*this, E) == Tested)
      Room = Room.intersectWith(rangeOf(*this, E));
  return Room.isEmptySet();
}

ExprId HostValues::resolve(ExprId Id, const HostPath &Path) {
  while (Id != NoId && Exprs[Id].Kind == Op::Select) {
    const Expr E = Exprs[Id];
    if (is_contained(Path, E.A))
      Id = E.B;
    else if (is_contained(Path, negate(E.A)))
      Id = E.C;
    else
      break;
  }
  return Id;
}

ExprId HostValues::conjunction(ArrayRef<ExprId> Conditions) {
  ExprId All = boolean(true);
  for (ExprId Condition : Conditions)
    All = binary(Op::And, All, Condition);
  return All;
}

ExprId HostValues::join(ArrayRef<ExprId> Parts) {
  if (Parts.size() == 1)
    return Parts.front();
  unsigned Width = 0;
  for (ExprId Part : Parts)
    Width += Exprs[Part].Width;
  ExprId Whole = constant(0, Width);
  unsigned Shift = 0;
  for (ExprId Part : Parts) {
    const ExprId Wide = resize(Op::ZExt, Part, Width);
    Whole =
        binary(Op::Add, Whole, binary(Op::Shl, Wide, constant(Shift, Width)));
    Shift += Exprs[Part].Width;
  }
  if (!asConstant(Whole))
    Joined[Whole].assign(Parts.begin(), Parts.end());
  return Whole;
}

ArrayRef<ExprId> HostValues::partsOf(ExprId Id) const {
  const auto It = Joined.find(Id);
  return It == Joined.end() ? ArrayRef<ExprId>() : It->second;
}

ExprId HostValues::substitute(ExprId Id, DenseMap<ExprId, ExprId> &Replaced) {
  if (auto It = Replaced.find(Id); It != Replaced.end())
    return It->second;
  Expr E = Exprs[Id];
  if (E.isLeaf())
    return Id;
  for (ExprId *Operand : {&E.A, &E.B, &E.C})
    if (*Operand != NoId)
      *Operand = substitute(*Operand, Replaced);
  const ExprId Result = E.Kind == Op::Select ? select(E.A, E.B, E.C)
                        : E.B == NoId        ? resize(E.Kind, E.A, E.Width)
                                             : binary(E);
  return Replaced[Id] = Result;
}
