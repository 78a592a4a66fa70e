//===- OpenCL.cpp - What clang leaves undone for OpenCL on NVPTX ----------===//

#include "kernproof/Dialect/Dialect.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;

static void inlineKernelBodies(Module &Device) {
  for (Function &Body : Device)
    if (Body.getName().starts_with("__clang_ocl_kern_imp_") &&
        !Body.isDeclaration() && !Body.hasOptNone()) {
      Body.removeFnAttr(Attribute::NoInline);
      Body.addFnAttr(Attribute::AlwaysInline);
      Body.setLinkage(GlobalValue::InternalLinkage);
    }
}

/// ptxas allows no generic pointer into constant memory in a program that has
/// __constant parameters, so a string literal moves to global memory.
static Value *outOfConstantMemory(Value *Pointer) {
  auto *Literal = dyn_cast<GlobalVariable>(Pointer);
  if (!Literal || !Literal->isConstant() || !Literal->hasInitializer())
    return Pointer;
  return new GlobalVariable(*Literal->getParent(), Literal->getValueType(),
                            true, GlobalValue::PrivateLinkage,
                            Literal->getInitializer(), Literal->getName(),
                            nullptr, GlobalValue::NotThreadLocal,
                            NVPTXAS::ADDRESS_SPACE_GLOBAL);
}

/// The back end passes variadic arguments in a buffer, just as vprintf takes
/// them.
static void lowerPrintf(Function &Printf) {
  for (User *U : make_early_inc_range(Printf.users())) {
    auto *Call = dyn_cast<CallInst>(U);
    if (!Call || Call->arg_empty())
      continue;
    IRBuilder<> B(Call);
    SmallVector<Value *> Arguments(Call->args());
    for (Value *&Argument : Arguments)
      if (Argument->getType()->isPointerTy())
        Argument =
            B.CreateAddrSpaceCast(outOfConstantMemory(Argument), B.getPtrTy());
    FunctionCallee Vprintf = Printf.getParent()->getOrInsertFunction(
        "vprintf", FunctionType::get(Call->getType(), B.getPtrTy(), true));
    // OpenCL's gives 0 or -1, and not a count.
    Call->replaceAllUsesWith(
        B.CreateAShr(B.CreateCall(Vprintf, Arguments), 31));
    Call->eraseFromParent();
  }
}

void kernproof::lowerOpenCL(Module &Device) {
  inlineKernelBodies(Device);
  if (Function *Printf = Device.getFunction("printf"))
    lowerPrintf(*Printf);
}
