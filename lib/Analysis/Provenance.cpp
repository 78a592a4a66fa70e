//===- Provenance.cpp - Where an address came from ------------------------===//

#include "kernproof/Analysis/Provenance.h"
#include "kernproof/Analysis/NVVM.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace kernproof;

namespace {

/// Finds the one converted pointer that an integer is computed from.
class ConversionFinder {
public:
  PtrToIntOperator *find(Value *Integer) {
    return visit(Integer) && !Ambiguous ? Found : nullptr;
  }

private:
  /// Returns whether \p V is an address rather than a plain number.
  bool visit(Value *V) {
    auto *O = dyn_cast<Operator>(V);
    if (!O)
      return false;
    // A cycle through a phi adds nothing new.
    if (auto [It, New] = Visited.try_emplace(V, false); !New)
      return It->second;
    if (Visited.size() > MaxVisited) {
      Ambiguous = true;
      return false;
    }
    bool IsAddress = visitOperator(*O);
    return Visited[V] = IsAddress;
  }

  bool visitOperator(Operator &O) {
    switch (O.getOpcode()) {
    case Instruction::PtrToInt:
      Ambiguous |= Found != nullptr;
      Found = cast<PtrToIntOperator>(&O);
      return true;
    case Instruction::And:
      // The low bits of an address are only a number.
      if (match(O.getOperand(1), m_LowBitMask()) &&
          cast<ConstantInt>(O.getOperand(1))->getValue().ult(1 << 16))
        return false;
      [[fallthrough]];
    case Instruction::Add:
    case Instruction::Or:
    case Instruction::Xor:
    case Instruction::Trunc:
    case Instruction::ZExt:
    case Instruction::SExt:
      return count_if(O.operands(), [&](Value *V) { return visit(V); });
    case Instruction::Sub:
      Ambiguous |= visit(O.getOperand(1));
      return visit(O.getOperand(0));
    case Instruction::Select:
      return visitAlternatives(O, drop_begin(O.operands()));
    case Instruction::PHI:
      return visitAlternatives(O, O.operands());
    default:
      return false;
    }
  }

  /// Each alternative must be an address, or depend on the merge itself.
  bool visitAlternatives(Operator &Merge, User::op_range Alternatives) {
    size_t Addresses = 0;
    for (Value *V : Alternatives)
      if (visit(V) || isAdvanceOf(V, Merge))
        ++Addresses;
    bool Some = any_of(Alternatives, [&](Value *V) { return visit(V); });
    Ambiguous |= Some && Addresses != size_t(size(Alternatives));
    return Some;
  }

  static bool isAdvanceOf(Value *V, Operator &Merge) {
    return match(V, m_c_BinOp(m_Specific(&Merge), m_Value()));
  }

  static constexpr size_t MaxVisited = 256;
  SmallDenseMap<Value *, bool, 16> Visited;
  PtrToIntOperator *Found = nullptr;
  bool Ambiguous = false;
};

} // namespace

static Derivation getIntegerDerivation(Value *Integer) {
  if (PtrToIntOperator *Converted = ConversionFinder().find(Integer))
    return {Derivation::Integer, Converted->getPointerOperand(), Integer,
            Converted};
  return {};
}

Derivation kernproof::getDerivation(Value *Address) {
  if (Address->getType()->isIntegerTy())
    return getIntegerDerivation(Address);
  auto *O = dyn_cast<Operator>(Address);
  switch (O ? O->getOpcode() : 0) {
  case Instruction::AddrSpaceCast:
  case Instruction::BitCast:
  case Instruction::Freeze:
    return {Derivation::Cast, O->getOperand(0)};
  case Instruction::GetElementPtr:
    return {Derivation::GEP, O->getOperand(0)};
  case Instruction::IntToPtr:
    return getIntegerDerivation(O->getOperand(0));
  case Instruction::PHI:
  case Instruction::Select:
    return {Derivation::Merge};
  case Instruction::Call:
    if (mapsToOtherBlock(*cast<CallBase>(O)))
      return {Derivation::Cast, O->getOperand(0)};
    return {};
  default:
    return {};
  }
}

SmallVector<Value *, 2> kernproof::findRoots(Value *Address) {
  SmallVector<Value *, 2> Roots;
  SmallSetVector<Value *, 8> Seen;
  Seen.insert(Address);
  for (size_t I = 0; I < Seen.size(); ++I) {
    Value *V = Seen[I];
    Derivation Step = getDerivation(V);
    if (Step.How == Derivation::Root)
      Roots.push_back(V);
    else if (Step.How != Derivation::Merge)
      Seen.insert(Step.Base);
    else
      Seen.insert_range(
          drop_begin(cast<User>(V)->operand_values(), isa<SelectInst>(V)));
  }
  return Roots;
}

bool kernproof::isReadOnlyParameter(const Argument &Param) {
  if (Param.getParent()->getAttributes().hasParamAttr(Param.getArgNo(),
                                                      "nvvm.grid_constant"))
    return true;
  SmallSetVector<const Value *, 16> Pointers;
  Pointers.insert(&Param);
  for (size_t I = 0; I < Pointers.size(); ++I) {
    for (const Use &U : Pointers[I]->uses()) {
      const User *By = U.getUser();
      const auto *Copy = dyn_cast<MemTransferInst>(By);
      if (isa<GetElementPtrInst, AddrSpaceCastInst, PHINode, SelectInst>(By))
        Pointers.insert(By);
      else if (!isa<LoadInst, ICmpInst>(By) && !By->isDroppable() &&
               !(Copy && &U == &Copy->getRawSourceUse()))
        return false;
    }
  }
  return true;
}

StringRef MemberPath::name() const {
  return cast<MDString>(
             Steps.back()->getMetadata(MemberMetadata)->getOperand(0))
      ->getString();
}

uint64_t MemberPath::size() const {
  const GetElementPtrInst *First = Steps.back();
  return First->getDataLayout().getTypeAllocSize(First->getSourceElementType());
}

SmallVector<MemberPath, 1> kernproof::findMembers(Value *Address) {
  SmallVector<MemberPath, 1> Members;
  MemberPath Path;
  for (auto *Step = dyn_cast<GetElementPtrInst>(Address);
       Step && Step->getNumIndices() > 1 &&
       match(Step->getOperand(1), m_Zero());
       Step = dyn_cast<GetElementPtrInst>(Step->getPointerOperand())) {
    Path.Steps.push_back(Step);
    if (Step->getMetadata(MemberMetadata))
      Members.push_back(Path);
  }
  return Members;
}
