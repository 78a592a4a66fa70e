//===- BoundsChecks.cpp - Refuses accesses that are out of bounds ---------===//

#include "kernproof/Transforms/BoundsChecks.h"
#include "CheckPlan.h"
#include "FaultState.h"

#include "kernproof/Transforms/AddressBounds.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/Utils/Local.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace kernproof;

using InstructionSet = SmallSetVector<Instruction *, 32>;

/// Adds the arithmetic that the members of \p Slice are computed by.
static void closeOverOperands(InstructionSet &Slice) {
  for (size_t I = 0; I < Slice.size(); ++I)
    if (!Slice[I]->mayReadFromMemory())
      for (Value *Operand : Slice[I]->operand_values())
        if (auto *Def = dyn_cast<Instruction>(Operand))
          Slice.insert(Def);
}

/// Makes checked addresses wrap as the machine does, so that the optimiser
/// cannot reason a check away. Returns the instructions that it changed.
static InstructionSet letAddressesWrap(const KernelVariant &Variant,
                                       ArrayRef<PlannedCheck> Checks) {
  InstructionSet Slice;
  for (const PlannedCheck &Check : Checks)
    for (const CheckSite::Part &Part : Check.Site.Parts)
      for (const AccessOperand &Operand = Variant.Ties.Operands[Part.Access];
           Value *V : {Operand.Pointer->get(), Operand.Memory.Count})
        if (auto *I = dyn_cast_or_null<Instruction>(V))
          Slice.insert(I);
  closeOverOperands(Slice);
  Slice.remove_if(
      [](Instruction *I) { return !I->hasPoisonGeneratingFlags(); });
  for (Instruction *I : Slice)
    I->dropPoisonGeneratingFlags();
  return Slice;
}

/// Whether a refused access or a wrapping index could keep \p L from ending.
static bool mayNotEnd(llvm::Loop &L, ScalarEvolution &SE,
                      const InstructionSet &Wrapping) {
  SmallVector<BasicBlock *> Exiting;
  L.getExitingBlocks(Exiting);
  return none_of(Exiting, [&](BasicBlock *BB) {
    auto *Branch = dyn_cast<BranchInst>(BB->getTerminator());
    auto *Test = Branch ? dyn_cast<ICmpInst>(Branch->getCondition()) : nullptr;
    if (!Test)
      return false;
    if (!Test->isEquality() && !isa<SCEVCouldNotCompute>(SE.getExitCount(
                                   &L, BB, ScalarEvolution::SymbolicMaximum)))
      return true;
    InstructionSet Slice;
    Slice.insert(Test);
    closeOverOperands(Slice);
    return (Exiting.size() == 1 || BB == L.getHeader()) &&
           none_of(Slice, [&](Instruction *I) {
             return Wrapping.contains(I) || I->mayReadFromMemory() ||
                    (isa<PHINode>(I) && L.contains(I) &&
                     I->getParent() != L.getHeader());
           });
  });
}

namespace {

class CheckEmitter {
public:
  explicit CheckEmitter(KernelVariant &Variant)
      : Variant(Variant), S(Variant.summary()), Faults(Variant),
        Addresses(Variant), B(Variant.function().getContext()) {}

  void emit(ArrayRef<PlannedCheck> Checks);

  KernelVariant &Variant;
  Summary &S;
  FaultState Faults;

private:
  AddressBounds::Bounds getBounds(const PlannedCheck &Check);
  Value *emitTest(const PlannedCheck &Check, const AddressBounds::Bounds &Of);
  Value *emitRedirection(const PlannedCheck &Check, Value *Passed,
                         Value *Offset);
  Constant *getZeros();
  void refuse(const PlannedCheck &Check, Value *Passed, Value *Offset);
  void branchAround(ArrayRef<Instruction *> Run, Value *Passed);

  AddressBounds Addresses;
  IRBuilder<> B;
  /// The instructions to branch around, and when they may run.
  MapVector<Instruction *, Value *> Conditions;
};

} // namespace

AddressBounds::Bounds CheckEmitter::getBounds(const PlannedCheck &Check) {
  const MemberPath &Member = Check.First.Member;
  if (Member.Steps.empty())
    return Addresses.get(Check.Base);
  B.SetInsertPoint(Check.First.Inst);
  Value *Offset = B.getInt64(0);
  for (GetElementPtrInst *Step : Member.Steps)
    Offset = B.CreateAdd(
        B.CreateSExt(emitGEPOffset(&B, Step->getDataLayout(), Step, true),
                     B.getInt64Ty()),
        Offset);
  return {Offset, B.getInt64(Member.size()), B.getInt64(0), nullptr};
}

