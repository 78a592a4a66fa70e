//===- DeviceLibrary.cpp - The functions that variants call ---------------===//

#include "kernproof/Transforms/DeviceLibrary.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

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
}

PreservedAnalyses kernproof::InlineLookupsPass::run(Module &M,
                                                    ModuleAnalysisManager &) {
  Function *Find = M.getFunction("__kernproof_find");
  if (!Find || Find->isDeclaration())
    return PreservedAnalyses::all();
  for (User *Call : to_vector(Find->users())) {
    InlineFunctionInfo Info;
    InlineFunction(*cast<CallInst>(Call), Info);
  }
  return PreservedAnalyses::none();
}
