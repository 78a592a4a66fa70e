//===- ActAsNvcc.cpp - What kernproof-nvcc does ---------------------------===//

#include "kernproof/Driver/ClangCommands.h"
#include "kernproof/Driver/Compile.h"
#include "kernproof/Driver/Dependencies.h"
#include "kernproof/Driver/DeviceLink.h"
#include "kernproof/Driver/DropIn.h"
#include "kernproof/Driver/Link.h"
#include "kernproof/Driver/NvccCommandLine.h"
#include "kernproof/Driver/SourceRepairs.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

using namespace llvm;
using namespace kernproof;

using Goal = NvccCommandLine::Goal;

static std::string environment(StringRef Name) {
  return sys::Process::GetEnv(Name).value_or("");
}

namespace {

class Nvcc {
public:
  Nvcc(Toolchain Tools, NvccCommandLine Line)
      : Tools(std::move(Tools)), Line(std::move(Line)) {}

  Error run();

private:
  using Compiler = function_ref<Error(const CompileOptions &)>;

  Error prepare();
  Error followHostCompiler();
  void printSettings() const;
  Error trackingDependencies(const std::string &Output, Compiler Compile);
  Error compileEach(StringRef Extension);
  Error writeDeviceCode(const CompileOptions &Given, const Input &Source,
                        const std::string &Output);
  Error writeDependencies(const std::string &File, StringRef Target);
  Error linkDevice(const std::string &Object);
  Error archive();
  Error link();
  std::string output(StringRef Default) const;
  std::string dependencyFile(StringRef Output) const;
  std::string targetFor(StringRef Object) const;

  Toolchain Tools;
  NvccCommandLine Line;
  Build &Job = Line.Job;
  CompileOptions &Options = Job.Options;
  StepRunner Steps;
};

} // namespace

/// CMake learns where the toolkit is from these lines of `nvcc -v`.
void Nvcc::printSettings() const {
  const CudaToolkit &Cuda = Tools.Cuda;
  errs() << "#$ TOP=" << Cuda.Root << "\n#$ NVVMIR_LIBRARY_DIR=" << Cuda.Root
         << "/nvvm/libdevice\n#$ PATH=" << environment("PATH")
         << "\n#$ INCLUDES=" << quoteForShell({"-I" + Cuda.include()})
         << "\n#$ SYSTEM_INCLUDES="
         << quoteForShell({"-isystem", Cuda.include() + "/cccl"})
         << "\n#$ LIBRARIES=" << quoteForShell(librarySearchFlags(Tools))
         << '\n';
  for (StringRef Name : Options.Architectures)
    errs() << "#$ TARGET=-arch compute_" << Name.drop_front(3) << '\n';
}

/// Gives CUDA files the C++ library of the host compiler, and the folders that
/// it adds if it is a wrapper such as mpicxx.
Error Nvcc::followHostCompiler() {
  if (sys::fs::is_directory(Options.HostCompiler))
    Options.HostCompiler += "/g++";
  if (!Job.has(Language::Cuda))
    return Error::success();
  Expected<std::string> Plan = Steps.read(
      {Options.HostCompiler, "-###", "-E", "-x", "c++", "/dev/null"});
  if (!Plan)
    return Plan.takeError();
  for (StringRef Text : split(*Plan, '\n')) {
    if (Text.consume_front("LIBRARY_PATH="))
      for (StringRef Folder : split(Text, ':'))
        if (sys::fs::exists(Folder + "/crtbegin.o")) {
          Options.CudaFlags.push_back("--gcc-install-dir=" + Folder.str());
          break;
        }
    Arguments Words = Text.starts_with(' ') ? splitAsShell(Text) : Arguments();
    for (size_t I = 1; I < Words.size(); ++I)
      if (Words[I - 1] == "-I")
        Options.CudaFlags += {"-I", Words[I]};
  }
  return Error::success();
}

Error Nvcc::prepare() {
  Steps.Verbose = Line.Verbose;
  Steps.DryRun = Line.DryRun;
  Steps.Prompt = "#$ ";
  if (Options.Architectures.empty())
    Options.Architectures = {Tools.Cuda.nvccArchitecture().str()};
  if (Error E = settleArchitectures(Tools, Options))
    return E;
  if (Line.Verbose || Line.DryRun)
    printSettings();
  if (Job.Inputs.empty())
    return createStringError("no input files");
  for (const Input &Source : Job.sources())
    if (Source.Kind == Language::OpenCL || Source.Kind == Language::IR)
      return createStringError("don't know what to do with '" + Source.Text +
                               "'");
  if (Options.HostCompiler.empty())
    Options.HostCompiler = environment("NVCC_CCBIN");
  return Options.HostCompiler.empty() ? Error::success() : followHostCompiler();
}

