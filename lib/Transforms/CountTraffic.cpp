//===- CountTraffic.cpp - Counting sectors and wavefronts -----------------===//

#include "kernproof/Transforms/CountTraffic.h"
#include "AccessMatcher.h"
#include "BackendForm.h"
#include "InsertCounters.h"

#include "kernproof/Analysis/NVVM.h"
#include "kernproof/Analysis/Provenance.h"
#include "kernproof/Model/DeviceABI.h"
#include "kernproof/Model/Encoding.h"
#include "kernproof/Report/Report.h"
#include "kernproof/Transforms/DeviceLibrary.h"
#include "kernproof/Transforms/Variant.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace kernproof;

static constexpr StringLiteral DoneAttribute = "kernproof-counted";

namespace {

/// One version of a kernel, as two functions with the Profiled signature.
struct Body {
  VariantKind Kind;
  Function *Plain;
  Function *Counted;
};

class ProfileBuilder {
public:
  ProfileBuilder(const Summary &S, Function &Profiled,
                 FunctionAnalysisManager &FAM)
      : S(S), Profiled(Profiled), FAM(FAM) {}
  ~ProfileBuilder();

  /// The original must come first.
  void addBody(VariantKind Kind, Function &Source);
  /// Replaces what \p Variant does.
  void assemble(Function &Variant) const;

private:
  Function *copy(Function &Source) const;
  std::vector<CountedAccess> attribute(Function &F) const;

  const Summary &S;
  Function &Profiled;
  FunctionAnalysisManager &FAM;
  SmallVector<Body, 3> Bodies;
  uint64_t ContextBytes = 0;
  /// For each access, the widths of its instructions in the original.
  DenseMap<AccessId, uint32_t> OriginalWidths;
};

} // namespace

static Argument *contextOf(Function &F) { return F.getArg(F.arg_size() - 1); }

static Value *readPlan(Function &F) {
  return readLaunchContext(F, offsetof(LaunchContext, ToolArgument),
                           Type::getInt64Ty(F.getContext()));
}

static CallInst *callBlockWeight(IRBuilder<> &B, Value *Plan) {
  return callDeviceLibrary(B, "__kernproof_block_weight", B.getInt32Ty(), Plan);
}

Function *ProfileBuilder::copy(Function &Source) const {
  Function *F =
      Function::Create(Profiled.getFunctionType(), GlobalValue::InternalLinkage,
                       "kernproof.body", Profiled.getParent());
  ValueToValueMapTy Map;
  for (auto [From, To] : zip(Source.args(), F->args()))
    Map[&From] = &To;
  SmallVector<ReturnInst *> Returns;
  CloneFunctionInto(F, &Source, Map, CloneFunctionChangeType::LocalChangesOnly,
                    Returns);
  F->setLinkage(GlobalValue::InternalLinkage);
  return F;
}

/// Whether \p A is part of a check: a call of the device library, or an access
/// to what is reached from the LaunchContext.
static bool isPartOfCheck(const MachineAccess &A) {
  if (!A.Base) {
    auto *Call = dyn_cast<CallBase>(A.Inst);
    return Call && isCheckRoutine(*Call->getCalledOperand());
  }
  SmallSetVector<Value *, 4> Roots(from_range, findRoots(A.Base));
  for (size_t I = 0; I < Roots.size(); ++I)
    if (auto *Load = dyn_cast<LoadInst>(Roots[I]))
      Roots.insert_range(findRoots(Load->getPointerOperand()));
  return Roots.contains(contextOf(*A.Inst->getFunction()));
}

std::vector<CountedAccess> ProfileBuilder::attribute(Function &F) const {
  std::vector<MachineAccess> Found = findMachineAccesses(F, FAM);
  llvm::erase_if(Found, isPartOfCheck);
  AccessMatcher Matcher(S, Found);
  std::vector<CountedAccess> Accesses;
  for (const MachineAccess &A : Found) {
    if (!A.Base) {
      Accesses.push_back({A});
      continue;
    }
    for (Space Memory : {Space::Global, Space::Shared}) {
      if (A.Memory && A.Memory != Memory)
        continue;
      auto [Id, SameBuffer] = Matcher.match(A, Memory);
      Accesses.push_back(
          {A, Memory, Id,
           Id != NoId && SameBuffer ? S.Accesses[Id].Buffer : NoId});
    }
  }
  return Accesses;
}

