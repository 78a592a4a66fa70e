//===- Project.cpp - Checking many files ----------------------------------===//

#include "kernproof/Inspect/Project.h"

#include "kernproof/Driver/CompileCommand.h"
#include "kernproof/Driver/FrontEnd.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/ThreadPool.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace kernproof;

static bool isHostModule(const Unit &U) {
  LLVMContext Context;
  const auto M = expectedToOptional(readIR(U.Source.Text, Context));
  return M && !(*M)->getTargetTriple().isNVPTX() &&
         (*M)->getFunction("cudaLaunchKernel");
}

Project Project::fromFiles(const Build &Job) {
  Project Files;
  for (const Input &In : Job.Inputs) {
    if (!In.isSource() && In.Text.starts_with('-'))
      continue;
    Input Source = In;
    if (sys::path::extension(In.Text) == ".cuh")
      Source.Kind = Language::Cuda;
    if (!sys::fs::exists(In.Text))
      Files.Refused.push_back("'" + In.Text + "' does not exist");
    else if (sys::fs::is_directory(In.Text))
      Files.Refused.push_back("'" + In.Text +
                              "' is a folder; -p names a build folder");
    else if (!is_contained({Language::Cuda, Language::OpenCL, Language::IR},
                           Source.Kind))
      Files.Refused.push_back(
          "'" + In.Text +
          "' is not a .cu, .cl, .ll or .bc file; '-x cuda' reads it as CUDA");
    else
      Files.Units.push_back({Job.Options, Source});
  }

  std::vector<Unit> &Units = Files.Units;
  if (Units.size() != 2 || Units[0].Source.Kind != Language::IR ||
      Units[1].Source.Kind != Language::IR)
    return Files;
  const bool HostIsFirst = isHostModule(Units[0]);
  if (HostIsFirst != isHostModule(Units[1])) {
    if (HostIsFirst)
      std::swap(Units[0], Units[1]);
    Units[0].HostIR = Units[1].Source.Text;
    Units.pop_back();
  }
  return Files;
}

namespace {

struct DatabaseEntry {
  std::string Directory, File;
  std::optional<std::string> Command;
  std::optional<Arguments> Words;
};

bool fromJSON(const json::Value &Value, DatabaseEntry &Entry,
              json::Path Where) {
  json::ObjectMapper Fields(Value, Where);
  return Fields && Fields.map("directory", Entry.Directory) &&
         Fields.map("file", Entry.File) &&
         Fields.map("command", Entry.Command) &&
         Fields.map("arguments", Entry.Words);
}

} // namespace

static std::string absolute(StringRef Directory, StringRef Path) {
  SmallString<128> Full(Path);
  sys::path::make_absolute(Directory, Full);
  sys::path::remove_dots(Full, /*remove_dot_dot=*/true);
  return std::string(Full);
}

