//===- ManagedVariables.cpp - __managed__, which clang ignores ------------===//
//
// On the host, each use of a variable becomes a call of its accessor, which the
// defining file provides. As under nvcc, the first use loads the module, so a
// program does not start CUDA before it needs to.
//
//===----------------------------------------------------------------------===//

#include "kernproof/Dialect/Dialect.h"

#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;
using namespace kernproof;

static SmallVector<GlobalVariable *> takeManagedVariables(Module &M) {
  SmallVector<GlobalVariable *> Variables;
  for (GlobalVariable &G : M.globals())
    if (G.getSection() == ManagedSection) {
      G.setSection("");
      Variables.push_back(&G);
    }
  return Variables;
}

void kernproof::markManagedVariables(Module &Device) {
  LLVMContext &C = Device.getContext();
  for (GlobalVariable *G : takeManagedVariables(Device)) {
    Metadata *One =
        ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(C), 1));
    Device.getOrInsertNamedMetadata("nvvm.annotations")
        ->addOperand(MDNode::get(
            C, {ValueAsMetadata::get(G), MDString::get(C, "managed"), One}));
  }
}

static GlobalVariable *makePointer(GlobalVariable &Shadow, StringRef Suffix) {
  PointerType *Pointer = PointerType::getUnqual(Shadow.getContext());
  return new GlobalVariable(
      *Shadow.getParent(), Pointer, false, GlobalValue::InternalLinkage,
      ConstantPointerNull::get(Pointer), Shadow.getName() + Suffix);
}

/// Turns \p Registration, a call of __cudaRegisterVar, into that of a managed
/// variable, and gives \p Accessor its body.
static void defineAccessor(GlobalVariable &Shadow, Function &Accessor,
                           CallInst &Registration) {
  Module &M = *Shadow.getParent();
  LLVMContext &C = M.getContext();
  GlobalVariable *Address = makePointer(Shadow, ".address");
  GlobalVariable *Handle = makePointer(Shadow, ".module");
  IRBuilder<> B(&Registration);
  B.CreateStore(Registration.getArgOperand(0), Handle);
  Registration.setArgOperand(1, Address);
  Registration.setCalledFunction(M.getOrInsertFunction(
      "__cudaRegisterManagedVar", Registration.getFunctionType()));

  Accessor.setLinkage(Shadow.getLinkage());
  auto *Entry = BasicBlock::Create(C, "entry", &Accessor);
  auto *Load = BasicBlock::Create(C, "load", &Accessor);
  auto *Ready = BasicBlock::Create(C, "ready", &Accessor);
  IRBuilder<> Body(Entry);
  Type *Pointer = Body.getPtrTy();
  Body.CreateCondBr(Body.CreateIsNull(Body.CreateLoad(Pointer, Address)), Load,
                    Ready);
  Body.SetInsertPoint(Load);
  Body.CreateCall(
      M.getOrInsertFunction("__cudaInitModule", Body.getInt8Ty(), Pointer),
      Body.CreateLoad(Pointer, Handle));
  Body.CreateBr(Ready);
  Body.SetInsertPoint(Ready);
  Body.CreateRet(Body.CreateLoad(Pointer, Address));
}

static CallInst *registrationOf(GlobalVariable &Shadow) {
  for (User *U : Shadow.users())
    if (auto *Call = dyn_cast<CallInst>(U))
      if (Call->getCalledOperand()->getName() == "__cudaRegisterVar")
        return Call;
  return nullptr;
}

static void redirectUses(GlobalVariable &Shadow, Function &Accessor) {
  convertUsersOfConstantsToInstructions(&Shadow);
  for (Use &U : make_early_inc_range(Shadow.uses())) {
    auto *Before = dyn_cast<Instruction>(U.getUser());
    if (!Before)
      continue;
    if (auto *Phi = dyn_cast<PHINode>(Before))
      Before = Phi->getIncomingBlock(U)->getTerminator();
    U.set(IRBuilder<>(Before).CreateCall(&Accessor));
  }
}

void kernproof::redirectManagedVariables(Module &Host) {
  SmallVector<GlobalVariable *> Shadows = takeManagedVariables(Host);
  if (Shadows.empty())
    return;
  // Clang lists the device variables of other files that this one uses.
  if (GlobalVariable *List = Host.getNamedGlobal("__clang_gpu_used_external"))
    List->setInitializer(Constant::getNullValue(List->getValueType()));
  removeFromUsedLists(Host,
                      [&](Constant *C) { return is_contained(Shadows, C); });

  LLVMContext &C = Host.getContext();
  for (GlobalVariable *Shadow : Shadows) {
    Function *Accessor = Function::Create(
        FunctionType::get(PointerType::getUnqual(C), false),
        GlobalValue::ExternalLinkage, Shadow->getName() + ".managed", Host);
    Accessor->setDoesNotThrow();
    if (CallInst *Registration = registrationOf(*Shadow))
      defineAccessor(*Shadow, *Accessor, *Registration);
    redirectUses(*Shadow, *Accessor);
    Shadow->removeDeadConstantUsers();
    if (Shadow->use_empty())
      Shadow->eraseFromParent();
    else
      C.emitError("the address of the __managed__ variable '" +
                  demangle(Shadow->getName()) +
                  "' is not a constant, so it cannot initialise a global");
  }
}
