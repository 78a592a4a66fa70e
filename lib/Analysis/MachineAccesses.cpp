//===- MachineAccesses.cpp - The memory instructions of late IR -----------===//

#include "kernproof/Analysis/MachineAccesses.h"
#include "kernproof/Analysis/NVVM.h"
#include "kernproof/Model/MachineAccess.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace kernproof;

/// Longer operands are matrix tiles and bulk copies, which have other rules.
constexpr uint64_t LongestOperand = 1024;

namespace {

class MachineAccessFinder {
public:
  MachineAccessFinder(Function &Kernel, FunctionAnalysisManager &FAM)
      : Kernel(Kernel), DL(Kernel.getDataLayout()), FAM(FAM) {
    placeSharedVariables();
  }

  std::vector<MachineAccess> run();

private:
  void placeSharedVariables();
  uint32_t knownAlignment(Value *Address) const;
  bool dependsOnLoop(const MachineAccess &A, bool HasNeighbours) const;
  void visit(Instruction &I);
  void add(Instruction &I, const MemoryOperand &Operand, Constant *Mask);
  void mergeRun();

  Function &Kernel;
  const DataLayout &DL;
  FunctionAnalysisManager &FAM;
  DenseMap<const Value *, uint64_t> SharedOffsets;
  std::vector<MachineAccess> Found;
  /// The shared accesses, all loads or all stores, that may yet be merged.
  SmallVector<uint32_t> Run;
};

} // namespace

void MachineAccessFinder::placeSharedVariables() {
  SmallPtrSet<const Value *, 16> Used;
  for (Instruction &I : instructions(Kernel))
    for (Value *Operand : I.operand_values())
      if (isa<Constant>(Operand) && Operand->getType()->isPointerTy())
        Used.insert(getUnderlyingObject(Operand));
  uint64_t End = 0;
  for (GlobalVariable &GV : Kernel.getParent()->globals()) {
    if (!Used.contains(&GV) || getSpace(GV.getAddressSpace()) != Space::Shared)
      continue;
    if (isDynamicShared(GV)) {
      SharedOffsets[&GV] = 0;
      continue;
    }
    End = SharedOffsets[&GV] = alignTo(End, DL.getPreferredAlign(&GV));
    End += DL.getTypeAllocSize(GV.getValueType());
  }
}

/// What ptxas can tell of a shared address. Unlike LLVM it knows where each
/// variable lies, and like known bits it takes each addend on its own.
uint32_t MachineAccessFinder::knownAlignment(Value *Address) const {
  uint64_t Bits = WidestAccess;
  SmallSetVector<Value *, 8> Sources;
  Sources.insert(Address);
  for (size_t I = 0; I < Sources.size(); ++I) {
    Value *V = Sources[I];
    if (auto *GEP = dyn_cast<GEPOperator>(V)) {
      unsigned Width = DL.getIndexTypeSizeInBits(GEP->getType());
      SmallMapVector<Value *, APInt, 4> Indices;
      APInt Fixed(Width, 0);
      if (!GEP->collectOffset(DL, Width, Indices, Fixed))
        return 1;
      Bits |= Fixed.getZExtValue();
      for (auto &[Index, Scale] : Indices)
        Bits |= Scale.getZExtValue()
                << std::min(computeKnownBits(Index, DL).countMinTrailingZeros(),
                            Log2_32(WidestAccess));
      Sources.insert(GEP->getPointerOperand());
    } else if (isa<PHINode, SelectInst, AddrSpaceCastOperator>(V)) {
      for (Value *Operand : cast<User>(V)->operand_values())
        if (Operand->getType()->isPointerTy())
          Sources.insert(Operand);
    } else {
      auto Placed = SharedOffsets.find(V);
      Bits |= Placed == SharedOffsets.end() ? 1 : Placed->second;
    }
  }
  return Bits & -Bits;
}

/// Whether the fate of \p A turns on how its loop is compiled: on the offset
/// at which its address is kept, if it \p HasNeighbours, or else on unrolling.
bool MachineAccessFinder::dependsOnLoop(const MachineAccess &A,
                                        bool HasNeighbours) const {
  llvm::Loop *L =
      FAM.getResult<LoopAnalysis>(Kernel).getLoopFor(A.Inst->getParent());
  auto &SE = FAM.getResult<ScalarEvolutionAnalysis>(Kernel);
  const auto *Walk = dyn_cast<SCEVAddRecExpr>(SE.getSCEV(A.Base));
  if (!Walk || Walk->getLoop() != L)
    return false;
  const auto *Step = dyn_cast<SCEVConstant>(Walk->getStepRecurrence(SE));
  if (!Step)
    return false;
  if (HasNeighbours && Step->getAPInt().srem(2 * A.Bytes) == 0)
    return true;
  return L->isInnermost() && !(hasUnrollTransformation(L) & TM_Disable) &&
         Step->getAPInt().abs().ult(WidestAccess);
}

