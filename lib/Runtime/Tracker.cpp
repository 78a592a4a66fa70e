//===- Tracker.cpp - The tool for races and unwritten memory --------------===//

#include "Tracker.h"
#include "PointerOrigins.h"
#include "PoisonScrub.h"
#include "ShadowLayout.h"
#include "TrackingEvents.h"

#include "kernproof/Model/Convergence.h"
#include "kernproof/Runtime/Findings.h"
#include "kernproof/Runtime/Options.h"
#include "kernproof/Runtime/Process.h"

#include <mutex>
#include <unordered_map>
#include <utility>

using namespace kernproof;

/// A graph keeps its shadow memory for good, so all graphs get no more than
/// this.
static constexpr uint64_t MaxGraphShadow = uint64_t{1} << 30;

/// The shadow memory of the launch that this thread is making, or 0.
static thread_local CUdeviceptr Borrowed = 0;

static uint8_t checksOf(const Summary &S) {
  uint8_t Checks = 0;
  for (Check Wanted : {CheckRace, CheckInit})
    if (options().allows(Wanted))
      Checks |= S.Checks & Wanted;
  return Checks;
}

/// Whether \p P is into memory that does not start out as Poison. The host can
/// read managed and pinned memory unseen, and must find what it otherwise
/// would.
static bool isUnmarked(const Pointee &P) {
  return P.isLive() && (P.Memory.Kind == AllocationKind::Managed ||
                        P.Memory.Kind == AllocationKind::Pinned);
}

namespace {

struct TrackedKernel {
  explicit TrackedKernel(const Summary &S) : Planner(S, checksOf(S)) {
    if (std::ranges::any_of(
            S.Buffers, [&](const Buffer &B) { return isToolkitScratch(S, B); }))
      addNotice(
          "CUB's and Thrust's own kernels are trusted with their barriers "
          "and their shared memory, except for its bounds");
    for (AccessId Id = 0; Id != S.Accesses.size(); ++Id) {
      const Access &A = S.Accesses[Id];
      if (A.Untracked & checksOf(S) & CheckRace)
        Notes.Unchecked.emplace(
            Id, A.Role == Sharing::Flag
                    ? "races: a matrix tile is not tracked"
                    : "races: this copy may still be under way at a barrier");
      else if (A.Untracked & checksOf(S) & CheckInit)
        Uncompared.push_back(Id);
    }
  }

  TrackingPlanner Planner;
  TrackingNotes Notes;
  /// The reads that are unchecked once their buffer may hold Poison.
  std::vector<AccessId> Uncompared;
  bool ReadsUnmarked = false;
  std::shared_ptr<TrackedLaunch> Latest;
  /// For each buffer; set for global variables.
  std::map<const Device *, std::vector<BufferExtent>> Variables;
};

struct TrackedDevice {
  CUmemoryPool Pool = nullptr;
  /// The state of launches that track no race, and where its copy is.
  TrackingState Idle = {};
  CUdeviceptr IdleAt = 0;
  uint64_t GraphShadow = 0;
  uint64_t PoolBytes = 0; ///< The most that the Pool has given at once.
  /// Copies to the host that are under way, each with an event behind it.
  std::vector<std::pair<CUevent, PoisonScrub>> Arriving;
};

class Tracker final : public Tool {
public:
  VariantKind variant() const override { return VariantKind::Tracked; }
  bool prepare(ToolLaunch &L) override;
  void launched(const ToolLaunch &L, bool Ran) override;
  void allocated(const Allocation &A, CUstream Stream) override;
  void freed(const Allocation &A, CUstream Stream) override;
  void writing(Device &Where, const HostWrite &Write) override;
  void copiedOut(Device &Where, const HostWrite &Copy, bool IsDone) override;
  void synchronized(Device &Where) override;
  void explain(Device &Where, std::span<ToolFault> Faults) override;
  void annotate(const Summary &S, AccessId Id, AccessRecord &Record) override;

private:
  TrackedKernel &stateOf(const Summary &S) {
    return Kernels.try_emplace(&S, S).first->second;
  }
  TrackedDevice &stateOf(Device &Where);
  void findPlaces(const ToolLaunch &L);
  uint64_t findSuspects(const ToolLaunch &L, bool &MustWatch);
  const char *addShadow(ToolLaunch &L, const TrackingPlan &Plan,
                        CellFormat &Format);
  void write(Addresses To);
  Coincidences coincidences(Device &Where);
  void giveUp(const ToolLaunch &L, const TrackingPlan &Plan,
              const std::string &Why);

