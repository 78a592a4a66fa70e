//===- FaultExplanation.cpp - What a refused access did wrong -------------===//
//
// A kernel records only where an access lay in its object. The kind of error
// follows on the host, from what the pointer pointed to at the launch.
//
//===----------------------------------------------------------------------===//

#include "kernproof/Model/IndexOverflow.h"
#include "kernproof/Model/IndexWindow.h"
#include "kernproof/Report/Describe.h"
#include "kernproof/Runtime/AllocationMap.h"
#include "kernproof/Runtime/Arguments.h"
#include "kernproof/Runtime/Faults.h"
#include "kernproof/Runtime/Findings.h"
#include "kernproof/Runtime/Heap.h"

#include <algorithm>

using namespace kernproof;
using State = Pointee::State;

namespace {

/// One of the accesses that a check site covers, as the faulting thread made
/// it.
struct Attempt {
  AccessId Id = NoId;
  int64_t Offset = 0;                 ///< From the buffer's pointer.
  std::optional<BufferExtent> Extent; ///< Absent if the launch is forgotten.
  std::optional<Pointee> Target;      ///< Of a pointer into global memory.
  uint64_t Bytes = 0;                 ///< 0 if it is not known.
  std::optional<uint64_t> Start; ///< Of a buffer whose size only the GPU knew.

  bool isInBounds() const {
    return Extent && Offset >= Extent->Begin && Offset < Extent->End &&
           Bytes <= static_cast<uint64_t>(Extent->End - Offset);
  }
  uint64_t address() const { return (Extent ? Extent->Address : 0) + Offset; }
};

int64_t wrappingAdd(uint64_t A, uint64_t B) {
  return static_cast<int64_t>(A + B);
}

ThreadId threadOf(const FaultRecord &Posted) {
  return {{Posted.Thread[0], Posted.Thread[1], Posted.Thread[2]},
          {Posted.Block[0], Posted.Block[1], Posted.Block[2]}};
}

class Explainer {
public:
  Explainer(const Summary &S, const LaunchRecord *Record,
            const FaultRecord &Posted, const Device &Where)
      : S(S), Record(Record), Where(Where), What(Posted.What),
        Site(S.Sites[What.Site]), Thread(threadOf(Posted)) {}

  /// The part of the site that is to blame.
  Attempt culprit() const {
    std::vector<Attempt> Parts;
    for (const CheckSite::Part &Part : Site.Parts)
      if (isOfFaultyObject(Part))
        Parts.push_back(attempt(Part));
    auto Found = std::ranges::find(Parts, false, &Attempt::isInBounds);
    if (Found == Parts.end())
      Found = std::ranges::find_if(
          Parts, [&](const Attempt &A) { return isMisaligned(A); });
    return Found == Parts.end() ? Parts.front() : *Found;
  }

  Finding explain(const Attempt &A) const {
    Finding F = classify(A);
    F.Thread = describeThread(Thread.Thread, Thread.Block);
    if (Record)
      F.Notes.push_back(launchNote(S, *Record, A.Id));
    BufferId Id = S.Accesses[A.Id].Buffer;
    std::string Name = quotedBufferName(S, Id);
    if (A.Target && A.Target->Is == State::Allocated)
      noteHistory(F, Name, A.Target->Memory);
    else if (SourceLocation Loc = sourceLocation(S, S.Buffers[Id].Loc);
             !A.Target && Loc.Line != 0)
      F.Notes.push_back(
          {Loc, Name + (A.Start ? " comes from here" : " is declared here")});
    return F;
  }

private:
  const Buffer &bufferOf(const CheckSite::Part &Part) const {
    return S.Buffers[S.Accesses[Part.Access].Buffer];
  }

  bool isOfFaultyObject(const CheckSite::Part &Part) const {
    auto IsNamed = [&](const CheckSite::Part &P) {
      return bufferOf(P).Kind != BufferKind::Loaded &&
             S.Accesses[P.Access].Buffer == What.Object;
    };
    auto IsLoaded = [&](const CheckSite::Part &P) {
      return bufferOf(P).Kind == BufferKind::Loaded;
    };
    if (Site.Witness != NoId)
      return true;
    if (std::ranges::any_of(Site.Parts, IsNamed))
      return IsNamed(Part);
    return IsLoaded(Part) || std::ranges::none_of(Site.Parts, IsLoaded);
  }

