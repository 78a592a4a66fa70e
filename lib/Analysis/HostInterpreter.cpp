//===- HostInterpreter.cpp - Calls and branches of host code --------------===//

#include "HostInterpreter.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;
using namespace kernproof;

/// Instructions for one starting point, and for a call that uses no CUDA.
static constexpr uint64_t RootSteps = 2'000'000;
static constexpr uint64_t HelperSteps = 8'000;
static constexpr size_t MaxCallDepth = 400;
static constexpr size_t MaxRecursion = 6;

bool kernproof::isKernelStub(const Function &F) {
  return F.getName().contains(StubMark);
}

/// Adds to \p Functions all that call them.
static void addCallers(SetVector<Function *> &Functions) {
  for (size_t I = 0; I != Functions.size(); ++I)
    for (Use &U : Functions[I]->uses())
      if (auto *Call = dyn_cast<CallBase>(U.getUser());
          Call && Call->isCallee(&U))
        Functions.insert(Call->getFunction());
}

SetVector<Function *> kernproof::findLaunching(Module &M) {
  SetVector<Function *> Found;
  for (Function &F : M)
    if (F.getName().starts_with("cudaLaunch") ||
        isAnyOf(F.getName(), {PushName, "cudaGraphAddKernelNode"}))
      Found.insert(&F);
  addCallers(Found);
  return Found;
}

HostInterpreter::HostInterpreter(Module &M, HostValues &Values,
                                 HostMemory &Memory, LaunchHandler OnLaunch)
    : M(M), DL(M.getDataLayout()), LibraryTable(M.getTargetTriple()),
      Library(LibraryTable), Values(Values), Memory(Memory),
      OnLaunch(std::move(OnLaunch)), Launches(findLaunching(M)) {
  for (Function &F : M) {
    if (startsWithAny(F.getName(), {"cuda", "__cuda"}))
      UsesCuda.insert(&F);
    // Constructors of globals have a section, and have run already.
    if (F.hasAddressTaken() && !F.hasSection() && !isKernelStub(F))
      Callbacks[F.getFunctionType()].push_back(&F);
  }

  MayLaunch = Launches;
  SmallVector<CallBase *> Indirect;
  for (Function &F : M)
    for (Instruction &I : instructions(F))
      if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->isIndirectCall())
        Indirect.push_back(Call);
  for (size_t Before = 0; Before != MayLaunch.size();) {
    Before = MayLaunch.size();
    for (CallBase *Call : Indirect)
      if (!launchersCalledBy(*Call, nullptr).empty())
        MayLaunch.insert(Call->getFunction());
    addCallers(MayLaunch);
  }
  UsesCuda.insert_range(MayLaunch);
  addCallers(UsesCuda);
}

/// \p Callee is null if it is not known.
SmallVector<Function *>
HostInterpreter::launchersCalledBy(const CallBase &Call,
                                   Function *Callee) const {
  SmallVector<Function *> Found =
      Callee ? SmallVector<Function *>{Callee}
             : Callbacks.lookup(Call.getFunctionType());
  erase_if(Found, [&](Function *F) { return !MayLaunch.contains(F); });
  return Found;
}

bool HostInterpreter::mayLaunch(BasicBlock &Block) const {
  return any_of(Block, [&](Instruction &I) {
    auto *Call = dyn_cast<CallBase>(&I);
    return Call && !Call->isInlineAsm() &&
           !launchersCalledBy(*Call, Call->getCalledFunction()).empty();
  });
}

/// Unknown code may call a function with any arguments if it has its address,
/// or that of a table which holds it.
void HostInterpreter::findEscapedLaunchers() {
  SetVector<Constant *> Known;
  for (ObjectId Id = 0; Id != Memory.size(); ++Id)
    if (Memory[Id].Escaped && Memory[Id].Global)
      Known.insert(Memory[Id].Global);
  for (size_t I = 0; I != Known.size(); ++I) {
    auto *F = dyn_cast<Function>(Known[I]);
    if (F && MayLaunch.contains(F) && !F->isDeclaration() && !isKernelStub(*F))
      Skipped.insert(F);
    for (Value *Part : Known[I]->operands())
      if (!F && isa<Constant>(Part))
        Known.insert(cast<Constant>(Part));
  }
}

