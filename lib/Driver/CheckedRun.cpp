//===- CheckedRun.cpp - Running a checked program -------------------------===//

#include "kernproof/Driver/CheckedRun.h"

#include "kernproof/Driver/Build.h"
#include "kernproof/Driver/Process.h"
#include "kernproof/Report/ReportFile.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"

#include <csignal>
#include <cstring>

using namespace llvm;
using namespace kernproof;

constexpr char OptionsVariable[] = "KERNPROOF_OPTIONS";

static Expected<Arguments> reportsIn(StringRef Folder) {
  Arguments Paths;
  std::error_code EC;
  for (sys::fs::directory_iterator File(Folder, EC), End; !EC && File != End;
       File.increment(EC))
    if (File->path().ends_with(".json"))
      Paths.push_back(File->path());
  if (EC)
    return createFileError(Folder, EC);
  sort(Paths);
  return Paths;
}

Expected<Report> kernproof::mergeReportFiles(const Arguments &Paths) {
  std::vector<Report> Reports;
  for (const std::string &Path : Paths) {
    std::variant<Report, FileError> Read = readReport(Path);
    if (auto *Failure = std::get_if<FileError>(&Read))
      return createStringError(Failure->Message);
    Reports.push_back(std::get<Report>(std::move(Read)));
  }
  return mergeReports(std::move(Reports));
}

Expected<RunOutcome> kernproof::runChecked(const Arguments &Command,
                                           uint8_t Checks,
                                           const Arguments &RuntimeOptions) {
  SmallString<128> Folder;
  if (std::error_code EC = sys::fs::createUniqueDirectory("kernproof", Folder))
    return createStringError("cannot create a temporary folder: " +
                             EC.message());
  scope_exit Cleanup(
      [&] { std::ignore = sys::fs::remove_directories(Folder); });
  // The program may change its working directory.
  if (std::error_code EC = sys::fs::make_absolute(Folder))
    return createFileError(Folder, EC);

  Arguments Items = {sys::Process::GetEnv(OptionsVariable).value_or(""),
                     ("report=\"" + Folder + "/%p.json\"").str(), "summary=0"};
  if (Checks)
    Items.push_back("checks=" + join(split(printChecks(Checks), ','), "+"));
  Items += RuntimeOptions;
  setenv(OptionsVariable, join(Items, " ").c_str(), /*replace=*/true);

  RunOutcome Outcome;
  if (Error E = Process{.Command = Command, .Foreground = true}.run().moveInto(
          Outcome.Status))
    return E;
  Expected<Arguments> Reports = reportsIn(Folder);
  if (!Reports)
    return Reports.takeError();

  int Signal = Outcome.Status - 128;
  bool Killed = Signal > 0 && Signal < NSIG;
  if (Reports->empty() && !Killed)
    return createStringError(
        "'" + Command.front() +
        "' has no checks in it; give its sources, or build it with "
        "kernproof-nvcc or kernproof-clang++" +
        (Outcome.Status
             ? " (it exited with status " + std::to_string(Outcome.Status) + ")"
             : ""));
  if (Error E = mergeReportFiles(*Reports).moveInto(Outcome.Result))
    return E;
  if (Killed)
    Outcome.Result.Notices.push_back(
        "the program ended with signal " + std::to_string(Signal) + " (" +
        strsignal(Signal) + ")" +
        (Reports->empty() ? " and left no report" : ""));
  return Outcome;
}