  /// The allocation that the GPU found for a loaded pointer.
  void findLoaded(Attempt &A) const {
    if (What.Object < AllocationTable::NullPage) {
      A.Target = {State::Null};
      A.Extent = {};
      return;
    }
    std::optional<Allocation> Found = Where.heap().find(What.Object);
    if (!Found)
      Found = allocations().find(What.Object);
    if (!Found) {
      A.Start = What.Object; // The device heap has it back.
      return;
    }
    // A pointer at a seam has the bounds of both sides.
    uint64_t Address = What.Object + A.Offset;
    if (auto Above = allocations().find(Found->end());
        Above && Above->Start == Found->end() && A.Offset > 0 &&
        (Address >= Above->end() || (Above->Freed && Address >= Above->Start)))
      Found = Above;
    A.Offset = static_cast<int64_t>(Address - Found->Start);
    // It may have been freed only since. Then the access is out of bounds too.
    Found->Freed = Found->Freed && Address - Found->Start < Found->Size;
    A.Target = {State::Allocated, *Found};
    A.Extent = {Found->Start, 0,
                static_cast<int64_t>(Found->Freed ? 0 : Found->Size)};
  }

  Attempt attempt(const CheckSite::Part &Part) const {
    const Access &Made = S.Accesses[Part.Access];
    // A loaded or passed pointer may be to one of the kernel's own buffers.
    bool IsVariable = bufferOf(Part).Kind == BufferKind::Loaded &&
                      What.Object < S.Buffers.size();
    BufferId Id = IsVariable ? What.Object : Made.Buffer;
    const Buffer &B = S.Buffers[Id];
    bool IsIndexed = Site.Indexed.Scale != 0;
    Attempt A{Part.Access,
              wrappingAdd(IsIndexed
                              ? getIndexedOffset(Site.Indexed, What.Offset)
                              : What.Offset,
                          Part.Delta)};
    if (B.Kind == BufferKind::Loaded) {
      if (!IsVariable)
        findLoaded(A);
    } else if (B.Kind == BufferKind::Static || B.Kind == BufferKind::Member) {
      A.Extent = {0, 0, static_cast<int64_t>(B.Size)};
    } else if (Record && B.Kind == BufferKind::DynamicShared) {
      A.Extent = {0, 0, Record->Values.DynamicShared};
    } else if (Record) {
      A.Extent = Record->Values.Buffers[Id];
      A.Target = Record->Buffers[Id];
      if (!IsIndexed)
        A.Offset = wrappingAdd(A.Offset, A.Extent->Begin);
    }

    if (S.Exprs[Made.Bytes].Kind == Op::Constant) {
      A.Bytes = S.Exprs[Made.Bytes].Value;
    } else if (Record) {
      Replay Values(S, Record->Values);
      Values.setThread(Thread);
      A.Bytes = Made.Loop == NoId ? Values.value(Made.Bytes).value_or(0) : 0;
    }
    return A;
  }

  bool isMisaligned(const Attempt &A) const {
    const Access &Made = S.Accesses[A.Id];
    const Buffer &B = S.Buffers[Made.Buffer];
    // Where a variable lies is not known, only what it is aligned to.
    return A.address() % Made.Align != 0 || (!A.Target && B.Align < Made.Align);
  }

  Finding finding(const Attempt &A, FindingKind Kind, std::string Text) const {
    return makeFinding(S, S.Accesses[A.Id].Loc, Kind, std::move(Text));
  }

  Finding classify(const Attempt &A) const {
    std::string Text = describeAccess(S, A.Id, A.Offset);
    if (A.Target && !A.Target->isLive() && A.Target->Is != State::Unsized)
      return explainDeadPointer(A, Text);
    if (!A.Extent && A.Start &&
        (*A.Start + A.Offset) % S.Accesses[A.Id].Align != 0)
      return finding(
          A, FindingKind::Misaligned,
          describeMisaligned(S, A.Id, A.Offset, *A.Start + A.Offset));
    if (!A.Extent)
      return finding(A, FindingKind::OutOfBounds,
                     Text + " lies outside its buffer" +
                         (A.Start ? ", or that has been freed" : ""));
    if (A.isInBounds() && isMisaligned(A))
      return finding(A, FindingKind::Misaligned,
                     describeMisaligned(S, A.Id, A.Offset, A.address()));
    if (A.isInBounds())
      return finding(
          A, FindingKind::OutOfBounds,
          Text + " reaches past the end of a buffer of " +
              describeSize(S.Accesses[A.Id], A.Extent->End - A.Extent->Begin));

    Text = describeOutOfBounds(S, A.Id, A.Offset, A.Extent->Begin,
                               A.Extent->End, A.Bytes);
    std::optional<IndexOverflow> Wrap;
    if (Record)
      Wrap = findOverflow(S, Record->Values, Thread, A.Id, A.Offset,
                          {Site.Witness, static_cast<int64_t>(What.Object)});
    if (!Wrap)
      return finding(A, FindingKind::OutOfBounds, Text);
    Finding F = makeFinding(S, Wrap->Loc, FindingKind::IndexOverflow,
                            Wrap->describe(S));
    F.Notes.push_back({sourceLocation(S, S.Accesses[A.Id].Loc), Text});
    return F;
  }

