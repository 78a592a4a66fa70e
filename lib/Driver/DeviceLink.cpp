//===- DeviceLink.cpp - From device IR to a loadable image ----------------===//

#include "kernproof/Driver/DeviceLink.h"

#include "kernproof/Driver/ClangCommands.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/TargetParser/Triple.h"

#include <set>

using namespace llvm;
using namespace kernproof;

Arguments kernproof::backEndCommand(const Toolchain &Tools,
                                    const CompileOptions &Options,
                                    StringRef Architecture,
                                    const Arguments &Files) {
  // Functions that were compiled without optimisation say so themselves.
  Arguments Command = {Tools.Clang,
                       "--target=nvptx64-nvidia-cuda",
                       "-march=" + Architecture.str(),
                       "-O3",
                       "-fno-discard-value-names",
                       "-fno-dwarf-directory-asm",
                       "-Qunused-arguments",
                       "-Wno-override-module"};
  Command += toolkitFlags(Tools.Cuda) + backEndFlags(Options) +
             pluginFlags(Tools, Options.Checks);
  for (const std::string &File : drop_begin(Files))
    Command += {"-Xclang", "-mlink-bitcode-file", "-Xclang", File};
  return Command + Arguments{"-Xclang",    "-mlink-builtin-bitcode",
                             "-Xclang",    Tools.Cuda.libdevice(),
                             "-x",         "ir",
                             Files.front()};
}

Arguments kernproof::cpuImageCommand(const Toolchain &Tools,
                                     const std::string &File,
                                     const std::string &Image) {
  return {Tools.Prefix + "/bin/kernproof-cpu-image", "--clang=" + Tools.Clang,
          File, "-o", Image};
}

Arguments kernproof::ptxasCommand(const Toolchain &Tools,
                                  const CompileOptions &Options,
                                  StringRef Architecture,
                                  const std::string &Ptx) {
  bool Debug = StringRef(readFile(Ptx)).contains(", debug\n");
  return Arguments{Tools.Cuda.tool("ptxas"), "--gpu-name", Architecture.str(),
                   Debug ? "-g" : "-lineinfo"} +
         Options.PtxasFlags + Arguments{Ptx, "-o"};
}

std::string kernproof::fatbinPart(StringRef Kind, StringRef Architecture,
                                  StringRef File) {
  return formatv("--image3=kind={0},sm={1},file={2}", Kind,
                 Architecture.drop_front(3), File);
}

Arguments kernproof::undefinedSymbols(StringRef Ptx) {
  Arguments Names;
  for (StringRef Line : split(Ptx, '\n')) {
    if (!Line.starts_with(".extern") || Line.starts_with(".extern .shared"))
      continue;
    StringRef Name = Line.rtrim("( ;").rsplit(' ').second.split('[').first;
    Name.consume_back("()");
    if (!is_contained({"vprintf", "malloc", "free", "__assertfail"}, Name))
      Names.push_back(demangle(Name));
  }
  return Names;
}

namespace {

class ImageBuilder {
public:
  ImageBuilder(const Toolchain &Tools, const CompileOptions &Options,
               const Arguments &NvccFiles, StepRunner &Steps)
      : Tools(Tools), Options(Options), NvccFiles(NvccFiles), Steps(Steps) {}

  Error build(ArrayRef<DeviceFiles> Code, const std::string &Image) {
    return Options.Target == Device::CPU ? buildForCPU(Code.back(), Image)
                                         : buildFatbin(Code, Image);
  }

  /// For link_stub.c, the modules that nvlink took, if it was needed.
  std::string NvccModules;

private:
  Error buildForCPU(const DeviceFiles &Code, const std::string &Image);
  Error buildFatbin(ArrayRef<DeviceFiles> Code, const std::string &Image);
  Expected<Arguments> buildParts(const DeviceFiles &Code);
  Expected<std::string> runNvlink(StringRef Architecture,
                                  const Arguments &Cubins);
  Expected<std::string> optimise(const DeviceFiles &Code, const Arguments &Goal,
                                 StringRef Suffix);

  const Toolchain &Tools;
  const CompileOptions &Options;
  const Arguments &NvccFiles;
  StepRunner &Steps;
};

} // namespace