void MachineAccessFinder::mergeRun() {
  MapVector<Value *, std::vector<Piece>> ByBase;
  for (uint32_t Index : Run) {
    MachineAccess &A = Found[Index];
    ByBase[A.Base].push_back({A.Offset, std::exchange(A.Bytes, 0), Index});
  }
  // Small variables that lie side by side are neighbours too.
  auto IsVariable = [](Value *Base) { return isa<GlobalVariable>(Base); };
  bool SeveralVariables = count_if(ByBase.keys(), IsVariable) > 1;
  for (auto &[Base, Pieces] : ByBase) {
    bool IsLoad = Found[Run.front()].Kind == Operation::Load;
    std::vector<Piece> Merged =
        mergeNeighbours(Pieces, knownAlignment(Base), IsLoad);
    bool HasNeighbours =
        std::ranges::adjacent_find(Merged, [](Piece Low, Piece High) {
          return Low.Offset + Low.Bytes == High.Offset;
        }) != Merged.end();
    for (Piece P : Merged) {
      MachineAccess &A = Found[P.Tag];
      A.Offset = P.Offset;
      A.Bytes = P.Bytes;
      if (P.Bytes >= BankBytes && P.Bytes < WidestAccess &&
          (IsVariable(Base) ? SeveralVariables
                            : dependsOnLoop(A, HasNeighbours)))
        A.Why = Doubt::MayMerge;
    }
  }
  Run.clear();
}

/// The elements of a vector access that are needed, if that is not all of them.
static std::vector<Piece> neededElements(Instruction &I, Type *ValueType,
                                         Constant *Mask) {
  auto *Vector = dyn_cast_or_null<FixedVectorType>(ValueType);
  if (!Vector || Vector->getScalarSizeInBits() < BankBytes * 8)
    return {};
  bool ByElement = !I.use_empty() && all_of(I.users(), [](User *U) {
    return isa<ExtractElementInst>(U) && isa<ConstantInt>(U->getOperand(1));
  });
  std::vector<Piece> Needed;
  uint32_t Bytes = Vector->getScalarSizeInBits() / 8;
  for (uint32_t E = 0; E < Vector->getNumElements(); ++E) {
    bool Used = !ByElement || any_of(I.users(), [E](User *U) {
      return cast<ConstantInt>(U->getOperand(1))->equalsInt(E);
    });
    if (Used && !(Mask && Mask->getAggregateElement(E)->isNullValue()))
      Needed.push_back({E * Bytes, Bytes});
  }
  if (Needed.size() == Vector->getNumElements())
    Needed.clear();
  return Needed;
}

static std::optional<Space> spaceOf(Value *Address) {
  Type *Ty = Address->getType();
  // Inline PTX names shared memory by 32-bit integers.
  if (!Ty->isPointerTy())
    return Ty->isIntegerTy(32) ? std::optional(Space::Shared) : std::nullopt;
  const Value *Object = getUnderlyingObject(Address);
  const auto *Param = dyn_cast<Argument>(Object);
  if (isa<AllocaInst>(Object) || (Param && Param->hasByValAttr()) ||
      Ty->getPointerAddressSpace() == NVPTXAS::ADDRESS_SPACE_PARAM)
    return Space::Local;
  for (Type *Typed : {Ty, Object->getType()})
    if (Typed->getPointerAddressSpace() != NVPTXAS::ADDRESS_SPACE_GENERIC)
      return getSpace(Typed->getPointerAddressSpace());
  return std::nullopt;
}

