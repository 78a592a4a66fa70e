//===- HostEffects.cpp - What a call that is not followed may do ----------===//

#include "HostInterpreter.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace kernproof;

bool HostInterpreter::isLibrary(const Function &F) const {
  LibFunc Known = NotLibFunc;
  return F.isIntrinsic() || Library.getLibFunc(F.getName(), Known) ||
         isKernelStub(F) ||
         isAnyOf(F.getName(),
                 {"rand", "random", "srand", "srandom", "srand48", "time",
                  "clock", "clock_gettime", "exit", "abort"}) ||
         startsWithAny(F.getName(),
                       {"_ZNKSt", "_ZSt", "_ZNS", "__", "cuda", "cublas",
                        "cufft", "curand", "cusparse", "cusolver", "cudnn",
                        "nccl", "nvtx", "omp_", "MPI_", "getopt"});
}

/// Whether a write at \p Address stays in the field that \p Step leads to. A
/// trailing array may be longer than its type, and the address of a byte may
/// stand for more.
static bool staysIn(const GetElementPtrInst &Step, const Value *Address) {
  const Type *Field = Step.getResultElementType();
  return Step.getSourceElementType()->isStructTy() &&
         Step.getNumIndices() == 2 &&
         (Field->isArrayTy() ? Field->getArrayNumElements() > 1
                             : &Step == Address && !Field->isIntegerTy(8));
}

/// Forgets the least field around \p Address that has a known place, if any
/// has.
bool HostInterpreter::forgetField(Value *Address, HostState &S) {
  for (auto *Step = dyn_cast<GetElementPtrInst>(Address); Step;
       Step = dyn_cast<GetElementPtrInst>(Step->getPointerOperand())) {
    if (!staysIn(*Step, Address))
      continue;
    const HostValue Start = valueOf(Step);
    const std::optional<int64_t> Offset = Values.asConstant(Start.Bits);
    const SmallVector<ObjectId, 2> Targets = Values.objectsOf(Start);
    if (!Offset || any_of(Targets, [&](ObjectId Id) {
          return Id <= Anywhere || Memory[Id].Volatile;
        }))
      continue;
    for (ObjectId Id : Targets)
      Memory.forget(S, Id, *Offset,
                    DL.getTypeAllocSize(Step->getResultElementType()));
    return true;
  }
  return false;
}

/// Whether the function \p Name copies data to wherever it is told.
static bool receivesData(StringRef Name) {
  return isAnyOf(Name, {"read", "pread", "recv"}) ||
         startsWithAny(Name, {"_ZNSi4read", "cudaMemcpy", "cublasGetVector",
                              "cublasGetMatrix"}) ||
         (Name.starts_with("MPI_") && !Name.starts_with("MPI_Comm_"));
}

/// Libraries know none of the program's variables.
void HostInterpreter::forgetArguments(CallBase &Call, HostState &S) {
  const StringRef Name = Call.getCalledOperand()->getName();
  const bool Receives = receivesData(Name);
  for (auto [Index, Argument] : enumerate(Call.args())) {
    if (Call.onlyReadsMemory(Index) || Call.isByValArgument(Index) ||
        (!Receives && forgetField(Argument, S)))
      continue;
    const HostValue Pointer = valueOf(Argument);
    for (ObjectId Id : Values.objectsOf(Pointer)) {
      const std::optional<int64_t> Offset = Values.asConstant(Pointer.Bits);
      // A handle leads Anywhere too, but not to the program's own memory.
      if (Id == NullObject ||
          (Id == Anywhere &&
           (!Receives || (Name.starts_with("cuda") && Index))))
        continue;
      if (isa_and_nonnull<Function>(Memory[Id].Global))
        Memory.escape(Pointer);
      else if (Offset && Id != Anywhere && Memory[Id].Kind != Target::Device &&
               (*Offset > 0 || isa<GetElementPtrInst>(Argument)))
        Memory.forget(S, Id, *Offset, WholeObject);
      else
        Memory.forget(S, Id);
    }
  }

  // These write through the pointers in a table or a struct.
  if (startsWithAny(Name, {"getopt_long", "cudaMemcpy3D"}))
    Memory.forgetEscaped(S);
  if (Name.starts_with("getopt"))
    for (StringRef Own : {"optind", "optopt"})
      if (GlobalVariable *Variable = M.getNamedGlobal(Own))
        Memory.forget(S, Memory.valueOf(Variable));
}

/// Unknown code, for which \p F is null, may write the variables that it can
/// name, and call each function whose address is taken.
const HostInterpreter::Effects &HostInterpreter::effectsOf(Function *F) {
  auto [It, New] = KnownEffects.try_emplace(F);
  Effects &Found = It->second;
  if (!New)
    return Found;

  SetVector<Constant *> Named;
  bool ReachesUnknown = false;
  const auto AddUnknown = [&] {
    if (std::exchange(ReachesUnknown, true))
      return;
    for (GlobalVariable &Variable : M.globals())
      if (!Variable.hasLocalLinkage())
        Named.insert(&Variable);
    for (const auto &[Type, Functions] : Callbacks)
      Named.insert_range(Functions);
  };
  const auto AddOperands = [&](Instruction &I) {
    if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->isIndirectCall())
      Named.insert_range(Callbacks.lookup(Call->getFunctionType()));
    if (!isa<LoadInst>(I) || I.getType()->isPointerTy())
      for (Value *Operand : I.operands())
        if (isa<GlobalValue, ConstantExpr>(Operand))
          Named.insert(cast<Constant>(Operand));
  };

  if (F)
    Named.insert(F);
  else
    AddUnknown();
  for (size_t I = 0; I != Named.size(); ++I) {
    if (auto *Variable = dyn_cast<GlobalVariable>(Named[I])) {
      if (!Variable->isConstant())
        Found.Written.push_back(Variable);
    } else if (auto *Body = dyn_cast<Function>(Named[I])) {
      Found.Frees |=
          startsWithAny(Body->getName(), {"cudaFree", "cudaDeviceReset"});
      if (!Body->isDeclarationForLinker() || !isLibrary(*Body)) {
        if (Body->isDeclaration())
          AddUnknown();
        for_each(instructions(Body), AddOperands);
      }
    } else {
      for (Value *Operand : Named[I]->operands())
        Named.insert(cast<Constant>(Operand));
    }
  }
  return Found;
}

void HostInterpreter::forgetEffects(CallBase &Call, Function *Callee,
                                    HostState &S) {
  if (Call.onlyReadsMemory())
    return;
  for (Value *Argument : Call.args())
    Memory.escape(valueOf(Argument));
  const Effects &Possible =
      effectsOf(Callee && !Callee->isDeclaration() ? Callee : nullptr);
  for (GlobalVariable *Variable : Possible.Written)
    Memory.forget(S, Memory.valueOf(Variable));
  Memory.forgetEscaped(S);
  if (Possible.Frees)
    Memory.release(S, Anywhere);
  Steps += Possible.Written.size();
}

HostValue HostInterpreter::skip(CallBase &Call, Function *Callee,
                                HostState &S) {
  const bool HasBody = Callee && !Callee->isDeclaration();
  Missed |= !Callee && Setup.Begun;
  if (HasBody || !Callee)
    Skipped.insert_range(launchersCalledBy(Call, Callee));
  forgetEffects(Call, Callee, S);
  return Callee && !HasBody ? Values.answer(Call.getType())
                            : Values.any(Call.getType());
}
