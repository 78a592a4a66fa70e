//===- RoundTrip.cpp - From edited IR back to a program -------------------===//

#include "kernproof/Driver/RoundTrip.h"

#include "kernproof/Dialect/Dialect.h"
#include "kernproof/Driver/ClangCommands.h"
#include "kernproof/Driver/Compile.h"
#include "kernproof/Driver/DeviceLink.h"
#include "kernproof/Driver/FrontEnd.h"
#include "kernproof/Driver/Link.h"
#include "kernproof/Driver/SourceRepairs.h"
#include "kernproof/Report/SourceFiles.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
using namespace kernproof;

namespace {

/// A file of IR, and a name by which clang can read it.
struct IRFile {
  std::string Name, Path;
  std::unique_ptr<Module> IR;

  bool isDevice() const {
    return IR->getTargetTriple().getArch() == Triple::nvptx64;
  }
  bool isInstrumented() const {
    return IR->getModuleFlag("kernproof") ||
           IR->getNamedGlobal("__kernproof_module");
  }
};

} // namespace

static Expected<IRFile> openIR(const std::string &Name, LLVMContext &Context,
                               StepRunner &Steps) {
  IRFile File{Name, Name};
  if (Error E = readIR(Name, Context).moveInto(File.IR))
    return E;
  std::string Contents = readFile(Name);
  if (StringRef Text = Contents; Text.consume_front(ByteOrderMark))
    if (Error E = Steps.temporary("ll", Text).moveInto(File.Path))
      return E;
  return File;
}

/// Takes the architecture that the functions of \p Device were compiled for,
/// unless the user has named one.
static Error settleFor(const Toolchain &Tools, const IRFile &Device,
                       CompileOptions &Options) {
  bool Given = !Options.Architectures.empty();
  for (const Function &F : *Device.IR) {
    StringRef Name = F.getFnAttribute("target-cpu").getValueAsString();
    if (Options.Architectures.empty() && !Name.empty())
      Options.Architectures = {Name.str()};
  }
  Error E = settleArchitectures(Tools, Options);
  if (!E || Given)
    return E;
  return createStringError(formatv("'{0}': {1}; --arch names another",
                                   Device.Name, toString(std::move(E))));
}

static Error checkPair(const IRFile &Device, const IRFile &Host) {
  auto Mismatch = [&](const Twine &Why) {
    return createStringError(
        formatv("'{0}' and '{1}' are not the two sides of one file: {2}",
                Device.Name, Host.Name, Why.str()));
  };
  if (Host.IR->getFunction("__cudaRegisterFatBinary"))
    return createStringError("'" + Host.Name +
                             "' already holds device code; make host IR with "
                             "--cuda-host-only");
  const DataLayout &HostLayout = Host.IR->getDataLayout();
  const DataLayout &DeviceLayout = Device.IR->getDataLayout();
  std::vector<DeviceSymbol> Symbols = pairSymbols(*Host.IR, *Device.IR);
  for (auto [Stub, Twin] : Symbols) {
    if (!Twin && isa<GlobalVariable>(Stub))
      return Mismatch("the device side has no variable '" +
                      demangle(Stub->getName()) + "'");
    if (!Twin)
      return Mismatch("the device side has no kernel '" +
                      demangle(*kernelOfStub(Stub->getName())) + "'");
    if (isa<GlobalVariable>(Twin) &&
        HostLayout.getTypeAllocSize(Stub->getValueType()) !=
            DeviceLayout.getTypeAllocSize(Twin->getValueType()))
      return Mismatch("they give '" + demangle(Stub->getName()) +
                      "' different sizes");
  }
  if (Symbols.empty() && any_of(*Device.IR, [](const Function &F) {
        return F.hasKernelCallingConv() && F.hasExternalLinkage();
      }))
    return Mismatch("the host side has a stub for none of the kernels");
  return Error::success();
}

/// Takes the IR out of \p Job: the device side, then the host side.
static Expected<std::pair<IRFile, IRFile>>
takeSides(Build &Job, LLVMContext &Context, StepRunner &Steps) {
  std::vector<IRFile> Files;
  for (const Input &In : Job.Inputs)
    if (In.Kind == Language::IR)
      if (Error E =
              openIR(In.Text, Context, Steps).moveInto(Files.emplace_back()))
        return E;
  erase_if(Job.Inputs, [](const Input &In) { return In.Kind == Language::IR; });
  if (Files.size() != 2)
    return createStringError("give two files of IR (.ll or .bc): the device "
                             "side and the host side");
  if (Files[0].isDevice() == Files[1].isDevice())
    return createStringError(formatv(
        "'{0}' and '{1}' are both {2} IR; give one of each side", Files[0].Name,
        Files[1].Name, Files[0].isDevice() ? "device" : "host"));
  if (Files[1].isDevice())
    std::swap(Files[0], Files[1]);
  return std::pair(std::move(Files[0]), std::move(Files[1]));
}

