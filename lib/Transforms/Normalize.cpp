//===- Normalize.cpp - Kernels in the form that is analysed ---------------===//

#include "kernproof/Transforms/Normalize.h"
#include "LiftPTX.h"
#include "NullTags.h"
#include "PunnedTypes.h"
#include "SafePromotion.h"
#include "SourceMarks.h"
#include "UnrollForPromotion.h"

#include "kernproof/Analysis/AccessAnalysis.h"
#include "kernproof/Analysis/Callees.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LCSSA.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace kernproof;

/// The instructions that may be inlined into one kernel.
static constexpr size_t InlineBudget = 1'000'000;
static constexpr unsigned MaxFoldingDepth = 64;
static constexpr size_t MaxFoldingFrames = 4096;
static constexpr unsigned MaxRounds = 4;

/// Drops the promises about pointers that a faulty program breaks.
static void dropPointerPromises(Function &F) {
  AttributeMask Promises;
  Promises.addAttribute(Attribute::Dereferenceable)
      .addAttribute(Attribute::DereferenceableOrNull)
      .addAttribute(Attribute::NonNull)
      .addAttribute(Attribute::NoUndef);
  auto Drop = [&](auto &Holder) {
    Holder.removeRetAttrs(Promises);
    for (unsigned I = 0; I < Holder.arg_size(); ++I)
      Holder.removeParamAttrs(I, Promises);
  };
  Drop(F);
  for (Instruction &I : instructions(F)) {
    if (auto *Call = dyn_cast<CallBase>(&I))
      Drop(*Call);
    for (unsigned Kind : {LLVMContext::MD_nonnull, LLVMContext::MD_align,
                          LLVMContext::MD_dereferenceable,
                          LLVMContext::MD_range, LLVMContext::MD_noundef})
      I.setMetadata(Kind, nullptr);
  }
}

/// The value of \p I, if it follows without relying on defined behaviour.
static Value *foldHarmlessly(Instruction &I) {
  if (auto *Extract = dyn_cast<ExtractValueInst>(&I))
    return FindInsertedValue(Extract->getAggregateOperand(),
                             Extract->getIndices());
  // A union can keep an integer in a pointer.
  if (Value *Bits = nullptr; match(&I, m_PtrToInt(m_IntToPtr(m_Value(Bits)))) &&
                             Bits->getType() == I.getType())
    return Bits;
  if (match(&I, m_PtrToInt(m_Undef())))
    return UndefValue::get(I.getType());
  if (auto *Phi = dyn_cast<PHINode>(&I))
    return all_equal(Phi->incoming_values()) && Phi->getNumIncomingValues() &&
                   Phi->getIncomingValue(0) != Phi
               ? Phi->getIncomingValue(0)
               : nullptr;
  if (!I.getType()->isIntegerTy() || I.mayReadOrWriteMemory() ||
      !all_of(I.operand_values(), IsaPred<ConstantInt>))
    return nullptr;
  return dyn_cast_or_null<ConstantInt>(
      ConstantFoldInstruction(&I, I.getDataLayout()));
}

/// Removes the dead code and trivial blocks that inlining leaves.
static void tidy(Function &F) {
  for (BasicBlock *BB : ReversePostOrderTraversal<Function *>(&F)) {
    for (Instruction &I : make_early_inc_range(*BB)) {
      if (Value *Folded = foldHarmlessly(I)) {
        I.replaceAllUsesWith(Folded);
        I.eraseFromParent();
      }
    }
    if (BB->getTerminator()->getNumSuccessors() > 1)
      ConstantFoldTerminator(BB);
  }
  EliminateUnreachableBlocks(F);
  // A struct that was returned would keep what it points to in memory.
  for (BasicBlock *BB : post_order(&F))
    for (Instruction &I : make_early_inc_range(reverse(*BB)))
      if (isa<InsertValueInst, ExtractValueInst>(I) && I.use_empty())
        I.eraseFromParent();
  dropTrivialReferences(F);
  for (BasicBlock &BB : make_early_inc_range(F))
    MergeBlockIntoPredecessor(&BB);
}

/// Makes it plain that nothing follows a trap or a failed assertion.
static void endBlocksAtStops(Function &F) {
  for (BasicBlock &BB : F)
    if (auto Stop = find_if(BB, stopsThread); Stop != BB.end())
      changeToUnreachable(Stop->getNextNode());
  EliminateUnreachableBlocks(F);
}

/// A parameter that is written to becomes a variable, which may be promoted.
static void copyWrittenParameters(Function &Kernel) {
  for (Argument &Param : Kernel.args()) {
    if (!Param.hasByValAttr() || isReadOnlyParameter(Param))
      continue;
    IRBuilder<> B(&Kernel.getEntryBlock().front());
    Type *Ty = Param.getParamByValType();
    AllocaInst *Copy = B.CreateAlloca(Ty, nullptr, Param.getName() + ".copy");
    Copy->setAlignment(
        std::max(Copy->getAlign(), Param.getParamAlign().valueOrOne()));
    Param.replaceAllUsesWith(Copy);
    B.CreateMemCpy(Copy, Copy->getAlign(), &Param, Param.getParamAlign(),
                   Kernel.getDataLayout().getTypeAllocSize(Ty));
  }
}

