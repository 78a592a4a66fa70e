//===- Process.cpp - When faults are reported, and how it ends ------------===//

#include "kernproof/Runtime/Process.h"
#include "kernproof/Runtime/AllocationMap.h"
#include "kernproof/Runtime/Faults.h"
#include "kernproof/Runtime/Findings.h"
#include "kernproof/Runtime/HostCall.h"
#include "kernproof/Runtime/Options.h"
#include "kernproof/Runtime/RunReport.h"

#include <csignal>
#include <future>
#include <iostream>
#include <semaphore.h>
#include <thread>
#include <unistd.h>

using namespace kernproof;
using namespace std::chrono_literals;
using std::chrono::milliseconds;

namespace {

/// How often the watcher looks at the mailboxes.
constexpr milliseconds Tick = 50ms;
/// How long running kernels are waited for, after an error and at exit.
constexpr milliseconds AfterError = 5s, AtExit = 20s;

std::atomic<uint8_t> BuiltChecks = 0;
std::atomic<bool> IsLoaded = false;
/// CUDA is shutting down, so the watcher keeps away from it.
std::atomic<bool> IsExiting = false;
/// The process that has started CUDA. Its children have only a copy of the
/// state.
std::atomic<pid_t> Owner = 0;
pid_t LoadedIn = 0;

/// Between a signal handler, which may do very little, and the watcher.
sem_t Crashed, CrashReported;

bool isForkedChild() { return getpid() != (Owner ? Owner.load() : LoadedIn); }

/// Only one thread ends the process. Any other waits here for that.
void claimTheEnd() {
  static std::atomic<bool> Claimed = false;
  if (Claimed.exchange(true))
    for (;;)
      pause();
}

void letFinish(Device *From, int Change) {
  for (Device *D = From; D; D = D->older())
    std::atomic_ref(D->mailbox().MayFinish).fetch_add(Change);
}

void synchronize(Device &Where) {
  if (!Where.RanVariant || !Where.isAlive())
    return;
  ContextScope Scope(Where.context());
  reportHardwareFault(driver().cuCtxSynchronize(), {});
}

/// Starts a thread that takes none of the program's signals.
template <typename Function> void startThread(Function Body) {
  sigset_t All, Old;
  sigfillset(&All);
  pthread_sigmask(SIG_SETMASK, &All, &Old);
  std::thread(std::move(Body)).detach();
  pthread_sigmask(SIG_SETMASK, &Old, nullptr);
}

/// Waits for the kernels that may still fault.
void settle(milliseconds Limit) {
  letFinish(Device::newest(), 1);
  bool MayFault = false;
  for (Device *D = Device::newest(); D; D = D->older())
    MayFault |= D->RanVariant;
  auto Wait = [] {
    for (Device *D = Device::newest(); D; D = D->older())
      synchronize(*D);
  };
  if (MayFault && !finishesWithin(Limit, Wait))
    addNotice("a kernel was still running at the end, and its faults may be "
              "missing");
}

void gather() {
  takeFaults();
  reportFaults();
  for (Device *D = Device::newest(); D; D = D->older())
    if (D->isAlive())
      for (Tool *T : tools())
        T->collect(*D);
}

/// Leaves the rest of the program undone, but not its output so far.
[[noreturn]] void exitNow(int Status) {
  std::fflush(nullptr);
  _exit(Status);
}

[[noreturn]] void halt(milliseconds Wait, bool Complete = true) {
  claimTheEnd();
  std::fflush(stdout);
  if (Wait != 0ms)
    settle(Wait);
  gather();
  exitNow(finishReport(Complete).value_or(0));
}

void checkpoint() {
  if (faultsArrived()) {
    if (takeFaults() && options().HaltOnError)
      halt(AfterError);
    reportFaults();
  }
  if (hasErrors() && options().HaltOnError)
    halt(AfterError);
  if (takeNews())
    saveReport();
}

bool isAttended() {
  for (Device *D = Device::newest(); D; D = D->older())
    if (std::atomic_ref(D->mailbox().MayFinish).load() != 0)
      return true;
  return false;
}

bool waitFor(sem_t &Semaphore, milliseconds Limit) {
  timespec Deadline{};
  clock_gettime(CLOCK_REALTIME, &Deadline);
  Deadline.tv_nsec += std::chrono::nanoseconds(Limit).count();
  Deadline.tv_sec += Deadline.tv_nsec / std::nano::den;
  Deadline.tv_nsec %= std::nano::den;
  return sem_timedwait(&Semaphore, &Deadline) == 0;
}

void reportCrash() {
  claimTheEnd();
  settle(AfterError);
  gather();
  if (std::optional<int> Status = finishReport())
    _exit(*Status);
  sem_post(&CrashReported);
}

void watch() {
  milliseconds Waited = 0ms;
  while (!waitFor(Crashed, Tick)) {
    if (IsExiting || !faultsArrived()) {
      Waited = 0ms;
      continue;
    }
    // A patched call will report when it returns, unless it is stuck.
    if (isAttended() && (Waited += Tick) < AfterError)
      continue;
    // A faulting kernel waits for less than a second.
    if (options().HaltOnError)
      Device::hurryReads(/*Patience=*/4 * Tick);
    if (takeFaults() && options().HaltOnError) {
      std::this_thread::sleep_for(Tick); // For the kernel's other faults.
      halt(0ms);
    }
    Attendance Releasing;
    std::this_thread::sleep_for(1ms);
  }
  reportCrash();
}

/// Has the watcher make the last report. Safe in a signal handler.
void reportSuddenEnd() {
  if (Owner && !isForkedChild()) {
    sem_post(&Crashed);
    waitFor(CrashReported, 2 * AfterError);
  }
}

void onCrash(int Signal) {
  reportSuddenEnd();
  std::signal(Signal, SIG_DFL);
  std::raise(Signal);
}

void beforeCudaExits() {
  if (isForkedChild())
    return;
  settle(AtExit);
  IsExiting = true;
  gather();
  allocations().confirmAll();
}

/// Runs after the destructors of the program and of each checked library.
__attribute__((destructor)) void afterProgram() {
  if (!IsLoaded || isForkedChild())
    return;
  claimTheEnd();
  takeFaults();
  reportFaults();
  reportLeaks();
  if (std::optional<int> Status = finishReport()) {
    std::cout.flush();
    exitNow(*Status);
  }
}

/// Wrong options are refused before the program has done any work, and a report
/// exists even if it is killed.
void start() {
  static std::once_flag Once;
  std::call_once(Once, [] {
    LoadedIn = getpid();
    startReport();
    IsLoaded = true;
  });
}

} // namespace