Expected<std::string> ImageBuilder::optimise(const DeviceFiles &Code,
                                             const Arguments &Goal,
                                             StringRef Suffix) {
  Arguments Command =
      backEndCommand(Tools, Options, Code.Architecture, Code.Files) + Goal;
  if (NvccFiles.empty())
    Command += pluginOption("-kernproof-whole-program");
  return Steps.make(Command + Arguments{"-o"}, Suffix);
}

Error ImageBuilder::buildForCPU(const DeviceFiles &Code,
                                const std::string &Image) {
  if (!NvccFiles.empty())
    return createStringError("'" + NvccFiles.front() +
                             "' has nvcc's device code, which needs a GPU");
  Expected<std::string> Bitcode = optimise(Code, {"-emit-llvm", "-c"}, "bc");
  if (!Bitcode)
    return Bitcode.takeError();
  return Steps.run(cpuImageCommand(Tools, *Bitcode, Image));
}

Expected<std::string> ImageBuilder::runNvlink(StringRef Architecture,
                                              const Arguments &Cubins) {
  // Given a file that exists, nvlink may leave it as it is.
  std::string List;
  if (Error E = Steps.temporaryCalled("modules.c").moveInto(List))
    return E;
  Expected<std::string> Linked = Steps.make(
      Arguments{Tools.Cuda.tool("nvlink"), "--arch=" + Architecture.str(),
                Triple(LLVM_HOST_TRIPLE).isAArch64() ? "-cpu-arch=AARCH64"
                                                     : "-cpu-arch=X86_64",
                "--register-link-binaries=" + List, "-L" + Tools.Cuda.Library} +
          Cubins + NvccFiles + Arguments{"-lcudadevrt", "-o"},
      "cubin");
  // It lists our own cubin too, which has no host code to announce it.
  NvccModules.clear();
  std::string Text = readFile(List);
  for (StringRef Line : split(Text, '\n'))
    if (Line.starts_with("DEFINE_REGISTER_FUNC") && !Line.ends_with("_cubin)"))
      NvccModules += Line.str() + " ";
  return Linked;
}

/// Returns fatbinary's words for the machine code and the PTX.
Expected<Arguments> ImageBuilder::buildParts(const DeviceFiles &Code) {
  Arguments Cubins;
  if (!Code.Files.empty()) {
    Expected<std::string> Ptx = optimise(Code, {"-S"}, "ptx");
    if (!Ptx)
      return Ptx.takeError();
    bool Whole = NvccFiles.empty() && undefinedSymbols(readFile(*Ptx)).empty();
    Arguments Ptxas = ptxasCommand(Tools, Options, Code.Architecture, *Ptx);
    if (!Whole)
      Ptxas.insert(Ptxas.begin() + 1, "-c");
    Expected<std::string> Cubin = Steps.make(Ptxas, "cubin");
    if (!Cubin)
      return Cubin.takeError();
    if (Whole)
      return Arguments{fatbinPart("elf", Code.Architecture, *Cubin),
                       fatbinPart("ptx", Code.Architecture, *Ptx)};
    Cubins = {*Cubin};
  }
  Expected<std::string> Linked = runNvlink(Code.Architecture, Cubins);
  if (!Linked)
    return Linked.takeError();
  return Arguments{fatbinPart("elf", Code.Architecture, *Linked)};
}

Error ImageBuilder::buildFatbin(ArrayRef<DeviceFiles> Code,
                                const std::string &Image) {
  Arguments Command = {Tools.Cuda.tool("fatbinary"), "-64", "--create", Image};
  for (const DeviceFiles &Files : Code) {
    Expected<Arguments> Parts = buildParts(Files);
    if (!Parts)
      return Parts.takeError();
    Command += *Parts;
  }
  return Steps.run(Command);
}

Error kernproof::linkDeviceFiles(const Toolchain &Tools,
                                 const CompileOptions &Options,
                                 ArrayRef<DeviceFiles> Code,
                                 const Arguments &Ids,
                                 const Arguments &NvccFiles, StringRef Object,
                                 StepRunner &Steps,
                                 const Arguments &StubFlags) {
  std::string Image;
  if (Error E = Steps.temporary("image").moveInto(Image))
    return E;
  ImageBuilder Builder(Tools, Options, NvccFiles, Steps);
  if (Error E = Builder.build(Code, Image))
    return E;

  std::string Modules = Builder.NvccModules;
  for (const std::string &Id : Ids)
    Modules += "OURS(" + Id + ") ";
  Arguments Command = {Tools.Clang,
                       "-x",
                       "c",
                       "-std=c23",
                       "-O1",
                       "-fPIC",
                       "-DIMAGE=\"" + Image + "\"",
                       "-DMODULES=" + Modules};
  return Steps.run(
      Command + StubFlags +
      Arguments{"-c", Tools.resource("link_stub.c"), "-o", Object.str()});
}

