//===- TrackingEvents.cpp - What a Tracked variant has posted -------------===//

#include "TrackingEvents.h"

#include "kernproof/Model/Convergence.h"
#include "kernproof/Report/Describe.h"
#include "kernproof/Report/DescribeRace.h"
#include "kernproof/Runtime/AllocationMap.h"
#include "kernproof/Runtime/Findings.h"

#include <array>
#include <bit>

using namespace kernproof;

/// In no more words than this, chance makes Poison once in a million runs.
static constexpr uint64_t FewWords = 1 << 12;

/// Whether \p A is in CUB or Thrust, which read past the data in a partial
/// tile.
static bool readsWholeTiles(const Summary &S, const Access &A) {
  for (LocationId Id = A.Loc; Id != NoId; Id = S.Locations[Id].InlinedAt) {
    const uint32_t File = S.Locations[Id].File;
    for (const char *Folder : {"/cub/", "/thrust/"})
      if (File != NoId && S.Files[File].find(Folder) != std::string::npos)
        return true;
  }
  return false;
}

/// Whether a word holds Poison now, and its neighbours do not.
static bool isLonePoison(const Device &Where, uint64_t Word) {
  uint32_t Around[3] = {};
  return Where.read(Around, (Word - 1) * sizeof Poison, sizeof Around) &&
         Around[0] != Poison && Around[1] == Poison && Around[2] != Poison;
}

/// Whether it is one of the toolkit's kernels that compact a range in place.
/// They take a load whose value has been used to be over, with no fence, and
/// read a neighbour that can only be replaced by itself.
static bool compactsInPlace(const Summary &S) {
  return isToolkitKernel(S) &&
         std::ranges::any_of(std::array{"::UniqueAgent<",
                                        "::DeviceUniqueByKeySweepKernel<",
                                        "::DeviceSelectSweepKernel<"},
                             [&](const char *Name) {
                               return S.Name.find(Name) != std::string::npos;
                             });
}

namespace {

class EventExplainer {
public:
  EventExplainer(const ToolFault &Fault, const Device &Where,
                 TrackingNotes &Notes)
      : S(Fault.S), Where(Where), Record(Fault.Record), What(Fault.Posted.What),
        Notes(Notes),
        Launched(Record ? static_cast<TrackedLaunch *>(Record->ToolState.get())
                        : nullptr),
        Event(static_cast<TrackingEvent>((What.Site & ~ToolSite) >>
                                         TrackingEventShift)),
        Id(What.Site & ((1U << TrackingEventShift) - 1)),
        Thread{std::bit_cast<Dim3>(Fault.Posted.Thread),
               std::bit_cast<Dim3>(Fault.Posted.Block)} {}

  std::optional<Finding> explain(const WrittenMemory &Written,
                                 const Coincidences &Stored);

private:
  MadeAccess made(AccessId By, ThreadId Who) const;
  Finding withOrigin(Finding F) const;
  std::optional<Finding> unchecked(const char *Reason);
  Finding explainRace() const;
  std::optional<Finding> explainPoison(const WrittenMemory &Written,
                                       const Coincidences &Stored);
  std::optional<Finding> explainDivergence() const;

  const Summary &S;
  const Device &Where;
  const LaunchRecord *Record;
  const Fault &What;
  TrackingNotes &Notes;
  const TrackedLaunch *Launched;
  TrackingEvent Event;
  uint32_t Id;
  ThreadId Thread;
};

} // namespace

MadeAccess EventExplainer::made(AccessId By, ThreadId Who) const {
  const BufferId Of = S.Accesses[By].Buffer;
  uint64_t Base = 0;
  if (S.Buffers[Of].Memory == Space::Global) {
    if (Launched && Launched->Places[Of].Address)
      Base = Launched->Places[Of].Address;
    else
      Base = allocations().find(What.Offset).value_or(Allocation()).Start;
  }
  return {By, static_cast<int64_t>(What.Offset - Base), Who};
}

Finding EventExplainer::withOrigin(Finding F) const {
  const BufferId Of = S.Accesses[Id].Buffer;
  const std::string Name = quotedBufferName(S, Of);
  const SourceLocation Declared = sourceLocation(S, S.Buffers[Of].Loc);
  if (S.Buffers[Of].Kind == BufferKind::Argument && Record) {
    noteHistory(F, Name, Record->Buffers[Of].Memory);
  } else if (S.Buffers[Of].Kind == BufferKind::Static && Declared.Line) {
    F.Notes.push_back({Declared, Name + " is declared here"});
  }
  return F;
}

std::optional<Finding> EventExplainer::unchecked(const char *Reason) {
  Notes.Unchecked.emplace(Id, Reason);
  return std::nullopt;
}

Finding EventExplainer::explainRace() const {
  const MadeAccess Own = made(Id, Thread);
  const bool SameValue = Event == TrackingEvent::SameValue;
  if (!Launched || !What.Object) {
    Finding F = makeFinding(S, S.Accesses[Id].Loc, FindingKind::Race,
                            describeAccess(S, Id, Own.Offset) +
                                " races with an access by another thread");
    F.Level = SameValue ? Severity::Warning : Severity::Error;
    return F;
  }
  const Visit Other = Launched->Format.unpack(What.Object).Last;
  const unsigned Shift = Launched->Format.BlockShift;
  const Launch &L = Record->Values;
  const ThreadId Who = {unflatten(Other.Thread & ((1U << Shift) - 1), L.Block),
                        unflatten(Other.Thread >> Shift, L.Grid)};
  Finding F = describeRace(S, Own, made(Other.Access, Who), L.Block, SameValue);
  const BufferId Buffers[] = {S.Accesses[Id].Buffer,
                              S.Accesses[Other.Access].Buffer};
  for (BufferId Of : Buffers)
    if (Buffers[0] != Buffers[1] && Of < Launched->Origins.size() &&
        Launched->Origins[Of])
      F.Notes.push_back({*Launched->Origins[Of],
                         quotedBufferName(S, Of) + " got its value here"});
  return F;
}

