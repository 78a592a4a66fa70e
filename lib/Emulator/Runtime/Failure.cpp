//===- Failure.cpp - Ending a program that cannot go on -------------------===//

#include "Failure.h"
#include "Console.h"

#include <cstdio>
#include <cstdlib>
#include <mutex>

using namespace kernproof::cpu;

// The Kernproof runtime owns the reports. An unchecked program lacks it.
extern "C" __attribute__((weak, visibility("default"))) void
__kernproof_device_failure(const char *Kind, const char *Message,
                           const char *Kernel, const char *File, unsigned Line,
                           unsigned Column);

[[noreturn]] static void fail(const char *Kind, const std::string &Message,
                              const char *Kernel, const Site &Where) {
  // Other workers that fail wait here for the end of the process.
  static std::mutex Once;
  Once.lock();
  flushConsole();
  std::fflush(nullptr);
  // Outside a kernel, the caller may be that runtime itself, holding its locks.
  if (__kernproof_device_failure && *Kernel)
    __kernproof_device_failure(Kind, Message.c_str(), Kernel, Where.File,
                               Where.Line, Where.Column);
  else if (Where.Line)
    std::fprintf(stderr, "%s:%u:%u: error: %s\n", Where.File, Where.Line,
                 Where.Column, Message.c_str());
  else
    std::fprintf(stderr, "kernproof: error: %s\n", Message.c_str());
  std::_Exit(Kind ? 1 : 2);
}

void kernproof::cpu::refuse(const std::string &What, const char *Kernel,
                            const Site *Where) {
  fail(nullptr, "the CPU runner cannot run " + What, Kernel,
       Where ? *Where : Site{.File = ""});
}

void kernproof::cpu::reportDeadlock(const std::string &Message,
                                    const char *Kernel, const Site &Where) {
  fail("barrier-divergence", Message, Kernel, Where);
}
