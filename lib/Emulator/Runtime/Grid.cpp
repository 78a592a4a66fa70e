//===- Grid.cpp - One launch, shared among workers ------------------------===//

#include "Grid.h"
#include "BlockRunner.h"

#include <sched.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

using namespace kernproof::cpu;

namespace {

class WorkerPool {
public:
  cudaError_t run(Grid &G) {
    std::scoped_lock OneAtATime(Running);
    // Batches save contention, but would keep a block from its turn.
    if (!G.Kernel->MayPoll)
      G.Batch =
          std::clamp<uint64_t>(G.blocks() / (uint64_t{Cores} * 16), 1, 256);
    std::unique_lock Guard(Lock);
    Current = &G;
    Active = 1;
    Wanted = std::min<uint64_t>(Cores, G.blocks());
    recruit();
    Guard.unlock();

    Caller.run(G);

    Guard.lock();
    Current = nullptr;
    Finished.wait(Guard, [this] { return Active == 1; });
    return G.Error;
  }

  void widen() {
    std::scoped_lock Guard(Lock);
    if (Active >= Wanted && Wanted < MaxResidentBlocks) {
      ++Wanted;
      recruit();
    }
  }

private:
  static unsigned countCores() {
    cpu_set_t Allowed;
    if (sched_getaffinity(0, sizeof Allowed, &Allowed) != 0)
      return std::max(1U, std::thread::hardware_concurrency());
    return CPU_COUNT(&Allowed);
  }

  bool needsWorker() const {
    return Current && Active < Wanted && Current->hasBlocksLeft();
  }

  /// Calls one worker, who calls the next: a short launch wakes few of them.
  void recruit() {
    if (!needsWorker())
      return;
    if (Workers + 1 > Active)
      Work.notify_one();
    else
      std::thread(&WorkerPool::serve, this, ++Workers).detach();
  }

  void serve(unsigned Index) {
    BlockRunner Runner(Index);
    std::unique_lock Guard(Lock);
    while (true) {
      Work.wait(Guard, [this] { return needsWorker(); });
      Grid &G = *Current;
      ++Active;
      recruit();
      Guard.unlock();
      Runner.run(G);
      Guard.lock();
      if (--Active == 1)
        Finished.notify_one();
    }
  }

  const unsigned Cores = countCores();
  BlockRunner Caller{0};
  std::mutex Running, Lock;
  std::condition_variable Work, Finished;
  Grid *Current = nullptr;
  unsigned Workers = 0;            ///< Threads of the pool.
  unsigned Active = 0, Wanted = 0; ///< These count the caller too.
};

} // namespace

cudaError_t kernproof::cpu::runGrid(Grid &G) {
  return immortal<WorkerPool>().run(G);
}

void kernproof::cpu::noteStalledBlock() {
  immortal<WorkerPool>().widen();
  std::this_thread::yield();
}
