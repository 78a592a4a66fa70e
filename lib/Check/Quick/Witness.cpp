//===- Witness.cpp - A launch and a thread that show a fault --------------===//

#include "kernproof/Check/Witness.h"

#include "kernproof/Model/Dependence.h"
#include "kernproof/Report/Describe.h"

#include <algorithm>
#include <bit>

using namespace kernproof;

/// Expressions evaluated by one probe, and for each of its threads.
static constexpr uint64_t ProbeBudget = 300'000;
static constexpr uint64_t ProbeThreadBudget = 20'000;
/// What a kernel has for all probes, and for each of its accesses.
static constexpr uint64_t KernelBudget = 12 * ProbeBudget;
static constexpr uint64_t AccessBudget = 10'000;

std::optional<Instance> kernproof::makeInstance(const Summary &S,
                                                const LaunchSite &Site,
                                                std::vector<int64_t> Inputs) {
  std::optional<Launch> L = Site.instantiate(Inputs);
  if (!L || findBadGeometry(*L, S.MaxThreads))
    return std::nullopt;
  return Instance{std::move(Inputs), std::move(*L)};
}

/// A block for a kernel whose launch does not say.
static Dim3 guessBlock(const Summary &S) {
  std::vector<ExprId> Roots;
  for (const Access &A : S.Accesses)
    Roots.insert(Roots.end(), {A.Offset, A.Guard});
  for (const Sync &Barrier : S.Syncs)
    Roots.push_back(Barrier.Guard);
  const Dependence Reads(S, std::move(Roots));
  const bool HasY = Reads.reads(SpecialRegister::ThreadY);
  const bool HasZ = Reads.reads(SpecialRegister::ThreadZ);

  // The shortest row of a shared array is likely as wide as the block.
  uint32_t Width = HasY ? WarpLanes : 256;
  for (const Buffer &B : S.Buffers)
    if (B.Memory == Space::Shared && B.Extents.size() > size_t{HasY} &&
        B.Extents.back() >= (HasY ? 8 : 2 * WarpLanes))
      Width = std::min<uint64_t>(Width, std::bit_floor(B.Extents.back()));
  Width = std::min(Width, S.MaxThreads);
  const uint32_t Height = HasY ? std::min(Width, S.MaxThreads / Width) : 1;
  if (HasZ && Height >= 4)
    return {Width, Height / 4, 2};
  return {Width, Height, 1};
}

std::vector<int64_t>
kernproof::usualInputs(const Summary &S, const LaunchSite &Site, int64_t Size) {
  std::vector<int64_t> Inputs = Site.uniformInputs(Size);
  for (size_t I = 0; I != Inputs.size(); ++I) {
    const Scalar &Input = Site.Values.Scalars[I];
    const bool IsIncidental = Site.InSight && Input.Name.empty();
    if (Site.Inputs[I] >= InputKind::Free && (Input.Size == 1 || IsIncidental))
      Inputs[I] = 1;
  }
  const auto Set = [&](ExprId Id, int64_t Value) {
    for (uint32_t I : Dependence(Site.Values, {Id}).Scalars)
      if (Site.Inputs[I] >= InputKind::Free)
        Inputs[I] = Value;
  };
  const auto IsOpen = [&](ExprId Id) {
    return Site.Values.Exprs[Id].Kind != Op::Constant;
  };

  // A block that is computed from a size is left alone if it is valid.
  const bool Computed = std::ranges::all_of(Site.Block, [&](ExprId Id) {
    return Site.Values.Exprs[Id].Kind != Op::Scalar;
  });
  if (std::ranges::any_of(Site.Block, IsOpen) &&
      !(Computed && makeInstance(S, Site, Inputs))) {
    const Dim3 Block = guessBlock(S);
    for (unsigned Axis = 3; Axis-- != 0;)
      Set(Site.Block[Axis], Block[Axis]);
  }
  if (!Site.InSight) {
    for (unsigned Axis = 0; Axis != 3; ++Axis)
      Set(Site.Grid[Axis], Axis == 0 ? 2 : 1);
  }
  if (Site.Loc == NoId)
    Set(Site.DynamicShared,
        std::ranges::count(S.Buffers, BufferKind::DynamicShared, &Buffer::Kind)
            ? DefaultDynamicShared
            : 0);
  return Inputs;
}