std::string Nvcc::output(StringRef Default) const {
  SmallString<128> Path(Line.OutputFolder);
  sys::path::append(Path, Default);
  return Job.Output.empty() ? std::string(Path) : Job.Output;
}

std::string Nvcc::dependencyFile(StringRef Output) const {
  SmallString<128> Path(Output);
  sys::path::replace_extension(Path, "d");
  const std::string &Named = Line.Dependencies.File;
  return Named.empty() ? std::string(Path) : Named;
}

std::string Nvcc::targetFor(StringRef Object) const {
  const std::string &Target = Line.Dependencies.Target;
  return Target.empty() ? escapeForMake(Object) : Target;
}

/// Has \p Compile make \p Output, and writes the dependency file if one is
/// wanted.
Error Nvcc::trackingDependencies(const std::string &Output, Compiler Compile) {
  const DependencyRequest &Request = Line.Dependencies;
  if (!Request.Wanted)
    return Compile(Options);

  // Clang's rule is the host side's. Both sides add to its list of headers.
  std::string Host, Headers;
  if (Error E = Steps.temporary("d").moveInto(Host))
    return E;
  if (Error E = Steps.temporary("d").moveInto(Headers))
    return E;
  CompileOptions Tracking = Options;
  Tracking.DependencyFlags = {Request.SystemHeaders ? "-MD" : "-MMD", "-MF",
                              Host};
  Tracking.CudaFlags += {"-Xclang", "-header-include-file", "-Xclang", Headers};
  if (Request.SystemHeaders)
    Tracking.CudaFlags += {"-Xclang", "-sys-header-deps"};
  if (Error E = Compile(Tracking))
    return E;

  return Steps.write(
      dependencyFile(Output),
      mergeDependencies({readFile(Host), ruleOfHeaders(readFile(Headers))},
                        targetFor(Output), Request.PhonyTargets));
}

/// Writes a rule for each source, for \p Target or else for the source's
/// object.
Error Nvcc::writeDependencies(const std::string &File, StringRef Target) {
  const DependencyRequest &Request = Line.Dependencies;
  std::string Text;
  for (const Input &Source : Job.sources()) {
    Expected<Arguments> Rules = runOnEachSide(
        Tools, Options, Source, {Request.SystemHeaders ? "-M" : "-MM"}, Steps);
    if (!Rules)
      return Rules.takeError();
    Text += mergeDependencies(
        *Rules,
        targetFor(Target.empty() ? defaultOutput(Source, "o", Line.OutputFolder)
                                 : Target),
        Request.PhonyTargets);
  }
  return Steps.write(File.empty() ? "-" : File, Text);
}

/// Does -ptx, -cubin or -fatbin.
Error Nvcc::writeDeviceCode(const CompileOptions &Given, const Input &Source,
                            const std::string &Output) {
  auto Compile = [&](const std::string &Architecture, const char *GoalFlag,
                     const std::string &File) {
    CompileOptions One = Given;
    One.Architectures = {Architecture};
    return runWithSourceRepairs(Tools,
                                checkedCommand(Tools, One, Language::Cuda) +
                                    One.DependencyFlags + inputWords(Source) +
                                    Arguments{"-Qunused-arguments",
                                              "--cuda-device-only", GoalFlag,
                                              "-o", File},
                                One, Source, Steps);
  };
  if (Source.Kind != Language::Cuda)
    return createStringError("'" + Source.Text + "' has no device code");
  if (Line.Wanted != Goal::Fatbin) {
    if (Options.Architectures.size() > 1)
      return createStringError("-ptx and -cubin take one architecture");
    return Compile(Options.Architectures.front(),
                   Line.Wanted == Goal::Ptx ? "-S" : "-c", Output);
  }
  Arguments Fatbinary = {Tools.Cuda.tool("fatbinary"), "-64", "--create",
                         Output};
  for (const std::string &Architecture : Options.Architectures) {
    std::string Ptx, Cubin;
    if (Error E = Steps.temporary("ptx").moveInto(Ptx))
      return E;
    if (Error E = Compile(Architecture, "-S", Ptx))
      return E;
    if (Error E =
            Steps.make(ptxasCommand(Tools, Options, Architecture, Ptx), "cubin")
                .moveInto(Cubin))
      return E;
    Fatbinary += {fatbinPart("elf", Architecture, Cubin),
                  fatbinPart("ptx", Architecture, Ptx)};
  }
  return Steps.run(Fatbinary);
}

