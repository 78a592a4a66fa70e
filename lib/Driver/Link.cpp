//===- Link.cpp - From a build to a program or a library ------------------===//

#include "kernproof/Driver/Link.h"

#include "kernproof/Driver/ClangCommands.h"
#include "kernproof/Driver/Compile.h"
#include "kernproof/Driver/DeviceLink.h"

#include "llvm/Support/Parallel.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/WithColor.h"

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

static bool isCudaRuntime(const Input &In) {
  return !In.isSource() &&
         is_contained({"cudart", "cuda", "cudadevrt"}, libraryName(In.Text));
}

static Arguments runtimePath(const std::string &Folder) {
  return {"-Xlinker", "-rpath", "-Xlinker", Folder};
}

Arguments kernproof::librarySearchFlags(const Toolchain &Tools) {
  return {"-L" + Tools.Cuda.Library, "-L" + Tools.Cuda.Library + "/stubs"};
}

static Arguments runtimeLibraries(const Toolchain &Tools, const Build &Job) {
  Arguments Words =
      librarySearchFlags(Tools) + Arguments{"-L" + Tools.library()};
  Words += runtimePath(Tools.library());
  if (Job.Options.Checks)
    Words.push_back(
        "-Wl,--push-state,--no-as-needed,-lkernproof_rt,--pop-state");
  if (Job.Options.Target == Device::CPU)
    return Words + Arguments{"-lkernproof_cpu"};

  Words += runtimePath(Tools.Cuda.Library);
  if (Job.Options.PoseAsNvcc)
    Words.push_back("-lcudadevrt");
  if (Job.Cudart == CudaRuntime::Shared)
    Words += {"-Wl,--push-state,--as-needed,-lcudart,--pop-state"};
  if (Job.Cudart == CudaRuntime::Static)
    Words += {"-lcudart_static", "-lrt", "-lpthread", "-ldl"};
  return Words;
}

Error kernproof::compileSources(const Toolchain &Tools, Build &Job,
                                StepRunner &Steps) {
  SmallVector<Input *> Sources;
  for (Input &In : Job.Inputs)
    if (In.isSource() &&
        (Job.Options.PoseAsNvcc || !compilesInOneStep(Job.Options, In)))
      Sources.push_back(&In);
  return parallelForEachError(Sources, [&](Input *Source) -> Error {
    Expected<std::string> Object =
        Steps.temporaryCalled(defaultOutput(*Source, "o"));
    if (!Object)
      return Object.takeError();
    return compileObject(Tools, Job.Options,
                         std::exchange(*Source, Input{*Object}), *Object,
                         Steps);
  });
}

/// Sends the launches in other compilers' objects through the runtime.
static Error wrapLaunches(const Toolchain &Tools, Build &Job,
                          StepRunner &Steps) {
  Expected<std::string> Object = Steps.temporary("o");
  if (!Object)
    return Object.takeError();
  Job.Inputs.insert(Job.Inputs.begin(), Input{*Object});
  for (StringRef Name : LaunchFunctions)
    Job.Inputs.push_back(
        {("-Wl,--wrap=" + Name + ",--wrap=" + Name + "_ptsz").str()});
  return compileObject(
      Tools,
      {.Flags = {"-O1", "-fPIC", "-g0"}, .CudaPath = Job.Options.CudaPath},
      {Tools.resource("foreign_launches.cpp"), Language::CXX}, *Object, Steps);
}

/// Adds to \p Job the objects that its inputs' device code needs.
static Error addDeviceLink(const Toolchain &Tools, Build &Job,
                           StepRunner &Steps) {
  Expected<DeviceCode> Code = DeviceCode::find(Job.Inputs);
  if (!Code)
    return Code.takeError();
  for (const std::string &Path : Code->UncheckedObjects)
    WithColor::warning(errs(), "kernproof")
        << "'" << Path
        << "' was compiled without Kernproof, so its kernels are unchecked\n";
  if (Code->NeedsCPURunner)
    Job.Options.Target = Device::CPU;
  if (Code->HasForeignLaunches && Job.Options.Checks)
    if (Error E = wrapLaunches(Tools, Job, Steps))
      return E;
  if (Code->empty())
    return Error::success();
  Expected<std::string> Object = Steps.temporary("o");
  if (!Object)
    return Object.takeError();
  Job.Inputs.insert(Job.Inputs.begin(), Input{*Object});
  return linkDeviceCode(Tools, Job.Options, *Code, *Object, Steps);
}

/// Clang's OpenMP code needs LLVM's runtime, which serves gcc's code too.
static void useOneOpenMP(const Toolchain &Tools, Build &Job) {
  size_t Count = Job.Inputs.size();
  erase_if(Job.Inputs, [](const Input &In) {
    return !In.isSource() && libraryName(In.Text) == "gomp";
  });
  if (Job.Inputs.size() < Count || is_contained(Job.Options.Flags, "-fopenmp"))
    for (const std::string &Word : Arguments{Tools.llvmFile("lib/libomp.so")} +
                                       runtimePath(Tools.llvmFile("lib")))
      Job.Inputs.push_back({Word});
}

static Arguments linker(const Toolchain &Tools, const Build &Job) {
  const CompileOptions &Options = Job.Options;
  if (!Job.sources().empty())
    return checkedCommand(Tools, Options,
                          Job.has(Language::Cuda) ? Language::Cuda
                                                  : Language::CXX) +
           Options.DependencyFlags;
  if (!Options.HostCompiler.empty())
    return Arguments{Options.HostCompiler} + Options.Flags;
  return Arguments{Tools.Clang, "-Qunused-arguments"} + flagsForClang(Options);
}

Error kernproof::linkProgram(const Toolchain &Tools, Build Job,
                             StepRunner &Steps) {
  if (Error E = compileSources(Tools, Job, Steps))
    return E;
  if (Error E = addDeviceLink(Tools, Job, Steps))
    return E;
  if (Job.Options.Target == Device::CPU)
    erase_if(Job.Inputs, isCudaRuntime);
  if (Job.Options.PoseAsNvcc)
    useOneOpenMP(Tools, Job);

  Arguments Inputs = inputWords(Job.Inputs) + runtimeLibraries(Tools, Job);
  if (!Job.Options.HostCompiler.empty())
    Inputs += {"-lstdc++", "-lm"};
  // nvcc takes libraries in any order.
  if (Job.Options.PoseAsNvcc)
    Inputs =
        Arguments{"-Wl,--start-group"} + Inputs + Arguments{"-Wl,--end-group"};
  if (!Job.Output.empty())
    Inputs += {"-o", Job.Output};
  return Steps.run(linker(Tools, Job) + Inputs);
}
