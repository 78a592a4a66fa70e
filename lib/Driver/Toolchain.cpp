//===- Toolchain.cpp - Where the compilers and libraries are --------------===//

#include "kernproof/Driver/Toolchain.h"

#include "kernproof/Driver/StepRunner.h"
#include "kernproof/Driver/ToolkitOverlay.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

#include <filesystem>

using namespace llvm;
using namespace kernproof;

constexpr unsigned OldestCuda = 12;

/// The folder above the one that really holds \p Program.
static std::string prefixOf(StringRef Program) {
  SmallString<128> Real;
  if (sys::fs::real_path(Program, Real))
    return "";
  return sys::path::parent_path(sys::path::parent_path(Real)).str();
}

/// CUDART_VERSION, or 0.
static unsigned readCudaVersion(const Twine &Include) {
  auto Header = MemoryBuffer::getFile(Include + "/cuda_runtime_api.h");
  if (!Header)
    return 0;
  unsigned Version = 0;
  StringRef Text =
      (*Header)->getBuffer().split("#define CUDART_VERSION").second;
  return Text.ltrim().substr(0, 5).getAsInteger(10, Version) ? 0 : Version;
}

static Expected<CudaToolkit> inspectToolkit(StringRef Root) {
  CudaToolkit Cuda;
  SmallString<128> Absolute(Root);
  std::error_code EC = sys::fs::make_absolute(Absolute);
  if (EC)
    return errorCodeToError(EC);
  Cuda.Root = Absolute.str().rtrim('/');
  if (std::filesystem::path Origin =
          std::filesystem::read_symlink(Cuda.Root + "/" + OverlayOrigin, EC);
      !EC)
    Cuda.Root = Origin;
  for (const char *Part : {"bin/ptxas", "nvvm/libdevice/libdevice.10.bc"})
    if (!sys::fs::exists(Cuda.Root + "/" + Part))
      return createStringError("it has no %s", Part);

  // Conda keeps the headers and libraries only under targets/.
  unsigned Version = 0;
  for (const char *Target :
       {"", "/targets/x86_64-linux", "/targets/sbsa-linux"}) {
    Cuda.Target = Cuda.Root + Target;
    if ((Version = readCudaVersion(Cuda.include())))
      break;
  }
  if (!Version)
    return createStringError("it has no include/cuda_runtime_api.h");
  Cuda.Major = Version / 1000;
  Cuda.Minor = Version % 1000 / 10;
  if (Cuda.Major < OldestCuda)
    return createStringError("it is CUDA %s, and Kernproof needs %u or newer",
                             Cuda.version().c_str(), OldestCuda);
  Cuda.Library = Cuda.Target + "/lib64";
  if (!sys::fs::exists(Cuda.Library))
    Cuda.Library = Cuda.Target + "/lib";
  return Cuda;
}

Expected<CudaToolkit> CudaToolkit::find(StringRef Chosen) {
  const std::pair<StringRef, std::string> Named[] = {
      {"--cuda-path", Chosen.str()},
      {"CUDA_HOME", sys::Process::GetEnv("CUDA_HOME").value_or("")},
      {"CUDA_PATH", sys::Process::GetEnv("CUDA_PATH").value_or("")}};
  for (const auto &[Origin, Root] : Named) {
    if (Root.empty())
      continue;
    Expected<CudaToolkit> Cuda = inspectToolkit(Root);
    if (!Cuda)
      return createStringError(
          formatv("cannot use the CUDA toolkit '{0}' that {1} names: {2}", Root,
                  Origin, toString(Cuda.takeError())));
    return Cuda;
  }

  SmallVector<std::string> Roots;
  if (ErrorOr<std::string> Ptxas = sys::findProgramByName("ptxas"))
    Roots.push_back(prefixOf(*Ptxas));
  Roots.append({"/usr/local/cuda", "/opt/cuda", KERNPROOF_CUDA_ROOT});
  std::string Refusals;
  for (const std::string &Root : Roots) {
    Expected<CudaToolkit> Cuda = inspectToolkit(Root);
    if (Cuda)
      return Cuda;
    Refusals += "\n  " + Root + ": " + toString(Cuda.takeError());
  }
  return createStringError("found no CUDA toolkit; set CUDA_HOME. Tried:" +
                           Refusals);
}