Expected<Project> Project::fromDatabase(StringRef Given, const Build &Job) {
  SmallString<128> Path(Given);
  if (sys::fs::is_directory(Path))
    sys::path::append(Path, "compile_commands.json");
  const auto Buffer = MemoryBuffer::getFile(Path);
  if (!Buffer)
    return createStringError(
        "cannot read '" + Path + "': " + Buffer.getError().message() +
        "; CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON");
  StringRef Text = (*Buffer)->getBuffer();
  Text.consume_front("\xEF\xBB\xBF"); // A byte-order mark.
  auto Entries = json::parse<std::vector<DatabaseEntry>>(Text, "commands");
  if (!Entries)
    return createStringError("'" + Path + "' is not a compilation database: " +
                             toString(Entries.takeError()));
  if (const std::error_code EC = sys::fs::make_absolute(Path))
    return createFileError(Path, EC);

  Project Files;
  StringSet<> Seen;
  const std::vector<Input> Named = Job.sources();
  for (const DatabaseEntry &Entry : *Entries) {
    const std::string Directory =
        absolute(sys::path::parent_path(Path), Entry.Directory);
    const std::string File = absolute(Directory, Entry.File);
    const auto IsThis = [&](const Input &In) {
      return sys::fs::equivalent(In.Text, File) || In.Text == File;
    };
    if ((!Named.empty() && none_of(Named, IsThis)) || Seen.contains(File))
      continue;
    Expected<Build> Command = readCompileCommand(
        Entry.Words ? *Entry.Words : splitAsShell(Entry.Command.value_or("")),
        Directory);
    if (!Command) {
      const std::string Why = toString(Command.takeError());
      if (languageOf(File) == Language::Cuda)
        Files.Refused.push_back("'" + File + "': " + Why);
      continue;
    }
    Command->Options.Flags += Job.Options.Flags;
    if (!Job.Options.Architectures.empty())
      Command->Options.Architectures = Job.Options.Architectures;
    for (const Input &Source : Command->sources())
      if ((Source.Kind == Language::Cuda || Source.Kind == Language::OpenCL) &&
          Seen.insert(absolute(Directory, Source.Text)).second)
        Files.Units.push_back({Command->Options, Source});
  }

  for (const Input &In : Named)
    if (none_of(Files.Units, [&](const Unit &U) {
          return sys::fs::equivalent(In.Text, U.Source.Text);
        }))
      Files.Refused.push_back("'" + In.Text + "' is no CUDA file of '" +
                              std::string(Path) + "'");
  if (Files.Units.empty() && Files.Refused.empty())
    return createStringError("'" + Path + "' lists no CUDA files");
  return Files;
}

std::string kernproof::explainNoKernel(StringRef Where,
                                       ArrayRef<std::string> Names,
                                       const InspectOptions &Options) {
  constexpr size_t MaxListed = 12;
  if (Names.empty())
    return formatv("no kernels in {0}: nothing there defines or instantiates a "
                   "__global__ function",
                   Where);
  if (Options.Kernel.empty())
    return formatv("no kernels of its own in {0}; --kernel can name those of "
                   "the toolkit's headers",
                   Where);
  return formatv("no kernel named '{0}' in {1}; there {2} {3}{4}",
                 Options.Kernel, Where, Names.size() == 1 ? "is" : "are",
                 join(Names.take_front(MaxListed), ", "),
                 Names.size() > MaxListed ? " and more" : "");
}

ProjectOutcome kernproof::checkProject(const Project &Files,
                                       const InspectOptions &Options,
                                       unsigned Jobs, raw_ostream &Log) {
  ProjectOutcome Outcome;
  const auto Fail = [&](const Twine &Why) {
    WithColor::error(Log, "kernproof") << Why << '\n';
    Outcome.Complete = false;
  };
  for (const std::string &Why : Files.Refused)
    Fail(Why);

  const size_t Count = Files.Units.size();
  std::vector<Report> Parts(Count);
  std::vector<std::string> Names;
  size_t Done = 0, Chosen = 0;
  std::mutex Lock;
  DefaultThreadPool Pool(hardware_concurrency(Jobs));
  for (size_t Index = 0; Index != Count; ++Index)
    Pool.async([&, Index] {
      const std::string &Path = Files.Units[Index].Source.Text;
      std::string Messages;
      Expected<KernelFile> File =
          KernelFile::load(Files.Units[Index], Options, Messages);
      if (File)
        Parts[Index] = File->check();

      const std::scoped_lock Logging(Lock);
      if (Count > 1)
        Log << formatv("[{0}/{1}] {2}{3}\n", ++Done, Count, Path,
                       File && File->kernelNames().empty() ? ": no kernels"
                                                           : "");
      Log << Messages;
      if (!File && File.errorIsA<StepFailure>()) {
        consumeError(File.takeError());
        return Fail("'" + Path + "' does not compile");
      }
      if (!File)
        return Fail(toString(File.takeError()));
      append_range(Names, File->kernelNames());
      Chosen += File->chosen();
    });
  Pool.wait();

  if (Outcome.Complete && Chosen == 0)
    Fail(explainNoKernel(Count == 1 ? "'" + Files.Units[0].Source.Text + "'"
                                    : "these files",
                         Names, Options));
  Outcome.Result = mergeReports(std::move(Parts));
  Outcome.Result.Checks = Options.Checks;
  return Outcome;
}