void HostInterpreter::run(function_ref<bool(const Function &)> IsEntry) {
  if (Function *Main = M.getFunction("main"); Main && !Main->isDeclaration())
    runRoot(*Main, InputKind::Free);
  for (Function &F : M) {
    if (!MayLaunch.contains(&F) || F.isDeclaration() || isKernelStub(F) ||
        Entered.contains(&F))
      continue;
    const bool IsUnused = all_of(F.users(), [&](const User *U) {
      const auto *Call = dyn_cast<CallBase>(U);
      return Call && Call->getFunction() == &F;
    });
    if (IsUnused ? IsEntry(F) : Launches.contains(&F) && F.hasAddressTaken())
      runRoot(F, IsUnused ? InputKind::Free : InputKind::Opaque);
  }
  for (size_t Done = 0;;) {
    findEscapedLaunchers();
    if (Done == Skipped.size())
      return;
    for (; Done != Skipped.size(); ++Done)
      if (Skipped[Done]->isDeclaration())
        Missed = true;
      else
        runRoot(*Skipped[Done], InputKind::Opaque);
  }
}

void HostInterpreter::runRoot(Function &F, InputKind Parameters) {
  if (!layoutOf(F).Runnable) {
    Missed = true;
    return;
  }
  const bool IsMain = F.getName() == "main";
  Memory.restart(M, IsMain);
  Root = &F;
  Deadline = Steps + RootSteps;
  HostState S;
  Setup.Geometry = Values.pointer(Memory.allocate(S, {}));

  const GlobalVariable *List = M.getNamedGlobal("llvm.global_ctors");
  if (IsMain && List && List->hasInitializer())
    for (const Value *Entry : List->getInitializer()->operands())
      if (auto *Constructor = dyn_cast<Function>(
              cast<Constant>(Entry)->getAggregateElement(1U));
          Constructor && !Constructor->isDeclaration())
        Missed |= !runFunction(*Constructor, {}, nullptr, S);

  SmallVector<HostValue> Arguments;
  for (Argument &Parameter : F.args()) {
    Arguments.push_back(Parameter.getType()->isPointerTy()
                            ? Values.pointer(Memory.external(Parameters))
                            : Values.any(Parameter.getType(), Parameters));
  }
  if (IsMain && !Arguments.empty())
    ArgumentCount = Arguments.front().Bits;
  runFunction(F, Arguments, nullptr, S);
  Missed |= outOfSteps();
}

static bool callsAny(BasicBlock &Block, function_ref<bool(Function &)> Test) {
  return any_of(Block, [&](Instruction &I) {
    auto *Call = dyn_cast<CallBase>(&I);
    return Call && Call->getCalledFunction() &&
           Test(*Call->getCalledFunction());
  });
}

const HostInterpreter::Layout &HostInterpreter::layoutOf(Function &F) {
  auto [It, New] = Layouts.try_emplace(&F);
  Layout &Shape = It->second;
  if (!New)
    return Shape;
  Shape.Loops.analyze(DominatorTree(F));
  ReversePostOrderTraversal<Function *> Blocks(&F);
  Shape.Runnable = !containsIrreducibleCFG<BasicBlock *>(Blocks, Shape.Loops);
  df_iterator_default_set<BasicBlock *> AfterCatch;
  for (BasicBlock *Block : Blocks) {
    Shape.Position[Block] = Shape.Order.size();
    Shape.Order.push_back(Block);
    Shape.Runnable &= !isa<IndirectBrInst, CallBrInst>(Block->getTerminator());
    Shape.Configures |=
        callsAny(*Block, [](Function &F) { return F.getName() == PushName; });
    if (callsAny(*Block, [](Function &F) {
          return F.getName() == "__cxa_begin_catch";
        }))
      for (BasicBlock *Later : depth_first_ext(Block, AfterCatch)) {
        Shape.LaunchesAfterCatch |= callsAny(
            *Later, [&](Function &F) { return Launches.contains(&F); });
        Shape.MayLaunchAfterCatch |= mayLaunch(*Later);
        Shape.ReturnsAfterCatch |= isa<ReturnInst>(Later->getTerminator());
      }
    for (const PHINode &Phi : Block->phis()) {
      Shape.PhiOffsets[&Phi] = Shape.ResultOffset;
      Shape.ResultOffset +=
          DL.getTypeAllocSize(Phi.getType()).getKnownMinValue();
    }
  }
  return Shape;
}