Error Nvcc::compileEach(StringRef Extension) {
  if (Job.sources().empty())
    return createStringError("no source files");
  return forEachSource(
      Job, Extension, Line.OutputFolder,
      [&](const Input &Source, const std::string &Output) {
        return trackingDependencies(Output, [&](const CompileOptions &Given) {
          return Line.Wanted == Goal::Objects
                     ? compileObject(Tools, Given, Source, Output, Steps)
                     : writeDeviceCode(Given, Source, Output);
        });
      });
}

Error Nvcc::linkDevice(const std::string &Object) {
  // No linker follows that would miss them.
  for (StringRef Path : map_range(Job.Inputs, std::mem_fn(&Input::Text)))
    if ((Path.ends_with(".o") || Path.ends_with(".a")) &&
        !Path.starts_with('-'))
      if (std::error_code EC =
              sys::fs::access(Path, sys::fs::AccessMode::Exist))
        return createFileError(Path, EC);
  Expected<DeviceCode> Code = DeviceCode::find(Job.Inputs);
  if (!Code)
    return Code.takeError();
  if (!Code->empty())
    return linkDeviceCode(Tools, Options, *Code, Object, Steps);
  return Steps.run({Tools.Clang, "-x", "c", "-c", "/dev/null", "-o", Object});
}

Error Nvcc::archive() {
  Arguments Members;
  for (const Input &In : Job.Inputs)
    if (In.Text.ends_with(".o") || In.Text.ends_with(".obj"))
      Members.push_back(In.Text);
  if (Line.LinksDeviceCode) {
    Expected<std::string> Object = Steps.temporaryCalled("a_dlink.o");
    if (!Object)
      return Object.takeError();
    if (Error E = linkDevice(Members.emplace_back(*Object)))
      return E;
  }
  return Steps.run(Line.Archiver + Arguments{output("a.a")} + Members);
}

Error Nvcc::link() {
  Job.Output = output("a.out");
  if (Line.Dependencies.Wanted && !Job.sources().empty())
    if (Error E = writeDependencies(dependencyFile(Job.Output), Job.Output))
      return E;
  if (Error E = linkProgram(Tools, Job, Steps))
    return E;
  if (Line.Wanted != Goal::Run)
    return Error::success();
  SmallString<128> Program(Job.Output);
  sys::path::make_absolute(".", Program);
  return Steps.run(Arguments{std::string(Program)} + Line.RunArguments);
}

Error Nvcc::run() {
  if (Error E = prepare())
    return E;
  switch (Line.Wanted) {
  case Goal::Dependencies:
    return writeDependencies(
        Line.Dependencies.File.empty() ? Job.Output : Line.Dependencies.File,
        "");
  case Goal::Preprocess:
    return preprocess(Tools, Job, Steps);
  case Goal::Ptx:
    return compileEach("ptx");
  case Goal::Cubin:
    return compileEach("cubin");
  case Goal::Fatbin:
    return compileEach("fatbin");
  case Goal::Objects:
    return compileEach("o");
  case Goal::DeviceLink:
  case Goal::Library:
    if (Error E = compileSources(Tools, Job, Steps))
      return E;
    return Line.Wanted == Goal::Library ? archive()
                                        : linkDevice(output("a_dlink.o"));
  default:
    return link();
  }
}

Error kernproof::actAsNvcc(const Arguments &Words) {
  // The real nvcc, if it is called, must not read them a second time.
  auto Take = [](const char *Name) {
    Arguments Flags = splitAsShell(environment(Name));
    unsetenv(Name);
    return Flags;
  };
  Expected<NvccCommandLine> Line = NvccCommandLine::parse(
      Take("NVCC_PREPEND_FLAGS") + Words + Take("NVCC_APPEND_FLAGS"));
  if (!Line)
    return Line.takeError();
  Expected<Toolchain> Tools = Toolchain::find();
  if (!Tools)
    return Tools.takeError();
  if (Line->Wanted != Goal::Question)
    return Nvcc(std::move(*Tools), std::move(*Line)).run();

  // Build systems read the answer, so it must be nvcc's to the letter.
  return StepRunner().run({Tools->Cuda.tool("nvcc"), Line->Question});
}