/// A note at a place in the host code, and at the calls that lead there.
static void addHostNote(Finding &F, const LaunchSite &Site, LocationId Id,
                        std::string Text) {
  constexpr size_t MaxCallers = 3;
  F.Notes.push_back({sourceLocation(Site.Values, Id), std::move(Text)});
  std::vector<SourceLocation> Calls = callers(Site.Values, Id);
  Calls.resize(std::min(Calls.size(), MaxCallers));
  for (SourceLocation &Call : Calls)
    F.Notes.push_back({std::move(Call), "called from here"});
}

void kernproof::addLaunchNotes(Finding &F, const Summary &S,
                               const LaunchSite &Site, const Launch &L,
                               AccessId Id) {
  if (Site.Loc != NoId)
    addHostNote(F, Site, Site.Loc,
                "launched here with " + describeLaunch(S, L, Id));
  else
    F.Notes.push_back({sourceLocation(S, S.Loc),
                       "if launched with " + describeLaunch(S, L, Id)});
  if (Id == NoId || S.Accesses[Id].Buffer >= Site.Buffers.size())
    return;

  const BufferId Used = S.Accesses[Id].Buffer;
  const SiteBuffer &B = Site.Buffers[Used];
  const std::string Name = quotedBufferName(S, Used);
  const int64_t Bytes = L.Buffers[Used].End - L.Buffers[Used].Begin;
  if (B.Freed != NoId)
    addHostNote(F, Site, B.Freed, Name + " was freed here");
  if (B.Allocated != NoId)
    addHostNote(F, Site, B.Allocated,
                Name + " was allocated here" +
                    (Bytes ? " (" + countOf(Bytes, "byte") + ")" : ""));
}

std::string kernproof::describeNeed(const LaunchSite &Site,
                                    const Instance &Failing,
                                    std::span<const uint32_t> Relied) {
  const auto Differs = [&](const std::optional<Launch> &Other) {
    const Launch &L = Failing.Values;
    return !Other || Other->Grid != L.Grid || Other->Block != L.Block ||
           Other->DynamicShared != L.DynamicShared ||
           Other->Scalars != L.Scalars ||
           !std::ranges::equal(Other->Buffers, L.Buffers, {},
                               &BufferExtent::End, &BufferExtent::End);
  };
  std::vector<uint32_t> Needed;
  for (uint32_t Index : Relied) {
    std::vector<int64_t> Changed = Failing.Inputs;
    Changed[Index] += 1024;
    if (Site.Inputs[Index] == InputKind::Device ||
        (Site.Inputs[Index] == InputKind::Free &&
         Differs(Site.instantiate(Changed))))
      Needed.push_back(Index);
  }
  const std::string Text = Site.describeInputs(Needed, Failing.Inputs);
  return Text.empty() ? Text : "; fails for " + Text;
}

std::optional<BufferExtent>
kernproof::extentOf(const Summary &S, const Launch &L, const Access &A) {
  const Buffer &B = S.Buffers[A.Buffer];
  if (B.Kind == BufferKind::Argument)
    return L.Buffers[A.Buffer];
  if (B.Kind == BufferKind::Loaded)
    return std::nullopt;
  return BufferExtent{0, 0,
                      B.Kind == BufferKind::DynamicShared
                          ? L.DynamicShared
                          : static_cast<int64_t>(B.Size)};
}

/// What the offset must be a multiple of for the access to stand a chance.
static uint32_t knownAlign(const Summary &S, const Access &A) {
  const Buffer &B = S.Buffers[A.Buffer];
  return B.Kind == BufferKind::Argument ? A.Align : std::min(A.Align, B.Align);
}