Value *CheckEmitter::emitTest(const PlannedCheck &Check,
                              const AddressBounds::Bounds &Of) {
  const MemoryOperand &Memory = Check.First.Memory;
  Value *Bytes = B.getInt64(Check.End - Check.Begin);
  bool HasCount = Memory.Count && Check.First.Member.Steps.empty();
  if (HasCount)
    Bytes = B.CreateAdd(
        B.CreateMul(B.CreateZExtOrTrunc(Memory.Count, B.getInt64Ty()),
                    B.getInt64(Memory.BytesPerCount)),
        Bytes);
  // The limit rarely depends on the thread, which leaves one comparison.
  Value *Limit = B.CreateBinaryIntrinsic(Intrinsic::usub_sat, Of.Size,
                                         B.CreateSub(Bytes, B.getInt64(1)));
  Value *Passed =
      B.CreateICmpULT(B.CreateAdd(Of.Offset, B.getInt64(Check.Begin)), Limit);
  if (Check.Align > 1) {
    Value *Address = B.CreateAdd(
        B.CreateAdd(Of.Start, B.getInt64(Check.AlignedAt)), Of.Offset);
    Passed = B.CreateAnd(Passed,
                         B.CreateIsNull(B.CreateAnd(Address, Check.Align - 1)));
  }

  if (Memory.Count && !Memory.Bytes)
    Passed = B.CreateOr(Passed, B.CreateIsNull(Memory.Count));
  if (Memory.Predicate)
    Passed = B.CreateOr(Passed, B.CreateIsNull(Memory.Predicate));
  if (Memory.Lanes < WarpLanes)
    Passed = B.CreateOr(
        Passed, B.CreateICmpUGE(
                    B.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_laneid, {}),
                    B.getInt32(Memory.Lanes)));
  return Passed;
}

Constant *CheckEmitter::getZeros() {
  constexpr StringLiteral Name = "__kernproof_zeros";
  Module &M = *Variant.function().getParent();
  if (GlobalVariable *Zeros = M.getNamedGlobal(Name))
    return Zeros;
  auto *Ty = ArrayType::get(B.getInt8Ty(), MaxCheckSpan + WidestAccess);
  auto *Zeros = new GlobalVariable(
      M, Ty, /*isConstant=*/true, GlobalValue::InternalLinkage,
      Constant::getNullValue(Ty), Name, nullptr, GlobalValue::NotThreadLocal,
      NVPTXAS::ADDRESS_SPACE_GLOBAL);
  Zeros->setAlignment(Align(WidestAccess));
  return Zeros;
}

/// Check.Base if the check passed, else an address at which all of its loads
/// are harmless. Returns null if the memory in question has no such address.
Value *CheckEmitter::emitRedirection(const PlannedCheck &Check, Value *Passed,
                                     Value *Offset) {
  Type *Ty = Check.Base->getType();
  int64_t Lead = (Check.Begin - Check.AlignedAt) & (Check.Align - 1);
  int64_t Harmless = Lead - Check.Begin;
  if (Variant.kind() == VariantKind::Tracked || !Ty->isPointerTy() ||
      Check.End - Check.Begin > MaxCheckSpan ||
      !Check.First.Member.Steps.empty())
    return nullptr;

  // Staying in the variable keeps the address space known.
  SmallVector<Value *, 2> Roots = findRoots(Check.Base);
  const Buffer &First = S.Buffers[Variant.Ties.Roots.at(Roots.front())];
  if (Roots.size() == 1 && First.Kind == BufferKind::Static &&
      First.Align >= Check.Align &&
      uint64_t(Harmless + Check.End) <= First.Size)
    return B.CreatePtrAdd(B.CreateAddrSpaceCast(Roots.front(), Ty),
                          B.CreateSelect(Passed, Offset, B.getInt64(Harmless)));

  bool IsGlobal = all_of(Roots, [&](Value *Root) {
    return S.Buffers[Variant.Ties.Roots.at(Root)].Memory == Space::Global;
  });
  if (!IsGlobal || getSpace(Ty->getPointerAddressSpace()) != Space::Global)
    return nullptr;
  return B.CreateSelect(Passed, Check.Base,
                        B.CreatePtrAdd(B.CreateAddrSpaceCast(getZeros(), Ty),
                                       B.getInt64(Harmless)));
}

