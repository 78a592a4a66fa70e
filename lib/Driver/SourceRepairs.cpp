//===- SourceRepairs.cpp - Showing clang mended sources -------------------===//

#include "kernproof/Driver/SourceRepairs.h"

#include "kernproof/Driver/SourceMends.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/VirtualFileSystem.h"

#include <map>

using namespace llvm;
using namespace kernproof;

/// Clang stops after 19 errors, so a file with many takes several rounds.
constexpr unsigned MaxRounds = 16;

namespace {

using Mend = bool (*)(std::string &Text, size_t At);

constexpr std::pair<StringLiteral, Mend> MendsByError[] = {
    {"initialization is not supported for __shared__", skipSharedConstructor},
    {"expected ')'", separateAsmOperands},
    {"invalid % escape in inline assembly", escapeAsmRegisters},
    {"expected a for, while, or do-while loop", dropStrayUnroll}};

/// The files that clang is shown in place of the user's.
class MendedFiles {
public:
  explicit MendedFiles(const CompileOptions &Options);

  void joinBrackets(const std::string &Source);
  /// Returns whether \p Messages led to any change.
  bool mendErrors(StringRef Messages);
  Expected<Arguments> flags(StepRunner &Steps) const;
  const Arguments &includeFolders() const { return IncludeFolders; }

private:
  struct File {
    std::string Path, Text;
    bool Changed = false;
  };
  File *open(StringRef Path);

  std::string Directory; ///< Clang's working directory, if it is not ours.
  Arguments IncludeFolders;
  std::map<sys::fs::UniqueID, File> Files;
};

} // namespace

static Arguments valuesOf(StringRef Option, const Arguments &Flags) {
  Arguments Values;
  for (auto [Index, Flag] : enumerate(Flags)) {
    StringRef Value = Flag;
    if (Value.consume_front(Option))
      Values.push_back(Value.empty() && Index + 1 < Flags.size()
                           ? Flags[Index + 1]
                           : Value.str());
  }
  return Values;
}

/// The files that \p Text includes in quotes, as far as \p Folders hold them.
static Arguments quotedIncludes(StringRef Text, const Arguments &Folders) {
  Arguments Paths;
  for (StringRef Line : split(Text, '\n')) {
    for (StringRef Part : {"#", "include", "\""}) {
      Line = Line.ltrim();
      if (!Line.consume_front(Part))
        Line = "";
    }
    for (const std::string &Folder : Line.empty() ? Arguments() : Folders) {
      SmallString<128> Path(Line.split('"').first);
      sys::path::make_absolute(Folder, Path);
      if (sys::fs::is_regular_file(Path)) {
        Paths.emplace_back(Path);
        break;
      }
    }
  }
  return Paths;
}

MendedFiles::MendedFiles(const CompileOptions &Options) {
  for (const std::string &Folder :
       valuesOf("-working-directory=", Options.Flags))
    Directory = Folder;
  for (StringRef Folder : valuesOf("-I", Options.Flags)) {
    SmallString<128> Path(Folder);
    sys::path::make_absolute(Directory, Path);
    IncludeFolders.emplace_back(Path);
  }
}

MendedFiles::File *MendedFiles::open(StringRef Name) {
  SmallString<128> Path(Name);
  sys::path::make_absolute(Directory, Path);
  sys::fs::UniqueID Id;
  if (!sys::fs::is_regular_file(Path) || sys::fs::getUniqueID(Path, Id))
    return nullptr;
  auto [Entry, New] = Files.try_emplace(Id);
  if (New)
    Entry->second = {std::string(Path), readFile(Path)};
  return &Entry->second;
}

void MendedFiles::joinBrackets(const std::string &Source) {
  for (Arguments Pending = {Source}; !Pending.empty();) {
    size_t Known = Files.size();
    File *F = open(Pending.back());
    Pending.pop_back();
    if (Files.size() == Known)
      continue;
    Pending += quotedIncludes(F->Text,
                              Arguments{sys::path::parent_path(F->Path).str()} +
                                  IncludeFolders);
    F->Changed = joinLaunchBrackets(F->Text);
  }
}

static std::string withoutColor(StringRef Text) {
  std::string Plain;
  while (!Text.empty()) {
    auto [Before, Escape] = Text.split("\033[");
    Plain += Before;
    Text = Escape.split('m').second;
  }
  return Plain;
}

static size_t offsetOf(StringRef Text, unsigned Line, unsigned Column) {
  StringRef Rest = Text;
  for (; Line > 1 && !Rest.empty(); --Line)
    Rest = Rest.split('\n').second;
  return std::min(Text.size(), Text.size() - Rest.size() + Column - 1);
}

