//===- ClangCommands.cpp - Writing clang's command lines ------------------===//

#include "kernproof/Driver/ClangCommands.h"

#include "kernproof/Driver/InstalledGpu.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace kernproof;

Error kernproof::settleArchitectures(const Toolchain &Tools,
                                     CompileOptions &Options) {
  if (Options.Architectures.empty())
    Options.Architectures = {
        Options.Target == Device::CPU ? "sm_80" : defaultArchitecture()};
  for (StringRef Name : Options.Architectures)
    if (Error E = Tools.Cuda.checkArchitecture(Name))
      return E;
  return Error::success();
}

/// Reports need lines and names.
static const Arguments LinesAndNames = {"-gline-tables-only",
                                        "-fno-discard-value-names"};

/// What nvcc and gcc accept, and clang refuses unless told otherwise.
static const Arguments Leniency = {"-Wno-c++11-narrowing", "-Wno-register",
                                   "-Wno-reserved-user-defined-literal",
                                   "-Wno-missing-template-arg-list-after-"
                                   "template-kw",
                                   "-Wno-unknown-warning-option"};

static Arguments toolkitIncludes(const CudaToolkit &Cuda) {
  Arguments Flags = {"-isystem", Cuda.include()};
  if (sys::fs::exists(Cuda.include() + "/cccl"))
    Flags += {"-isystem", Cuda.include() + "/cccl"};
  return Flags;
}

static Arguments cudaDefaults(const Toolchain &Tools,
                              const CompileOptions &Options) {
  const CudaToolkit &Cuda = Tools.Cuda;
  // The new offload driver loses the device code of static libraries. The old
  // one also embeds PTX unasked.
  Arguments Flags = {"--no-offload-new-driver", "-Wno-unknown-cuda-version",
                     "--cuda-path=" + Cuda.Target};
  if (Cuda.Target != Cuda.Root)
    Flags += {"--ptxas-path=" + Cuda.tool("ptxas"), "-B" + Cuda.tool("")};
  for (const std::string &Name : Options.Architectures)
    Flags.push_back("--cuda-gpu-arch=" + Name);
  for (const std::string &Flag : Options.PtxasFlags)
    Flags += {"-Xcuda-ptxas", Flag};
  if (Options.Relocatable)
    Flags += {"-fgpu-rdc", "-D__CUDACC_RDC__"};
  Flags += {"-Xarch_device", "-O3", "-include",
            Tools.resource("include/nvcc_dialect.h")};
  if (Options.PoseAsNvcc)
    Flags.push_back("-D__KERNPROOF_POSE_AS_NVCC__");
  return Flags;
}

static Arguments openCLDefaults(const Toolchain &Tools,
                                const CompileOptions &Options) {
  Arguments Flags = {"--target=nvptx64--nvidiacl",
                     "-march=" + Options.Architectures.front(), "-O3",
                     "-fno-dwarf-directory-asm"};
  for (const std::string &Library :
       {std::string(KERNPROOF_LIBCLC), Tools.Cuda.libdevice()})
    Flags += {"-Xclang", "-mlink-builtin-bitcode", "-Xclang", Library};
  return Flags;
}

Arguments kernproof::clangCommand(const Toolchain &Tools,
                                  const CompileOptions &Options,
                                  Language Kind) {
  Arguments Command = {Tools.Clang, "--start-no-unused-arguments"};
  if (Kind != Language::OtherSource)
    Command += LinesAndNames;
  if (Options.PoseAsNvcc)
    Command += Leniency;
  if (Kind == Language::Cuda)
    Command += cudaDefaults(Tools, Options);
  if (Kind == Language::OpenCL)
    Command += openCLDefaults(Tools, Options);
  Command.push_back("--end-no-unused-arguments");

  for (const std::string &Flag : Options.Flags) {
    // One command line serves the C and the C++ files of a build.
    StringRef Standard = Flag;
    if (Options.PoseAsNvcc && Standard.consume_front("-std=") &&
        Standard.contains("++") == (Kind == Language::C))
      continue;
    Command.push_back(Flag);
  }
  if (Kind == Language::Cuda)
    Command += Options.CudaFlags;
  if (Kind != Language::OpenCL && Kind != Language::OtherSource)
    Command += Arguments{"--start-no-unused-arguments"} +
               toolkitIncludes(Tools.Cuda) +
               Arguments{"--end-no-unused-arguments"};
  return Command;
}

Arguments kernproof::pluginOption(const Twine &Option) {
  return {"-Xclang", "-mllvm", "-Xclang", Option.str()};
}

Arguments kernproof::checkFlags(const Toolchain &Tools, uint8_t Checks) {
  if (!Checks)
    return {};
  return Arguments{"-fpass-plugin=" + Tools.plugin()} +
         pluginOption("-kernproof-checks=" + printChecks(Checks));
}

static StringRef clangLanguage(const Input &In) {
  if (!In.ClangLanguage.empty())
    return In.ClangLanguage;
  // clang++ would read a .c file as C++.
  return In.Kind == Language::C ? "c" : "";
}

Arguments kernproof::inputWords(ArrayRef<Input> Inputs) {
  auto IsFile = [](const Input &In) { return !In.Text.starts_with('-'); };
  Arguments Words;
  for (auto [Index, In] : enumerate(Inputs)) {
    StringRef Name = clangLanguage(In);
    if (!Name.empty())
      Words += {"-x", Name.str()};
    Words.push_back(In.Text);
    if (!Name.empty() && any_of(Inputs.drop_front(Index + 1), IsFile))
      Words += {"-x", "none"};
  }
  return Words;
}
