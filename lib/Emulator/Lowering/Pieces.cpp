//===- Pieces.cpp - A module that several threads compile -----------------===//

#include "Pieces.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Parallel.h"

using namespace llvm;

static constexpr unsigned InstructionsEach = 20000, MaxPieces = 4;

unsigned kernproof::cpu::countPieces(const Module &M) {
  return std::min(M.getInstructionCount() / InstructionsEach + 1, MaxPieces);
}

static bool isInOnePiece(const GlobalObject &G) {
  const auto *F = dyn_cast<Function>(&G);
  return !G.isDeclaration() && !G.hasAppendingLinkage() &&
         (!F ||
          F->hasAddressTaken(nullptr, false, true, /*IgnoreLLVMUsed=*/true));
}

static void keepOnly(Module &M, unsigned Piece, unsigned Count) {
  // Each function goes to the piece that has least so far.
  SmallVector<size_t> Sizes(Count);
  for (Function &F : M) {
    if (F.isDeclaration() || F.hasLocalLinkage())
      continue;
    size_t *Least = min_element(Sizes);
    *Least += F.getInstructionCount();
    if (Least != &Sizes[Piece])
      F.deleteBody();
  }
  for (GlobalVariable &G : M.globals())
    if (Piece != 0 && isInOnePiece(G))
      G.setLinkage(GlobalValue::AvailableExternallyLinkage);
}

Error kernproof::cpu::forEachPiece(
    Module &M, unsigned Count,
    function_ref<Error(Module &, unsigned)> Compile) {
  if (Count == 1)
    return Compile(M, 0);
  for (Function &F : M)
    F.removeDeadConstantUsers();
  // All but the image's directory is local so far.
  for (GlobalObject &G : M.global_objects())
    if (G.hasLocalLinkage() && isInOnePiece(G)) {
      G.setName("kernproof.shared." + G.getName());
      G.setLinkage(GlobalValue::ExternalLinkage);
      G.setVisibility(GlobalValue::HiddenVisibility);
    }
  SmallString<0> Bitcode;
  raw_svector_ostream Out(Bitcode);
  WriteBitcodeToFile(M, Out);
  return parallelForEachError(to_vector(seq(Count)), [&](unsigned Piece) {
    LLVMContext Context;
    std::unique_ptr<Module> Own =
        cantFail(parseBitcodeFile({Bitcode, M.getModuleIdentifier()}, Context));
    keepOnly(*Own, Piece, Count);
    return Compile(*Own, Piece);
  });
}
