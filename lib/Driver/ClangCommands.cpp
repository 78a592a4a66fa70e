//===- ClangCommands.cpp - Writing clang's command lines ------------------===//

#include "kernproof/Driver/ClangCommands.h"

#include "kernproof/Driver/InstalledGpu.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace kernproof;

/// What "native", "all" or "all-major" stands for.
static Expected<Arguments> expandArchitecture(const CudaToolkit &Cuda,
                                              StringRef Name, Device Target) {
  if (Name == "native")
    return Arguments{Target == Device::CPU ? "sm_80" : defaultArchitecture()};
  if (Name != "all" && Name != "all-major")
    return Arguments{Name.str()};
  Expected<std::string> List =
      StepRunner().read({Cuda.tool("nvcc"), "--list-gpu-code"});
  if (!List)
    return List.takeError();
  Arguments Names;
  for (StringRef Line : split(StringRef(*List).trim(), '\n'))
    if (Name == "all" || Names.empty() || Line.ends_with('0'))
      Names.push_back(Line.str());
  return Names;
}

Error kernproof::settleArchitectures(const Toolchain &Tools,
                                     CompileOptions &Options) {
  if (Options.Architectures.empty())
    Options.Architectures = {"native"};
  Arguments Settled;
  for (StringRef Given : Options.Architectures) {
    Expected<Arguments> Names =
        expandArchitecture(Tools.Cuda, Given, Options.Target);
    if (!Names)
      return Names.takeError();
    for (const std::string &Name : *Names) {
      if (Error E = Tools.Cuda.checkArchitecture(Name))
        return E;
      if (!is_contained(Settled, Name))
        Settled.push_back(Name);
    }
  }
  // The CPU runs one image, and the oldest architecture asks least of it.
  if (Options.Target == Device::CPU)
    Settled = {*min_element(Settled, [](StringRef Left, StringRef Right) {
      return Left.compare_numeric(Right) < 0;
    })};
  Options.Architectures = std::move(Settled);
  return Error::success();
}

/// What nvcc and gcc accept, and clang refuses or breaks unless told otherwise.
static Arguments leniency(Language Kind) {
  if (Kind == Language::C)
    return {"-Wno-unknown-warning-option",
            "-Wno-error=implicit-function-declaration",
            "-Wno-error=implicit-int",
            "-Wno-error=int-conversion",
            "-Wno-error=incompatible-pointer-types",
            "-Wno-error=incompatible-function-pointer-types",
            "-Wno-error=return-mismatch"};
  return {
      "-Wno-unknown-warning-option", "-Wno-c++11-narrowing", "-Wno-register",
      "-Wno-reserved-user-defined-literal",
      "-Wno-missing-template-arg-list-after-template-kw",
      "-Wno-vla-cxx-extension",

      "-Wno-error=return-mismatch", "-Wno-error=address-of-temporary",
      "-Wno-error=non-pod-varargs", "-Wno-dynamic-exception-spec",
      "-fno-strict-return",
      // Later clangs mangle a template with an enable_if parameter unlike gcc.
      "-fclang-abi-compat=17"};
}

/// Whether clang is better off without a flag that was meant for gcc. These
/// change no result; clang refuses those that would.
static bool onlyForGcc(StringRef Flag) {
  // Clang warns of other things, and its link-time objects are not gcc's.
  return Flag.starts_with("-Werror") || Flag.starts_with("-flto") ||
         is_contained({"-fno-gnu-unique", "-fno-lifetime-dse",
                       "-fno-var-tracking-assignments", "-fopt-info",
                       "-fno-aggressive-loop-optimizations", "-fno-tree-pre"},
                      Flag);
}

static Arguments systemIncludes(const Toolchain &Tools) {
  return {"-isystem", Tools.Cuda.include(),
          "-isystem", Tools.Cuda.include() + "/cccl",
          "-isystem", Tools.resource("include")};
}

Arguments kernproof::toolkitFlags(const CudaToolkit &Cuda) {
  Arguments Flags = {"--cuda-path=" + Cuda.Target, "-Wno-unknown-cuda-version"};
  // Clang takes CUDA 13 for 12.9, whose PTX lacks the newest architectures.
  if (Cuda.Major >= 13)
    Flags.push_back("--cuda-feature=+ptx90");
  if (Cuda.Target != Cuda.Root)
    Flags += {"--ptxas-path=" + Cuda.tool("ptxas"), "-B" + Cuda.tool("")};
  return Flags;
}

Arguments kernproof::backEndFlags(const CompileOptions &Options) {
  Arguments Flags;
  for (const std::string &Option : Options.BackendFlags)
    Flags += {"-mllvm", Option};
  // Unlike nvcc, clang has libdevice approximate a square root.
  if (Options.PoseAsNvcc &&
      !is_contained(Options.BackendFlags, ApproximateSqrt))
    Flags += {"-mllvm", "-nvvm-reflect-add=__CUDA_PREC_SQRT=1"};
  return Flags;
}