std::optional<Finding>
EventExplainer::explainPoison(const WrittenMemory &Written,
                              const Coincidences &Stored) {
  const Access &A = S.Accesses[Id];
  const int64_t Bytes = S.Exprs[A.Bytes].Value;
  // A pointer from memory posts an offset if it is into a shared array.
  constexpr int64_t MaxSharedOffset = 1 << 20;
  const bool IsShared = S.Buffers[A.Buffer].Memory == Space::Shared ||
                        What.Offset < MaxSharedOffset;
  const bool MayBeOwn = Stored.Word || (Bytes < 4 && Stored.Part);
  constexpr const char *Ambiguous =
      "the value that marks unwritten memory may be the program's own";
  if (IsShared) {
    if (readsWholeTiles(S, A))
      return unchecked("CUB reads unwritten shared memory here, and drops it");
    if (MayBeOwn)
      return unchecked(Ambiguous);
    return withOrigin(describeUnwrittenRead(S, made(Id, Thread)));
  }
  if (!Launched)
    return unchecked(Ambiguous);

  const auto [Unwritten, Touched, EverTouched] =
      Written.historyOf(What.Offset, Launched->Time);
  if (!Unwritten)
    return std::nullopt;
  if (MayBeOwn && EverTouched)
    return unchecked(Ambiguous);
  // A library may have filled the memory with random bits, or with small
  // halves.
  const bool IsHalf =
      Bytes == 2 || A.ElementType.find("half") != std::string::npos;
  const bool IsTelling =
      (Touched && !IsHalf) || Bytes > 4 || A.ElementType == "float" ||
      Unwritten <= 4 * FewWords ||
      Record->Values.Grid.volume() * Record->Values.Block.volume() <= FewWords;
  const uint64_t Word = What.Offset / 4;
  if (!IsTelling &&
      (isLonePoison(Where, Word) ||
       Notes.Doubtful.try_emplace(Id, Word).first->second == Word))
    return unchecked(Ambiguous);
  Notes.Unchecked.erase(Id);
  return withOrigin(describeUnwrittenRead(S, made(Id, Thread)));
}

std::optional<Finding> EventExplainer::explainDivergence() const {
  const std::vector<uint32_t> Divergent = findDivergentSyncs(S);
  if (Id == 0 || Id > Divergent.size())
    return std::nullopt;
  const std::string Named = hex(What.Offset), Came = hex(What.Object);
  std::string Text;
  switch (Event) {
  case TrackingEvent::BarrierSkipped:
    Text = countOf(What.Offset, "thread") + " of the block came to this " +
           "barrier, while others went on past it";
    break;
  case TrackingEvent::BarriersDiffer:
    Text = "some threads of the block wait at this barrier, and others at "
           "another";
    break;
  case TrackingEvent::LanesSkipped:
    Text = "this operation names the lanes " + Named + ", but only " + Came +
           " came, while others went on past it";
    break;
  case TrackingEvent::LaneUnnamed:
    Text =
        "a lane runs this operation that its mask " + Named + " does not name";
    break;
  default:
    Text = "this operation names the lanes " + Named + ", but only " + Came +
           " came; the others had exited";
    break;
  }
  Finding F = makeFinding(S, S.Syncs[Divergent[Id - 1]].Loc,
                          FindingKind::BarrierDivergence, Text);
  if (Event == TrackingEvent::LanesExited)
    F.Level = Severity::Warning;
  return F;
}

std::optional<Finding> EventExplainer::explain(const WrittenMemory &Written,
                                               const Coincidences &Stored) {
  switch (Event) {
  case TrackingEvent::Race:
  case TrackingEvent::SameValue:
  case TrackingEvent::UnnamedRace:
    if (compactsInPlace(S))
      return unchecked("races: CUB compacts in place by rules of its own");
    return withOrigin(explainRace());
  case TrackingEvent::AssumedOrdered:
    return unchecked("races: atomics are taken to order it");
  case TrackingEvent::AssumedMet:
    return unchecked("races: a barrier of some lanes is taken to order it");
  case TrackingEvent::OutOfClock:
    return unchecked("races: more barriers than a shadow cell can count");
  case TrackingEvent::OutOfShadow:
    return unchecked("races: it touched memory that had no shadow");
  case TrackingEvent::PoisonEven:
  case TrackingEvent::PoisonOdd:
    return explainPoison(Written, Stored);
  default:
    return explainDivergence();
  }
}

void kernproof::explainTrackingEvent(ToolFault &Fault, const Device &Where,
                                     const WrittenMemory &Written,
                                     const Coincidences &Stored,
                                     TrackingNotes &Notes) {
  Fault.Explained =
      EventExplainer(Fault, Where, Notes).explain(Written, Stored);
}
