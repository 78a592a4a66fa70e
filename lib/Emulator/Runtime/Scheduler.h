//===- Scheduler.h - Which thread of a block runs next ----------*- C++ -*-===//
//
// The scheduler keeps the threads of one block, and the barriers and warp
// operations at which they wait. It runs one warp for as long as that can go.
//
// Lanes that wait to converge are released when the rest of their warp cannot
// run, earliest site first. The lowering numbers sites in control-flow order
// and puts one on the back edge of each loop that has any, so the lanes that
// leave a site together are those that a GPU would have run together.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_EMULATOR_RUNTIME_SCHEDULER_H
#define KERNPROOF_EMULATOR_RUNTIME_SCHEDULER_H

#include "kernproof/Emulator/ImageABI.h"

#include <array>
#include <optional>
#include <string>

namespace kernproof::cpu {

class Scheduler {
public:
  struct Request {
    const Site *Where;
    uint64_t A, B, C;
  };

  /// Takes over a block of \p Count threads, of which those before \p Running
  /// have exited and those after it have not started.
  void start(uint32_t Count, uint32_t Running);

  /// Makes the running thread wait as \p R asks.
  void wait(uint32_t Thread, const Request &R);
  void exit(uint32_t Thread);
  /// What the last request of a thread gives, once it may run again.
  uint64_t result(uint32_t Thread) const { return Results[Thread]; }

  /// Picks a thread to run, if any can.
  std::optional<uint32_t> next();
  /// Lets the threads that are spinning run again. False if there are none.
  bool wakePolling();
  bool finished() const { return Alive == 0; }

  struct Deadlock {
    std::string Message;
    uint32_t Thread;
    const Site *Where;
  };
  /// Explains why no thread of an unfinished block can run.
  Deadlock describeDeadlock() const;

private:
  using Lanes = uint32_t;
  static constexpr uint32_t MaxWarps = MaxBlockThreads / WarpSize;

  struct Warp {
    Lanes Alive, Ready, Exchanging, Converging, Polling;
  };

  struct Barrier {
    uint32_t Arrived, Expected, Votes;
    std::array<Lanes, MaxWarps> Waiting;
  };

  void arrive(uint32_t Thread, const Request &R);
  void tryRelease(Barrier &B);
  void tryExchange(uint32_t Thread);
  uint64_t exchange(uint32_t First, Lanes Group, const Request &R) const;
  void converge(uint32_t WarpIndex);

  uint32_t Alive = 0;
  uint32_t WarpCount = 0;
  uint32_t CurrentWarp = 0;
  uint32_t UsedBarriers = 0; ///< One bit for each.
  std::array<Warp, MaxWarps> Warps{};
  std::array<Barrier, 16> Barriers{};
  std::array<Request, MaxBlockThreads> Requests;
  std::array<uint64_t, MaxBlockThreads> Results;
};

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_RUNTIME_SCHEDULER_H