const DILocation *HostInterpreter::locationOf(const Instruction &I) const {
  const DILocation *Here = I.getDebugLoc().get();
  if (Here && Here->getScope()->getSubprogram()->getName().contains(StubMark))
    Here = Here->getInlinedAt();
  if (!Here || isKernelStub(*I.getFunction()))
    return Top->CalledAt;
  return DILocation::get(M.getContext(), Here->getLine(), Here->getColumn(),
                         Here->getScope(),
                         Top->CalledAt ? const_cast<DILocation *>(Top->CalledAt)
                                       : Here->getInlinedAt());
}

std::optional<HostValue>
HostInterpreter::runFunction(Function &F, ArrayRef<HostValue> Arguments,
                             const DILocation *CalledAt, HostState &S) {
  Frame Own = {layoutOf(F), CalledAt, Memory.allocate(S, {})};
  Own.Locals.push_back(Own.Phis);
  const SaveAndRestore Push(Top, &Own);
  for (auto [Parameter, Given] : zip(F.args(), Arguments)) {
    Own.Registers[&Parameter] = Given;
    if (!Parameter.hasByValAttr())
      continue;
    Own.Locals.push_back(Memory.allocate(S, {}));
    const uint64_t Size = DL.getTypeAllocSize(Parameter.getParamByValType());
    Memory.copy(S,
                Own.Registers[&Parameter] = Values.pointer(Own.Locals.back()),
                Given, Values.constant(Size, 64));
  }

  for (const HostValue &Variadic :
       drop_begin(Arguments, std::min(F.arg_size(), Arguments.size())))
    Memory.escape(Variadic);

  // The arguments of one launch may make another.
  std::optional<SaveAndRestore<LaunchSetup>> Outer;
  if (Own.Shape.Configures) {
    Own.Locals.push_back(Memory.allocate(S, {}));
    Outer.emplace(Setup, LaunchSetup{Values.pointer(Own.Locals.back())});
  }

  const uint64_t Earlier = Throws;
  Entered.insert(&F);
  Stack.emplace_back(&F, S.Path.size());
  runRegion(nullptr, F.getEntryBlock(), std::move(S));
  Stack.pop_back();
  Missed |= Own.Shape.LaunchesAfterCatch ||
            (Own.Shape.MayLaunchAfterCatch && Throws != Earlier);
  S = HostState();
  if (Own.Returns.empty() || outOfSteps())
    return std::nullopt;

  S = Memory.merge(std::move(Own.Returns));
  HostValue Result;
  if (!F.getReturnType()->isVoidTy())
    Result = Memory.load(S, Values.pointer(Own.Phis, Own.Shape.ResultOffset),
                         F.getReturnType());
  for (ObjectId Local : Own.Locals)
    S.Objects.erase(Local);
  return Result;
}

