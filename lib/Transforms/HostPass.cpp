//===- HostPass.cpp - Routes CUDA calls through the runtime ---------------===//

#include "kernproof/Transforms/HostPass.h"
#include "kernproof/Model/HostABI.h"
#include "kernproof/Model/Summary.h"
#include "kernproof/Report/Describe.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Path.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;
using kernproof::HostSite;

namespace {

constexpr StringLiteral ModuleName = "__kernproof_module";
/// Defined by NVTX's extension headers.
constexpr StringLiteral NVTXHookName = "InitializeInjectionNvtxExtension_fnptr";
/// The first priority that is not reserved: before the program's constructors.
constexpr int ConstructorPriority = 101;
/// How many variables a pointer is followed through.
constexpr unsigned MaxCopies = 8;

constexpr StringLiteral HostCalls[] = {
#define KERNPROOF_HOST_CALL(Name) #Name,
#include "kernproof/Model/HostCalls.def"
};

/// A declaration of a function in HostCalls.def.
struct CudaFunction {
  Function *Declaration;
  StringRef Name; ///< Without the suffixes that CUDA's headers add.
  bool PerThreadStream;
};

std::optional<CudaFunction> identify(Function &F) {
  StringRef Name = F.getName();
  Name.consume_front("__real_"); // As in a wrapper for the linker's --wrap.
  if (!Name.starts_with("cuda") || !F.isDeclaration() || F.use_empty() ||
      F.isVarArg())
    return std::nullopt;
  bool PerThread = Name.consume_back("_ptsz") || Name.consume_back("_ptds");
  if (Name.starts_with("cudaGraphAddNode")) {
    Name.consume_back("_v2");
    if (F.arg_size() != 6)
      return std::nullopt;
  }
  if (!is_contained(HostCalls, Name) ||
      (Name == "cudaMemcpyBatchAsync" && F.arg_size() != 8))
    return std::nullopt;
  return CudaFunction{&F, Name, PerThread};
}

/// The calls of \p F that agree with its type.
SmallVector<CallBase *> callsOf(Function &F) {
  SmallVector<CallBase *> Calls;
  for (Use &U : F.uses())
    if (auto *Call = dyn_cast<CallBase>(U.getUser()))
      if (Call->isCallee(&U) && Call->getCalledFunction() == &F &&
          !Call->isMustTailCall())
        Calls.push_back(Call);
  return Calls;
}

std::string pathOf(const DIScope &Scope) {
  SmallString<128> Path(Scope.getFilename());
  sys::path::make_absolute(Scope.getDirectory(), Path);
  sys::path::remove_dots(Path);
  return std::string(Path);
}

bool isStub(const Function &F) {
  return F.getName().contains("__device_stub__");
}

bool isLibraryCode(const Function &F) {
  const DISubprogram *Scope = F.getSubprogram();
  return isStub(F) || (Scope && kernproof::isSystemHeader(pathOf(*Scope)));
}

/// What \p Load reads, if it is a variable that is assigned once.
Value *onlyValue(LoadInst &Load, const DominatorTree &Dominators) {
  auto *Variable = dyn_cast<AllocaInst>(Load.getPointerOperand());
  if (!Variable || !isAllocaPromotable(Variable))
    return nullptr;
  auto *Store = find_singleton<StoreInst>(
      Variable->users(), [](User *U, bool) { return dyn_cast<StoreInst>(U); });
  if (!Store)
    return nullptr;
  Value *Stored = Store->getValueOperand();
  return Stored->getType() == Load.getType() &&
                 Dominators.dominates(Store, &Load)
             ? Stored
             : nullptr;
}

/// The pointer to which an offset was added to make \p Pointer, or null.
Value *baseOf(Value *Pointer, const DominatorTree &Dominators) {
  Value *Base = nullptr;
  for (unsigned Copies = 0; Pointer && Copies < MaxCopies; ++Copies) {
    Value *Object = getUnderlyingObject(Pointer);
    if (Object != Pointer)
      Base = Object;
    auto *Load = dyn_cast<LoadInst>(Object);
    Pointer = Load ? onlyValue(*Load, Dominators) : nullptr;
  }
  return Base && Base->getType() == PointerType::get(Base->getContext(), 0)
             ? Base
             : nullptr;
}

/// The call or the sum that made \p Pointer, if it has a place in the source.
Instruction *originOf(Value *Pointer, const DominatorTree &Dominators) {
  for (unsigned Copies = 0;
       isa_and_nonnull<LoadInst>(Pointer) && Copies < MaxCopies; ++Copies)
    Pointer = onlyValue(*cast<LoadInst>(Pointer), Dominators);
  auto *Origin = dyn_cast_or_null<Instruction>(Pointer);
  return isa_and_nonnull<CallBase, GetElementPtrInst>(Origin) &&
                 Origin->getDebugLoc()
             ? Origin
             : nullptr;
}

class HostPatcher {
public:
  HostPatcher(Module &M, FunctionAnalysisManager &Analyses)
      : M(M), Analyses(Analyses), Builder(M.getContext()),
        Ptr(Builder.getPtrTy()),
        Descriptor(new GlobalVariable(
            M,
            StructType::get(
                Builder.getInt32Ty(), Ptr, Builder.getInt32Ty(),
                ArrayType::get(Ptr, kernproof::CudartImports.size())),
            /*isConstant=*/true, GlobalValue::InternalLinkage, nullptr,
            ModuleName)) {}

