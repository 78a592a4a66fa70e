//===- RuntimeLoader.cpp - Objects that find the runtime ------------------===//
//
// Makefiles, CMake and setuptools often compile with nvcc and link with g++,
// which knows nothing of Kernproof. So each entry point that the host pass has
// declared gets a body, which jumps through a slot that a constructor fills.
//
//===----------------------------------------------------------------------===//

#include "kernproof/Dialect/Dialect.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Path.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

#include <dlfcn.h>

using namespace llvm;

static void jumpThrough(Function &Entry, GlobalVariable &Slot) {
  Entry.setLinkage(GlobalValue::InternalLinkage);
  IRBuilder<> B(BasicBlock::Create(Entry.getContext(), "entry", &Entry));
  SmallVector<Value *> Arguments(make_pointer_range(Entry.args()));
  CallInst *Call = B.CreateCall(Entry.getFunctionType(),
                                B.CreateLoad(B.getPtrTy(), &Slot), Arguments);
  Call->setAttributes(
      Entry.getAttributes().removeFnAttributes(Entry.getContext()));
  Call->setTailCallKind(CallInst::TCK_MustTail);
  if (Call->getType()->isVoidTy())
    B.CreateRetVoid();
  else
    B.CreateRet(Call);
}

void kernproof::loadRuntimeOnStartup(Module &Host, StringRef Path) {
  SmallVector<Function *> Entries;
  for (Function &F : Host)
    if (F.isDeclaration() && F.getName().starts_with("__kernproof_") &&
        !F.hasExternalWeakLinkage() && !F.use_empty())
      Entries.push_back(&F);
  if (Entries.empty())
    return;

  LLVMContext &C = Host.getContext();
  IRBuilder<> B(C);
  Type *Pointer = B.getPtrTy(), *Int = B.getInt32Ty();
  Function *Loader =
      Function::Create(FunctionType::get(B.getVoidTy(), false),
                       GlobalValue::InternalLinkage, "kernproof.load", Host);
  // Goes on in a new block if \p Result is null, and returns the other branch.
  auto Unless = [&](Value *Result, BasicBlock *Found) {
    auto *Missing = BasicBlock::Create(C, "missing", Loader);
    B.CreateCondBr(B.CreateIsNull(Result), Missing, Found);
    B.SetInsertPoint(Missing);
  };
  B.SetInsertPoint(BasicBlock::Create(C, "entry", Loader));
  auto *Opened = BasicBlock::Create(C, "opened", Loader);
  PHINode *Library = PHINode::Create(Pointer, 2, "library", Opened);
  // By name first: a process must have one runtime, wherever it came from.
  for (StringRef Name : {sys::path::filename(Path), Path}) {
    Value *Handle = B.CreateCall(
        Host.getOrInsertFunction("dlopen", Pointer, Pointer, Int),
        {B.CreateGlobalString(Name), B.getInt32(RTLD_NOW | RTLD_NODELETE)});
    Library->addIncoming(Handle, B.GetInsertBlock());
    Unless(Handle, Opened);
  }
  BasicBlock *Failed = B.GetInsertBlock();
  B.CreateCall(
      Host.getOrInsertFunction("dprintf",
                               FunctionType::get(Int, {Int, Pointer}, true)),
      {B.getInt32(2),
       B.CreateGlobalString("kernproof: error: cannot load the runtime: %s\n"),
       B.CreateCall(Host.getOrInsertFunction("dlerror", Pointer))});
  B.CreateCall(Host.getOrInsertFunction("_exit", B.getVoidTy(), Int),
               B.getInt32(2));
  B.CreateUnreachable();

  B.SetInsertPoint(Opened);
  for (Function *Entry : Entries) {
    auto *Slot = new GlobalVariable(
        Host, Pointer, false, GlobalValue::InternalLinkage,
        Constant::getNullValue(Pointer), Entry->getName() + ".slot");
    Value *Address = B.CreateCall(
        Host.getOrInsertFunction("dlsym", Pointer, Pointer, Pointer),
        {Library, B.CreateGlobalString(Entry->getName())});
    B.CreateStore(Address, Slot);
    auto *Next = BasicBlock::Create(C, "found", Loader);
    B.CreateCondBr(B.CreateIsNull(Address), Failed, Next);
    B.SetInsertPoint(Next);
    jumpThrough(*Entry, *Slot);
  }
  B.CreateRetVoid();
  appendToGlobalCtors(Host, Loader, /*Priority=*/0);
}
