//===- Phases.cpp - Barriers as loops, with no switch of stacks -----------===//

#include "Phases.h"
#include "ThreadBuilder.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace kernproof::cpu;

// A thread's State is the bit of the cut that it is at, or 0 once it has
// exited.
static constexpr unsigned MaxCuts = 31;
static constexpr uint32_t MayRun = 1U << MaxCuts;
/// The arrays lie on one stack.
static constexpr uint64_t MaxKeptBytes = MaxLocalSize - (16 << 10);
static constexpr Align KeptAlign = Align::Constant<64>();

namespace {

/// Works on a copy of the kernel, which is dropped if the arrays get too large.
class Cutter {
public:
  explicit Cutter(Function &Kernel);

  /// Splits blocks at the cuts. False if the kernel is not to be cut.
  bool findCuts();
  void addResumption();
  /// Mends the values whose definitions no longer come before their uses.
  void keepValues();
  /// Gives each thread its own copy of each local variable.
  uint64_t placeVariables();

  Function *Step;
  SmallVector<BasicBlock *> Cuts; ///< Where each phase after the first starts.
  uint32_t Barriers = 0;

private:
  enum { Phase, Round, Arrays, AddedParameters };
  Argument *added(unsigned Index) const {
    return Step->getArg(Step->arg_size() - ThreadParameters - AddedParameters +
                        Index);
  }

  void findRepeatable();
  bool isRepeatable(Value *V) const;
  Value *fixedStep(PHINode &Variable, const Loop &L) const;
  bool isStriding(const Loop &L) const;
  void countRounds(const Loop &L, BasicBlock &Start);

  SetVector<Instruction *> Repeatable; ///< Operands before their users.
};

} // namespace

static bool isPlainBarrier(const Instruction &I) {
  return getRequest(I) == Service::Barrier && I.use_empty() &&
         all_of(getRequestOperands(I), [](const Value *V) {
           return isa<Constant>(V) && cast<Constant>(V)->isNullValue();
         });
}

Cutter::Cutter(Function &Kernel) {
  IRBuilder<> B(Kernel.getContext());
  SmallVector<Type *> Types(Kernel.getFunctionType()->params());
  unsigned Own = Types.size() - ThreadParameters;
  Types.insert(Types.begin() + Own,
               {B.getInt32Ty(), B.getInt64Ty(), B.getPtrTy()});
  Step = Function::Create(FunctionType::get(B.getInt32Ty(), Types, false),
                          GlobalValue::InternalLinkage,
                          Kernel.getName() + ".step", Kernel.getParent());
  ValueToValueMapTy Copies;
  for (Argument &A : Kernel.args())
    Copies[&A] =
        Step->getArg(A.getArgNo() + (A.getArgNo() < Own ? 0 : AddedParameters));
  SmallVector<ReturnInst *> Returns;
  CloneFunctionInto(Step, &Kernel, Copies,
                    CloneFunctionChangeType::LocalChangesOnly, Returns);
  Step->setDSOLocal(true);
  for (ReturnInst *Old : Returns) {
    IRBuilder<>(Old).CreateRet(B.getInt32(0));
    Old->eraseFromParent();
  }
  removeUnreachableBlocks(*Step);
  // What holds within one thread's call need not hold within one of its phases.
  for (Argument &A : Step->args())
    A.removeAttr(Attribute::NoAlias);
}

bool Cutter::isRepeatable(Value *V) const {
  auto *I = dyn_cast<Instruction>(V);
  return !I || Repeatable.contains(I);
}

void Cutter::findRepeatable() {
  auto IsFixed = [](Instruction &I) {
    auto *Load = dyn_cast<LoadInst>(&I);
    if (!Load)
      return !I.mayReadOrWriteMemory() && isSafeToSpeculativelyExecute(&I);
    auto *From = dyn_cast<Argument>(
        Load->getPointerOperand()->stripInBoundsConstantOffsets());
    return getBlockField(I) ||
           (From && From->hasByValAttr() && Load->isSimple());
  };
  for (BasicBlock *Block : ReversePostOrderTraversal(Step))
    for (Instruction &I : *Block)
      if (IsFixed(I) &&
          all_of(I.operands(), [&](Value *V) { return isRepeatable(V); }))
        Repeatable.insert(&I);
}