void ProfileBuilder::addBody(VariantKind Kind, Function &Source) {
  Function &F = *copy(Source);
  Bodies.push_back({Kind, copy(Source), &F});
  if (Kind != VariantKind::Original)
    ContextBytes = std::max(
        ContextBytes,
        contextOf(Source)->getPassPointeeByValueCopySize(F.getDataLayout()));
  toBackendForm(F, FAM);
  std::vector<CountedAccess> Accesses = attribute(F);

  DenseMap<AccessId, uint32_t> Widths;
  for (const CountedAccess &A : Accesses)
    if (A.Source != NoId)
      Widths[A.Source] |= A.Machine.Bytes;
  if (Kind == VariantKind::Original)
    OriginalWidths = Widths;
  for (CountedAccess &A : Accesses)
    if (A.Source != NoId && Widths[A.Source] != OriginalWidths[A.Source])
      A.Machine.Why = Doubt::CheckedCode;

  IRBuilder<> B(&*F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value *Counters =
      readLaunchContext(F, offsetof(LaunchContext, Tool), B.getPtrTy());
  insertCounters(F, S, Accesses, Counters, callBlockWeight(B, readPlan(F)),
                 FAM);
}

void ProfileBuilder::assemble(Function &Variant) const {
  FAM.clear(Variant, Variant.getName());
  for (BasicBlock &BB : Variant)
    BB.dropAllReferences();
  Variant.erase(Variant.begin(), Variant.end());
  // What was inferred from the old body no longer holds.
  Variant.removeFnAttr(Attribute::Memory);
  Variant.removeFnAttr(Attribute::NoSync);
  for (Argument &Param : Variant.args())
    Param.removeAttrs(AttributeMask()
                          .addAttribute(Attribute::ReadNone)
                          .addAttribute(Attribute::Captures));
  // Each body reads as much of the context as the variant that it came from.
  const DataLayout &DL = Variant.getDataLayout();
  Argument *Context = contextOf(Variant);
  if (ContextBytes > Context->getPassPointeeByValueCopySize(DL)) {
    Type *Words = ArrayType::get(Type::getInt64Ty(Variant.getContext()),
                                 ContextBytes / sizeof(uint64_t));
    Context->addAttrs(AttrBuilder(Variant.getContext()).addByValAttr(Words));
  }
  Variant.setConvergent();
  Variant.addFnAttr(DoneAttribute);

  auto NewBlock = [&] {
    return BasicBlock::Create(Variant.getContext(), "", &Variant);
  };
  IRBuilder<> B(NewBlock());
  if (DISubprogram *Scope = Variant.getSubprogram())
    B.SetCurrentDebugLocation(DILocation::get(B.getContext(), 0, 0, Scope));
  Value *Plan = readPlan(Variant);
  Value *IsCounted = B.CreateIsNotNull(callBlockWeight(B, Plan));
  Value *Kind = B.CreateTrunc(Plan, B.getInt8Ty());
  SwitchInst *ByKind = B.CreateSwitch(Kind, NewBlock());

  SmallVector<Value *> Arguments(make_pointer_range(Variant.args()));
  SmallVector<CallInst *> Calls;
  for (const Body &Each : Bodies) {
    // The last body has the most checks, and serves any other launch.
    BasicBlock *Start = ByKind->getDefaultDest();
    if (&Each != &Bodies.back())
      ByKind->addCase(B.getInt8(static_cast<uint8_t>(Each.Kind)),
                      Start = NewBlock());
    B.SetInsertPoint(Start);
    BranchInst *Choice = B.CreateCondBr(IsCounted, NewBlock(), NewBlock());
    for (auto [Side, Callee] :
         enumerate(std::array{Each.Counted, Each.Plain})) {
      // The body works on the kernel's own parameters, not on copies.
      for (Argument &Param : Callee->args())
        Param.removeAttr(Attribute::ByVal);
      B.SetInsertPoint(Choice->getSuccessor(Side));
      Calls.push_back(B.CreateCall(Callee, Arguments));
      B.CreateRetVoid();
    }
  }
  for (CallInst *Call : Calls) {
    InlineFunctionInfo Info;
    if (InlineResult Result = InlineFunction(*Call, Info); !Result.isSuccess())
      Variant.getContext().emitError("kernproof: cannot profile " + S.Name +
                                     ": " + Result.getFailureReason());
  }
}

ProfileBuilder::~ProfileBuilder() {
  for (const Body &Each : Bodies) {
    for (Function *F : {Each.Plain, Each.Counted}) {
      FAM.clear(*F, F->getName());
      if (F->use_empty())
        F->eraseFromParent();
    }
  }
}

static std::optional<Summary> summaryIn(const GlobalVariable &GV) {
  if (!GV.getName().starts_with(SummaryPrefix) || !GV.hasInitializer())
    return std::nullopt;
  const auto *Bytes = dyn_cast<ConstantDataArray>(GV.getInitializer());
  std::string Ignored;
  return Bytes ? decodeSummary(Bytes->getRawDataValues(), Ignored)
               : std::nullopt;
}

static bool countTraffic(Module &M, const Summary &S,
                         FunctionAnalysisManager &FAM) {
  auto Defined = [&](StringRef Symbol) {
    Function *F = M.getFunction(Symbol);
    return F && !F->isDeclaration() ? F : nullptr;
  };
  auto First = [&](VariantKind Kind) {
    const Variant *V = S.findVariant(Kind);
    return V ? Defined(V->Symbol) : nullptr;
  };
  Function *Original = Defined(S.Symbol);
  Function *Profiled = First(VariantKind::Profiled);
  if (!Original || !Profiled || Profiled->hasFnAttribute(DoneAttribute))
    return false;

  ProfileBuilder Builder(S, *Profiled, FAM);
  Builder.addBody(VariantKind::Original, *Original);
  Function *Residual = First(VariantKind::Residual);
  if (Residual && Residual != First(VariantKind::Checked))
    Builder.addBody(VariantKind::Residual, *Residual);
  if (Function *Checked = First(VariantKind::Checked))
    Builder.addBody(VariantKind::Checked, *Checked);
  for (const Variant &V : S.Variants)
    if (Function *F = Defined(V.Symbol); F && V.Kind == VariantKind::Profiled)
      Builder.assemble(*F);
  return true;
}

PreservedAnalyses CountTrafficPass::run(Module &M, ModuleAnalysisManager &MAM) {
  // Most modules have no Profiled variant, and need no summary decoded.
  if (none_of(M, [](const Function &F) {
        return F.getName().starts_with("__kernproof_profiled");
      }))
    return PreservedAnalyses::all();

  auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  bool Changed = false;
  for (const GlobalVariable &GV : M.globals())
    if (std::optional<Summary> S = summaryIn(GV))
      Changed |= countTraffic(M, *S, FAM);
  if (!Changed)
    return PreservedAnalyses::all();

  linkDeviceLibrary(M);
  // No inliner follows this pass.
  Function *Weight = M.getFunction("__kernproof_block_weight");
  for (User *Call : make_early_inc_range(Weight->users())) {
    InlineFunctionInfo Info;
    InlineFunction(*cast<CallBase>(Call), Info);
  }
  Weight->eraseFromParent();
  return PreservedAnalyses::none();
}

PreservedAnalyses MachineAccessPrinterPass::run(Module &M,
                                                ModuleAnalysisManager &MAM) {
  auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  for (Function &Kernel : M) {
    if (!isKernel(Kernel))
      continue;
    ValueToValueMapTy Map;
    Function *Copy = CloneFunction(&Kernel, Map);
    toBackendForm(*Copy, FAM);
    OS << "kernel " << Kernel.getName() << '\n';
    for (const MachineAccess &A : findMachineAccesses(*Copy, FAM)) {
      OS << "  line "
         << (A.Inst->getDebugLoc() ? A.Inst->getDebugLoc().getLine() : 0)
         << ": ";
      if (A.Base)
        OS << nameOf(A.Kind) << ' '
           << (A.Memory ? nameOf(*A.Memory) : "generic") << ' ' << A.Bytes
           << (A.Why == Doubt::None ? "\n" : " approximate\n");
      else
        OS << "not measured\n";
    }
    FAM.clear(*Copy, Copy->getName());
    Copy->eraseFromParent();
  }
  return PreservedAnalyses::all();
}