/// Runs each block of \p Region, or of the function, that \p Start leads to.
HostInterpreter::Iteration HostInterpreter::runRegion(const llvm::Loop *Region,
                                                      BasicBlock &Start,
                                                      HostState S) {
  const Layout &Shape = Top->Shape;
  Iteration Result;
  std::vector<HostState> Backs;
  std::map<unsigned, std::vector<HostState>> Pending;
  Pending[Shape.Position.at(&Start)].push_back(std::move(S));

  while (!Pending.empty() && !outOfSteps()) {
    auto Next = Pending.extract(Pending.begin());
    BasicBlock &Block = *Shape.Order[Next.key()];
    HostState Here = Memory.merge(std::move(Next.mapped()));
    const llvm::Loop *Inner = Shape.Loops.getLoopFor(&Block);
    for (Edge &Out : Inner == Region ? runBlock(Block, std::move(Here))
                                     : runLoop(*Inner, std::move(Here))) {
      if (Region && Out.To == &Start)
        Backs.push_back(std::move(Out.State));
      else if (Region && !Region->contains(Out.To))
        Result.Exits.push_back(std::move(Out));
      else
        Pending[Shape.Position.at(Out.To)].push_back(std::move(Out.State));
    }
  }
  if (!Backs.empty() && !outOfSteps())
    Result.Back = Memory.merge(std::move(Backs));
  return Result;
}

void HostInterpreter::follow(BasicBlock &From, BasicBlock &To, HostState S,
                             std::vector<Edge> &Edges) {
  // A block that only reports a failure and exits is no way out of a loop.
  if (isa<UnreachableInst>(To.getTerminator()) && !mayLaunch(To)) {
    Throws +=
        callsAny(To, [](Function &F) { return F.getName() == ThrowName; });
    return;
  }
  for (PHINode &Phi : To.phis())
    Memory.store(S, Values.pointer(Top->Phis, Top->Shape.PhiOffsets.at(&Phi)),
                 valueOf(Phi.getIncomingValueForBlock(&From)), Phi.getType());
  Edges.push_back({&To, std::move(S)});
}

std::vector<HostInterpreter::Edge> HostInterpreter::runBlock(BasicBlock &Block,
                                                             HostState S) {
  for (Instruction &I : Block) {
    ++Steps;
    auto *Call = dyn_cast<CallBase>(&I);
    if (I.isTerminator() && !Call)
      break;
    const std::optional<HostValue> Result =
        Call ? call(*Call, S) : execute(I, S);
    if (!Result)
      return {};
    if (!I.getType()->isVoidTy())
      Top->Registers[&I] = *Result;
  }

  std::vector<Edge> Edges;
  // Sends S to a block if the condition holds. Tells whether it may not hold.
  const auto Branch = [&](ExprId Condition, BasicBlock &To) {
    const ExprId Opposite = Values.negate(Condition);
    if (Values.rulesOut(S.Path, Condition))
      return true;
    if (Values.rulesOut(S.Path, Opposite)) {
      follow(Block, To, std::move(S), Edges);
      return false;
    }
    HostState Taken = S;
    Steps += S.Path.size() / 256;
    Taken.Path.push_back(Condition);
    follow(Block, To, std::move(Taken), Edges);
    S.Path.push_back(Opposite);
    return true;
  };

  Instruction *Last = Block.getTerminator();
  if (auto *Return = dyn_cast<ReturnInst>(Last)) {
    if (Value *Result = Return->getReturnValue())
      Memory.store(S, Values.pointer(Top->Phis, Top->Shape.ResultOffset),
                   valueOf(Result), Result->getType());
    if (Stack.size() != 1 || Stack.back().first != Root)
      Top->Returns.push_back(std::move(S));
  } else if (auto *If = dyn_cast<BranchInst>(Last); If && If->isConditional()) {
    if (Branch(integerOf(If->getCondition()), *If->getSuccessor(0)))
      follow(Block, *If->getSuccessor(1), std::move(S), Edges);
  } else if (auto *Switch = dyn_cast<SwitchInst>(Last)) {
    const ExprId Tested = integerOf(Switch->getCondition());
    if (all_of(Switch->cases(), [&](auto &Case) {
          return Branch(
              Values.binary(Op::Eq, Tested, integerOf(Case.getCaseValue())),
              *Case.getCaseSuccessor());
        }))
      follow(Block, *Switch->getDefaultDest(), std::move(S), Edges);
  } else if (isa<BranchInst, InvokeInst>(Last)) {
    follow(Block, *Last->getSuccessor(0), std::move(S), Edges);
  }
  return Edges;
}

