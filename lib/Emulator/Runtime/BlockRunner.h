//===- BlockRunner.h - Running blocks on one core ---------------*- C++ -*-===//
//
// Blocks run on a fiber, one after another. A block whose threads never wait
// stays inside the kernel's own loop over threads, and costs no switch. A
// thread that waits keeps the fiber that it was on, and the next thread starts
// a new one. Fibers switch straight to each other, and one whose thread has
// exited is dropped with nothing to unwind.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_EMULATOR_RUNTIME_BLOCKRUNNER_H
#define KERNPROOF_EMULATOR_RUNTIME_BLOCKRUNNER_H

#include "Grid.h"
#include "Scheduler.h"

#include <boost/context/detail/fcontext.hpp>

#include <vector>

namespace kernproof::cpu {

/// Lives as long as the process, like its worker.
class BlockRunner : BlockState {
public:
  explicit BlockRunner(unsigned Worker);

  /// Runs blocks of \p Launch until none is left or one fails.
  void run(Grid &Launch);

private:
  using Context = boost::context::detail::fcontext_t;
  using Transfer = boost::context::detail::transfer_t;

  static uint64_t serve(BlockState *Block, const Site *Where, uint32_t Thread,
                        uint64_t A, uint64_t B, uint64_t C);
  static void fiberMain(Transfer From);
  static void abortOnFault();

  bool claimBlock();
  /// Runs threads on this fiber until one must be resumed on its own.
  [[noreturn]] void runThreads();
  /// Retires the running thread, and returns if this fiber is to start another.
  void retire();
  uint64_t wait(uint32_t Thread, const Scheduler::Request &R);
  void split(uint32_t Thread);
  uint32_t pickThread();
  void spin();
  Context makeFiber();
  void switchTo(Context Target, Context *Saved);
  [[noreturn]] void leave(cudaError_t Error);
  std::string describeThread(uint32_t Thread) const;
  void printAssertion(uint32_t Thread, const Site &Where,
                      const char *Expression, const char *Function) const;
  std::array<uint32_t, 3> threadIdx(uint32_t Thread) const;

  Grid *G = nullptr;
  uint64_t NextBlock = 0, EndBlock = 0; ///< The batch that was claimed.
  Scheduler Threads;
  uint32_t Running = 0;
  Stall Stalled;
  Scheduler::Request LastPoll{};
  /// Where each thread waits; null if it has not started.
  std::array<Context, MaxBlockThreads> Contexts{};
  Context Host = nullptr;
  Context *Saving = nullptr; ///< For the fiber that was just left.
  char *CurrentStack = nullptr;
  std::vector<char *> FreeStacks;
  size_t UsedStacks = 0;
};

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_RUNTIME_BLOCKRUNNER_H