Error kernproof::linkIR(const Toolchain &Tools, Build Job, StepRunner &Steps) {
  LLVMContext Context;
  auto Sides = takeSides(Job, Context, Steps);
  if (!Sides)
    return Sides.takeError();
  const auto &[Device, Host] = *Sides;
  CompileOptions &Options = Job.Options;
  if (Error E = checkPair(Device, Host))
    return E;
  if (Error E = settleFor(Tools, Device, Options))
    return E;

  // The passes leave a module alone that they have done.
  if (Device.isInstrumented() != Host.isInstrumented())
    WithColor::note(errs(), "kernproof")
        << formatv("only '{0}' is instrumented, so '{1}' is instrumented now\n",
                   (Host.isInstrumented() ? Host : Device).Name,
                   (Host.isInstrumented() ? Device : Host).Name);
  if (Device.isInstrumented() || Host.isInstrumented())
    Options.Checks |= CheckMemory;

  std::string Id = utohexstr(xxh3_64bits(readFile(Device.Path)));
  std::vector<DeviceFiles> Code;
  for (const std::string &Architecture : Options.Architectures)
    Code.push_back({Architecture, {Device.Path}});
  std::string DeviceObject, HostObject;
  if (Error E = Steps.temporary("o").moveInto(DeviceObject))
    return E;
  if (Error E =
          linkDeviceFiles(Tools, Options, Code, {Id}, {}, DeviceObject, Steps))
    return E;
  if (Error E = Steps
                    .make(Arguments{Tools.Clang, "-O2", "-Qunused-arguments"} +
                              Options.Flags + hostPluginFlags(Tools, Options) +
                              registrationFlags(Device.Path, Id) +
                              Arguments{"-c", "-x", "ir", Host.Path, "-o"},
                          "o")
                    .moveInto(HostObject))
    return E;
  Job.Inputs.insert(Job.Inputs.begin(), {{DeviceObject}, {HostObject}});
  return linkProgram(Tools, std::move(Job), Steps);
}

static Expected<Arguments> ptxCommand(const Toolchain &Tools,
                                      CompileOptions &Options,
                                      const Input &Source, StepRunner &Steps) {
  if (Source.Kind == Language::IR) {
    LLVMContext Context;
    Expected<IRFile> File = openIR(Source.Text, Context, Steps);
    if (!File)
      return File.takeError();
    if (!File->isDevice())
      return createStringError(
          formatv("'{0}' is IR for {1}, and not for nvptx64", Source.Text,
                  File->IR->getTargetTriple().str()));
    if (Error E = settleFor(Tools, *File, Options))
      return E;
    Arguments Command = backEndCommand(
        Tools, Options, Options.Architectures.front(), {File->Path});
    const Triple &Target = File->IR->getTargetTriple();
    if (Target.getOSName() == "nvidiacl")
      Command += Arguments{"--target=" + Target.str()} + openCLLibraries(Tools);
    return Command;
  }
  if (Source.Kind != Language::Cuda && Source.Kind != Language::OpenCL)
    return createStringError("'" + Source.Text +
                             "' is not a .cu, .cl, .ll or .bc file");
  if (Error E = settleArchitectures(Tools, Options))
    return E;
  // Without line tables, the PTX does not depend on where the source is.
  Options.Flags.insert(Options.Flags.begin(), "-g0");
  Arguments Command =
      clangCommand(Tools, Options, Source.Kind) + pluginFlags(Tools, 0);
  return Command + Arguments{"-Qunused-arguments", "--cuda-device-only"} +
         inputWords(Source);
}

Error kernproof::writePTX(const Toolchain &Tools, CompileOptions Options,
                          const Input &Source, StringRef Output,
                          StepRunner &Steps) {
  Options.Checks = 0;
  Expected<Arguments> Command = ptxCommand(Tools, Options, Source, Steps);
  if (!Command)
    return Command.takeError();
  if (Options.Architectures.size() > 1)
    return createStringError("PTX is for one architecture");
  Expected<std::string> Ptx = Steps.temporary("ptx");
  if (!Ptx)
    return Ptx.takeError();
  if (Error E =
          runWithSourceRepairs(Tools, *Command + Arguments{"-S", "-o", *Ptx},
                               Options, Source, Steps))
    return E;
  std::string Text = readFile(*Ptx);
  if (Options.Relocatable)
    Options.PtxasFlags.push_back("-c");
  else if (Arguments Missing = undefinedSymbols(Text); !Missing.empty())
    return createStringError(
        formatv("'{0}' uses what is not defined for NVPTX: {1}", Source.Text,
                join(Missing, "; ")));
  if (Error E = Steps
                    .make(ptxasCommand(Tools, Options,
                                       Options.Architectures.front(), *Ptx),
                          "cubin")
                    .takeError())
    return E;
  return Steps.write(Output, Text);
}