/// What each iteration adds to \p Variable, if that is always the same.
Value *Cutter::fixedStep(PHINode &Variable, const Loop &L) const {
  BinaryOperator *Next = nullptr;
  Value *Start = nullptr, *By = nullptr;
  return matchSimpleRecurrence(&Variable, Next, Start, By) &&
                 Next->getOpcode() == Instruction::Add &&
                 L.isLoopInvariant(Start) && isRepeatable(By)
             ? By
             : nullptr;
}

static bool readsExtent(const Value *V, unsigned Depth = 6) {
  const auto *I = dyn_cast<Instruction>(V);
  if (!I || Depth == 0)
    return false;
  if (std::optional<size_t> Field = getBlockField(*I))
    return *Field >= offsetof(BlockState, BlockDim) &&
           *Field < offsetof(BlockState, DynamicSharedSize);
  return any_of(I->operands(), [&](const Value *Operand) {
    return readsExtent(Operand, Depth - 1);
  });
}

bool Cutter::isStriding(const Loop &L) const {
  if (!L.isOutermost() || any_of(L.blocks(), [](BasicBlock *Block) {
        return any_of(*Block, isPlainBarrier);
      }))
    return false;
  return any_of(L.getHeader()->phis(), [&](PHINode &Variable) {
    Value *By = fixedStep(Variable, L);
    return By && readsExtent(By);
  });
}

/// Lets the vectoriser see that neighbouring threads have neighbouring indices.
void Cutter::countRounds(const Loop &L, BasicBlock &Start) {
  IRBuilder<> B(&Start, Start.begin());
  for (PHINode &Variable : L.getHeader()->phis()) {
    Value *By = fixedStep(Variable, L);
    Value *First =
        By ? Variable.getIncomingValue(L.contains(Variable.getIncomingBlock(0)))
           : nullptr;
    if (By && isRepeatable(First) && By->getType()->isIntegerTy())
      Variable.replaceAllUsesWith(B.CreateAdd(
          First,
          B.CreateMul(B.CreateZExtOrTrunc(added(Round), By->getType()), By)));
  }
}

bool Cutter::findCuts() {
  findRepeatable();
  DominatorTree Dominators(*Step);
  LoopInfo Loops(Dominators);
  ReversePostOrderTraversal<Function *> Order(Step);
  // Otherwise a thread could come back to an outermost loop that it has left.
  bool Reducible = !containsIrreducibleCFG<const BasicBlock *>(Order, Loops);
  SmallVector<std::pair<Instruction *, Loop *>> Points;
  for (BasicBlock *Block : Order) {
    if (Loop *L = Loops.getLoopFor(Block);
        Reducible && Loops.isLoopHeader(Block) && isStriding(*L))
      Points.emplace_back(&*Block->getFirstNonPHIIt(), L);
    for (Instruction &I : *Block)
      if (isPlainBarrier(I))
        Points.emplace_back(&I, nullptr);
      else if (mayWait(I))
        return false;
  }
  if (Points.empty() || Points.size() > MaxCuts)
    return false;

  for (auto [At, L] : Points) {
    BasicBlock *Start = At->getParent()->splitBasicBlock(At);
    if (L) {
      L->addBasicBlockToLoop(Start, Loops);
      countRounds(*L, *Start);
    } else {
      Barriers |= 1U << Cuts.size();
      At->eraseFromParent();
    }
    Cuts.push_back(Start);
  }
  return true;
}

void Cutter::addResumption() {
  BasicBlock *First = &Step->getEntryBlock();
  IRBuilder<> B(BasicBlock::Create(Step->getContext(), "", Step, First));
  SwitchInst *Resume = B.CreateSwitch(added(Phase), First);
  for (auto [Index, Start] : enumerate(Cuts)) {
    uint32_t Bit = 1U << Index;
    Instruction *Jump = Start->getSinglePredecessor()->getTerminator();
    IRBuilder<>(Jump).CreateRet(
        B.getInt32(Barriers & Bit ? Bit : Bit | MayRun));
    Jump->eraseFromParent();
    Resume->addCase(B.getInt32(Bit), Start);
  }
  for (Instruction &I : make_early_inc_range(*First))
    if (isa<AllocaInst>(I))
      I.moveBefore(Resume->getIterator());
}

