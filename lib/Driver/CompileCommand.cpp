//===- CompileCommand.cpp - Entries of a compilation database -------------===//

#include "kernproof/Driver/CompileCommand.h"

#include "kernproof/Driver/ClangCommandLine.h"
#include "kernproof/Driver/NvccCommandLine.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace kernproof;

template <typename CommandLine>
static Expected<Build> buildOf(Expected<CommandLine> Line) {
  if (!Line)
    return Line.takeError();
  return std::move(Line->Job);
}

Expected<Build> kernproof::readCompileCommand(Arguments Words,
                                              StringRef Directory) {
  auto Compiler = find_if(Words, [](StringRef Word) {
    return !is_contained({"ccache", "sccache", "distcc"},
                         sys::path::filename(Word));
  });
  if (Compiler == Words.end())
    return createStringError("the command names no compiler");
  bool IsNvcc = sys::path::filename(*Compiler).contains("nvcc");
  Arguments Flags(Compiler + 1, Words.end());
  Expected<Build> Job =
      IsNvcc ? buildOf(NvccCommandLine::parse(Flags, Directory))
             : buildOf(ClangCommandLine::parse(Flags, Directory));
  if (!Job)
    return Job;

  CompileOptions &Options = Job->Options;
  Options.PoseAsNvcc = IsNvcc || !Job->has(Language::Cuda);
  Options.DependencyFlags.clear();
  Options.HostCompiler.clear();
  Options.Flags.push_back("-working-directory=" + Directory.str());
  for (Input &In : Job->Inputs)
    if (In.isSource()) {
      SmallString<128> Path(In.Text);
      sys::path::make_absolute(Directory, Path);
      In.Text = std::string(Path);
    }
  return Job;
}
