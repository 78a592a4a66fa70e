//===- Grid.cpp - One launch, shared among workers ------------------------===//

#include "Grid.h"
#include "BlockRunner.h"

#include <sched.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

using namespace kernproof::cpu;
using namespace std::chrono_literals;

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
    noteProgress();
    Finished.wait(Guard, [this] { return Active == 1; });
    return G.Error;
  }

  bool stall(Stall &Seen, std::chrono::milliseconds Patience) {
    std::unique_lock Guard(Lock);
    if (Active >= Wanted && Wanted < MaxResidentBlocks) {
      ++Wanted;
      recruit();
    }
    if (std::exchange(Seen.Progressed, false) || needsWorker())
      noteProgress();
    auto Quiet = std::chrono::steady_clock::now() - LastProgress;
    if (Quiet > Patience && std::exchange(Seen.Confirmed, Epoch) != Epoch)
      ++Stuck;
    bool AllStuck = Stuck == Active - (Current ? 0 : 1);
    Guard.unlock();
    if (Quiet > 20ms)
      std::this_thread::sleep_for(1ms);
    else
      std::this_thread::yield();
    return AllStuck;
  }

private:
  static unsigned countCores() {
    cpu_set_t Allowed;
    if (sched_getaffinity(0, sizeof Allowed, &Allowed) != 0)
      return std::max(1U, std::thread::hardware_concurrency());
    return CPU_COUNT(&Allowed);
  }

  void noteProgress() {
    LastProgress = std::chrono::steady_clock::now();
    ++Epoch;
    Stuck = 0;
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
      noteProgress();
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
  /// How many workers have still been waiting long after the last progress.
  unsigned Stuck = 0;
  uint64_t Epoch = 1;
  std::chrono::steady_clock::time_point LastProgress;
};

} // namespace

cudaError_t kernproof::cpu::runGrid(Grid &G) {
  return immortal<WorkerPool>().run(G);
}

bool kernproof::cpu::waitForOtherBlocks(Stall &Seen,
                                        std::chrono::milliseconds Patience) {
  return immortal<WorkerPool>().stall(Seen, Patience);
}