  std::mutex Lock;
  std::unordered_map<const Summary *, TrackedKernel> Kernels;
  std::map<const Device *, TrackedDevice> Devices;
  std::map<const Device *, AddressRanges> Live;
  WrittenMemory Written;
  uint64_t Time = 0, LatestWrite = 0;
  std::vector<BufferExtent> Places; ///< Of the launch being prepared.
};

} // namespace

TrackedDevice &Tracker::stateOf(Device &Where) {
  auto [Entry, IsNew] = Devices.try_emplace(&Where);
  TrackedDevice &State = Entry->second;
  if (!IsNew)
    return State;
  constexpr size_t StoredAt = sizeof(TrackingState);
  constexpr size_t DeparturesAt = StoredAt + sizeof(Coincidences);
  State.IdleAt =
      Where.allocate(DeparturesAt + DepartureSlots * sizeof(uint64_t));
  State.Idle = {pointerTo<Coincidences>(State.IdleAt + StoredAt), Where.log(),
                pointerTo<uint64_t>(State.IdleAt + DeparturesAt)};
  if (State.IdleAt)
    Where.write(State.IdleAt, &State.Idle, sizeof State.Idle);

  const RelaxedCapture Relaxed;
  CUmemPoolProps Properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED};
  Properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  driver().cuCtxGetDevice(&Properties.location.id);
  if (driver().cuMemPoolCreate(&State.Pool, &Properties) != CUDA_SUCCESS)
    return State;
  cuuint64_t KeepAll = UINT64_MAX;
  int Off = 0;
  driver().cuMemPoolSetAttribute(State.Pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                                 &KeepAll);
  driver().cuMemPoolSetAttribute(
      State.Pool, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, &Off);
  return State;
}

void Tracker::findPlaces(const ToolLaunch &L) {
  auto [Variables, IsNew] =
      stateOf(L.S).Variables.try_emplace(&L.Where, L.S.Buffers.size());
  for (BufferId Id = 0; IsNew && Id != L.S.Buffers.size(); ++Id) {
    const Buffer &B = L.S.Buffers[Id];
    if (B.Kind != BufferKind::Static || B.Memory != Space::Global)
      continue;
    CUdeviceptr Address = 0;
    size_t Bytes = 0;
    const RelaxedCapture Relaxed;
    if (driver().cuLibraryGetGlobal(&Address, &Bytes, L.Library,
                                    B.Symbol.c_str()) == CUDA_SUCCESS)
      Variables->second[Id] = {Address, 0, static_cast<int64_t>(Bytes)};
  }
  Places = Variables->second;
  std::ranges::copy(L.Record.Values.Buffers, Places.begin());
}

void Tracker::write(Addresses To) {
  if (!Written.mayHoldPoison(To))
    return;
  Written.write(To, Time);
  LatestWrite = Time;
}

/// Notes what the launch writes. Returns the suspectBit of each global buffer
/// in which it may find Poison. If it leaves written and unwritten bytes mixed,
/// its stores \p MustWatch for coincidences.
uint64_t Tracker::findSuspects(const ToolLaunch &L, bool &MustWatch) {
  const auto Within = [&](BufferId Id, Range Bytes) {
    const auto &[Address, Begin, End] = Places[Id];
    return Addresses{
        Address + static_cast<int64_t>(std::clamp<Wide>(Bytes.Lo, Begin, End)),
        Address +
            static_cast<int64_t>(std::clamp<Wide>(Bytes.Hi + 1, Begin, End))};
  };
  if (!stateOf(L.S).ReadsUnmarked &&
      std::ranges::any_of(L.Record.Buffers, isUnmarked)) {
    stateOf(L.S).ReadsUnmarked = true;
    addNotice("managed and pinned memory is taken as initialised");
  }
  uint64_t Suspects = 0;
  bool AnyArgument = false;
  for (BufferId Id = 0; Written.mayHoldPoison() && Id != Places.size(); ++Id) {
    const Buffer &B = L.S.Buffers[Id];
    if (B.Kind == BufferKind::Loaded)
      Suspects |= suspectBit(Id);
    else if (B.Kind == BufferKind::Argument)
      AnyArgument |= Written.mayHoldPoison(Within(Id, Range::ofSigned(64)));
  }
  if (!AnyArgument)
    return Suspects;

  const auto Effects = stateOf(L.S).Planner.effects(L.Record.Values);
  const auto Reached = [&](const AccessReach &A) {
    return Within(L.S.Accesses[A.Id].Buffer, A.Bytes);
  };
  for (const AccessReach &Read : Effects->MayRead)
    if (Written.mayHoldPoison(Reached(Read)))
      Suspects |= suspectBit(L.S.Accesses[Read.Id].Buffer);
  for (const AccessReach &Write : Effects->MustWrite)
    write(Reached(Write));
  for (const AccessReach &Write : Effects->MayWrite) {
    MustWatch |= Written.mayHoldPoison(Reached(Write));
    Written.touch(Reached(Write), Time);
  }
  return Suspects;
}

