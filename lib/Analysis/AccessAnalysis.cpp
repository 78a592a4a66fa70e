//===- AccessAnalysis.cpp - From a kernel's IR to its summary -------------===//

#include "kernproof/Analysis/AccessAnalysis.h"
#include "StoredValues.h"
#include "ValueTranslator.h"

#include "kernproof/Analysis/Callees.h"
#include "kernproof/Analysis/NVVM.h"
#include "kernproof/Analysis/Synchronization.h"
#include "kernproof/Model/Coverage.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace kernproof;

AnalysisKey AccessAnalysis::Key;

namespace {

class SummaryBuilder {
public:
  SummaryBuilder(Function &F, FunctionAnalysisManager &FAM,
                 KernelAccesses &Result)
      : F(F), FAM(FAM), Result(Result), S(Result.Kernel),
        Values(F, FAM.getResult<DominatorTreeAnalysis>(F),
               FAM.getResult<LoopAnalysis>(F), Result),
        Exprs(Values.Exprs), Paths(Values.Paths) {}

  void build(bool WithValues);

private:
  void visit(Instruction &I);
  void addPromises(AssumeInst &Assume);
  Access startAccess(Instruction &I, Operation Kind);
  void addUnchecked(Instruction &I, Operation Kind, std::string Reason);
  void addOperand(Instruction &I, const MemoryOperand &Operand);
  void addMembers(Instruction &I, const MemoryOperand &Operand,
                  const Access &Whole);
  bool isVariableUse(const Access &A) const;
  bool mayBeReloaded(size_t Unknown) const;
  void collectAssumptions(Instruction &I);
  void addAssumption(Instruction &I, ExprId Guard, ExprId Holds);
  void assumeNoZeroArrives(Instruction &Division);
  void findEscapedVariables();
  void linkLoadedValues();

  Function &F;
  FunctionAnalysisManager &FAM;
  KernelAccesses &Result;
  Summary &S;
  ValueTranslator Values;
  ExprBuilder &Exprs;
  PathConditions &Paths;
  uint32_t Order = 0;
  DenseSet<std::tuple<BufferId, ExprId, ExprId, ExprId>> References;
  DenseSet<std::pair<ExprId, ExprId>> Assumed;
  /// Unknowns from this one on are in no access's offset or guard.
  size_t FirstUnrelatedUnknown = 0;
};

} // namespace

Access SummaryBuilder::startAccess(Instruction &I, Operation Kind) {
  return {.Kind = Kind,
          .Guard = Paths.guard(I.getParent()),
          .Loop = Values.loopOf(I.getParent()),
          .Order = Order++,
          .Loc = Values.Locations.of(&I)};
}

void SummaryBuilder::addUnchecked(Instruction &I, Operation Kind,
                                  std::string Reason) {
  Access A = startAccess(I, Kind);
  A.Covered = Coverage::Unchecked;
  A.Offset = A.Bytes = Exprs.constant(0, 64);
  A.Reason = std::move(Reason);
  S.Accesses.push_back(std::move(A));
  Result.Operands.push_back({&I});
}

/// Whether \p A only names a parameter or a local variable that is no array,
/// which programmers do not think of as an access to memory.
bool SummaryBuilder::isVariableUse(const Access &A) const {
  const Buffer &B = S.Buffers[A.Buffer];
  auto Offset = Exprs.asConstant(A.Offset), Bytes = Exprs.asConstant(A.Bytes);
  bool IsVariable = B.Memory == Space::Local && B.Extents.empty();
  return B.Kind == BufferKind::Static &&
         (IsVariable || A.Kind == Operation::Reference) && Offset && Bytes &&
         uint64_t(*Bytes) <= B.Size && uint64_t(*Offset) <= B.Size - *Bytes &&
         A.Align <= MinAlign(B.Align, *Offset);
}