std::optional<Violation> kernproof::violationAt(Replay &Thread, AccessId Id) {
  const Summary &S = Thread.summary();
  const Access &A = S.Accesses[Id];
  const std::optional<BufferExtent> Extent = extentOf(S, Thread.launch(), A);
  if (!Extent || Thread.holds(A.Guard) != true)
    return std::nullopt;
  const std::optional<int64_t> Offset = Thread.value(A.Offset);
  const std::optional<int64_t> Bytes = Thread.value(A.Bytes);
  // No offset at all is valid in an empty extent.
  if (!Bytes || (!Offset && Extent->Begin != Extent->End))
    return std::nullopt;

  Violation V = {.Offset = Offset.value_or(0),
                 .Bytes = static_cast<uint64_t>(*Bytes)};
  if (V.Offset >= Extent->Begin && V.Offset <= Extent->End &&
      V.Bytes <= static_cast<uint64_t>(Extent->End - V.Offset)) {
    if ((Extent->Address + V.Offset) % knownAlign(S, A) == 0)
      return std::nullopt;
    V.Kind = FindingKind::Misaligned;
  } else if ((V.Wrap = findOverflow(Thread, Id))) {
    V.Kind = FindingKind::IndexOverflow;
  }
  V.Where.Id = Thread.thread();
  for (LoopId Around : loopNest(S, A.Loop))
    V.Where.Iterations.push_back(Thread.iteration(Around));
  return V;
}

/// \p Complete is cleared if a value was absent.
static std::optional<Violation> searchThread(Replay &Thread, AccessId Id,
                                             bool &Complete) {
  const Summary &S = Thread.summary();
  const Access &A = S.Accesses[Id];
  const std::optional<BufferExtent> Extent = extentOf(S, Thread.launch(), A);
  std::optional<Violation> Found;
  Thread.search(A.Loop, [&]() -> uint64_t {
    if (Thread.guessed() || !Extent || (Found = violationAt(Thread, Id)))
      return Replay::Found;
    const std::optional<bool> Runs = Thread.holds(A.Guard);
    const Trend Guard = Thread.trend(A.Guard, A.Loop);
    const uint64_t Span = Guard.Slope ? 0 : Guard.Span;
    if (Runs == false)
      return Span;
    const std::optional<int64_t> Offset = Thread.value(A.Offset);
    const std::optional<int64_t> Bytes = Thread.value(A.Bytes);
    const Trend Line = Thread.trend(A.Offset, A.Loop);
    const Trend Size = Thread.trend(A.Bytes, A.Loop);
    if (!Runs || !Offset || !Bytes) {
      Complete = false;
      return std::min({Span, Line.Span, Size.Span});
    }
    if (Size.Slope != 0 || Line.Slope % A.Align != 0)
      return 0;
    const __int128 Room = Line.Slope > 0
                              ? __int128{Extent->End} - *Bytes - *Offset
                              : __int128{Extent->Begin} - *Offset;
    return std::min<__int128>(
        {Span, Line.Span, Size.Span, Line.Slope ? Room / Line.Slope : Span});
  });
  Complete &= Extent && !Thread.guessed() && !Thread.exhausted();
  return Found;
}

std::optional<Violation> kernproof::firstViolation(Replay &Thread,
                                                   AccessId Id) {
  bool Complete = true;
  return searchThread(Thread, Id, Complete);
}

Prober::Prober(const Summary &S, const DependenceTable &Reads, unsigned Thrift)
    : S(S), Table(Reads), Thread(S, None, ProbeThreadBudget), Thrift(Thrift),
      Left(KernelBudget / Thrift + AccessBudget * S.Accesses.size()) {}

void Prober::grant() { Left += ProbeBudget / 4 / Thrift; }

bool Prober::exhausted() const { return Left < ProbeThreadBudget; }

bool Prober::wasCostly() const { return Taken > 4 * ProbeBudget; }

Replay &Prober::replay(const Launch &L) {
  Thread.restart(L);
  return Thread;
}