  Finding explainDeadPointer(const Attempt &A, const std::string &Text) const {
    switch (A.Target->Is) {
    case State::Allocated:
      return finding(A, FindingKind::UseAfterFree,
                     Text + " is in a buffer that has been freed");
    case State::Host:
      return finding(A, FindingKind::HostPointer,
                     Text + " is in host memory, which the GPU cannot reach");
    case State::Null:
      return finding(A, FindingKind::OutOfBounds,
                     Text + " goes through a null pointer");
    default:
      return finding(A, FindingKind::OutOfBounds,
                     Text + " goes through " + hex(A.Extent->Address) +
                         ", which points to no allocation");
    }
  }

  const Summary &S;
  const LaunchRecord *Record;
  const Device &Where;
  const Fault &What;
  const CheckSite &Site;
  ThreadId Thread;
};

} // namespace

Note kernproof::launchNote(const Summary &S, const LaunchRecord &Record,
                           AccessId Id) {
  return {*Record.Site,
          "launched here with " + describeLaunch(S, Record.Values, Id)};
}

Finding kernproof::explainFault(Kernel &K, const LaunchRecord *Record,
                                const FaultRecord &Posted,
                                const Device &Where) {
  const Summary &S = *K.summary();
  Explainer Site(S, Record, Posted, Where);
  Attempt Culprit = Site.culprit();
  Finding F = Site.explain(Culprit);
  // An entry for a struct's array is not listed, but its twin is.
  const Access &Faulty = S.Accesses[Culprit.Id];
  for (AccessId Id = 0; Id < S.Accesses.size(); ++Id)
    if (Id == Culprit.Id ||
        (!Faulty.isCounted(S) && S.Accesses[Id].Order == Faulty.Order))
      K.setVerdict(Id, Verdict::Violated, F.Message);
  return F;
}

std::optional<Finding>
kernproof::explainInvalidFree(const Summary &S, const LaunchRecord *Record,
                              const FaultRecord &Posted) {
  const Fault &What = Posted.What;
  LocationId Loc = (What.Site & ~(InvalidFreeSite | UnknownBlock)) - 1;
  Finding F = makeFinding(
      S, Loc < S.Locations.size() ? Loc : NoId, FindingKind::InvalidFree,
      What.Offset == 0 ? "free of a buffer that has been freed already"
                       : "free of a pointer " + countOf(What.Offset, "byte") +
                             " into a buffer");
  if (What.Site & UnknownBlock) {
    std::optional<Allocation> A = allocations().findBlock(What.Object);
    if (!A || !A->Owner || A->Freed)
      return std::nullopt;
    F.Message = "free of a buffer that the host has allocated";
    noteHistory(F, "the buffer", *A);
  }
  ThreadId Thread = threadOf(Posted);
  F.Thread = describeThread(Thread.Thread, Thread.Block);
  if (Record)
    F.Notes.push_back(launchNote(S, *Record));
  return F;
}

std::optional<Finding> kernproof::explainSuspect(const Suspect &Noted,
                                                 const Device &Where) {
  Kernel *K = Kernel::ofLaunch(Noted.LaunchId);
  if (!K || !K->summary())
    return std::nullopt;
  const Summary &S = *K->summary();
  auto Use = std::ranges::find(S.Accesses, Noted.Buffer, &Access::Buffer);
  if (Use == S.Accesses.end())
    return std::nullopt;

  Pointee Target = resolvePointer(Noted.Address, Where);
  std::string Name = quotedBufferName(S, Noted.Buffer);
  auto Blame = [&](FindingKind Kind, const char *What) {
    Finding F = makeFinding(S, Use->Loc, Kind,
                            Name + " is " + hex(Noted.Address) +
                                ", which points to " + What);
    if (std::optional<LaunchRecord> Record = K->recall(Noted.LaunchId))
      F.Notes.push_back(launchNote(S, *Record));
    if (Target.Is == State::Allocated)
      noteHistory(F, Name, Target.Memory);
    K->setVerdict(Use - S.Accesses.begin(), Verdict::Violated, F.Message);
    return F;
  };
  if (Target.Is == State::Host)
    return Blame(FindingKind::HostPointer,
                 "host memory that the GPU cannot reach");
  if (Target.Is == State::Wild)
    return Blame(FindingKind::OutOfBounds, "no allocation");
  // The table forgets a buffer that is freed in a stream before its kernels
  // have run.
  if (Target.Memory.FreedAt && Target.Memory.Kind < AllocationKind::Async)
    return Blame(FindingKind::UseAfterFree, "a buffer that has been freed");
  return std::nullopt;
}