std::optional<HostValue> HostInterpreter::call(CallBase &Call, HostState &S) {
  if (Call.isInlineAsm()) {
    forgetArguments(Call, S);
    return Values.any(Call.getType());
  }
  if (Function *Callee = Call.getCalledFunction())
    return callDirectly(Call, Callee, S);

  const HostValue Pointer = Values.asPointer(valueOf(Call.getCalledOperand()));
  std::vector<HostState> After;
  HostValue Result;
  for (ObjectId Id : Values.objectsOf(Pointer)) {
    auto *Callee = dyn_cast_or_null<Function>(Memory[Id].Global);
    if (Callee && Callee->getFunctionType() != Call.getFunctionType())
      Callee = nullptr;
    const ExprId Chosen =
        Values.binary(Op::Eq, Pointer.Object, Values.constant(Id, 64));
    HostState Own = S;
    if (!Values.asConstant(Chosen))
      Own.Path.push_back(Chosen);
    if (const std::optional<HostValue> Given =
            callDirectly(Call, Callee, Own)) {
      Result = After.empty() ? *Given : Values.choose(Chosen, *Given, Result);
      After.push_back(std::move(Own));
    }
  }
  if (After.empty())
    return std::nullopt;
  S = Memory.merge(std::move(After));
  return Result;
}

/// Recursion that launches is followed while no open condition decides it.
bool HostInterpreter::canEnter(Function &F, const HostState &S) const {
  const size_t Running = count(make_first_range(Stack), &F);
  return Stack.size() != MaxCallDepth &&
         (Running == 0 || (Running < MaxRecursion && MayLaunch.contains(&F) &&
                           is_contained(Stack, std::pair(&F, S.Path.size()))));
}

std::optional<HostValue>
HostInterpreter::callDirectly(CallBase &Call, Function *Callee, HostState &S) {
  if (Callee)
    if (std::optional<HostValue> Result = callLibrary(Call, *Callee, S))
      return Result;
  if (!Callee || Callee->isDeclaration() || Costly.contains(Callee) ||
      !canEnter(*Callee, S) || !layoutOf(*Callee).Runnable)
    return skip(Call, Callee, S);

  SmallVector<HostValue> Arguments;
  for (Value *Argument : Call.args())
    Arguments.push_back(valueOf(Argument));
  if (UsesCuda.contains(Callee) || Deadline <= Steps + HelperSteps)
    return runCatching(Call, *Callee, Arguments, S);

  HostState Before = S;
  {
    const SaveAndRestore Limit(Deadline, Steps + HelperSteps);
    std::optional<HostValue> Result = runCatching(Call, *Callee, Arguments, S);
    if (!outOfSteps())
      return Result;
  }
  Costly.insert(Callee);
  S = std::move(Before);
  return skip(Call, Callee, S);
}

/// Handlers are not followed. If \p Callee may return from one after the
/// program's own `throw`, it may have done anything.
std::optional<HostValue>
HostInterpreter::runCatching(CallBase &Call, Function &Callee,
                             ArrayRef<HostValue> Arguments, HostState &S) {
  if (!layoutOf(Callee).ReturnsAfterCatch)
    return runFunction(Callee, Arguments, locationOf(Call), S);
  std::vector<HostState> After = {S};
  const uint64_t Earlier = Throws;
  std::optional<HostValue> Result =
      runFunction(Callee, Arguments, locationOf(Call), S);
  if (Throws == Earlier)
    return Result;
  forgetEffects(Call, &Callee, After.front());
  if (Result)
    After.push_back(std::move(S));
  S = Memory.merge(std::move(After));
  return Values.any(Call.getType());
}