Attendance::Attendance() : Newest(Device::newest()) { letFinish(Newest, 1); }

Attendance::~Attendance() {
  letFinish(Newest, -1);
  checkpoint();
}

void kernproof::watchProcess() {
  static std::once_flag Once;
  std::call_once(Once, [] {
    Owner = getpid();
    sem_init(&Crashed, 0, 0);
    sem_init(&CrashReported, 0, 0);
    startThread(watch);
    std::atexit(beforeCudaExits);
    std::at_quick_exit([] {
      beforeCudaExits();
      afterProgram();
    });
    for (int Signal : {SIGABRT, SIGSEGV}) {
      struct sigaction Action{};
      if (sigaction(Signal, nullptr, &Action) == 0 &&
          Action.sa_handler == SIG_DFL)
        std::signal(Signal, onCrash);
    }
  });
}

bool kernproof::finishesWithin(milliseconds Limit, std::function<void()> Work) {
  std::packaged_task<void()> Task(std::move(Work));
  std::future<void> Done = Task.get_future();
  startThread(std::move(Task));
  return Done.wait_for(Limit) == std::future_status::ready;
}

void kernproof::collectFrom(Device &Where) {
  synchronize(Where);
  checkpoint();
  reportFaults();
  allocations().confirmAll();
  for (Tool *T : tools())
    T->collect(Where);
}

void kernproof::giveUp(const std::string &Message) {
  print("kernproof: error: " + Message + '\n');
  addNotice("the run was stopped: " + Message);
  halt(0ms, /*Complete=*/false);
}

void kernproof::refuse(const std::string &Message) {
  print("kernproof: error: " + Message + '\n');
  exitNow(ExitTrouble);
}

uint8_t kernproof::builtChecks() { return BuiltChecks; }

void kernproof::addBuiltChecks(uint8_t Checks) { BuiltChecks |= Checks; }

KERNPROOF_EXPORT void __kernproof_register(const HostModule *Module) {
  if (Module->Version != ABIVersion)
    refuse(std::string(Module->File) +
           " was built by another version of Kernproof than this "
           "libkernproof_rt.so (interface " +
           std::to_string(Module->Version) + ", not " +
           std::to_string(ABIVersion) + "); use one version for both");
  addBuiltChecks(Module->Checks);
  setModuleLoaded(*Module, true);
  start();
}

KERNPROOF_EXPORT void __kernproof_unregister(const HostModule *Module) {
  if (IsExiting || (Owner && isForkedChild()))
    return;
  setModuleLoaded(*Module, false);
  Kernel::forget(*Module);
}

KERNPROOF_EXPORT void __kernproof_before_exit() { reportSuddenEnd(); }

KERNPROOF_EXPORT void __kernproof_unchecked_file(const char *Path) {
  start();
  addUncheckedFile(Path);
}

KERNPROOF_EXPORT void
__kernproof_device_failure(const char *Kind, const char *Message,
                           const char *Kernel, const char *File, unsigned Line,
                           unsigned Column) {
  SourceLocation Loc{File ? File : "", Line, Column};
  // A refused access may be what led here.
  takeFaults();
  reportFaults();
  std::optional<FindingKind> Found = parseFindingKind(Kind ? Kind : "");
  if (!Found)
    giveUp((Line == 0 ? ""
                      : Loc.File + ':' + std::to_string(Line) + ':' +
                            std::to_string(Column) + ": ") +
           Message);
  report({.Kind = *Found,
          .Message = Message,
          .Loc = Loc,
          .Kernel = Kernel ? Kernel : ""});
  halt(0ms, /*Complete=*/false);
}