/// The shared memory that each block may take for cells.
static uint64_t spareShared(const ToolLaunch &L) {
  // Fewer blocks then run at once, which is fatal if they wait for each other.
  const Launch &Shape = L.Record.Values;
  const uint64_t Blocks = Shape.Grid.volume();
  const bool Waits = std::ranges::any_of(L.S.Accesses, [&](const Access &A) {
    return A.Role == Sharing::Flag &&
           L.S.Buffers[A.Buffer].Memory == Space::Global;
  });
  if (L.InGraph ||
      (Waits &&
       std::cmp_greater(
           Blocks,
           L.Where.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)) &&
       Blocks <= mostResidentBlocks(L.S, Shape, L.Where)))
    return 0;
  constexpr uint64_t ForAlignment = 4096;
  const uint64_t Taken = sharedBytes(L.S, Shape) + ForAlignment;
  return std::max<uint64_t>(
             Taken,
             L.Where.attribute(
                 CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)) -
         Taken;
}

/// A pool takes all of the GPU's memory before it gives up, and other threads
/// and processes fail meanwhile.
static bool mayFit(const TrackedDevice &Own, uint64_t Bytes) {
  size_t Free = 0, Total = 0;
  return Bytes <= Own.PoolBytes ||
         (driver().cuMemGetInfo(&Free, &Total) == CUDA_SUCCESS &&
          Bytes - Own.PoolBytes <= Free - Free / 16);
}

/// Points the launch at cleared shadow memory, or returns why it cannot.
const char *Tracker::addShadow(ToolLaunch &L, const TrackingPlan &Plan,
                               CellFormat &Format) {
  if (hasSync(L.S, SyncKind::Other))
    return "it synchronises in a way that Kernproof does not follow";
  if (std::ranges::any_of(L.S.Variants, [](const Variant &V) {
        return V.Symbol.starts_with(std::string("__kernproof_") +
                                    RacelessVariant);
      }))
    return "its parameters leave no room for those of the checks";
  if (!L.Stream)
    return "its graph node was not captured from a stream";
  const std::optional<CellFormat> Chosen =
      chooseCellFormat(L.S, L.Record.Values);
  if (!Chosen)
    return "it has more threads than a shadow cell can number";
  Format = *Chosen;

  const ShadowLayout Layout(L.S, L.Record.Values, Format, Plan.MayRace, Places,
                            Live[&L.Where], L.Where, spareShared(L));
  TrackedDevice &Own = stateOf(L.Where);
  CUdeviceptr Memory = 0;
  if (!L.InGraph) {
    const RelaxedCapture Relaxed;
    if (Own.Pool && mayFit(Own, Layout.bytes()) &&
        driver().cuMemAllocFromPoolAsync(&Memory, Layout.bytes(), Own.Pool,
                                         L.Stream) == CUDA_SUCCESS)
      Borrowed = Memory;
    Memory = Borrowed;
    Own.PoolBytes = std::max(Own.PoolBytes, Memory ? Layout.bytes() : 0);
  } else if (Layout.bytes() <= MaxGraphShadow - Own.GraphShadow) {
    Memory = L.Where.allocate(Layout.bytes());
    Own.GraphShadow += Memory ? Layout.bytes() : 0;
  }
  if (!Memory)
    return "its shadow memory does not fit";

  const std::vector<char> Header = Layout.header(Memory, Own.Idle);
  const bool Copied =
      L.InGraph
          ? L.Where.write(Memory, Header.data(), Header.size())
          : driver().cuMemcpyAsync(Memory, addressOf(Header.data()),
                                   Header.size(), L.Stream) == CUDA_SUCCESS;
  if (!Copied || driver().cuMemsetD8Async(Memory + Header.size(), 0,
                                          Layout.bytes() - Header.size(),
                                          L.Stream) != CUDA_SUCCESS)
    return "its shadow memory could not be cleared";
  L.Context.Tool = pointerTo(Memory);
  L.ExtraShared = Layout.extraShared();
  Layout.writeParameters(Memory, L.ExtraWords);
  return nullptr;
}

