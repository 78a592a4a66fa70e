//===- StepRunner.cpp - Running the tools of a build ----------------------===//

#include "kernproof/Driver/StepRunner.h"

#include "kernproof/Driver/Process.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace kernproof;

static std::string quoteWord(StringRef Word) {
  auto IsPlain = [](char C) {
    return isAlnum(C) || StringRef("+,-./:=@_").contains(C);
  };
  if (!Word.empty() && all_of(Word, IsPlain))
    return Word.str();
  return "'" + join(split(Word, '\''), "'\\''") + "'";
}

std::string kernproof::quoteForShell(const Arguments &Command) {
  return join(map_range(Command, quoteWord), " ");
}

Arguments kernproof::splitAsShell(StringRef Text) {
  BumpPtrAllocator Storage;
  StringSaver Saver(Storage);
  SmallVector<const char *> Words;
  cl::TokenizeGNUCommandLine(Text, Saver, Words);
  return Arguments(Words.begin(), Words.end());
}

std::string kernproof::readFile(StringRef Path) {
  auto Buffer = MemoryBuffer::getFile(Path);
  return Buffer ? (*Buffer)->getBuffer().str() : "";
}

char StepFailure::ID;

void StepFailure::log(raw_ostream &OS) const {
  OS << sys::path::filename(Tool) << " failed with status " << Status;
}

std::error_code StepFailure::convertToErrorCode() const {
  return inconvertibleErrorCode();
}

int kernproof::compilerStatus(StringRef Name, Error E) {
  int Status = 0;
  handleAllErrors(
      std::move(E),
      [&](const StepFailure &Failure) {
        Status = Failure.Status;
        if (Status > 128) // It had no chance to speak.
          WithColor::error(errs(), Name) << Failure.message() << '\n';
      },
      [&](const ErrorInfoBase &Other) {
        WithColor::error(errs(), Name) << Other.message() << '\n';
        Status = 1;
      });
  return Status;
}

StepRunner::~StepRunner() {
  for (const std::string &Path : Temporaries) {
    // Clang may have put side files, such as those of --coverage, in a folder.
    std::ignore = sys::fs::is_directory(Path)
                      ? sys::fs::remove_directories(Path)
                      : sys::fs::remove(Path);
    sys::DontRemoveFileOnSignal(Path);
  }
}

Expected<std::string> StepRunner::temporary(StringRef Suffix) {
  SmallString<128> Path;
  if (std::error_code EC =
          sys::fs::createTemporaryFile("kernproof", Suffix, Path))
    return createStringError("cannot create a temporary file: " + EC.message());
  std::lock_guard Guard(Lock);
  sys::RemoveFileOnSignal(Path);
  Temporaries.emplace_back(Path);
  return std::string(Path);
}

Expected<std::string> StepRunner::temporary(StringRef Suffix,
                                            StringRef Contents) {
  Expected<std::string> Path = temporary(Suffix);
  if (!Path)
    return Path;
  if (std::error_code EC = sys::writeFileWithEncoding(*Path, Contents))
    return createFileError(*Path, EC);
  return Path;
}

Expected<std::string> StepRunner::temporaryCalled(StringRef Name) {
  SmallString<128> Folder;
  if (std::error_code EC = sys::fs::createUniqueDirectory("kernproof", Folder))
    return createStringError("cannot create a temporary folder: " +
                             EC.message());
  std::string Path = (Folder + "/" + Name).str();
  std::lock_guard Guard(Lock);
  sys::RemoveFileOnSignal(Path);
  Temporaries += {Path, std::string(Folder)};
  return Path;
}

Error StepRunner::write(StringRef Path, StringRef Contents) const {
  if (DryRun)
    return Error::success();
  return writeToOutput(Path, [&](raw_ostream &OS) {
    OS << Contents;
    return Error::success();
  });
}

Error StepRunner::spawn(const Arguments &Command, std::string *Captured,
                        bool CaptureOutput) {
  Process Child{Command};
  SmallVector<StringRef> Words(Command.begin(), Command.end());
  if (!sys::commandLineFitsWithinSystemLimits(Words.front(), Words)) {
    std::string Text;
    raw_string_ostream OS(Text);
    for (StringRef Word : drop_begin(Words)) {
      sys::printArg(OS, Word, /*Quote=*/true);
      OS << '\n';
    }
    Expected<std::string> File = temporary("rsp", Text);
    if (!File)
      return File.takeError();
    Child.Command = {Command.front(), "@" + *File};
  }
  if (Captured) {
    if (Error E = temporary("log").moveInto(Child.ErrorFile))
      return E;
    if (CaptureOutput)
      Child.OutputFile = Child.ErrorFile;
  }

  Expected<int> Status = Child.run();
  if (!Status)
    return Status.takeError();
  if (Captured)
    *Captured += readFile(Child.ErrorFile);
  if (*Status)
    return make_error<StepFailure>(Command.front(), *Status);
  return Error::success();
}

Error StepRunner::run(const Arguments &Command, std::string *Messages) {
  if (Verbose || DryRun) {
    std::lock_guard Guard(Lock);
    errs() << Prompt + quoteForShell(Command) + "\n";
  }
  if (DryRun)
    return Error::success();
  return spawn(Command, Messages, /*CaptureOutput=*/false);
}

Expected<std::string> StepRunner::make(const Arguments &Command,
                                       StringRef Suffix,
                                       std::string *Messages) {
  Expected<std::string> Output = temporary(Suffix);
  if (!Output)
    return Output;
  if (Error E = run(Command + Arguments{*Output}, Messages))
    return E;
  return Output;
}

Expected<std::string> StepRunner::read(const Arguments &Command) {
  std::string Answer;
  if (Error E = spawn(Command, &Answer, /*CaptureOutput=*/true))
    return createStringError(toString(std::move(E)) +
                             (Answer.empty() ? "" : ":\n") +
                             StringRef(Answer).rtrim());
  return Answer;
}