void SummaryBuilder::addOperand(Instruction &I, const MemoryOperand &Operand) {
  if (!Operand.Bytes && !Operand.Count)
    return;
  Value *Address = Operand.Address->get();
  SmallSetVector<BufferId, 2> Buffers;
  for (Value *Root : findRoots(Address)) {
    Buffers.insert(Values.Inputs.getBuffer(Root));
    if (!Root->getType()->isPointerTy() &&
        S.Buffers[Values.Inputs.getBuffer(Root)].Kind != BufferKind::Argument)
      return addUnchecked(I, Operand.Kind,
                          "an address in inline PTX that no pointer leads to");
  }

  Access A = startAccess(I, Operand.Kind);
  auto Require = [&](Op Test, ExprId X, int64_t Y) {
    A.Guard =
        Exprs.binary(Op::And, A.Guard,
                     Exprs.binary(Test, X, Exprs.constant(Y, Exprs[X].Width)));
  };
  ExprId Offset = Values.offset(Address);
  A.Offset =
      Exprs.binary(Op::Add, Offset, Exprs.constant(Operand.Displacement, 64));
  A.Bytes = Exprs.constant(Operand.Bytes, 64);
  if (Operand.Count) {
    ExprId Count = Exprs.resize(Op::ZExt, Values.value(Operand.Count), 64);
    A.Bytes =
        Exprs.binary(Op::Add, A.Bytes,
                     Exprs.binary(Op::Mul, Count,
                                  Exprs.constant(Operand.BytesPerCount, 64)));
    Require(Op::Ne, A.Bytes, 0);
  }
  if (Operand.Predicate)
    Require(Op::Ne, Values.value(Operand.Predicate), 0);
  if (Operand.Lanes < WarpLanes)
    Require(Op::ULT,
            Exprs.leaf(Op::Special, 32, int64_t(SpecialRegister::Lane)),
            Operand.Lanes);
  A.Align = Operand.Align;
  A.Volatile = Operand.Volatile;
  Type *Element = getElementType(Address);
  if (Type *Ty = Element ? Element : Operand.ValueType) {
    A.ElementSize = std::max<uint64_t>(
        F.getDataLayout().getTypeAllocSize(Ty).getKnownMinValue(), 1);
    A.ElementType = getTypeName(Ty);
  }

  for (BufferId Id : Buffers) {
    Access Entry = A;
    Entry.Buffer = Id;
    if (Buffers.size() > 1)
      Entry.Guard = Exprs.binary(Op::And, A.Guard, Values.isFrom(Address, Id));
    if ((Buffers.size() == 1 && isVariableUse(Entry)) ||
        (A.Kind == Operation::Reference && A.Align == 1 &&
         !References.insert({Id, A.Offset, A.Bytes, Entry.Guard}).second))
      continue;
    S.Accesses.push_back(std::move(Entry));
    Result.Operands.push_back({&I, Operand.Address, Operand});
  }
  if (A.Kind != Operation::Reference && !Buffers.empty()) {
    A.Buffer = Buffers.front();
    addMembers(I, Operand, A);
  }
}

/// Only the subscript must stay inside the array: a wide copy that starts at an
/// element may mean to cover the fields behind it.
void SummaryBuilder::addMembers(Instruction &I, const MemoryOperand &Operand,
                                const Access &Whole) {
  for (MemberPath &Member : findMembers(Operand.Address->get())) {
    Access A = Whole;
    A.Offset = Exprs.constant(0, 64);
    for (GetElementPtrInst *Step : Member.Steps)
      A.Offset = Exprs.binary(Op::Add, A.Offset,
                              Values.displacement(*cast<GEPOperator>(Step)));
    if (auto Fixed = Exprs.asConstant(A.Offset);
        Fixed && uint64_t(*Fixed) < Member.size())
      continue;
    A.Bytes = Exprs.constant(1, 64);
    A.Align = 1;
    A.Buffer = Values.Inputs.getBuffer(Member, S.Buffers[Whole.Buffer].Memory);
    S.Accesses.push_back(std::move(A));
    Result.Operands.push_back(
        {&I, Operand.Address, Operand, std::move(Member)});
  }
}

/// That a pointer has memory behind it, or is aligned.
void SummaryBuilder::addPromises(AssumeInst &Assume) {
  for (const CallBase::BundleOpInfo &Bundle : Assume.bundle_op_infos()) {
    const auto Number = [&](unsigned Index) {
      return Bundle.Begin + Index < Bundle.End
                 ? dyn_cast<ConstantInt>(
                       Assume.getOperand(Bundle.Begin + Index))
                 : nullptr;
    };
    if (!Number(1))
      continue;
    MemoryOperand Promised = {&Assume.getOperandUse(Bundle.Begin),
                              Operation::Reference};
    if (Bundle.Tag->getKey() == "dereferenceable") {
      Promised.Bytes = Number(1)->getLimitedValue();
    } else if (Bundle.Tag->getKey() == "align") {
      // The optimiser gains nothing from more than the widest access.
      Promised.Bytes = 1;
      Promised.Align = MinAlign(Number(1)->getZExtValue(), WidestAccess);
      Promised.Displacement = Number(2) ? -Number(2)->getSExtValue() : 0;
    }
    addOperand(Assume, Promised);
  }
}