namespace {

class Normalizer {
public:
  Normalizer(Module &M, FunctionAnalysisManager &FAM);
  ~Normalizer();

  Function *normalize(Function &Kernel);

private:
  Function *prepare(Function &F);
  Function *getPrepared(Function &Callee);
  bool inlineCalls(Function &Kernel, size_t &Budget);
  void branchOnCallees(Function &Kernel);
  void raiseAlignments(Function &Kernel);

  FunctionAnalysisManager &FAM;
  NullTags Tags;
  MapVector<Function *, Function *> Prepared;
  SmallVector<GlobalVariable *> Tables;
  DenseMap<FunctionType *, SmallVector<Function *>> AddressTaken;
  /// The original of each array in a clone, by a node that its copies share.
  DenseMap<MDNode *, AllocaInst *> OriginalArrays;
};

} // namespace

/// Marks a call that must stay one, because it recurses or is past the budget.
static constexpr StringLiteral KeptCall = "kernproof.kept";
static constexpr StringLiteral CopyOf = "kernproof.copy.of";

Normalizer::Normalizer(Module &M, FunctionAnalysisManager &FAM) : FAM(FAM) {
  for (Function &F : M)
    if (!isKernel(F) &&
        F.hasAddressTaken(nullptr, false, true, /*IgnoreLLVMUsed=*/true))
      AddressTaken[F.getFunctionType()].push_back(&F);

  // The inliner would fold a load past the end of a constant table to poison.
  for (GlobalVariable &GV : M.globals()) {
    if (GV.isConstant() && GV.hasDefinitiveInitializer() &&
        GV.getValueType()->isArrayTy()) {
      GV.setExternallyInitialized(true);
      Tables.push_back(&GV);
    }
  }
}

Normalizer::~Normalizer() {
  for (GlobalVariable *GV : Tables)
    GV->setExternallyInitialized(false);
  for (auto [Original, Clone] : Prepared)
    if (Clone)
      Clone->eraseFromParent();
}

/// Clones \p F with its scalars in registers. Its calls are to the originals.
Function *Normalizer::prepare(Function &F) {
  ValueToValueMapTy Map;
  Function *Clone = CloneFunction(&F, Map);
  Clone->setName(F.getName() + NormalSuffix);
  Clone->setLinkage(GlobalValue::InternalLinkage);
  Clone->setComdat(nullptr);
  Clone->removeFnAttr(Attribute::OptimizeNone);
  Clone->removeFnAttr(Attribute::NoInline);
  for (Instruction &I : F.getEntryBlock()) {
    auto *Local = dyn_cast<AllocaInst>(&I);
    if (!Local || !Local->getAllocatedType()->isAggregateType())
      continue;
    MDNode *Identity = MDNode::getDistinct(F.getContext(), {});
    cast<Instruction>(Map[Local])->setMetadata(CopyOf, Identity);
    OriginalArrays[Identity] = Local;
  }

  endBlocksAtStops(*Clone);
  nameLoadedPointers(*Clone);
  promoteScalars(*Clone);
  markMemberSubscripts(*Clone);
  markReferences(*Clone);
  dropPointerPromises(*Clone);
  return Clone;
}

/// Of the library, only integer helpers such as min and mul24 matter to
/// indices.
static bool isWorthInlining(const Function &F) {
  constexpr unsigned MaxHelperSize = 16;
  if (F.isDeclaration() || F.isVarArg() || F.isInterposable() || isKernel(F))
    return false;
  return !isDeviceLibrary(F) ||
         (F.getInstructionCount() <= MaxHelperSize &&
          all_of(F.getFunctionType()->subtypes(),
                 [](Type *Ty) { return Ty->isIntegerTy(); }));
}

Function *Normalizer::getPrepared(Function &Callee) {
  auto [It, New] = Prepared.try_emplace(&Callee, nullptr);
  if (New && isWorthInlining(Callee))
    It->second = prepare(Callee);
  return It->second;
}