  void run(ArrayRef<CudaFunction> Functions, uint8_t Checks) {
    for (CallBase *Call : callsIntoLibraries(Functions))
      announce(*Call, Checks);
    for (const CudaFunction &F : Functions) {
      redirectAddress(*F.Declaration);
      for (CallBase *Call : callsOf(*F.Declaration))
        patch(*Call, F);
    }
    announceExits();
    describeModule(Checks);
  }

private:
  /// The user's calls that reach one of \p Functions through library code.
  SmallVector<CallBase *> callsIntoLibraries(ArrayRef<CudaFunction> Functions) {
    SetVector<Function *> Libraries;
    auto AddCallers = [&](Function &F, auto OnUserCall) {
      for (CallBase *Call : callsOf(F))
        if (isLibraryCode(*Call->getFunction()))
          Libraries.insert(Call->getFunction());
        else
          OnUserCall(Call);
    };
    for (const CudaFunction &F : Functions)
      AddCallers(*F.Declaration, [](CallBase *) {});
    for (Function &F : M)
      if (isStub(F))
        Libraries.insert(&F);

    SmallVector<CallBase *> Calls;
    for (size_t Next = 0; Next < Libraries.size(); ++Next)
      AddCallers(*Libraries[Next],
                 [&](CallBase *Call) { Calls.push_back(Call); });
    if (Function *Configure = M.getFunction("__cudaPushCallConfiguration"))
      for (CallBase *Call : callsOf(*Configure))
        if (CallBase *Launch = indirectLaunchAfter(*Call))
          Calls.push_back(Launch);
    return Calls;
  }

  /// For `pointer<<<...>>>(...)`, the call through the pointer. Clang branches
  /// on the configuration's result, to a block that ends in that call.
  static CallBase *indirectLaunchAfter(CallBase &Configure) {
    auto *Invoke = dyn_cast<InvokeInst>(&Configure);
    BasicBlock *Test = Invoke ? Invoke->getNormalDest() : Configure.getParent();
    auto *Branch = dyn_cast<BranchInst>(Test->getTerminator());
    if (!Branch || !Branch->isConditional() ||
        isLibraryCode(*Test->getParent()))
      return nullptr;
    CallBase *Last = nullptr;
    for (Instruction &I : *Branch->getSuccessor(1))
      if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->isIndirectCall())
        Last = Call;
    return Last && Last->getType()->isVoidTy() && !Last->isMustTailCall()
               ? Last
               : nullptr;
  }

