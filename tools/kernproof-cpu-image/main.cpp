//===- main.cpp - Device IR to an image for the CPU runner ----------------===//

#include "kernproof/Emulator/Lowering.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

static cl::OptionCategory Category("Options");
static cl::list<std::string> Inputs(cl::Positional, cl::OneOrMore,
                                    cl::desc("<device IR>..."),
                                    cl::cat(Category));
static cl::opt<std::string> Output("o", cl::Required, cl::value_desc("file"),
                                   cl::desc("The image to write"),
                                   cl::cat(Category));
static cl::opt<std::string> Clang("clang", cl::init(KERNPROOF_CLANG),
                                  cl::desc("The clang that links the image"),
                                  cl::cat(Category));

int main(int Count, char **Arguments) {
  InitLLVM Init(Count, Arguments);
  cl::HideUnrelatedOptions(Category);
  if (!cl::ParseCommandLineOptions(
          Count, Arguments, "Compiles device IR for Kernproof's CPU runner\n",
          &errs()))
    return 2;

  ExitOnError Check("kernproof: error: ", 2);
  LLVMContext Context;
  std::unique_ptr<Module> Linked;
  for (const std::string &Input : Inputs) {
    SMDiagnostic Problem;
    std::unique_ptr<Module> M = parseIRFile(Input, Problem, Context);
    if (!M) {
      Problem.print("kernproof", errs());
      return 2;
    }
    if (!Linked)
      Linked = std::move(M);
    else if (Linker::linkModules(*Linked, std::move(M)))
      return 2;
  }
  Check(kernproof::cpu::writeImage(*Linked, Clang, Output));
  return 0;
}