void Cutter::keepValues() {
  DominatorTree Dominators(*Step);
  SmallVector<Instruction *> Kept;
  SmallPtrSet<Value *, 16> Repeated;
  for (Instruction &I : instructions(*Step)) {
    if (all_of(I.uses(),
               [&](const Use &U) { return Dominators.dominates(&I, U); }))
      continue;
    if (isRepeatable(&I))
      Repeated.insert(&I);
    else
      Kept.push_back(&I);
  }
  for (Instruction *I : reverse(Repeatable))
    if (Repeated.contains(I))
      Repeated.insert_range(I->operand_values());
  for (Instruction *I : Repeatable) {
    if (!Repeated.contains(I))
      continue;
    I->moveBefore(Step->getEntryBlock().getTerminator()->getIterator());
    I->dropUBImplyingAttrsAndMetadata({LLVMContext::MD_invariant_load});
  }
  for (Instruction *I : Kept)
    DemoteRegToStack(*I);
}

uint64_t Cutter::placeVariables() {
  ThreadBuilder B(Step->getEntryBlock().getTerminator());
  Value *Thread = B.CreateZExt(B.linearThread(), B.getInt64Ty());
  uint64_t End = 0;
  for (Instruction *I : to_vector(make_pointer_range(instructions(*Step)))) {
    if (I->isLifetimeStartOrEnd())
      I->eraseFromParent();
  }
  for (Instruction *I : to_vector(make_pointer_range(instructions(*Step)))) {
    auto *Variable = dyn_cast<AllocaInst>(I);
    if (!Variable)
      continue;
    if (!Variable->isStaticAlloca() || Variable->getAlign() > KeptAlign)
      return UINT64_MAX;
    uint64_t Size = alignTo(*Variable->getAllocationSize(Step->getDataLayout()),
                            Variable->getAlign());
    Value *Array = B.CreateInBoundsPtrAdd(added(Arrays), B.getInt64(End));
    Variable->replaceAllUsesWith(B.CreateAddrSpaceCast(
        B.CreateInBoundsGEP(ArrayType::get(B.getInt8Ty(), Size), Array, Thread),
        Variable->getType()));
    Variable->eraseFromParent();
    // The gap keeps the arrays from sharing cache sets.
    End += Size * MaxBlockThreads + KeptAlign.value();
  }
  return End;
}

std::optional<Phases> Phases::cut(Function &Kernel) {
  // A thread's changes to its copy of a parameter would be lost at each cut.
  if (any_of(Kernel.args(), [](Argument &A) {
        return A.hasByValAttr() && !A.onlyReadsMemory();
      }))
    return std::nullopt;
  Cutter C(Kernel);
  if (C.findCuts()) {
    C.addResumption();
    C.keepValues();
    Phases Result;
    Result.Step = C.Step;
    Result.Count = C.Cuts.size();
    Result.Barriers = C.Barriers;
    Result.KeptBytes = C.placeVariables();
    if (Result.KeptBytes <= MaxKeptBytes)
      return Result;
  }
  C.Step->eraseFromParent();
  return std::nullopt;
}