void Tracker::giveUp(const ToolLaunch &L, const TrackingPlan &Plan,
                     const std::string &Why) {
  L.Record.IsUnchecked = true;
  for (const AccessReach &A : Plan.MayRace)
    stateOf(L.S).Notes.Unchecked.emplace(A.Id, "races: " + Why);
  addNotice("kernel " + L.S.Name + " ran unchecked for races: " + Why);
}

bool Tracker::prepare(ToolLaunch &L) {
  const uint8_t Checks = checksOf(L.S);
  if (!Checks)
    return false;
  const std::lock_guard Guard(Lock);
  ++Time;
  findPlaces(L);
  const auto Plan = stateOf(L.S).Planner.plan(L.Record.Values, Places);
  uint64_t &Asked = L.Context.ToolArgument;
  bool IsNeeded = Plan->MayDiverge;
  const bool MayRace = !Plan->MayRace.empty();
  if (Checks & CheckInit) {
    Asked = findSuspects(L, IsNeeded);
    for (BufferId Id : Plan->MayBeUnwritten)
      Asked |= suspectBit(Id);
    for (AccessId Id : stateOf(L.S).Uncompared)
      if (Asked & suspectBit(L.S.Accesses[Id].Buffer))
        stateOf(L.S).Notes.Unchecked.emplace(
            Id, "initialisation: what this reads is not compared");
  }
  if (!IsNeeded && !MayRace && !Asked)
    return false;

  L.Context.Tool = pointerTo(stateOf(L.Where).IdleAt);
  if (!L.Context.Tool) {
    giveUp(L, *Plan, "the GPU has no memory left");
    return false;
  }
  if (L.S.Checks & CheckRace)
    L.ExtraWords.resize(
        RaceParameters::bytes(L.S.Buffers.size(), L.S.Accesses.size()) /
        sizeof(uint64_t));
  CellFormat Format;
  if (const char *Why = MayRace ? addShadow(L, *Plan, Format) : nullptr)
    giveUp(L, *Plan, Why);
  else if (MayRace)
    Asked |= AnyRacy;

  // The runtime remembers more launches if repeats share their state.
  std::shared_ptr<TrackedLaunch> &Latest = stateOf(L.S).Latest;
  if (!Latest || Latest->Time <= LatestWrite || Latest->Format != Format ||
      !std::ranges::equal(Latest->Places, Places, {}, &BufferExtent::Address,
                          &BufferExtent::Address)) {
    Latest = std::make_shared<TrackedLaunch>(Time, Format, Places);
    for (const BufferExtent &Argument : L.Record.Values.Buffers)
      Latest->Origins.push_back(originOf(Argument.Address));
  }
  L.Record.ToolState = Latest;
  return IsNeeded || Asked || Borrowed;
}

void Tracker::launched(const ToolLaunch &L, bool Ran) {
  if (Borrowed) {
    const RelaxedCapture Relaxed;
    driver().cuMemFreeAsync(std::exchange(Borrowed, 0), L.Stream);
  }
  if (Ran)
    return;
  L.Record.IsUnchecked = true;
  addNotice("kernel " + L.S.Name + " ran unchecked for races and " +
            "initialisation: the GPU had no room for the variant");
}

void Tracker::allocated(const Allocation &A, CUstream Stream) {
  if (builtChecks() & CheckRace) {
    const std::lock_guard Guard(Lock);
    Live[A.Owner][A.Start] = A.end();
  }
  if (!(builtChecks() & CheckInit) || !options().allows(CheckInit) ||
      (A.Kind != AllocationKind::Device && A.Kind != AllocationKind::Async))
    return;
  const RelaxedCapture Relaxed;
  const uint64_t Words = std::min(A.Size + 3, A.Reserved) / 4;
  if (driver().cuMemsetD32Async(A.Start, Poison, Words,
                                Stream ? Stream : A.Owner->ownStream()) !=
      CUDA_SUCCESS)
    return;
  if (!Stream)
    driver().cuStreamSynchronize(A.Owner->ownStream());
  const std::lock_guard Guard(Lock);
  Written.poison({A.Start, A.end()});
  LatestWrite = Time;
}

