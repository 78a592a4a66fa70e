//===- Project.cpp - Which files to check ---------------------------------===//

#include "kernproof/Inspect/Project.h"

#include "kernproof/Driver/CompileCommand.h"
#include "kernproof/Driver/FrontEnd.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace kernproof;

static bool isHostLanguage(const Input &In) {
  return In.Kind == Language::C || In.Kind == Language::CXX;
}

/// Makes each host module the other half of the device module that has the same
/// source, or that is the only other unit.
static void pairModules(std::vector<Unit> &Units) {
  if (count(map_range(Units, [](const Unit &U) { return U.Source.Kind; }),
            Language::IR) < 2)
    return;
  StringMap<std::array<SmallVector<Unit *, 1>, 2>> BySource;
  for (Unit &U : Units) {
    LLVMContext Context;
    const auto M = U.Source.Kind == Language::IR
                       ? expectedToOptional(readIR(U.Source.Text, Context))
                       : std::nullopt;
    if (M && ((*M)->getTargetTriple().isNVPTX() ||
              (*M)->getTargetTriple().isOSLinux() ||
              (*M)->getFunction("cudaLaunchKernel")))
      BySource[Units.size() == 2 ? "" : (*M)->getSourceFileName()]
              [!(*M)->getTargetTriple().isNVPTX()]
                  .push_back(&U);
  }
  for (const auto &[Name, Sides] : BySource)
    if (Sides[0].size() == 1 && Sides[1].size() == 1)
      Sides[0][0]->HostIR = std::exchange(Sides[1][0]->Source.Text, {});
  erase_if(Units, [](const Unit &U) { return U.Source.Text.empty(); });
}

Project Project::fromFiles(const Build &Job) {
  Project Files;
  const bool HasCuda = any_of(
      Job.Inputs, [](const Input &In) { return In.Kind == Language::Cuda; });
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
    else if (HasCuda && isHostLanguage(In))
      Files.Units.push_back({Job.Options, Source, {}, /*OnlyHost=*/true});
    else if (!is_contained({Language::Cuda, Language::OpenCL, Language::IR},
                           Source.Kind))
      Files.Refused.push_back(
          "'" + In.Text +
          "' is not a .cu, .cl, .ll or .bc file; '-x cuda' reads it as CUDA");
    else
      Files.Units.push_back({Job.Options, Source});
  }
  pairModules(Files.Units);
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
    if (Seen.contains(File))
      continue;
    const bool IsNamed = Named.empty() || any_of(Named, IsThis);
    Expected<Build> Command = readCompileCommand(
        Entry.Words ? *Entry.Words : splitAsShell(Entry.Command.value_or("")),
        Directory);
    if (!Command) {
      const std::string Why = toString(Command.takeError());
      if (IsNamed && languageOf(File) == Language::Cuda)
        Files.Refused.push_back("'" + File + "': " + Why);
      continue;
    }
    Command->Options.Flags += Job.Options.Flags;
    if (!Job.Options.Architectures.empty())
      Command->Options.Architectures = Job.Options.Architectures;
    for (const Input &Source : Command->sources()) {
      if (!Seen.insert(absolute(Directory, Source.Text)).second)
        continue;
      if (IsNamed &&
          is_contained({Language::Cuda, Language::OpenCL}, Source.Kind))
        Files.Units.push_back({Command->Options, Source});
      else if (Source.Kind == Language::Cuda || isHostLanguage(Source))
        Files.Others.push_back(
            {Command->Options, Source, {}, /*OnlyHost=*/true});
    }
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