void Phases::emitBlock(IRBuilderBase &B, ArrayRef<Value *> Arguments, Axes Size,
                       bool Independent) const {
  Type *Int = B.getInt32Ty();
  Function *Entry = B.GetInsertBlock()->getParent();
  auto NewBlock = [&] { return BasicBlock::Create(B.getContext(), "", Entry); };
  auto Variable = [&](Value *Start) {
    AllocaInst *Slot = B.CreateAlloca(Start->getType());
    B.CreateStore(Start, Slot);
    return Slot;
  };
  auto Get = [&](AllocaInst *Slot) {
    return B.CreateLoad(Slot->getAllocatedType(), Slot);
  };
  Value *Zero = B.getInt32(0);
  AllocaInst *Arrays = B.CreateAlloca(ArrayType::get(B.getInt8Ty(), KeptBytes));
  Arrays->setAlignment(KeptAlign);
  AllocaInst *States = B.CreateAlloca(ArrayType::get(Int, MaxBlockThreads));
  // The cuts at which threads may run, and those that the last phase led to.
  AllocaInst *Runnable = Variable(Zero), *Waiting = Variable(Zero),
             *Reached = Variable(Zero);
  AllocaInst *Last = Variable(Zero), *Round = Variable(B.getInt64(0));

  auto ForEachState = [&](function_ref<void(Axes, Value *)> Visit) {
    emitThreadLoop(B, {Zero, Zero, Zero}, Size, Independent, [&](Axes Thread) {
      Value *Index = B.CreateZExt(linearize(B, Thread, Size), B.getInt64Ty());
      Visit(Thread, B.CreateInBoundsGEP(Int, States, Index));
      return nullptr;
    });
  };
  auto RunPhase = [&](uint32_t Bit) {
    ForEachState([&](Axes Thread, Value *State) {
      BasicBlock *Run = NewBlock(), *Skip = NewBlock();
      B.CreateCondBr(Bit ? B.CreateICmpEQ(B.CreateLoad(Int, State),
                                          B.getInt32(Bit | MayRun))
                         : B.getTrue(),
                     Run, Skip);
      B.SetInsertPoint(Run);
      SmallVector<Value *> All(Arguments.drop_back());
      All.append({B.getInt32(Bit), Get(Round), Arrays, Arguments.back()});
      append_range(All, Thread);
      Value *Next = B.CreateCall(Step, All);
      B.CreateStore(Next, State);
      B.CreateStore(B.CreateOr(Get(Reached), Next), Reached);
      B.CreateBr(Skip);
      B.SetInsertPoint(Skip);
    });
  };

  BasicBlock *Note = NewBlock(), *Choose = NewBlock(), *Idle = NewBlock(),
             *Release = NewBlock(), *Done = NewBlock();
  RunPhase(0);
  B.CreateBr(Note);

  B.SetInsertPoint(Note);
  B.CreateStore(B.CreateOr(Get(Waiting), B.CreateAnd(Get(Reached), Barriers)),
                Waiting);
  B.CreateStore(B.CreateOr(Get(Runnable),
                           B.CreateAnd(Get(Reached), ~(Barriers | MayRun))),
                Runnable);
  B.CreateStore(Zero, Reached);
  B.CreateCondBr(B.CreateIsNull(Get(Runnable)), Idle, Choose);

  B.SetInsertPoint(Idle);
  B.CreateCondBr(B.CreateIsNull(Get(Waiting)), Done, Release);

  B.SetInsertPoint(Release);
  B.CreateStore(Get(Waiting), Runnable);
  B.CreateStore(Zero, Waiting);
  ForEachState([&](Axes, Value *State) {
    B.CreateStore(B.CreateOr(B.CreateLoad(Int, State), MayRun), State);
  });
  B.CreateBr(Choose);

  // Barriers come first, so that all their threads enter a loop together.
  B.SetInsertPoint(Choose);
  Value *Released = B.CreateAnd(Get(Runnable), Barriers);
  Value *Among =
      B.CreateSelect(B.CreateIsNull(Released), Get(Runnable), Released);
  Value *Chosen = B.CreateAnd(Among, B.CreateNeg(Among));
  B.CreateStore(B.CreateXor(Get(Runnable), Chosen), Runnable);
  B.CreateStore(B.CreateSelect(B.CreateICmpEQ(Chosen, Get(Last)),
                               B.CreateAdd(Get(Round), B.getInt64(1)),
                               B.getInt64(0)),
                Round);
  B.CreateStore(Chosen, Last);
  SwitchInst *Dispatch = B.CreateSwitch(Chosen, Done);
  for (uint32_t Index = 0; Index != Count; ++Index) {
    B.SetInsertPoint(NewBlock());
    Dispatch->addCase(B.getInt32(1U << Index), B.GetInsertBlock());
    RunPhase(1U << Index);
    B.CreateBr(Note);
  }
  B.SetInsertPoint(Done);
}