void Tracker::freed(const Allocation &A, CUstream /*Stream*/) {
  if (!(builtChecks() & (CheckRace | CheckInit)) ||
      A.Kind == AllocationKind::Pooled)
    return;
  const std::lock_guard Guard(Lock);
  Live[A.Owner].erase(A.Start);
  Written.release({A.Start, A.end()});
  for (auto &[Where, Own] : Devices)
    for (auto &[Event, Scrub] : Own.Arriving)
      if (Scrub.reaches({A.Start, A.end()}))
        Scrub = {};
}

void Tracker::writing(Device & /*Where*/, const HostWrite &Write) {
  if (!(builtChecks() & CheckInit))
    return;
  const std::lock_guard Guard(Lock);
  ++Time;
  const uint64_t Span = (Write.Rows - 1) * Write.Pitch + Write.Bytes;
  if (!Written.mayHoldPoison({Write.To, Write.To + Span}))
    return;
  // A copy of Poison is Poison.
  for (uint64_t Row = 0; Row != Write.Rows; ++Row) {
    const uint64_t To = Write.To + Row * Write.Pitch;
    const uint64_t From = Write.From + Row * Write.FromPitch;
    if (Write.From && Written.mayHoldPoison({From, From + Write.Bytes}))
      Written.touch({To, To + Write.Bytes}, Time);
    else
      write({To, To + Write.Bytes});
  }
}

Coincidences Tracker::coincidences(Device &Where) {
  Coincidences Stored = {};
  if (const auto Own = Devices.find(&Where);
      Own != Devices.end() && Own->second.IdleAt)
    Where.read(&Stored, addressOf(Own->second.Idle.Stored), sizeof Stored);
  return Stored;
}

void Tracker::copiedOut(Device &Where, const HostWrite &Copy, bool IsDone) {
  if (!(builtChecks() & CheckInit))
    return;
  const std::lock_guard Guard(Lock);
  PoisonScrub Scrub(Copy, Written);
  if (Scrub.empty())
    return;
  ++Time;
  if (IsDone) {
    for (const Addresses Clean : Scrub.run(coincidences(Where).Word))
      write(Clean);
  } else if (CUevent Done = markPlace(Copy.Stream)) {
    stateOf(Where).Arriving.emplace_back(Done, std::move(Scrub));
  }
}

void Tracker::synchronized(Device &Where) {
  if (!(builtChecks() & CheckInit))
    return;
  const std::lock_guard Guard(Lock);
  const auto Own = Devices.find(&Where);
  if (Own == Devices.end())
    return;
  std::erase_if(Own->second.Arriving, [&](const auto &Copy) {
    const RelaxedCapture Relaxed;
    if (driver().cuEventQuery(Copy.first) != CUDA_SUCCESS)
      return false;
    driver().cuEventDestroy(Copy.first);
    Copy.second.run(coincidences(Where).Word);
    return true;
  });
}

void Tracker::explain(Device &Where, std::span<ToolFault> Faults) {
  const std::lock_guard Guard(Lock);
  const Coincidences Stored = coincidences(Where);
  for (ToolFault &Fault : Faults)
    if (Kernels.contains(&Fault.S))
      explainTrackingEvent(Fault, Where, Written, Stored,
                           stateOf(Fault.S).Notes);
}

void Tracker::annotate(const Summary &S, AccessId Id, AccessRecord &Record) {
  const std::lock_guard Guard(Lock);
  const auto Own = Kernels.find(&S);
  if (Own == Kernels.end() || Record.Bounds >= Verdict::Unchecked)
    return;
  if (const BufferId Of = S.Accesses[Id].Buffer;
      Of != NoId && isToolkitScratch(S, S.Buffers[Of]))
    Record.Reason += std::string(Record.Reason.empty() ? "" : "; ") +
                     "trusted for races and initialisation";
  const auto &Unchecked = Own->second.Notes.Unchecked;
  if (auto Why = Unchecked.find(Id); Why != Unchecked.end()) {
    Record.Bounds = Verdict::Unchecked;
    Record.Reason = Why->second;
  }
}

Tool &kernproof::tracker() {
  static auto &Instance = *new Tracker;
  return Instance;
}
