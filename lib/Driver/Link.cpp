//===- Link.cpp - From a build to a program or a library ------------------===//

#include "kernproof/Driver/Link.h"

#include "kernproof/Driver/ClangCommands.h"
#include "kernproof/Driver/Compile.h"

#include "llvm/Support/Parallel.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace kernproof;

/// "cudart" for -lcudart, libcudart.so.13 and libcudart_static.a.
static StringRef libraryName(StringRef Word) {
  if (!Word.consume_front("-l")) {
    Word = sys::path::filename(Word);
    if (!Word.consume_front("lib"))
      return "";
  }
  Word = Word.split('.').first;
  Word.consume_back("_static");
  return Word;
}

/// The CPU runner stands in for the first three. It cannot run the others, and
/// a call of one then fails to link.
static bool needsGpu(const Input &In) {
  return !In.isSource() &&
         is_contained({"cudart", "cuda", "cudadevrt", "cublas", "cublasLt",
                       "cudnn", "cufft", "curand", "cusolver", "cusparse",
                       "nccl"},
                      libraryName(In.Text));
}

static Arguments runtimePath(const std::string &Folder) {
  return {"-Xlinker", "-rpath", "-Xlinker", Folder};
}

static Arguments runtimeLibraries(const Toolchain &Tools, const Build &Job) {
  Arguments Words = {"-L" + Tools.library(), "-L" + Tools.Cuda.Library,
                     "-L" + Tools.Cuda.Library + "/stubs"};
  Words += runtimePath(Tools.library());
  if (Job.Options.Checks)
    Words.push_back("-lkernproof_rt");
  if (Job.Options.Target == Device::CPU)
    return Words + Arguments{"-lkernproof_cpu"};

  Words += runtimePath(Tools.Cuda.Library);
  if (Job.Cudart == CudaRuntime::Shared)
    Words += {"-Wl,--push-state,--as-needed", "-lcudart", "-Wl,--pop-state"};
  if (Job.Cudart == CudaRuntime::Static)
    Words += {"-lcudart_static", "-lrt", "-lpthread", "-ldl"};
  return Words;
}

/// Replaces sources with their objects. For a user of clang++, those that it
/// can compile itself stay, so that its side files keep their names.
static Error compileSources(const Toolchain &Tools, Build &Job,
                            StepRunner &Steps) {
  SmallVector<Input *> Sources;
  for (Input &In : Job.Inputs)
    if (In.isSource() &&
        (Job.Options.PoseAsNvcc || !compilesInOneStep(Job.Options, In)))
      Sources.push_back(&In);
  return parallelForEachError(Sources, [&](Input *Source) -> Error {
    Expected<std::string> Object = Steps.temporary("o");
    if (!Object)
      return Object.takeError();
    return compileObject(Tools, Job.Options,
                         std::exchange(*Source, Input{*Object}), *Object,
                         Steps);
  });
}

Error kernproof::linkProgram(const Toolchain &Tools, Build Job,
                             StepRunner &Steps) {
  const CompileOptions &Options = Job.Options;
  if (Error E = compileSources(Tools, Job, Steps))
    return E;
  if (Options.Target == Device::CPU)
    erase_if(Job.Inputs, needsGpu);

  Arguments Command;
  if (Job.sources().empty())
    Command = Arguments{Tools.Clang, "-Qunused-arguments"} + Options.Flags;
  else
    Command = checkedCommand(Tools, Options,
                             Job.has(Language::Cuda) ? Language::Cuda
                                                     : Language::CXX) +
              Options.DependencyFlags;
  if (!Job.Output.empty())
    Command += {"-o", Job.Output};
  return Steps.run(Command + inputWords(Job.Inputs) +
                   runtimeLibraries(Tools, Job));
}
