//===- RunReport.cpp - The report of this process -------------------------===//

#include "kernproof/Runtime/RunReport.h"
#include "kernproof/Report/Describe.h"
#include "kernproof/Report/ReportFile.h"
#include "kernproof/Report/TextWriter.h"
#include "kernproof/Runtime/AllocationMap.h"
#include "kernproof/Runtime/Findings.h"
#include "kernproof/Runtime/Kernel.h"
#include "kernproof/Runtime/Options.h"
#include "kernproof/Runtime/Process.h"

#include <filesystem>
#include <set>
#include <unistd.h>

using namespace kernproof;

namespace {

struct Files {
  std::mutex Lock;
  /// Where the program started; it may move on.
  std::filesystem::path Folder;
  std::set<std::string> Unchecked;
};

Files &files() {
  static auto &All = *new Files;
  return All;
}

/// The lock of files() must be held.
Report assemble() {
  Report R = findingsSoFar();
  R.Checks = 0;
  R.Device = Device::names();
  for (Kernel *K : Kernel::all())
    K->addTo(R);
  R.Checks = R.Checks ? R.Checks : builtChecks();
  if (options().Checks != 0)
    R.Checks &= options().Checks;
  for (const std::string &Path : files().Unchecked) {
    R.Notices.push_back(Path + " was built without Kernproof, and its kernels "
                               "ran unchecked");
    R.Accesses.push_back({.Loc = {Path},
                          .Bounds = Verdict::Unchecked,
                          .Reason = "the file was built without Kernproof"});
  }
  for (Tool *T : tools())
    T->annotate(R);
  std::set<std::string> Seen;
  std::erase_if(R.Notices, [&](const std::string &Text) {
    return !Seen.insert(Text).second;
  });
  return R;
}

std::optional<std::string> write(const Report &R) {
  std::optional<std::string> Problem;
  for (const std::string &Pattern : options().Reports) {
    std::string Error;
    std::optional<std::string> Path = expandPath(Pattern, Error);
    if (!Path)
      Problem = "cannot name the report " + Pattern + ": " + Error;
    else if (std::optional<FileError> Failed =
                 writeReport(R, files().Folder / *Path))
      Problem = Failed->Message;
  }
  return Problem;
}

} // namespace

void kernproof::startReport() {
  std::lock_guard Guard(files().Lock);
  std::error_code Ignored;
  files().Folder = std::filesystem::current_path(Ignored);
  if (std::optional<std::string> Problem = write(assemble()))
    refuse(*Problem);
}

void kernproof::saveReport() {
  if (options().Reports.empty())
    return;
  std::lock_guard Guard(files().Lock);
  write(assemble()); // finishReport tells of a failure that lasts.
}

std::optional<int> kernproof::finishReport(bool Complete) {
  const Options &O = options();
  std::lock_guard Guard(files().Lock);
  Report R = assemble();
  if (std::optional<std::string> Problem = write(R)) {
    print("kernproof: error: " + *Problem + '\n');
    Complete = false;
  }
  bool HasNews = !R.Findings.empty() || R.Launches.Unchecked != 0 ||
                 R.count(Verdict::Unchecked) != 0;
  TextWriter Writer(wantsColor(STDERR_FILENO));
  if (O.Closing.value_or(HasNews || R.Checks & CheckProfile))
    print(Writer.profileTable(R) + Writer.closing(R));
  int Status = O.Exit.status(R, Complete);
  return Status != 0 ? std::optional(Status) : std::nullopt;
}

void kernproof::addUncheckedFile(const std::string &Path) {
  std::lock_guard Guard(files().Lock);
  files().Unchecked.insert(Path);
}

void kernproof::reportLeaks(const Device *Where) {
  if (!options().Leak)
    return;
  struct Total {
    uint64_t Count = 0, Bytes = 0;
  };
  std::map<SourceLocation, Total> BySite;
  for (const Allocation &A : allocations().live()) {
    if (Where && (A.Owner != Where || A.Kind == AllocationKind::Async))
      continue;
    Total &Sum = BySite[*A.AllocatedAt];
    Sum = {Sum.Count + 1, Sum.Bytes + A.Size};
  }
  for (const auto &[Loc, Sum] : BySite)
    report({.Kind = FindingKind::Leak,
            .Level = Severity::Warning,
            .Message = countOf(Sum.Bytes, "byte") + " in " +
                       countOf(Sum.Count, "allocation") + " made here " +
                       (Sum.Bytes == 1 ? "was" : "were") + " never freed",
            .Loc = Loc,
            .Count = Sum.Count});
}