void MachineAccessFinder::add(Instruction &I, const MemoryOperand &Operand,
                              Constant *Mask) {
  MachineAccess A{.Inst = &I,
                  .Base = Operand.Address->get(),
                  .Offset = Operand.Displacement,
                  .Kind = Operand.Kind,
                  .Memory = spaceOf(Operand.Address->get()),
                  .Predicate = Operand.Predicate,
                  .Lanes = Operand.Lanes};
  if (A.Memory == Space::Local || A.Memory == Space::Constant)
    return;
  if (Operand.Count || Operand.Bytes > LongestOperand ||
      (Operand.Collective && Operand.Bytes > WidestAccess)) {
    Found.push_back({&I});
    return;
  }
  if (A.Base->getType()->isPointerTy()) {
    // A cast to another space would change the meaning of the base.
    while (auto *GEP = dyn_cast<GEPOperator>(A.Base)) {
      APInt Fixed(DL.getIndexTypeSizeInBits(GEP->getType()), 0);
      if (!GEP->accumulateConstantOffset(DL, Fixed))
        break;
      A.Offset += Fixed.getSExtValue();
      A.Base = GEP->getPointerOperand();
    }
  }

  bool IsCopy = isa<MemIntrinsic>(I);
  bool IsOrdinary = IsCopy || Mask || isa<LoadInst, StoreInst>(I);
  bool MayBeShared = A.Memory != Space::Global;
  if (MayBeShared && A.Kind == Operation::Atomic)
    A.Why = Doubt::SharedAtomic;
  else if (Operand.Collective || (A.Memory == Space::Shared && !IsOrdinary))
    A.Why = Doubt::SpecialPath;

  bool Merges = A.Memory == Space::Shared && IsOrdinary && !Operand.Volatile;
  bool IsLoad = A.Kind == Operation::Load;
  if (MayBeShared && !Run.empty()) {
    const MachineAccess &Last = Found[Run.back()];
    if (Last.Kind != A.Kind || (!IsLoad && (!Merges || Last.Base != A.Base)))
      mergeRun();
  }

  std::vector<Piece> Pieces;
  if (IsOrdinary && !Operand.Volatile)
    Pieces = mergeNeighbours(neededElements(I, Operand.ValueType, Mask),
                             Operand.Align, IsLoad);
  uint32_t Align = IsOrdinary ? Operand.Align : WidestAccess;
  // A copy loads no more at once than it can store.
  if (IsCopy)
    Align = std::min<uint32_t>(
        Align, cast<MemIntrinsic>(I).getDestAlign().valueOrOne().value());
  if (Pieces.empty())
    Pieces =
        splitAccess({0, static_cast<uint32_t>(Operand.Bytes)}, Align, IsCopy);
  for (Piece P : Pieces) {
    if (Merges)
      Run.push_back(Found.size());
    Found.push_back(A);
    Found.back().Offset += P.Offset;
    Found.back().Bytes = P.Bytes;
  }
}

/// Whether ptxas makes branches of \p I, to a routine for the rare cases.
static bool hasSlowPath(const Instruction &I) {
  if (I.isIntDivRem())
    return I.getType()->isIntegerTy(64) && !isa<Constant>(I.getOperand(1));
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  bool Rounds =
      I.getOpcode() == Instruction::FDiv ||
      (Call && is_contained<Intrinsic::ID>(
                   {Intrinsic::sqrt, Intrinsic::nvvm_sqrt_f,
                    Intrinsic::nvvm_sqrt_rn_f, Intrinsic::nvvm_sqrt_rn_d},
                   Call->getIntrinsicID()));
  return Rounds && (I.getType()->isDoubleTy() || !I.hasApproxFunc());
}

void MachineAccessFinder::visit(Instruction &I) {
  // The vectoriser bridges gaps with masks.
  auto *Masked = dyn_cast<IntrinsicInst>(&I);
  if (Masked && is_contained({Intrinsic::masked_load, Intrinsic::masked_store},
                             Masked->getIntrinsicID())) {
    bool IsLoad = Masked->getIntrinsicID() == Intrinsic::masked_load;
    unsigned Pointer = IsLoad ? 0 : 1;
    Type *Ty = IsLoad ? I.getType() : I.getOperand(0)->getType();
    if (auto *Mask = dyn_cast<Constant>(I.getOperand(Pointer + 1)))
      return add(I,
                 {&I.getOperandUse(Pointer),
                  IsLoad ? Operation::Load : Operation::Store,
                  DL.getTypeStoreSize(Ty),
                  static_cast<uint32_t>(
                      Masked->getParamAlign(Pointer).valueOrOne().value()),
                  Ty},
                 Mask);
  }

  MemoryEffect Effect = getMemoryEffect(I);
  // A copy loads before it stores.
  for (bool Loads : {true, false})
    for (const MemoryOperand &Operand : Effect.Operands)
      if ((Operand.Kind == Operation::Load) == Loads)
        add(I, Operand, nullptr);
  if (!Effect.Unchecked.empty())
    Found.push_back({&I});
  if (!Effect.Unchecked.empty() || getSync(I) || I.isTerminator() ||
      hasSlowPath(I))
    mergeRun();
}

std::vector<MachineAccess> MachineAccessFinder::run() {
  for (Instruction &I : instructions(Kernel))
    visit(I);
  erase_if(Found, [](const MachineAccess &A) { return A.Base && !A.Bytes; });
  return std::move(Found);
}

std::vector<MachineAccess>
kernproof::findMachineAccesses(Function &Kernel, FunctionAnalysisManager &FAM) {
  return MachineAccessFinder(Kernel, FAM).run();
}