void SummaryBuilder::visit(Instruction &I) {
  if (auto *Assume = dyn_cast<AssumeInst>(&I)) {
    addPromises(*Assume);
    return;
  }

  MemoryEffect Effect = getMemoryEffect(I);
  for (const MemoryOperand &Operand : Effect.Operands)
    addOperand(I, Operand);
  if (!Effect.Unchecked.empty())
    addUnchecked(I, I.mayWriteToMemory() ? Operation::Store : Operation::Load,
                 std::move(Effect.Unchecked));

  // A checked callee is given the bounds of its pointers.
  if (getCheckableCallee(I))
    for (Value *Passed : cast<CallInst>(I).args())
      if (Passed->getType()->isPointerTy())
        for (Value *Root : findRoots(Passed))
          Values.Inputs.getBuffer(Root);

  if (std::optional<SyncCall> Call = getSync(I)) {
    S.Syncs.push_back({Call->Kind, Paths.guard(I.getParent()),
                       Call->Mask ? Values.value(Call->Mask) : NoId,
                       Values.loopOf(I.getParent()), Order++,
                       Values.Locations.of(&I)});
    Result.Syncs.push_back(&I);
  }
}

bool SummaryBuilder::mayBeReloaded(size_t Unknown) const {
  const auto IsLoaded = [](Value *V) { return isa_and_present<LoadInst>(V); };
  const ArrayRef<Value *> All = Result.Unknowns;
  return Unknown < All.size() && IsLoaded(All[Unknown]) &&
         any_of(All.take_front(FirstUnrelatedUnknown), IsLoaded);
}

/// What is assumed about a value that no access depends on cannot have changed
/// an access, and could not be proved either. But what the program itself
/// assumes may be about a second load of a value that an access depends on.
void SummaryBuilder::addAssumption(Instruction &I, ExprId Guard, ExprId Holds) {
  if (Expr E = Exprs[Holds]; E.Kind == Op::And) {
    addAssumption(I, Guard, E.A);
    addAssumption(I, Guard, E.B);
    return;
  }
  SmallSetVector<ExprId, 16> Slice;
  Slice.insert(Holds);
  for (size_t Index = 0; Index < Slice.size(); ++Index) {
    Expr E = Exprs[Slice[Index]];
    if (E.Kind == Op::Unknown && size_t(E.Value) >= FirstUnrelatedUnknown &&
        !(isa<AssumeInst>(I) && mayBeReloaded(E.Value)))
      return;
    for (ExprId Operand : {E.A, E.B, E.C})
      if (Operand != NoId)
        Slice.insert(Operand);
  }
  if (Holds != Exprs.boolean(true) && Assumed.insert({Guard, Holds}).second)
    S.Assumptions.push_back({Guard, Holds, Values.Locations.of(&I)});
}

/// The optimiser drops a path that brings zero to a division, and with it the
/// test that led there, whatever the other paths bring.
void SummaryBuilder::assumeNoZeroArrives(Instruction &Division) {
  SmallSetVector<Value *, 8> Divisors;
  Divisors.insert(Division.getOperand(1));
  for (size_t Index = 0; Index < Divisors.size(); ++Index) {
    if (isa<SExtInst, ZExtInst, TruncInst>(Divisors[Index]))
      Divisors.insert(cast<User>(Divisors[Index])->getOperand(0));
    auto *Merge = dyn_cast<PHINode>(Divisors[Index]);
    // A test between the two may keep the zero away.
    if (!Merge || !FAM.getResult<PostDominatorTreeAnalysis>(F).dominates(
                      Division.getParent(), Merge->getParent()))
      continue;
    BasicBlock *To = Merge->getParent(), *Above = Paths.dominator(To);
    for (Use &Arriving : Merge->incoming_values()) {
      BasicBlock *From = Merge->getIncomingBlock(Arriving);
      if (!match(Arriving.get(), m_CombineOr(m_Zero(), m_Undef()))) {
        Divisors.insert(Arriving);
      } else if (Paths.isReachable(From) &&
                 !FAM.getResult<DominatorTreeAnalysis>(F).dominates(To, From)) {
        addAssumption(Division, Paths.guard(Above),
                      Exprs.negate(Paths.edge(Above, From, To)));
        Result.Undefined.push_back(&Arriving);
      }
    }
  }
}

/// Whether \p I chooses a path by a variable that is never set.
static bool branchesOnUnset(const Instruction &I) {
  if (!isa<BranchInst, SwitchInst>(I) || I.getNumSuccessors() < 2)
    return false;
  const Value *Condition = I.getOperand(0);
  return isa<UndefValue>(Condition) ||
         (isa<CmpInst, TruncInst>(Condition) &&
          any_of(cast<User>(Condition)->operand_values(), IsaPred<UndefValue>));
}