/// Inlines from the top down, so that each instruction is copied once and
/// constant arguments prune what they decide.
bool Normalizer::inlineCalls(Function &Kernel, size_t &Budget) {
  struct Frame {
    Function *Callee;
    int Caller;
  };
  SmallVector<Frame> Frames;
  SmallVector<std::pair<CallBase *, int>> Calls;
  for (Instruction &I : instructions(Kernel))
    if (auto *Call = dyn_cast<CallBase>(&I); Call && !I.getMetadata(KeptCall))
      Calls.emplace_back(Call, -1);

  while (!Calls.empty()) {
    auto [Call, Caller] = Calls.pop_back_val();
    Function *Callee = Call->getCalledFunction();
    Function *Body = Callee ? getPrepared(*Callee) : nullptr;
    if (!Body)
      continue;
    unsigned Depth = 0;
    for (int F = Caller; F >= 0; F = Frames[F].Caller)
      Depth += Frames[F].Callee == Callee;
    // With constant arguments, a small function's recursion soon folds away.
    bool Folds = Depth < MaxFoldingDepth && Frames.size() < MaxFoldingFrames &&
                 all_of(Call->args(), IsaPred<ConstantInt>) &&
                 !Call->arg_empty();
    bool Recurses = Depth > 0 && !Folds;
    size_t Size = Body->getInstructionCount();

    Tags.standIn(*Call);
    InlineFunctionInfo Info;
    Call->setCalledFunction(Body);
    if (Recurses || Size > Budget || !InlineFunction(*Call, Info).isSuccess()) {
      Call->setCalledFunction(Callee);
      Call->setMetadata(KeptCall, MDNode::get(Call->getContext(), {}));
      continue;
    }
    Budget -= Size;
    Frames.push_back({Callee, Caller});
    for (CallBase *Inner : Info.InlinedCallSites)
      Calls.emplace_back(Inner, Frames.size() - 1);
  }
  return !Frames.empty();
}

/// Tests each function pointer against the functions that it may point to, and
/// calls those directly.
void Normalizer::branchOnCallees(Function &Kernel) {
  constexpr size_t MaxCallees = 32;
  SmallVector<CallBase *> Calls;
  for (Instruction &I : instructions(Kernel))
    if (auto *Call = dyn_cast<CallBase>(&I);
        Call && Call->isIndirectCall() && !I.getMetadata(KeptCall))
      Calls.push_back(Call);
  for (CallBase *Call : Calls) {
    SmallVector<Function *> &Callees = AddressTaken[Call->getFunctionType()];
    for (Function *Callee : ArrayRef(Callees).take_front(MaxCallees))
      if (isLegalToPromote(*Call, Callee))
        promoteCallWithIfThenElse(*Call, Callee);
    Call->setMetadata(KeptCall, MDNode::get(Call->getContext(), {}));
  }
}

/// Kernels read arrays of float as float4, and count on their place being
/// aligned although nothing promises that. This makes it a promise, in the
/// original too, which leaves only the offset to be proved.
void Normalizer::raiseAlignments(Function &Kernel) {
  for (Instruction &I : instructions(Kernel)) {
    for (const MemoryOperand &Operand : getMemoryEffect(I).Operands) {
      Align Needed(Operand.Align);
      for (Value *Root : findRoots(Operand.Address->get())) {
        if (Root->getType()->isIntegerTy() ||
            Root->getPointerAlignment(I.getDataLayout()) >= Needed)
          continue;
        if (auto *GV = dyn_cast<GlobalVariable>(Root);
            GV && !GV->isDeclaration())
          GV->setAlignment(Needed);
        auto *Local = dyn_cast<AllocaInst>(Root);
        if (AllocaInst *Original =
                Local ? OriginalArrays.lookup(Local->getMetadata(CopyOf))
                      : nullptr) {
          Local->setAlignment(Needed);
          Original->setAlignment(std::max(Original->getAlign(), Needed));
        }
      }
    }
  }
}

Function *Normalizer::normalize(Function &Kernel) {
  Function *Clone = prepare(Kernel);
  // Inlining a function into itself would gain nothing.
  for (Instruction &I : instructions(*Clone))
    if (getCheckableCallee(I) == &Kernel)
      I.setMetadata(KeptCall, MDNode::get(I.getContext(), {}));
  size_t Budget = InlineBudget;
  inlineCalls(*Clone, Budget);
  // Promotion can turn a call through a pointer into a direct one.
  unsigned Rounds = 0;
  do {
    tidy(*Clone);
    promoteScalars(*Clone);
    promoteAggregates(*Clone, FAM);
    branchOnCallees(*Clone);
  } while (++Rounds < MaxRounds && inlineCalls(*Clone, Budget));
  copyWrittenParameters(*Clone);
  Rounds = 0;
  do {
    tidy(*Clone);
    promoteAggregates(*Clone, FAM);
    tidy(*Clone);
  } while (++Rounds < MaxRounds && unrollForPromotion(*Clone, FAM));
  Tags.settle();
  dropTrivialReferences(*Clone);
  liftInlinePTX(*Clone);
  raiseAlignments(*Clone);
  dropPunnedTypes(*Clone);

  FAM.invalidate(*Clone, PreservedAnalyses::none());
  FAM.invalidate(*Clone, LCSSAPass().run(*Clone, FAM));
  return Clone;
}

SmallVector<NormalKernel>
kernproof::normalizeKernels(Module &M, FunctionAnalysisManager &FAM) {
  SmallVector<NormalKernel> Kernels;
  for (Function &F : M)
    if (isKernel(F))
      Kernels.push_back({&F, nullptr});
  Normalizer Cloner(M, FAM);
  for (NormalKernel &Kernel : Kernels)
    Kernel.Clone = Cloner.normalize(*Kernel.Original);
  return Kernels;
}

Function *kernproof::normalizeCallee(Function &F,
                                     FunctionAnalysisManager &FAM) {
  return Normalizer(*F.getParent(), FAM).normalize(F);
}
