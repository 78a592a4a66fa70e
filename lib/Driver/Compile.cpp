//===- Compile.cpp - From a source file to a checked object ---------------===//

#include "kernproof/Driver/Compile.h"

#include "kernproof/Dialect/Dialect.h"
#include "kernproof/Driver/ClangCommands.h"
#include "kernproof/Driver/DeviceLink.h"
#include "kernproof/Driver/NvccFallback.h"
#include "kernproof/Driver/SourceRepairs.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
using namespace kernproof;

Arguments kernproof::hostPluginFlags(const Toolchain &Tools,
                                     const CompileOptions &Options) {
  Arguments Flags = pluginFlags(Tools, Options.Checks) +
                    pluginOption("-kernproof-runtime=" + Tools.runtime());
  if (Options.PoseAsNvcc)
    Flags += pluginOption("-kernproof-nvcc-stubs");
  if (Options.Target == Device::CPU)
    Flags += pluginOption("-kernproof-for-cpu");
  return Flags;
}

Arguments kernproof::checkedCommand(const Toolchain &Tools,
                                    const CompileOptions &Options,
                                    Language Kind) {
  if (Kind != Language::Cuda && !Options.HostCompiler.empty())
    return hostCompilerCommand(Tools, Options, Kind);
  Arguments Command = clangCommand(Tools, Options, Kind);
  if (Kind != Language::OtherSource)
    Command += hostPluginFlags(Tools, Options);
  return Command;
}

bool kernproof::compilesInOneStep(const CompileOptions &Options,
                                  const Input &Source) {
  return Source.Kind != Language::Cuda ||
         (Options.Target == Device::GPU && !Options.Relocatable);
}

static std::string hashOf(StringRef Text) {
  return utohexstr(xxh3_64bits(Text), /*LowerCase=*/true, /*Width=*/16);
}

/// Once modules are merged, it is too late to tell whose variable a name meant.
static Error mendStaticVariables(std::string &Bitcode) {
  if (!StringRef(Bitcode).contains("__static__"))
    return Error::success();
  LLVMContext Context;
  Expected<std::unique_ptr<Module>> M =
      parseBitcodeFile({Bitcode, ""}, Context);
  if (!M || !resolveEarlyStaticUses(**M))
    return M.takeError();
  std::string Mended;
  raw_string_ostream OS(Mended);
  WriteBitcodeToFile(**M, OS);
  Bitcode = std::move(Mended);
  return Error::success();
}

namespace {

/// Compiles one source file with clang.
class Compilation {
public:
  Compilation(const Toolchain &Tools, const CompileOptions &Options,
              const Input &Source, StepRunner &Steps, Arguments SourceFlags,
              std::string *Messages)
      : Tools(Tools), Options(Options), Source(Source), Steps(Steps),
        Messages(Messages), SourceFlags(std::move(SourceFlags)) {}

  Error writeObject(StringRef Object);

private:
  /// Each of these compiles the device side, and returns the flags with which
  /// the host side takes it in.
  Expected<Arguments> compileForCPU();
  Expected<Arguments> compileRelocatable();
  Expected<std::string> deviceBitcode(const Arguments &Clang);

  const Toolchain &Tools;
  const CompileOptions &Options;
  const Input &Source;
  StepRunner &Steps;
  std::string *Messages;
  Arguments SourceFlags; ///< What both sides need for this source alone.
};

} // namespace

Expected<std::string> Compilation::deviceBitcode(const Arguments &Clang) {
  return Steps.make(Clang + SourceFlags + inputWords(Source) +
                        Arguments{"-Qunused-arguments", "--cuda-device-only",
                                  "-emit-llvm", "-c", "-o"},
                    "bc", Messages);
}

Expected<Arguments> Compilation::compileForCPU() {
  std::string Bitcode, Image;
  if (Error E = deviceBitcode(checkedCommand(Tools, Options, Language::Cuda))
                    .moveInto(Bitcode))
    return E;
  if (Error E = Steps.temporary("image").moveInto(Image))
    return E;
  if (Error E = Steps.run(cpuImageCommand(Tools, Bitcode, Image)))
    return E;
  return Arguments{"-Xclang", "-fcuda-include-gpubinary", "-Xclang", Image};
}

