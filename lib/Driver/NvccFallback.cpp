//===- NvccFallback.cpp - Files that only nvcc compiles -------------------===//

#include "kernproof/Driver/NvccFallback.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace kernproof;

static std::string defineString(StringRef Macro, StringRef Text) {
  std::string Line;
  raw_string_ostream OS(Line);
  OS << "#define " << Macro << " \"";
  OS.write_escaped(Text) << "\"\n";
  return Line;
}

static StringRef firstError(StringRef Messages) {
  for (StringRef Line : split(Messages, '\n'))
    if (Line.contains("error") || Line.contains("fatal"))
      return Line;
  return "clang refused it";
}

Error kernproof::compileWithNvcc(const Toolchain &Tools,
                                 const CompileOptions &Options,
                                 const Input &Source, StringRef Object,
                                 StringRef ClangMessages, StepRunner &Steps) {
  // In a file, where nvcc cannot split the strings at their commas.
  Expected<std::string> Macros = Steps.temporary(
      "h", defineString("__KERNPROOF_FILE__", Source.Text) +
               defineString("__KERNPROOF_RUNTIME__", Tools.runtime()));
  if (!Macros)
    return Macros.takeError();
  Arguments Command = Arguments{Tools.Cuda.tool("nvcc")} + *Options.Fallback +
                      Options.DependencyFlags;
  Command += {Options.Relocatable ? "-dc" : "-c",
              "-x",
              "cu",
              Source.Text,
              "-include",
              *Macros,
              "-include",
              Tools.resource("unchecked_file.h"),
              "-o",
              Object.str()};
  if (Error E = Steps.run(Command))
    return E;
  WithColor::warning(errs(), "kernproof-nvcc")
      << "nvcc compiled '" << Source.Text
      << "', so it is unchecked: " << firstError(ClangMessages) << '\n';
  return Error::success();
}
