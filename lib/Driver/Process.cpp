//===- Process.cpp - One child process ------------------------------------===//

#include "kernproof/Driver/Process.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/Program.h"

#include <atomic>
#include <csignal>
#include <sys/wait.h>

using namespace llvm;
using namespace kernproof;

namespace {

/// Hands the signals that end a process on to a child, for as long as it lives.
class SignalRelay {
public:
  explicit SignalRelay(pid_t To) {
    Child = To;
    struct sigaction Action = {};
    Action.sa_flags = SA_SIGINFO;
    Action.sa_sigaction = [](int Signal, siginfo_t *Info, void *) {
      // The terminal has signalled the child itself.
      if (Info->si_code != SI_KERNEL)
        kill(Child, Signal);
    };
    for (auto [Signal, Old] : zip(Signals, Previous))
      sigaction(Signal, &Action, &Old);
  }

  ~SignalRelay() {
    for (auto [Signal, Old] : zip(Signals, Previous))
      sigaction(Signal, &Old, nullptr);
  }

private:
  static constexpr int Signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
  static inline std::atomic<pid_t> Child;
  struct sigaction Previous[std::size(Signals)];
};

} // namespace

static std::optional<StringRef> redirection(StringRef File) {
  return File.empty() ? std::nullopt : std::optional(File);
}

Expected<int> Process::run() const {
  auto CannotRun = [&](const Twine &Why) {
    return createStringError("cannot run '" + Command.front() + "': " + Why);
  };
  ErrorOr<std::string> Program = Command.front().empty()
                                     ? std::errc::no_such_file_or_directory
                                     : sys::findProgramByName(Command.front());
  if (!Program)
    return CannotRun(Program.getError().message());

  SmallVector<StringRef> Words(Command.begin(), Command.end());
  std::string Why;
  bool Failed = false;
  sys::ProcessInfo Child = sys::ExecuteNoWait(
      *Program, Words, std::nullopt,
      {std::nullopt, redirection(OutputFile), redirection(ErrorFile)}, 0, &Why,
      &Failed);
  if (Failed)
    return CannotRun(Why);

  std::optional<SignalRelay> Relay;
  if (Foreground)
    Relay.emplace(Child.Pid);
  // sys::Wait does not tell which signal ended the child.
  int Status = 0;
  if (sys::RetryAfterSignal(-1, waitpid, Child.Pid, &Status, 0) < 0)
    return CannotRun(sys::StrError());
  return WIFSIGNALED(Status) ? 128 + WTERMSIG(Status) : WEXITSTATUS(Status);
}
