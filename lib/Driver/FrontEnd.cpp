//===- FrontEnd.cpp - From a source file to its first IR ------------------===//

#include "kernproof/Driver/FrontEnd.h"

#include "kernproof/Driver/ClangCommands.h"
#include "kernproof/Driver/SourceRepairs.h"
#include "kernproof/Report/SourceFiles.h"

#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;
using namespace kernproof;

Error kernproof::writeIR(const Toolchain &Tools, const CompileOptions &Given,
                         const Input &Source, Side Which, StringRef Output,
                         StepRunner &Steps, std::string *Messages) {
  CompileOptions Options = Given;
  if (Error E = settleArchitectures(Tools, Options))
    return E;
  Options.Architectures = {Options.Architectures.back()};
  // Without -O, clang marks each function as one that no pass may touch.
  Options.Flags.insert(Options.Flags.begin(), "-O3");

  Arguments Command = clangCommand(Tools, Options, Source.Kind);
  if (Source.Kind == Language::Cuda)
    Command += {Which == Side::Host ? "--cuda-host-only" : "--cuda-device-only",
                "-cuid=" + Source.Text};
  Command += {"-Qunused-arguments",
              "-Xclang",
              "-disable-llvm-passes",
              "-emit-llvm",
              Output.ends_with(".ll") ? "-S" : "-c",
              "-o",
              Output.str()};
  return runWithSourceRepairs(Tools, Command + inputWords(Source), Options,
                              Source, Steps, Messages);
}

Expected<std::unique_ptr<Module>>
kernproof::compileToIR(const Toolchain &Tools, const CompileOptions &Options,
                       const Input &Source, Side Which, LLVMContext &Context,
                       std::string *Messages) {
  StepRunner Steps;
  Expected<std::string> File = Steps.temporary("bc");
  if (!File)
    return File.takeError();
  if (Error E = writeIR(Tools, Options, Source, Which, *File, Steps, Messages))
    return E;
  Expected<std::unique_ptr<Module>> M = readIR(*File, Context);
  if (M)
    (*M)->setModuleIdentifier(Source.Text);
  return M;
}

Expected<std::unique_ptr<Module>> kernproof::readIR(StringRef Path,
                                                    LLVMContext &Context) {
  auto Buffer = MemoryBuffer::getFile(Path);
  if (!Buffer)
    return createFileError(Path, Buffer.getError());
  StringRef Text = (*Buffer)->getBuffer();
  Text.consume_front(ByteOrderMark);

  std::string Why;
  raw_string_ostream OS(Why);
  SMDiagnostic Diagnostic;
  std::unique_ptr<Module> M = parseIR({Text, Path}, Diagnostic, Context);
  if (!M)
    Diagnostic.print(nullptr, OS, /*ShowColors=*/false,
                     /*ShowKindLabel=*/false);
  else if (!verifyModule(*M, &OS))
    return M;
  return createStringError("'" + Path + "' is not valid LLVM " +
                           Twine(LLVM_VERSION_MAJOR) +
                           " IR, and that of a newer LLVM cannot be read: " +
                           StringRef(Why).rtrim());
}