static unsigned numberOf(StringRef Architecture) {
  unsigned Number = 0;
  Architecture.drop_front(3).consumeInteger(10, Number);
  return Number;
}

/// The module among \p Choices that suits \p Architecture best, if any does.
static const DeviceModule *bestFor(StringRef Architecture,
                                   ArrayRef<const DeviceModule *> Choices) {
  const DeviceModule *Best = nullptr;
  for (const DeviceModule *M : Choices) {
    if (M->Architecture == Architecture)
      return M;
    // A suffix, as in sm_90a, ties code to that one architecture.
    unsigned Number = numberOf(M->Architecture);
    if (isDigit(M->Architecture.back()) && Number <= numberOf(Architecture) &&
        (!Best || Number > numberOf(Best->Architecture)))
      Best = M;
  }
  return Best;
}

static void addMissing(Arguments &Flags, const Arguments &More) {
  if (std::search(Flags.begin(), Flags.end(), More.begin(), More.end()) ==
      Flags.end())
    Flags += More;
}

static Error adoptOptions(ArrayRef<DeviceModule> Modules,
                          CompileOptions &Options) {
  if (Modules.empty())
    return Error::success();
  Options.Target = Modules.front().Options.Target;
  Options.PoseAsNvcc = any_of(
      Modules, [](const DeviceModule &M) { return M.Options.PoseAsNvcc; });
  // These trade precision for speed, so all the files must have asked for them.
  Options.BackendFlags = Modules.front().Options.BackendFlags;
  for (const DeviceModule &M : Modules) {
    if (M.Options.Target != Options.Target)
      return createStringError("some objects were compiled for the GPU, and "
                               "some with --kernproof-device=cpu");
    Options.Checks |= M.Options.Checks;
    addMissing(Options.PtxasFlags, M.Options.PtxasFlags);
    erase_if(Options.BackendFlags, [&](const std::string &Flag) {
      return !is_contained(M.Options.BackendFlags, Flag);
    });
  }
  return Error::success();
}

Error kernproof::linkDeviceCode(const Toolchain &Tools, CompileOptions Options,
                                const DeviceCode &Code, StringRef Object,
                                StepRunner &Steps) {
  if (Error E = adoptOptions(Code.Modules, Options))
    return E;
  MapVector<StringRef, SmallVector<const DeviceModule *>> BySource;
  std::set<std::pair<unsigned, std::string>> Architectures;
  for (const DeviceModule &M : Code.Modules) {
    BySource[M.Id].push_back(&M);
    Architectures.emplace(numberOf(M.Architecture), M.Architecture);
  }
  if (Code.Modules.empty()) {
    if (Error E = settleArchitectures(Tools, Options))
      return E;
    for (const std::string &Name : Options.Architectures)
      Architectures.emplace(numberOf(Name), Name);
  }

  std::vector<DeviceFiles> Targets;
  for (const std::string &Name : make_second_range(Architectures)) {
    SmallVector<const DeviceModule *> Chosen;
    for (const auto &[Id, Choices] : BySource)
      Chosen.push_back(bestFor(Name, Choices));
    if (is_contained(Chosen, nullptr))
      continue;
    DeviceFiles &Target = Targets.emplace_back(Name);
    for (const DeviceModule *M : Chosen)
      if (Error E = Steps.temporary("bc", M->Bitcode)
                        .moveInto(Target.Files.emplace_back()))
        return E;
  }
  if (Targets.empty())
    return createStringError(
        "the objects' device code has no architecture in common among " +
        join(make_second_range(Architectures), ", "));
  Arguments Ids;
  for (StringRef Id : BySource.keys())
    Ids.push_back(Id.str());
  // The object may meet another device link, in a library or in a later step.
  Expected<std::string> Note = Steps.temporary("offload", packLinkedIds(Ids));
  if (!Note)
    return Note.takeError();
  return linkDeviceFiles(Tools, Options, Targets, Ids, Code.NvccFiles, Object,
                         Steps, {"-Xclang", "-fembed-offload-object=" + *Note});
}