  void announce(CallBase &Call, uint8_t Checks) {
    FunctionCallee Enter = runtimeFunction("enter", {Ptr});
    Builder.SetInsertPoint(&Call);
    Builder.CreateCall(Enter, makeSite(Call, ConstantPointerNull::get(Ptr), 0));
    if (Call.isIndirectCall() || isStub(*Call.getCalledFunction())) {
      auto &Dominators =
          Analyses.getResult<DominatorTreeAnalysis>(*Call.getFunction());
      for (Value *Argument : Call.args()) {
        if (Argument->getType() != Ptr ||
            isa<AllocaInst>(getUnderlyingObject(Argument)))
          continue;
        if (Value *Base = baseOf(Argument, Dominators))
          Builder.CreateCall(runtimeFunction("derived", {Ptr, Ptr}),
                             {Argument, Base});
        if (Instruction *Origin = originOf(Argument, Dominators);
            Origin && (Checks & kernproof::CheckRace))
          Builder.CreateCall(
              runtimeFunction("origin", {Ptr, Ptr}),
              {Argument, makeSite(*Origin, ConstantPointerNull::get(Ptr), 0)});
      }
    }
    auto *Invoke = dyn_cast<InvokeInst>(&Call);
    Builder.SetInsertPoint(Invoke
                               ? Invoke->getNormalDest()->getFirstInsertionPt()
                               : std::next(Call.getIterator()));
    Builder.CreateCall(Enter, ConstantPointerNull::get(Ptr));
  }

  /// These run no handler, and so would lose the last report.
  void announceExits() {
    for (StringRef Name : {"_exit", "_Exit"})
      if (Function *Exit = M.getFunction(Name))
        for (CallBase *Call : callsOf(*Exit)) {
          Builder.SetInsertPoint(Call);
          Builder.CreateCall(runtimeFunction("before_exit", {}));
        }
  }

  /// Makes pointers to \p F, such as a deleter, point to a function that calls
  /// it. That call is then patched like any other.
  void redirectAddress(Function &F) {
    if (!F.hasAddressTaken())
      return;
    Function *Thunk =
        Function::Create(F.getFunctionType(), GlobalValue::LinkOnceODRLinkage,
                         "__kernproof_thunk_" + F.getName(), M);
    Thunk->setVisibility(GlobalValue::HiddenVisibility);
    Thunk->setAttributes(F.getAttributes());
    Thunk->setComdat(M.getOrInsertComdat(Thunk->getName()));
    F.replaceUsesWithIf(Thunk, [](Use &U) {
      auto *Call = dyn_cast<CallBase>(U.getUser());
      return !Call || !Call->isCallee(&U);
    });
    IRBuilder<> Body(BasicBlock::Create(M.getContext(), "", Thunk));
    CallInst *Call = Body.CreateCall(
        &F, to_vector_of<Value *>(make_pointer_range(Thunk->args())));
    Call->setAttributes(F.getAttributes().removeFnAttributes(M.getContext()));
    Body.CreateRet(Call->getType()->isVoidTy() ? nullptr : Call);
  }

  /// The site goes last, which leaves the other arguments in their registers.
  void patch(CallBase &Call, const CudaFunction &F) {
    uint32_t Flags = F.PerThreadStream ? HostSite::PerThreadStream : 0U;
    if (isLibraryCode(*Call.getFunction()))
      Flags |= HostSite::InLibrary;
    SmallVector<Value *> Arguments(Call.args());
    Arguments.push_back(makeSite(Call, F.Declaration, Flags));
    SmallVector<Type *> Types(Call.getFunctionType()->params());
    Types.push_back(Ptr);
    FunctionCallee Entry = M.getOrInsertFunction(
        ("__kernproof_" + F.Name).str(),
        FunctionType::get(Call.getType(), Types, /*isVarArg=*/false),
        F.Declaration->getAttributes());

    Builder.SetInsertPoint(&Call);
    CallBase *Patched = nullptr;
    if (auto *Invoke = dyn_cast<InvokeInst>(&Call))
      Patched = Builder.CreateInvoke(Entry, Invoke->getNormalDest(),
                                     Invoke->getUnwindDest(), Arguments);
    else
      Patched = Builder.CreateCall(Entry, Arguments);
    Patched->setAttributes(Call.getAttributes());
    Patched->takeName(&Call);
    Call.replaceAllUsesWith(Patched);
    Call.eraseFromParent();
  }