Expected<Arguments> Compilation::compileRelocatable() {
  // This tells the file's static symbols from those of other files. Clang's own
  // choice differs between the sides, and between build folders.
  std::string Identity =
      Source.Text + readFile(Source.Text) + join(Options.Flags, " ");
  SourceFlags.push_back("-cuid=" + hashOf(Identity));

  std::vector<DeviceModule> Modules;
  std::string File;
  for (const std::string &Architecture : Options.Architectures) {
    CompileOptions One = Options;
    One.Architectures = {Architecture};
    if (Error E = deviceBitcode(clangCommand(Tools, One, Language::Cuda) +
                                Arguments{"-Xclang", "-disable-llvm-passes"})
                      .moveInto(File))
      return E;
    Modules.push_back({"", Architecture, readFile(File), Options});
    if (Error E = mendStaticVariables(Modules.back().Bitcode))
      return E;
    Identity += Modules.back().Bitcode;
  }

  std::string Id = hashOf(Identity), Packed;
  for (DeviceModule &Module : Modules) {
    Module.Id = Id;
    Packed += packDeviceModule(Module);
  }
  Expected<std::string> Section = Steps.temporary("offload", Packed);
  if (!Section)
    return Section.takeError();
  return Arguments{"-Xclang", "-fembed-offload-object=" + *Section} +
         registrationFlags(File, Id);
}

Error Compilation::writeObject(StringRef Object) {
  Arguments Command = checkedCommand(Tools, Options, Source.Kind);
  if (!compilesInOneStep(Options, Source)) {
    Expected<Arguments> Device =
        Options.Relocatable ? compileRelocatable() : compileForCPU();
    if (!Device)
      return Device.takeError();
    Command += *Device + Arguments{"-Qunused-arguments", "--cuda-host-only"};
  }
  return Steps.run(Command + SourceFlags + Options.DependencyFlags +
                       Arguments{"-c", "-o", Object.str()} + inputWords(Source),
                   Messages);
}

Arguments kernproof::registrationFlags(StringRef DeviceFile, StringRef Id) {
  return pluginOption("-kernproof-register=" + DeviceFile) +
         pluginOption("-kernproof-module-id=" + Id);
}

Error kernproof::compileObject(const Toolchain &Tools,
                               const CompileOptions &Options,
                               const Input &Source, StringRef Object,
                               StepRunner &Steps) {
  bool MayFallBack = Options.Fallback && Source.Kind == Language::Cuda &&
                     Options.Target == Device::GPU;
  std::string Messages;
  Error E = withSourceRepairs(
      Tools, Options, Source, Steps, MayFallBack ? &Messages : nullptr,
      [&](const Arguments &Flags, std::string *Said) {
        return Compilation(Tools, Options, Source, Steps, Flags, Said)
            .writeObject(Object);
      });
  if (!MayFallBack || !E.isA<StepFailure>()) {
    errs() << Messages;
    return E;
  }
  consumeError(std::move(E));
  return compileWithNvcc(Tools, Options, Source, Object, Messages, Steps);
}

Expected<Arguments> kernproof::runOnEachSide(const Toolchain &Tools,
                                             const CompileOptions &Options,
                                             const Input &Source,
                                             const Arguments &Goal,
                                             StepRunner &Steps) {
  std::vector<Arguments> Commands = {
      checkedCommand(Tools, Options, Source.Kind)};
  if (Source.Kind == Language::Cuda) {
    Commands.front() += {"-Qunused-arguments", "--cuda-host-only"};
    for (const std::string &Architecture : Options.Architectures) {
      CompileOptions One = Options;
      One.Architectures = {Architecture};
      Commands.push_back(clangCommand(Tools, One, Source.Kind) +
                         Arguments{"-Qunused-arguments", "--cuda-device-only"});
    }
  }
  Commands.front() += Options.DependencyFlags;
  Arguments Texts;
  for (const Arguments &Command : Commands) {
    Expected<std::string> File = Steps.make(
        Command + Goal + inputWords(Source) + Arguments{"-o"}, "txt");
    if (!File)
      return File.takeError();
    Texts.push_back(readFile(*File));
  }
  return Texts;
}

Error kernproof::preprocess(const Toolchain &Tools, const Build &Job,
                            StepRunner &Steps) {
  std::string Text;
  for (const Input &Source : Job.sources()) {
    Expected<Arguments> Sides =
        runOnEachSide(Tools, Job.Options, Source, {"-E"}, Steps);
    if (!Sides)
      return Sides.takeError();
    Text += join(*Sides, "");
  }
  return Steps.write(Job.Output.empty() ? "-" : Job.Output, Text);
}

std::string kernproof::defaultOutput(const Input &Source, StringRef Extension,
                                     StringRef Folder) {
  SmallString<128> Path(Folder);
  sys::path::append(Path, sys::path::stem(Source.Text) + "." + Extension);
  return std::string(Path);
}

Error kernproof::forEachSource(
    const Build &Job, StringRef Extension, StringRef Folder,
    function_ref<Error(const Input &, const std::string &)> Make) {
  std::vector<Input> Sources = Job.sources();
  if (Sources.size() > 1 && !Job.Output.empty())
    return createStringError("-o names one file, and there are %zu sources",
                             Sources.size());
  for (const Input &Source : Sources)
    if (Error E = Make(Source, Job.Output.empty()
                                   ? defaultOutput(Source, Extension, Folder)
                                   : Job.Output))
      return E;
  return Error::success();
}