void CheckEmitter::refuse(const PlannedCheck &Check, Value *Passed,
                          Value *Offset) {
  if (Check.First.Memory.Collective)
    Passed = B.CreateIntrinsic(Intrinsic::nvvm_vote_all_sync,
                               {B.getInt32(UINT32_MAX), Passed});
  auto IsLoad = [&](const CheckSite::Part &Part) {
    return isa<LoadInst>(Variant.Ties.Operands[Part.Access].Inst);
  };
  Value *Redirected = any_of(Check.Site.Parts, IsLoad)
                          ? emitRedirection(Check, Passed, Offset)
                          : nullptr;
  for (const CheckSite::Part &Part : Check.Site.Parts) {
    const AccessOperand &Operand = Variant.Ties.Operands[Part.Access];
    B.SetInsertPoint(Operand.Inst);
    if (Redirected && IsLoad(Part)) {
      Operand.Pointer->set(B.CreatePtrAdd(Redirected, B.getInt64(Part.Delta)));
      continue;
    }
    // Reading a neighbouring field is reported, but does no harm.
    if (IsLoad(Part) && !Check.First.Member.Steps.empty())
      continue;
    Value *&Condition = Conditions[Operand.Inst];
    Condition = Condition && Condition != Passed
                    ? B.CreateAnd(Condition, Passed)
                    : Passed;
  }
}

/// \p Run is in one block, with nothing between that touches memory.
void CheckEmitter::branchAround(ArrayRef<Instruction *> Run, Value *Passed) {
  BasicBlock *Head = Run.back()->getParent();
  Instruction *Then = SplitBlockAndInsertIfThen(
      Passed, Run.back(), false,
      MDBuilder(B.getContext()).createLikelyBranchWeights());
  BasicBlock *Tail = Run.back()->getParent();
  for (Instruction *I : Run) {
    I->moveBefore(Then->getIterator());
    if (I->use_empty())
      continue;
    B.SetInsertPoint(Tail->begin());
    PHINode *Result = B.CreatePHI(I->getType(), 2);
    I->replaceAllUsesWith(Result);
    Result->addIncoming(I, Then->getParent());
    Result->addIncoming(Constant::getNullValue(I->getType()), Head);
  }
}

void CheckEmitter::emit(ArrayRef<PlannedCheck> Checks) {
  // Provenance is followed before any address is rewritten.
  SmallVector<AddressBounds::Bounds> AllBounds;
  for (const PlannedCheck &Check : Checks)
    AllBounds.push_back(getBounds(Check));

  for (auto [Check, Of] : zip(Checks, AllBounds)) {
    B.SetInsertPoint(Check.First.Inst);
    Value *Passed = emitTest(Check, Of);
    Value *Object = namesObject(S, Check.Site) ? Of.Object : nullptr;
    if (ExprId Witness = Check.Site.Witness; Witness != NoId)
      Object = B.CreateSExt(Variant.Ties.Unknowns[S.Exprs[Witness].Value],
                            B.getInt64Ty());
    Faults.note(B, Passed, S.Sites.size(), Of.Offset, Object);
    S.Sites.push_back(Check.Site);
    refuse(Check, Passed, Of.Offset);
  }

  // Neighbouring stores share a branch, so that they can become one store.
  SmallVector<std::pair<SmallVector<Instruction *, 4>, WeakTrackingVH>> Runs;
  for (auto [I, Passed] : Conditions) {
    Instruction *Previous = I->getPrevNode();
    while (Previous && !Previous->mayReadOrWriteMemory())
      Previous = Previous->getPrevNode();
    if (Runs.empty() || Runs.back().second != Passed ||
        Runs.back().first.back() != Previous || !Previous->use_empty())
      Runs.push_back({{}, Passed});
    Runs.back().first.push_back(I);
  }
  for (auto &[Run, Passed] : Runs)
    branchAround(Run, Passed);
}

void kernproof::insertBoundsChecks(KernelVariant &Variant,
                                   FunctionAnalysisManager &FAM) {
  std::vector<PlannedCheck> Checks = planChecks(Variant);
  if (Checks.empty())
    return;
  Function &F = Variant.function();
  InstructionSet Wrapping = letAddressesWrap(Variant, Checks);

  SmallVector<std::pair<Instruction *, BasicBlock *>> BackEdges;
  for (llvm::Loop *L : FAM.getResult<LoopAnalysis>(F).getLoopsInPreorder())
    if (mayNotEnd(*L, FAM.getResult<ScalarEvolutionAnalysis>(F), Wrapping))
      for (BasicBlock *BB : SmallSetVector<BasicBlock *, 2>(
               from_range, predecessors(L->getHeader())))
        if (L->contains(BB))
          BackEdges.emplace_back(BB->getTerminator(), L->getHeader());
  FAM.invalidate(F, PreservedAnalyses::none());

  CheckEmitter Emitter(Variant);
  Emitter.emit(Checks);
  for (auto [Jump, Header] : BackEdges)
    Emitter.Faults.limitIterations(*Jump->getParent(), *Header);
  Emitter.Faults.finish();
}