  Constant *makeSite(const Instruction &At, Constant *Callee, uint32_t Flags) {
    const DILocation *Loc = At.getDebugLoc();
    Constant *Site = ConstantStruct::getAnon(
        {Descriptor, Callee, string(Loc ? pathOf(*Loc->getScope()) : ""),
         Builder.getInt32(Loc ? Loc->getLine() : 0),
         Builder.getInt32(Loc ? Loc->getColumn() : 0), Builder.getInt32(Flags),
         ConstantPointerNull::get(Ptr)});
    return new GlobalVariable(M, Site->getType(), /*isConstant=*/false,
                              GlobalValue::PrivateLinkage, Site,
                              "kernproof.site");
  }

  void describeModule(uint8_t Checks) {
    SmallVector<Constant *> Imports;
    for (StringRef Name : kernproof::CudartImports)
      Imports.push_back(cast<Constant>(
          M.getOrInsertFunction(Name, Builder.getInt32Ty()).getCallee()));
    Descriptor->setInitializer(ConstantStruct::getAnon(
        {Builder.getInt32(kernproof::ABIVersion), string(M.getSourceFileName()),
         Builder.getInt32(Checks),
         ConstantArray::get(ArrayType::get(Ptr, Imports.size()), Imports)}));
    appendToGlobalCtors(M, makeHook("register", Descriptor),
                        ConstructorPriority);
    appendToGlobalDtors(M, makeHook("unregister", Descriptor),
                        ConstructorPriority);
    if (GlobalVariable *Hook = M.getNamedGlobal(NVTXHookName))
      appendToGlobalCtors(M, makeHook("attach_nvtx", Hook),
                          ConstructorPriority);
  }

  /// A function that passes \p Argument to the runtime.
  Function *makeHook(StringRef Name, Constant *Argument) {
    Function *Hook =
        Function::Create(FunctionType::get(Builder.getVoidTy(), false),
                         GlobalValue::InternalLinkage, "kernproof." + Name, M);
    IRBuilder<> Body(BasicBlock::Create(M.getContext(), "", Hook));
    Body.CreateCall(runtimeFunction(Name, {Ptr}), Argument);
    Body.CreateRetVoid();
    return Hook;
  }

  FunctionCallee runtimeFunction(StringRef Name, ArrayRef<Type *> Parameters) {
    return M.getOrInsertFunction(
        ("__kernproof_" + Name).str(),
        FunctionType::get(Builder.getVoidTy(), Parameters, false),
        AttributeList().addFnAttribute(M.getContext(), Attribute::NoUnwind));
  }

  Constant *string(StringRef Text) {
    Constant *&Global = Strings[Text];
    if (!Global)
      Global = Builder.CreateGlobalString(Text, "kernproof.file", 0, &M);
    return Global;
  }

  Module &M;
  FunctionAnalysisManager &Analyses;
  IRBuilder<> Builder;
  PointerType *Ptr;
  GlobalVariable *Descriptor;
  StringMap<Constant *> Strings;
};

} // namespace

PreservedAnalyses
kernproof::HostPass::run(Module &M, ModuleAnalysisManager &Analyses) const {
  if (M.getTargetTriple().isNVPTX() || M.getNamedGlobal(ModuleName))
    return PreservedAnalyses::all();
  SmallVector<CudaFunction> Functions;
  for (Function &F : M)
    if (std::optional<CudaFunction> Known = identify(F))
      Functions.push_back(*Known);
  if (Functions.empty() && none_of(M, isStub) &&
      !M.getNamedGlobal(NVTXHookName))
    return PreservedAnalyses::all();

  HostPatcher(
      M, Analyses.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager())
      .run(Functions, Checks);
  return PreservedAnalyses::none();
}
