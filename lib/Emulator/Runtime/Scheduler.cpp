//===- Scheduler.cpp - Which thread of a block runs next ------------------===//

#include "Scheduler.h"

#include <algorithm>
#include <bit>
#include <utility>

using namespace kernproof::cpu;

static uint32_t laneBit(uint32_t Thread) { return 1U << Thread % WarpSize; }

/// The lanes of the warp at \p First whose threads come before \p End.
static uint32_t lanesBefore(uint32_t First, uint32_t End) {
  if (End <= First)
    return 0;
  return End - First >= WarpSize ? ~0U : laneBit(End) - 1;
}

template <typename Fn> static void forEachBit(uint32_t Bits, Fn Visit) {
  for (; Bits; Bits &= Bits - 1)
    Visit(static_cast<uint32_t>(std::countr_zero(Bits)));
}

static uint32_t reduce(Reduction Kind, uint32_t X, uint32_t Y) {
  switch (Kind) {
  case Reduction::Add:
    return X + Y;
  case Reduction::Min:
    return static_cast<int32_t>(X) < static_cast<int32_t>(Y) ? X : Y;
  case Reduction::Max:
    return static_cast<int32_t>(X) > static_cast<int32_t>(Y) ? X : Y;
  case Reduction::UMin:
    return std::min(X, Y);
  case Reduction::UMax:
    return std::max(X, Y);
  case Reduction::And:
    return X & Y;
  case Reduction::Or:
    return X | Y;
  case Reduction::Xor:
    return X ^ Y;
  }
  return X;
}

void Scheduler::start(uint32_t Count, uint32_t Running) {
  Alive = Count - Running;
  WarpCount = (Count + WarpSize - 1) / WarpSize;
  CurrentWarp = Running / WarpSize;
  for (uint32_t I = 0; I != WarpCount; ++I) {
    Lanes Left =
        lanesBefore(I * WarpSize, Count) & ~lanesBefore(I * WarpSize, Running);
    Warps[I] = {.Alive = Left, .Ready = Left};
  }
  Warps[CurrentWarp].Ready &= ~laneBit(Running);
  forEachBit(std::exchange(UsedBarriers, 0),
             [&](uint32_t Id) { Barriers[Id] = {}; });
}

void Scheduler::wait(uint32_t Thread, const Request &R) {
  Warp &W = Warps[Thread / WarpSize];
  Requests[Thread] = R;
  switch (R.Where->Kind) {
  case Service::Barrier:
  case Service::Arrive:
    arrive(Thread, R);
    break;
  case Service::Converge:
    W.Converging |= laneBit(Thread);
    break;
  case Service::Poll:
    W.Polling |= laneBit(Thread);
    break;
  default:
    W.Exchanging |= laneBit(Thread);
    tryExchange(Thread);
  }
}

// As in hardware, nothing waits for a thread that has exited.
void Scheduler::exit(uint32_t Thread) {
  Warp &W = Warps[Thread / WarpSize];
  W.Alive &= ~laneBit(Thread);
  --Alive;
  forEachBit(W.Exchanging, [&](uint32_t Lane) {
    tryExchange(Thread / WarpSize * WarpSize + Lane);
  });
  forEachBit(UsedBarriers, [&](uint32_t Id) { tryRelease(Barriers[Id]); });
}

void Scheduler::arrive(uint32_t Thread, const Request &R) {
  uint32_t Id = R.A % Barriers.size();
  UsedBarriers |= 1U << Id;
  Barrier &B = Barriers[Id];
  ++B.Arrived;
  B.Expected = R.B;
  B.Votes += R.C != 0;
  if (R.Where->Kind == Service::Barrier)
    B.Waiting[Thread / WarpSize] |= laneBit(Thread);
  else
    Warps[Thread / WarpSize].Ready |= laneBit(Thread);
  tryRelease(B);
}

void Scheduler::tryRelease(Barrier &B) {
  if (B.Arrived == 0 || B.Arrived < (B.Expected ? B.Expected : Alive))
    return;
  uint64_t Tally = B.Votes | uint64_t{B.Arrived - B.Votes} << 32;
  for (uint32_t I = 0; I != WarpCount; ++I) {
    Warps[I].Ready |= B.Waiting[I];
    forEachBit(B.Waiting[I],
               [&](uint32_t Lane) { Results[I * WarpSize + Lane] = Tally; });
  }
  B = {};
}

