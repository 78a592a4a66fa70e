//===- Main.cpp - The kernproof command -----------------------------------===//

#include "Commands.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"

using namespace llvm;
using namespace kernproof;

namespace {

struct Command {
  const char *Name;
  CommandBit Bit;
  Expected<int> (*Run)(Invocation &);
  const char *Operands;
  const char *Purpose;
};

// clang-format off
constexpr Command Commands[] = {
    {"run", ForRun, runCommand,
     "FILE.cu... | PROGRAM [-- ARGS]",
     "Build if given sources, run with checks, and report"},

    {"check", ForCheck, checkCommand,
     "FILE.cu|.cl|.ll|.bc... | -p BUILD_DIR",
     "Find faults and slow accesses without running anything"},

    {"profile", ForProfile, profileCommand,
     "FILE.cu... | PROGRAM [-- ARGS]",
     "As run, and measure the memory traffic of each access"},

    {"cfg", ForCfg, cfgCommand,
     "FILE [--kernel NAME] -o OUT.dot|.svg",
     "Draw a kernel's control flow"},

    {"emit", ForEmit, emitCommand,
     "--ir FILE.cu -o DIR | --ptx FILE.cu|.cl|.ll -o OUT.ptx",
     "Write a file's IR, or its kernels as PTX"},

    {"link", ForLink, linkCommand,
     "DEVICE.ll HOST.ll -o PROGRAM",
     "Make a program from edited or instrumented IR"},

    {"report", ForReport, reportCommand,
     "REPORT.json...",
     "Merge reports and render them"},

    {"cuda-home", ForCudaHome, cudaHomeCommand,
     "",
     "Print a CUDA_HOME whose nvcc is kernproof-nvcc"},
};
// clang-format on

} // namespace

static void printOverview(raw_ostream &OS) {
  OS << "Kernproof proves what it can about CUDA kernels and checks the rest.\n"
        "\nUSAGE: kernproof COMMAND [options] ...\n\nCOMMANDS:\n";
  for (const Command &C : Commands)
    OS << formatv("  {0,-11}{1}\n", C.Name, C.Purpose);
  OS << "\n'kernproof COMMAND --help' lists a command's options.\n";
}

static void printHelp(const Command &C) {
  std::string Usage =
      formatv("kernproof {0} [options] {1}", C.Name, C.Operands);
  optionTable().printHelp(outs(), Usage.c_str(), C.Purpose,
                          /*ShowHidden=*/false, /*ShowAllAliases=*/false,
                          opt::Visibility(C.Bit));
  if (!(C.Bit & (ForReport | ForCudaHome)))
    outs() << "\nCompiler flags such as -D, -I, -O, -std=, -l and -L are taken "
              "as they are.\n";
}

static Expected<int> dispatch(ArrayRef<const char *> Words) {
  if (Words.empty()) {
    printOverview(errs());
    return ExitTrouble;
  }
  StringRef Name = Words.consume_front();
  if (Name == "--help" || Name == "-h" || Name == "help") {
    printOverview(outs());
    return 0;
  }
  if (Name == "--version") {
    outs() << "Kernproof " KERNPROOF_VERSION ", for LLVM " LLVM_VERSION_STRING
              "\n";
    return 0;
  }
  const Command *C =
      find_if(Commands, [&](const Command &C) { return Name == C.Name; });
  if (C == std::end(Commands))
    return createStringError("unknown command '" + Name +
                             "'; 'kernproof --help' lists them");

  Expected<Invocation> Call = Invocation::parse(C->Bit, Words);
  if (!Call)
    return Call.takeError();
  if (!Call->Args.hasArg(OPT_help))
    return C->Run(*Call);
  printHelp(*C);
  return 0;
}

int main(int Count, const char **Words) {
  InitLLVM Init(Count, Words);
  Expected<int> Status = dispatch({Words + 1, Words + Count});
  if (Status)
    return *Status;
  complain(Status.takeError());
  return ExitTrouble;
}