static Arguments cudaDefaults(const Toolchain &Tools,
                              const CompileOptions &Options) {
  // The new offload driver loses the device code of static libraries. The old
  // one also embeds PTX unasked.
  Arguments Flags = toolkitFlags(Tools.Cuda) + backEndFlags(Options) +
                    Arguments{"--no-offload-new-driver"};
  // Findings at compile time do not fail a build, even one with -Werror.
  Flags.push_back("-Wno-error=pass-failed");
  for (const std::string &Name : Options.Architectures)
    Flags.push_back("--cuda-gpu-arch=" + Name);
  for (const std::string &Flag : Options.PtxasFlags)
    Flags += {"-Xcuda-ptxas", Flag};
  if (Options.Relocatable)
    Flags += {"-fgpu-rdc", "-D__CUDACC_RDC__"};
  // The macro alone would leave <<<>>> in the legacy stream, and clang's driver
  // passes this flag on only for HIP.
  if (any_of(Options.Flags, [](StringRef Flag) {
        Flag.consume_front("-D");
        return Flag.split('=').first == "CUDA_API_PER_THREAD_DEFAULT_STREAM";
      }))
    Flags += {"-Xclang", "-fgpu-default-stream=per-thread"};
  Flags += {"-Xarch_device", "-O3",
            "-include",      Tools.resource("include/nvcc_dialect.h"),
            "-isystem",      Tools.resource("wrappers")};
  if (Options.PoseAsNvcc)
    Flags += {"-D__KERNPROOF_POSE_AS_NVCC__",
              "-D__KERNPROOF_CUDA_MAJOR__=" + utostr(Tools.Cuda.Major),
              "-D__KERNPROOF_CUDA_MINOR__=" + utostr(Tools.Cuda.Minor)};
  return Flags;
}

Arguments kernproof::openCLLibraries(const Toolchain &Tools) {
  Arguments Flags;
  for (const std::string &Library :
       {std::string(KERNPROOF_LIBCLC), Tools.Cuda.libdevice()})
    Flags += {"-Xclang", "-mlink-builtin-bitcode", "-Xclang", Library};
  return Flags;
}

static Arguments openCLDefaults(const Toolchain &Tools,
                                const CompileOptions &Options) {
  return toolkitFlags(Tools.Cuda) + openCLLibraries(Tools) +
         Arguments{"--target=nvptx64--nvidiacl",
                   "-march=" + Options.Architectures.front(),
                   "-O3",
                   "-fno-dwarf-directory-asm",
                   "-Xclang",
                   "-cl-ext=+__opencl_c_atomic_order_acq_rel,+__opencl_c_"
                   "atomic_order_seq_cst,+__opencl_c_atomic_scope_device,+__"
                   "opencl_c_atomic_scope_all_devices,+cl_khr_int64_base_"
                   "atomics,+cl_khr_int64_extended_atomics",
                   "-include",
                   Tools.resource("include/opencl_builtins.h")};
}

static Arguments userFlags(const CompileOptions &Options, Language Kind) {
  Arguments Flags = Options.Flags;
  // One of nvcc's command lines serves both the C and the C++ files.
  if (Options.PoseAsNvcc)
    erase_if(Flags, [&](StringRef Flag) {
      return Flag.starts_with("-std=") &&
             Flag.contains("++") == (Kind == Language::C);
    });
  return Flags;
}

Arguments kernproof::flagsForClang(const CompileOptions &Options,
                                   Language Kind) {
  Arguments Flags = userFlags(Options, Kind);
  if (Options.PoseAsNvcc)
    erase_if(Flags, onlyForGcc);
  return Flags;
}

Arguments kernproof::hostCompilerCommand(const Toolchain &Tools,
                                         const CompileOptions &Options,
                                         Language Kind) {
  return Arguments{Options.HostCompiler} + userFlags(Options, Kind) +
         systemIncludes(Tools);
}

Arguments kernproof::clangCommand(const Toolchain &Tools,
                                  const CompileOptions &Options,
                                  Language Kind) {
  Arguments Command = {Tools.Clang, "--start-no-unused-arguments"};
  if (Kind != Language::OtherSource)
    Command += {"-gline-tables-only", "-fno-discard-value-names"};
  if (Options.PoseAsNvcc && Kind != Language::OpenCL)
    Command += leniency(Kind);
  if (Kind == Language::Cuda)
    Command += cudaDefaults(Tools, Options);
  if (Kind == Language::OpenCL)
    Command += openCLDefaults(Tools, Options);
  Command.push_back("--end-no-unused-arguments");

  Command += flagsForClang(Options, Kind);
  if (Kind == Language::Cuda)
    Command += Options.CudaFlags;
  if (Kind != Language::OpenCL && Kind != Language::OtherSource)
    Command += Arguments{"--start-no-unused-arguments"} +
               systemIncludes(Tools) + Arguments{"--end-no-unused-arguments"};
  return Command;
}

Arguments kernproof::pluginOption(const Twine &Option) {
  return {"-Xclang", "-mllvm", "-Xclang", Option.str()};
}

Arguments kernproof::pluginFlags(const Toolchain &Tools, uint8_t Checks) {
  Arguments Flags = {"-fpass-plugin=" + Tools.resource("dialect.so")};
  if (!Checks)
    return Flags;
  return Flags + Arguments{"-fpass-plugin=" + Tools.plugin()} +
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