void SummaryBuilder::collectAssumptions(Instruction &I) {
  BasicBlock *BB = I.getParent();
  if (auto *Assume = dyn_cast<AssumeInst>(&I)) {
    ExprId Holds = Values.value(Assume->getArgOperand(0));
    addAssumption(I, Paths.guard(BB), Holds);
  } else if (I.isIntDivRem() && I.getType()->isIntegerTy() &&
             I.getType()->getIntegerBitWidth() <= 64) {
    ExprId Divisor = Values.value(I.getOperand(1));
    ExprId Holds =
        Exprs.binary(Op::Ne, Divisor, Exprs.constant(0, Exprs[Divisor].Width));
    addAssumption(I, Paths.guard(BB), Holds);
    assumeNoZeroArrives(I);
  } else if ((isa<UnreachableInst>(I) && none_of(*BB, stopsThread)) ||
             branchesOnUnset(I)) {
    BasicBlock *Dominator = Paths.dominator(BB);
    ExprId Holds = Exprs.negate(Paths.local(BB));
    addAssumption(I, Paths.guard(Dominator ? Dominator : BB), Holds);
    if (!isa<UnreachableInst>(I))
      Result.Undefined.push_back(&I.getOperandUse(0));
  }
}

/// A pointer into any further variable counts as unchecked when it is met.
void SummaryBuilder::findEscapedVariables() {
  constexpr size_t MaxVariables = 8;
  if (none_of(S.Buffers, [](auto &B) { return B.Kind == BufferKind::Loaded; }))
    return;
  SmallSetVector<Value *, 16> Kept;
  for (BasicBlock *BB : Paths.blocks()) {
    for (Instruction &I : *BB) {
      Value *Stored = isa<StoreInst>(I) ? I.getOperand(0) : nullptr;
      if (Stored && Stored->getType()->isPointerTy())
        Kept.insert_range(findRoots(Stored));
      if (isa<LoadInst>(I) && I.getType()->isPointerTy())
        if (auto *Table =
                dyn_cast<GlobalVariable>(getUnderlyingObject(I.getOperand(0))))
          Kept.insert_range(Table->operand_values());
    }
  }
  // A variable may start out with the addresses of others.
  for (size_t I = 0; I < Kept.size(); ++I)
    if (auto *Part = dyn_cast<Constant>(Kept[I]);
        Part && !isa<GlobalValue>(Part))
      Kept.insert_range(Part->operand_values());

  for (Value *Root : Kept)
    if (Result.Escaped.size() < MaxVariables &&
        (isa<GlobalVariable>(Root) ||
         (isa<AllocaInst>(Root) && cast<AllocaInst>(Root)->isStaticAlloca())) &&
        S.Buffers[Values.Inputs.getBuffer(Root)].Kind != BufferKind::Loaded)
      Result.Escaped.push_back(Root);
  for (Value *Root : Result.Escaped)
    S.Buffers[Values.Inputs.getBuffer(Root)].Escapes = true;
}

void SummaryBuilder::linkLoadedValues() {
  DenseMap<const Value *, AccessId> Loads;
  for (auto [Id, Operand] : enumerate(Result.Operands))
    Loads.try_emplace(Operand.Inst, Id);
  Result.Unknowns.resize(S.Unknowns.size());
  for (auto [Info, V] : zip(S.Unknowns, Result.Unknowns))
    Info.From = Loads.lookup_or(V, NoId);
}

void SummaryBuilder::build(bool WithValues) {
  S.Symbol = F.getName();
  S.Symbol.resize(StringRef(S.Symbol).split(NormalSuffix).first.size());
  S.Name = getSourceName(F);
  S.Loc = Values.Locations.get(F.getSubprogram());
  S.MaxThreads = getMaxThreads(F);

  for (BasicBlock *BB : Paths.blocks())
    for (Instruction &I : *BB)
      visit(I);
  Values.finishLoops();

  FirstUnrelatedUnknown = S.Unknowns.size();
  for (BasicBlock *BB : Paths.blocks())
    for (Instruction &I : *BB)
      collectAssumptions(I);
  if (WithValues)
    describeStoredValues(Result, Values);
  Values.finishLoops();

  findEscapedVariables();
  linkLoadedValues();
  Values.Inputs.sortBuffers();
}

KernelAccesses kernproof::summarize(Function &F, FunctionAnalysisManager &FAM,
                                    bool WithValues) {
  KernelAccesses Result;
  SummaryBuilder(F, FAM, Result).build(WithValues);
  classifySharing(Result);
  assignCoverage(Result.Kernel);
  return Result;
}
