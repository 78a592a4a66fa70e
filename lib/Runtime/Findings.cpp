//===- Findings.cpp - What this process has found -------------------------===//

#include "kernproof/Runtime/Findings.h"
#include "kernproof/Report/Describe.h"
#include "kernproof/Report/TextWriter.h"
#include "kernproof/Runtime/Options.h"
#include "kernproof/Runtime/Process.h"
#include "kernproof/Runtime/Suppressions.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <mutex>
#include <unistd.h>

using namespace kernproof;

namespace {

struct Collection {
  Collection();

  Suppressions Rules;
  std::mutex Lock;
  Report Shown, Silenced;
  TextWriter Writer{wantsColor(STDERR_FILENO)};
};

std::atomic<bool> HasErrors = false, HasNews = false;

Collection &collection() {
  static auto &All = *new Collection;
  return All;
}

} // namespace

Collection::Collection() {
  SourceFiles Files;
  for (const std::string &Pattern : options().Suppressions) {
    std::string Error;
    std::string Path = expandPath(Pattern, Error).value_or(Pattern);
    std::error_code Ignored;
    if (!std::filesystem::is_regular_file(Path, Ignored) ||
        access(Path.c_str(), R_OK) != 0)
      refuse("cannot read the suppressions in " + Path);
    if (std::optional<std::string> Wrong = Rules.add(Files.lines(Path), Path))
      refuse(*Wrong);
  }
}

void kernproof::report(Finding F) {
  Collection &C = collection();
  bool Silent = C.Rules.silences(F);
  std::lock_guard Guard(C.Lock);
  if (Silent) {
    C.Silenced.add(std::move(F));
  } else if (C.Shown.add(F)) {
    print(C.Writer.finding(F));
    HasErrors = HasErrors || F.Level == Severity::Error;
    HasNews = true;
  }
}

bool kernproof::isSuppressed(const Finding &F) {
  return collection().Rules.silences(F);
}

bool kernproof::isFatal(const Finding &F) {
  return F.Level == Severity::Error && !isSuppressed(F);
}

bool kernproof::hasErrors() { return HasErrors; }

bool kernproof::takeNews() { return HasNews && HasNews.exchange(false); }

void kernproof::addNotice(std::string Text) {
  Collection &C = collection();
  std::lock_guard Guard(C.Lock);
  if (std::ranges::count(C.Shown.Notices, Text) == 0)
    C.Shown.Notices.push_back(std::move(Text));
}

Report kernproof::findingsSoFar() {
  Collection &C = collection();
  std::lock_guard Guard(C.Lock);
  Report R = C.Shown;
  R.Suppressed = C.Silenced.Findings.size();
  return R;
}

/// Not through stdio, whose lock a crashing thread may hold.
void kernproof::print(std::string_view Text) {
  while (!Text.empty()) {
    ssize_t Written = write(STDERR_FILENO, Text.data(), Text.size());
    if (Written < 0 && errno != EINTR)
      return;
    Text.remove_prefix(std::max<ssize_t>(Written, 0));
  }
}

void kernproof::noteHistory(Finding &F, const std::string &Name,
                            const Allocation &A) {
  std::string Size = " (" + countOf(A.Size, "byte") + ')';
  if (A.Freed && A.FreedAt && A.FreedAt->Line != 0)
    F.Notes.push_back(
        {*A.FreedAt, Name + (A.FreedByReset ? " was freed by this reset"
                                            : " was freed here")});
  if (A.AllocatedAt)
    F.Notes.push_back({*A.AllocatedAt, Name + " was allocated here" + Size});
  else if (A.Kind == AllocationKind::Heap)
    F.Notes.push_back({{}, Name + " was allocated by a kernel" + Size});
  else if (A.Kind == AllocationKind::Pooled)
    F.Notes.push_back({{}, Name + " is a part of a pool" + Size});
  else
    F.Notes.push_back({{},
                       Name +
                           " is a variable, or was allocated by code built "
                           "without Kernproof" +
                           Size});
}

std::string kernproof::hex(uint64_t Address) {
  std::array<char, 16> Digits{};
  char *End = std::to_chars(Digits.begin(), Digits.end(), Address, 16).ptr;
  return "0x" + std::string(Digits.begin(), End);
}