bool MendedFiles::mendErrors(StringRef Messages) {
  // Last first, so that a mend leaves the places before it where they are.
  std::map<std::pair<File *, size_t>, Mend, std::greater<>> Places;
  Mend Current = nullptr;
  std::string Plain = withoutColor(Messages);
  for (StringRef Message : split(Plain, '\n')) {
    auto [Place, Text] = Message.split(": error: ");
    if (!Text.empty()) {
      Current = nullptr;
      for (auto [Start, Function] : MendsByError)
        if (Text.starts_with(Start))
          Current = Function;
    } else {
      std::tie(Place, Text) = Message.split(": note: expanded from");
    }
    auto [Rest, ColumnText] = Place.rsplit(':');
    auto [Path, LineText] = Rest.rsplit(':');
    unsigned Line = 0, Column = 0;
    if (Current && !Text.empty() && to_integer(LineText, Line) &&
        to_integer(ColumnText, Column))
      if (File *F = open(Path))
        Places[{F, offsetOf(F->Text, Line, Column)}] = Current;
  }
  bool Changed = false;
  for (auto [Place, Function] : Places)
    if (Function(Place.first->Text, Place.second))
      Changed = Place.first->Changed = true;
  return Changed;
}

Expected<Arguments> MendedFiles::flags(StepRunner &Steps) const {
  Arguments Flags;
  for (const File &F : make_second_range(Files)) {
    if (!F.Changed)
      continue;
    Expected<std::string> Copy = Steps.temporary("cu", F.Text);
    if (!Copy)
      return Copy.takeError();
    Flags += {"-Xclang", "-remap-file", "-Xclang", F.Path + ";" + *Copy};
  }
  return Flags;
}

/// Clang's own CUDA header includes "cuda.h", and would take a program's file
/// of that name. This puts the toolkit's where it looks first: beside itself.
static Expected<Arguments> preferToolkitHeader(const Toolchain &Tools,
                                               const Arguments &Folders,
                                               StepRunner &Steps) {
  std::string Header = Tools.Cuda.include() + "/cuda.h";
  if (none_of(Folders, [&](const std::string &Folder) {
        return sys::fs::exists(Folder + "/cuda.h") &&
               !sys::fs::equivalent(Folder + "/cuda.h", Header);
      }))
    return Arguments();
  vfs::YAMLVFSWriter Overlay;
  Overlay.addFileMapping(Tools.llvmFile("lib/clang/" +
                                        utostr(LLVM_VERSION_MAJOR) +
                                        "/include/cuda.h"),
                         Header);
  std::string Text;
  raw_string_ostream OS(Text);
  Overlay.write(OS);
  Expected<std::string> File = Steps.temporary("yaml", Text);
  if (!File)
    return File.takeError();
  return Arguments{"-ivfsoverlay", *File};
}

Error kernproof::withSourceRepairs(const Toolchain &Tools,
                                   const CompileOptions &Options,
                                   const Input &Source, StepRunner &Steps,
                                   std::string *Messages,
                                   ClangAttempt Attempt) {
  if (Source.Kind != Language::Cuda || !Options.PoseAsNvcc)
    return Attempt({}, Messages);
  MendedFiles Files(Options);
  Files.joinBrackets(Source.Text);
  Expected<Arguments> Overlay =
      preferToolkitHeader(Tools, Files.includeFolders(), Steps);
  if (!Overlay)
    return Overlay.takeError();
  for (unsigned Round = 1;; ++Round) {
    Expected<Arguments> Flags = Files.flags(Steps);
    if (!Flags)
      return Flags.takeError();
    if (!Messages && errs().has_colors())
      Flags->push_back("-fcolor-diagnostics");
    std::string Said;
    Error E = Attempt(*Flags + *Overlay, &Said);
    if (E.isA<StepFailure>() && Round < MaxRounds && Files.mendErrors(Said)) {
      consumeError(std::move(E));
      continue;
    }
    if (Messages)
      *Messages += Said;
    else
      errs() << Said;
    return E;
  }
}

Error kernproof::runWithSourceRepairs(const Toolchain &Tools,
                                      const Arguments &Command,
                                      const CompileOptions &Options,
                                      const Input &Source, StepRunner &Steps,
                                      std::string *Messages) {
  return withSourceRepairs(Tools, Options, Source, Steps, Messages,
                           [&](const Arguments &Flags, std::string *Said) {
                             return Steps.run(Command + Flags, Said);
                           });
}