std::string CudaToolkit::tool(StringRef Name) const {
  return Root + "/bin/" + Name.str();
}

std::string CudaToolkit::libdevice() const {
  return Root + "/nvvm/libdevice/libdevice.10.bc";
}

std::string CudaToolkit::version() const {
  return formatv("{0}.{1}", Major, Minor);
}

StringRef CudaToolkit::nvccArchitecture() const {
  return Major >= 13 ? "sm_75" : "sm_52";
}

Error CudaToolkit::checkArchitecture(StringRef Name) const {
  StringRef Rest = Name;
  unsigned Number = 0;
  if (!Rest.consume_front("sm_") || Rest.consumeInteger(10, Number) ||
      !(Rest.empty() || Rest == "a" || Rest == "f"))
    return createStringError(
        formatv("'{0}' is not a GPU architecture such as sm_90", Name));
  unsigned Oldest = Major >= 13 ? 75 : 50;
  if (Number < Oldest)
    return createStringError(
        formatv("CUDA {0} has dropped {1}; its oldest architecture is sm_{2}",
                version(), Name, Oldest));
  return Error::success();
}

/// A plugin loads only into the LLVM release that it was built for.
static Error checkClang(const std::string &Clang) {
  if (sys::fs::exists(formatv("{0}/lib/clang/{1}/include", prefixOf(Clang),
                              LLVM_VERSION_MAJOR)))
    return Error::success();
  // It may still be a script that calls the right one.
  Expected<std::string> Banner = StepRunner().read({Clang, "--version"});
  if (!Banner)
    return Banner.takeError();
  StringRef First = StringRef(*Banner).split('\n').first;
  if (First.contains(formatv("clang version {0}.", LLVM_VERSION_MAJOR).str()))
    return Error::success();
  return createStringError(
      formatv("'{0}' is {1}, and this Kernproof was built for clang {2}; "
              "install that, or set KERNPROOF_CLANG to its clang++",
              Clang, First, LLVM_VERSION_MAJOR));
}

static Expected<std::string> locateClang() {
  std::string Chosen = sys::Process::GetEnv("KERNPROOF_CLANG").value_or("");
  if (!Chosen.empty()) {
    ErrorOr<std::string> Path = sys::findProgramByName(Chosen);
    if (Path && sys::fs::can_execute(*Path))
      return *Path;
    return createStringError(
        formatv("KERNPROOF_CLANG is '{0}', which is not a program", Chosen));
  }
  if (sys::fs::can_execute(KERNPROOF_CLANG))
    return KERNPROOF_CLANG;
  std::string Versioned = formatv("clang++-{0}", LLVM_VERSION_MAJOR);
  for (StringRef Name : {StringRef(Versioned), StringRef("clang++")})
    if (ErrorOr<std::string> Path = sys::findProgramByName(Name))
      return *Path;
  return createStringError(
      formatv("found no {0}; install it, or set KERNPROOF_CLANG", Versioned));
}

Expected<Toolchain> Toolchain::find(StringRef CudaPath) {
  Toolchain Tools;
  Tools.Prefix = prefixOf(sys::fs::getMainExecutable("", nullptr));
  if (Error E = locateClang().moveInto(Tools.Clang))
    return E;
  if (Error E = checkClang(Tools.Clang))
    return E;
  if (Error E = CudaToolkit::find(CudaPath).moveInto(Tools.Cuda))
    return E;
  return Tools;
}

std::string Toolchain::resource(StringRef Name) const {
  return library() + "/kernproof/" + Name.str();
}

std::string Toolchain::llvmFile(StringRef Name) const {
  return prefixOf(Clang) + "/" + Name.str();
}
