//===- Lowering.cpp - From nvptx IR to a native image ---------------------===//

#include "kernproof/Emulator/Lowering.h"
#include "Arithmetic.h"
#include "DeviceCalls.h"
#include "HostCompiler.h"
#include "ImageTable.h"
#include "Interleaving.h"
#include "Rounding.h"

#include "kernproof/Analysis/NVVM.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Transforms/IPO/ExpandVariadics.h"

using namespace llvm;
using namespace kernproof;
using namespace kernproof::cpu;

static uint32_t getArchitecture(const Module &M) {
  for (const Function &F : M) {
    StringRef CPU = F.getFnAttribute("target-cpu").getValueAsString();
    uint32_t Number = 0;
    if (isKernel(F) && CPU.consume_front("sm_") &&
        !CPU.consumeInteger(10, Number))
      return Number;
  }
  return 80;
}

/// Shared variables and waiting loops are recognised in optimised code, where
/// the math library has also made its choices of target.
static bool isOptimized(const Module &M) {
  return none_of(M, [](const Function &F) {
    return F.hasOptNone() ||
           (F.getName().contains("nvvm_reflect") && !F.use_empty());
  });
}

static SmallVector<CallTree, 0> findCallTrees(Module &M) {
  SmallVector<Function *> Pointed;
  for (Function &F : M)
    if (!F.isDeclaration() && !isKernel(F) && F.hasAddressTaken())
      Pointed.push_back(&F);

  SmallVector<CallTree, 0> Trees;
  for (Function &Kernel : make_filter_range(M, isKernel)) {
    CallTree &Tree = Trees.emplace_back();
    Tree.insert(&Kernel);
    for (size_t Next = 0; Next != Tree.size(); ++Next) {
      for (Instruction &I : instructions(*Tree[Next])) {
        auto *Call = dyn_cast<CallInst>(&I);
        if (!Call)
          continue;
        if (auto *Callee = dyn_cast<Function>(Call->getCalledOperand()))
          Tree.insert(Callee);
        else
          Tree.insert_range(Pointed);
      }
    }
    Tree.remove_if([](Function *F) { return F->isDeclaration(); });
  }
  return Trees;
}

static Error lower(Module &M) {
  uint32_t Architecture = getArchitecture(M);
  for (StringRef List : {"llvm.used", "llvm.compiler.used"})
    if (GlobalVariable *GV = M.getNamedGlobal(List))
      GV->eraseFromParent();
  for (GlobalAlias &Alias : make_early_inc_range(M.aliases())) {
    Alias.replaceAllUsesWith(Alias.getAliasee());
    Alias.eraseFromParent();
  }
  M.setModuleInlineAsm("");
  // Variable arguments go into a buffer, as they do on a GPU.
  ModuleAnalysisManager Unused;
  ExpandVariadicsPass(ExpandVariadicsMode::Lowering).run(M, Unused);
  SmallVector<GlobalVariable *> Globals;
  for (GlobalVariable &GV : M.globals())
    if (!GV.isDeclaration() && GV.getAddressSpace() != SharedSpace)
      Globals.push_back(&GV);

  addThreadParameters(M);
  lowerDeviceCalls(M);
  addInterleaving(M);
  for (Function &F : M)
    defineArithmetic(F);
  SmallVector<CallTree, 0> Trees = findCallTrees(M);
  SmallVector<Constant *> Kernels;
  for (auto [Tree, Shared] : zip(Trees, lowerSharedMemory(M, Trees))) {
    Expected<Constant *> Info = describeKernel(Tree, Shared);
    if (!Info)
      return Info.takeError();
    Kernels.push_back(*Info);
  }
  finishRequests(M);
  StripDebugInfo(M);
  defineImage(M, Kernels, Globals, Architecture);
  defineBFloatConversion(M);
  return Error::success();
}

static Error verify(const Module &M, StringRef What) {
  std::string Problem;
  raw_string_ostream Out(Problem);
  if (verifyModule(M, &Out))
    return createStringError(What +
                             " is not valid: " + StringRef(Problem).trim());
  return Error::success();
}

Error kernproof::cpu::writeImage(Module &M, StringRef Clang, StringRef Output) {
  if (M.getTargetTriple().getArch() != Triple::nvptx64)
    return createStringError("expected device IR for nvptx64, but '" +
                             M.getModuleIdentifier() + "' is for '" +
                             M.getTargetTriple().str() + "'");
  if (Error Problem = verify(M, "the device IR"))
    return Problem;
  if (!isOptimized(M))
    if (Error Problem = optimizeForDevice(M))
      return Problem;
  if (Error Problem = lower(M))
    return Problem;
  if (Error Problem = verify(M, "the IR lowered for the CPU"))
    return Problem;
  return compileForHost(M, Clang, Output);
}