Probe Prober::probe(const Launch &L, AccessId Id) {
  const Access &A = S.Accesses[Id];
  const Dependence Reads = Table.of(A);
  const auto Along = [&](auto Matters, Dim3 Whole) {
    return Dim3{Matters(0) ? Whole.X : 1, Matters(1) ? Whole.Y : 1,
                Matters(2) ? Whole.Z : 1};
  };
  const Dim3 Threads =
      Along([&](unsigned Axis) { return Reads.readsThread(Axis); }, L.Block);
  const Dim3 Blocks = Along(
      [&](unsigned Axis) { return Reads.reads(SpecialRegister::BlockX, Axis); },
      L.Grid);

  // All blocks if there are few, else the corners.
  constexpr uint64_t FewThreads = 1 << 12;
  const bool IsSmall = Blocks.volume() <= FewThreads / Threads.volume();
  const auto Ends = [](uint32_t Size) { return std::min(Size, 2U); };
  const Dim3 Visited =
      IsSmall ? Blocks : Dim3{Ends(Blocks.X), Ends(Blocks.Y), Ends(Blocks.Z)};

  Thread.restart(L);
  const uint64_t Budget = std::min(ProbeBudget, Left / 4);
  Probe Result = {.Exhaustive = IsSmall && knownAlign(S, A) == A.Align};
  uint64_t Spent = 0;
  const auto Try = [&](uint64_t Index, Dim3 Block) {
    Thread.setThread({unflatten(Index, Threads), Block});
    Result.Found = searchThread(Thread, Id, Result.Exhaustive);
    Spent += Thread.spent();
    Taken += Thread.spent();
    Left -= std::min(Left, Thread.spent());
    return Result.Found.has_value();
  };
  for (uint64_t Place = 0; Place != Visited.volume(); ++Place) {
    Dim3 Block = unflatten(Place, Visited);
    if (!IsSmall)
      Block = {Block.X * (Blocks.X - 1), Block.Y * (Blocks.Y - 1),
               Block.Z * (Blocks.Z - 1)};
    // Once the budget is spent, only each block's first and last thread run.
    for (uint64_t Index = 0; Index != Threads.volume(); ++Index) {
      if (Spent > Budget * (Place + 1) / Visited.volume() && Index != 0) {
        Result.Exhaustive = false;
        Index = Threads.volume() - 1;
      }
      if (Try(Index, Block))
        return {Result.Found};
    }
    if (Spent > 2 * std::max(Budget, ProbeThreadBudget))
      return {};
  }
  Result.Exhaustive &= !Thread.undefined();
  return Result;
}

Finding kernproof::describeViolation(const Summary &S, const LaunchSite &Site,
                                     const Launch &L, AccessId Id,
                                     const Violation &V) {
  const Access &A = S.Accesses[Id];
  const BufferExtent Extent = *extentOf(S, L, A);
  const SiteBuffer Passed =
      A.Buffer < Site.Buffers.size() ? Site.Buffers[A.Buffer] : SiteBuffer();
  const auto Here = [&](FindingKind Kind, std::string Text) {
    return makeFinding(S, A.Loc, Kind, std::move(Text));
  };
  const std::string What = describeAccess(S, Id, V.Offset);
  const std::string Outside =
      describeOutOfBounds(S, Id, V.Offset, Extent.Begin, Extent.End, V.Bytes);

  // A pointer to device memory may be null on the path that was taken.
  const bool IsNull = Passed.Kind == Target::Null ||
                      (Passed.isLive() && Extent.Address + Extent.Begin == 0);

  Finding F;
  if (Passed.Kind == Target::Host) {
    F = Here(FindingKind::HostPointer,
             What + " is in host memory, which the GPU cannot reach");
  } else if (IsNull) {
    F = Here(FindingKind::OutOfBounds, What + " goes through a null pointer");
  } else if (Passed.Freed != NoId) {
    F = Here(FindingKind::UseAfterFree,
             What + " is in a buffer that has been freed");
  } else if (V.Kind == FindingKind::Misaligned) {
    F = Here(V.Kind,
             describeMisaligned(S, Id, V.Offset, Extent.Address + V.Offset));
  } else if (V.Wrap) {
    F = makeFinding(S, V.Wrap->Loc, V.Kind, V.Wrap->describe(S));
    F.Notes.push_back({sourceLocation(S, A.Loc), Outside});
  } else {
    F = Here(V.Kind, Outside);
  }
  F.Thread = describeThread(V.Where.Id.Thread, V.Where.Id.Block);
  addLaunchNotes(F, S, Site, L, Id);
  return F;
}