void Scheduler::tryExchange(uint32_t Thread) {
  Warp &W = Warps[Thread / WarpSize];
  const Request &Mine = Requests[Thread];
  Lanes Group = (Mine.A | laneBit(Thread)) & W.Alive;
  if (Group & ~W.Exchanging)
    return;
  uint32_t First = Thread / WarpSize * WarpSize;
  bool Agree = true;
  forEachBit(Group, [&](uint32_t Lane) {
    const Request &Other = Requests[First + Lane];
    Agree &= ((Other.A ^ Mine.A) & W.Alive) == 0 &&
             Other.Where->Kind == Mine.Where->Kind;
  });
  if (!Agree)
    return;

  Service Kind = Mine.Where->Kind;
  bool Uniform = Kind == Service::Ballot || Kind == Service::Reduce;
  uint64_t Common = Uniform ? exchange(First, Group, Mine) : 0;
  forEachBit(Group, [&](uint32_t Lane) {
    Results[First + Lane] =
        Uniform ? Common : exchange(First, Group, Requests[First + Lane]);
  });
  W.Exchanging &= ~Group;
  W.Ready |= Group;
}

uint64_t Scheduler::exchange(uint32_t First, Lanes Group,
                             const Request &R) const {
  const Request *Peers = &Requests[First];
  if (R.Where->Kind == Service::Shuffle)
    return Group & laneBit(R.C) ? Peers[R.C % WarpSize].B : 0;

  if (R.Where->Kind == Service::Reduce) {
    uint32_t Total = Peers[std::countr_zero(Group)].B;
    forEachBit(Group & (Group - 1), [&](uint32_t Lane) {
      Total = reduce(static_cast<Reduction>(R.C), Total, Peers[Lane].B);
    });
    return Total;
  }

  Lanes Chosen = 0;
  forEachBit(Group, [&](uint32_t Lane) {
    if (R.Where->Kind == Service::Match ? Peers[Lane].B == R.B
                                        : Peers[Lane].B != 0)
      Chosen |= laneBit(Lane);
  });
  return Chosen | uint64_t{Group & ~Chosen} << 32;
}

void Scheduler::converge(uint32_t WarpIndex) {
  Warp &W = Warps[WarpIndex];
  uint32_t First = WarpIndex * WarpSize;
  uint32_t Earliest = UINT32_MAX;
  forEachBit(W.Converging, [&](uint32_t Lane) {
    uint32_t Order = Requests[First + Lane].Where->Order;
    if (Order < Earliest)
      W.Ready = 0;
    Earliest = std::min(Earliest, Order);
    if (Order == Earliest)
      W.Ready |= laneBit(Lane);
  });
  W.Converging &= ~W.Ready;
  forEachBit(W.Ready, [&](uint32_t Lane) { Results[First + Lane] = W.Ready; });
}

std::optional<uint32_t> Scheduler::next() {
  for (uint32_t Tried = 0; Tried != WarpCount; ++Tried) {
    Warp &W = Warps[CurrentWarp];
    if (!W.Ready && W.Converging)
      converge(CurrentWarp);
    if (W.Ready) {
      uint32_t Lane = std::countr_zero(W.Ready);
      W.Ready &= W.Ready - 1;
      return CurrentWarp * WarpSize + Lane;
    }
    if (++CurrentWarp == WarpCount)
      CurrentWarp = 0;
  }
  return std::nullopt;
}

bool Scheduler::wakePolling() {
  Lanes Any = 0;
  for (uint32_t I = 0; I != WarpCount; ++I) {
    Warps[I].Ready = std::exchange(Warps[I].Polling, 0);
    Any |= Warps[I].Ready;
  }
  return Any != 0;
}

Scheduler::Deadlock Scheduler::describeDeadlock() const {
  // A warp operation is the likelier culprit: it keeps its lanes from the
  // barrier at which the others wait.
  for (uint32_t I = 0; I != WarpCount; ++I) {
    if (!Warps[I].Exchanging)
      continue;
    uint32_t Thread = I * WarpSize + std::countr_zero(Warps[I].Exchanging);
    return {"warp operation can never complete: its mask names lanes that "
            "wait elsewhere",
            Thread, Requests[Thread].Where};
  }
  const Warp *W = std::ranges::find_if(
      Warps, [](const Warp &Each) { return Each.Alive != 0; });
  uint32_t Thread = (W - Warps.data()) * WarpSize + std::countr_zero(W->Alive);
  const Barrier &B = Barriers[Requests[Thread].A % Barriers.size()];
  return {"barrier can never complete: only " + std::to_string(B.Arrived) +
              " of " + std::to_string(B.Expected ? B.Expected : Alive) +
              " threads arrive",
          Thread, Requests[Thread].Where};
}
