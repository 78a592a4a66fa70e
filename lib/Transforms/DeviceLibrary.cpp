//===- DeviceLibrary.cpp - The functions that variants call ---------------===//

#include "kernproof/Transforms/DeviceLibrary.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

static Function *getLookup(Module &M) {
  Function *Find = M.getFunction("__kernproof_find");
  return Find && !Find->isDeclaration() ? Find : nullptr;
}

/// A pointer is looked up even if it was never set and is never used. The
/// search is safe for any address, but only if that has one value.
static void freezeAddress(Function &Find) {
  Argument *Address = std::prev(Find.arg_end());
  Address->removeAttr(Attribute::NoUndef);
  auto *Frozen = new FreezeInst(Address, "", Find.getEntryBlock().begin());
  Address->replaceUsesWithIf(Frozen,
                             [&](Use &U) { return U.getUser() != Frozen; });
}

void kernproof::linkDeviceLibrary(Module &M) {
  std::unique_ptr<Module> Library = cantFail(getLazyBitcodeModule(
      MemoryBufferRef(deviceLibraryBitcode(), "kernproof device library"),
      M.getContext()));
  cantFail(Library->materializeMetadata());

  // The library adopts the module's target and leaves its flags alone.
  Library->setTargetTriple(M.getTargetTriple());
  Library->setDataLayout(M.getDataLayout());
  while (!Library->named_metadata_empty())
    Library->eraseNamedMetadata(&*Library->named_metadata_begin());
  auto Model = find_if(M, [](const Function &F) { return !F.isDeclaration(); });
  for (Function &F : *Library) {
    if (F.isDeclaration())
      continue;
    for (StringRef Name : {"target-cpu", "target-features"}) {
      F.removeFnAttr(Name);
      if (Model != M.end() && Model->hasFnAttribute(Name))
        F.addFnAttr(Model->getFnAttribute(Name));
    }
    if (!F.hasFnAttribute(Attribute::NoInline))
      F.addFnAttr(Attribute::AlwaysInline);
  }

  Linker::linkModules(M, std::move(Library), Linker::LinkOnlyNeeded,
                      [](Module &Linked, const StringSet<> &Names) {
                        for (StringRef Name : Names.keys()) {
                          auto *Added =
                              cast<GlobalObject>(Linked.getNamedValue(Name));
                          if (Added->isDeclaration())
                            continue;
                          Added->setLinkage(GlobalValue::InternalLinkage);
                          Added->setComdat(nullptr);
                        }
                      });
  if (Function *Find = getLookup(M))
    freezeAddress(*Find);
}

PreservedAnalyses kernproof::InlineLookupsPass::run(Module &M,
                                                    ModuleAnalysisManager &) {
  Function *Find = getLookup(M);
  if (!Find)
    return PreservedAnalyses::all();
  for (User *Call : to_vector(Find->users())) {
    // Frozen, it would still be a register that ptxas knows to be unset.
    for (Use &Passed : cast<CallInst>(Call)->args())
      if (isa<UndefValue>(Passed))
        Passed.set(Constant::getNullValue(Passed->getType()));
    InlineFunctionInfo Info;
    InlineFunction(*cast<CallInst>(Call), Info);
  }
  return PreservedAnalyses::none();
}
