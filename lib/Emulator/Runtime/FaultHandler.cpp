//===- FaultHandler.cpp - Turning a kernel's crash into an error ----------===//

#include "FaultHandler.h"
#include "API.h"

#include <csignal>
#include <memory>
#include <mutex>

using namespace kernproof::cpu;

namespace {

/// Lets the handler run when a kernel has overflowed its stack.
class SignalStack {
public:
  SignalStack() {
    stack_t Stack;
    if (sigaltstack(nullptr, &Stack) != 0 || !(Stack.ss_flags & SS_DISABLE))
      return;
    Memory = std::make_unique_for_overwrite<char[]>(Size);
    Stack = {.ss_sp = Memory.get(), .ss_size = Size};
    sigaltstack(&Stack, nullptr);
  }
  ~SignalStack() {
    stack_t None = {.ss_flags = SS_DISABLE};
    if (Memory)
      sigaltstack(&None, nullptr);
  }

private:
  static constexpr size_t Size = 64 << 10;
  std::unique_ptr<char[]> Memory;
};

} // namespace

static thread_local void (*ThreadHandler)() = nullptr;
static struct sigaction Previous[NSIG];

static void handle(int Signal, siginfo_t *Info, void *Context) {
  if (ThreadHandler)
    ThreadHandler();
  if (Previous[Signal].sa_flags & SA_SIGINFO) {
    Previous[Signal].sa_sigaction(Signal, Info, Context);
    return;
  }
  sigaction(Signal, &Previous[Signal], nullptr);
  raise(Signal);
}

FaultHandler::FaultHandler(void (*OnFault)()) {
  static std::once_flag Installed;
  std::call_once(Installed, [] {
    struct sigaction Action = {};
    Action.sa_sigaction = handle;
    // The handler never returns, so it must not leave the signal blocked.
    Action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
    for (int Signal : {SIGSEGV, SIGBUS, SIGILL})
      sigaction(Signal, &Action, &Previous[Signal]);
  });
  perThread<SignalStack>();
  ThreadHandler = OnFault;
}

FaultHandler::~FaultHandler() { ThreadHandler = nullptr; }
