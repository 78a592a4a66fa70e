//===- AllocationMap.cpp - The allocations of the process -----------------===//

#include "kernproof/Runtime/AllocationMap.h"

#include <utility>

using namespace kernproof;

namespace {

/// Beyond this, the driver's look-up no longer stays in the processor's cache.
constexpr size_t ManyBlocks = 2048;

/// What the driver says of an address. Size is 0 if it knows none such.
struct DriverRange {
  uint64_t Start = 0, Size = 0, Id = 0;

  uint64_t end() const { return Start + Size; }
};

/// Absent once the driver has shut down.
std::optional<DriverRange> askDriver(uint64_t Address,
                                     CUpointer_attribute StartAttribute,
                                     CUpointer_attribute SizeAttribute) {
  DriverRange Range;
  std::array Attributes{StartAttribute, SizeAttribute,
                        CU_POINTER_ATTRIBUTE_BUFFER_ID};
  std::array<void *, 3> Values{&Range.Start, &Range.Size, &Range.Id};
  CUresult Status = driver().cuPointerGetAttributes(
      Attributes.size(), Attributes.data(), Values.data(), Address);
  if (Status != CUDA_SUCCESS && Status != CUDA_ERROR_INVALID_VALUE)
    return std::nullopt;
  return Address - Range.Start < Range.Size ? Range : DriverRange();
}

std::optional<DriverRange> allocationAt(uint64_t Address) {
  return askDriver(Address, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                   CU_POINTER_ATTRIBUTE_RANGE_SIZE);
}

/// Empty unless \p Address was mapped with the virtual-memory API.
DriverRange mappingAt(uint64_t Address) {
  CUmemGenericAllocationHandle Handle = 0;
  if (driver().cuMemRetainAllocationHandle(&Handle, pointerTo(Address)) !=
      CUDA_SUCCESS)
    return {};
  driver().cuMemRelease(Handle);
  return askDriver(Address, CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR,
                   CU_POINTER_ATTRIBUTE_MAPPING_SIZE)
      .value_or(DriverRange());
}

/// Whether a patched call has made it, and outside a graph.
bool isOwn(const Allocation &A) { return A.Kind <= AllocationKind::Async; }

template <typename Map> auto *holding(Map &Records, uint64_t Address) {
  auto It = Records.upper_bound(Address);
  return It != Records.begin() && std::prev(It)->second.holds(Address)
             ? &std::prev(It)->second
             : nullptr;
}

/// Erases the records that overlap [Begin, End), telling \p Visit of each.
template <typename Map, typename Visitor>
void eraseOverlaps(Map &Records, uint64_t Begin, uint64_t End, Visitor Visit) {
  auto *First = holding(Records, Begin);
  auto It = Records.lower_bound(First ? First->Start : Begin);
  for (; It != Records.end() && It->first < End; It = Records.erase(It))
    Visit(It->second);
}

} // namespace

AllocationMap &kernproof::allocations() {
  static auto &All = *new AllocationMap;
  return All;
}

AllocationMap::Record &AllocationMap::insert(Allocation &A, CUstream Stream) {
  eraseOverlaps(Blocks, A.Start, A.Start + A.Reserved, [&](Record &Old) {
    lose(Old);
    GraphBlocks -= Old.Kind == AllocationKind::Graph;
    ByStart.set(Old.Start, nullptr);
  });
  A.Serial = ++Serials;
  GraphBlocks += A.Kind == AllocationKind::Graph;
  Record &New = Blocks.emplace(A.Start, Record{A}).first->second;
  ByStart.set(A.Start, &New);
  ++LiveBlocks;
  if (!A.Owner)
    ++UnseenChanges;
  if (Table)
    publish(New, Stream);
  return New;
}

void AllocationMap::publish(Record &R, CUstream Stream) {
  // A pool's memory changes hands in stream order, which the table could not
  // follow for unpatched code.
  if (!isOwn(R) &&
      (R.Kind != AllocationKind::Foreign ||
       pointerAttribute(R.Start, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE) != 0))
    return;
  Table->add(R, Stream);
  if (R.Freed)
    return;
  Published.emplace(R.Start, R.DriverId);
  Unexplored.insert(R.Start);
}

void AllocationMap::setFreed(Record &R) {
  LiveBlocks -= !std::exchange(R.Freed, true);
  Published.erase(R.Start);
  Unexplored.erase(R.Start);
  ++Frees;
}

void AllocationMap::lose(Record &R) {
  if (!R.Freed && R.Kind != AllocationKind::Graph)
    ++UnseenChanges;
  SawUnseenFree |= !R.Freed && isOwn(R);
  if (!R.Freed && R.Trusted)
    TrustBroken = true;
  if (Table && !R.Freed && R.Kind == AllocationKind::Async)
    Table->removeUnordered(R);
  release(R, nullptr);
}

void AllocationMap::release(Record &R, CUstream Stream) {
  if (std::exchange(R.Released, true))
    return;
  setFreed(R);
  if (Table)
    Table->remove(R, Stream);
}

AllocationMap::Record *AllocationMap::current(const Allocation &A) {
  Record *R = ByStart.find(A.Start);
  return R && R->Serial == A.Serial ? R : nullptr;
}

void AllocationMap::add(Allocation &A, CUstream Stream) {
  bool IsNew = A.DriverId == 0;
  if (IsNew)
    A.DriverId = allocationAt(A.Start).value_or(DriverRange()).Id;
  std::lock_guard Guard(Lock);
  if (IsNew)
    Probe.saw(A.DriverId);
  insert(A, Stream);
}

/// Programs map pieces side by side to use them as one buffer, so a pointer may
/// reach all that is mapped around it. The last run's ends save the walk.
AllocationMap::Record *AllocationMap::mappedRun(uint64_t Address) {
  DriverRange Piece = mappingAt(Address);
  if (Piece.Size == 0)
    return nullptr;
  uint64_t Begin = Piece.Start, End = Piece.end();
  Record *Known = holding(Blocks, Address);
  bool IsIntact = Known && Known->Kind == AllocationKind::Mapped &&
                  !Known->Freed && mappingAt(Known->Start).Size != 0 &&
                  mappingAt(Known->end() - 1).Size != 0;
  if (IsIntact) {
    Begin = Known->Start;
    End = Known->end();
  }
  while ((Piece = mappingAt(Begin - 1)).Size != 0)
    Begin = Piece.Start;
  while ((Piece = mappingAt(End)).Size != 0)
    End = Piece.end();
  if (IsIntact && Begin == Known->Start && End == Known->end())
    return Known;
  Allocation Run{.Start = Begin,
                 .Size = End - Begin,
                 .Reserved = End - Begin,
                 .Kind = AllocationKind::Mapped};
  return &insert(Run);
}

AllocationMap::Record *AllocationMap::lookUp(uint64_t Address) {
  // A graph's memory exists only while the graph runs.
  if (GraphBlocks != 0)
    if (Record *R = holding(Blocks, Address);
        R && R->Kind == AllocationKind::Graph && !R->Freed)
      return R;

  std::optional<DriverRange> Range = allocationAt(Address);
  if (!Range || Range->Size == 0) {
    Record *R = holding(Blocks, Address);
    if (R && Range)
      lose(*R);
    return R;
  }
  if (Record *R = ByStart.find(Range->Start);
      R && R->DriverId == Range->Id && R->Kind != AllocationKind::Mapped &&
      R->Size <= Range->Size) {
    R->Trusted = false;
    return R;
  }
  if (Record *Run = mappedRun(Address))
    return Run;
  Allocation Seen{.Start = Range->Start,
                  .Size = Range->Size,
                  .Reserved = Range->Size,
                  .DriverId = Range->Id};
  return &insert(Seen);
}

std::optional<Allocation> AllocationMap::findBlock(uint64_t Address) {
  std::lock_guard Guard(Lock);
  Record *Block = lookUp(Address);
  return Block ? std::optional<Allocation>(*Block) : std::nullopt;
}

/// A run of mappings gets a new Serial whenever it grows.
static uint64_t identityOf(const Allocation &Block) {
  return Block.Kind == AllocationKind::Mapped ? 0 : Block.Serial;
}

AllocationMap::Record *AllocationMap::lookUpPart(uint64_t Address) {
  Record *Block = lookUp(Address);
  if (!Block || Block->Freed || Pooled.empty())
    return Block;
  Record *Part = holding(Pooled, Address);
  return Part && Part->Block == identityOf(*Block) ? Part : Block;
}

std::optional<Allocation> AllocationMap::find(uint64_t Address) {
  std::lock_guard Guard(Lock);
  const Record *R = lookUpPart(Address);
  return R ? std::optional<Allocation>(*R) : std::nullopt;
}

bool AllocationMap::findAll(std::span<const BufferExtent> Pointers,
                            std::span<Pointee> Found, bool MayTrust) {
  std::lock_guard Guard(Lock);
  MayTrust =
      MayTrust && LiveBlocks > ManyBlocks && !SawUnseenFree && Pooled.empty();
  // The cache misses of all pointers overlap.
  if (MayTrust) {
    for (const BufferExtent &P : Pointers)
      ByStart.prefetch(P.Address);
    for (const BufferExtent &P : Pointers)
      if (Record *R = ByStart.find(P.Address)) {
        __builtin_prefetch(R);
        __builtin_prefetch(&R->Trusted);
      }
  }
  bool UsedTrust = false;
  for (size_t I = 0; I < Pointers.size(); ++I) {
    uint64_t Address = Pointers[I].Address;
    Record *R = MayTrust ? ByStart.find(Address) : nullptr;
    if (R && !R->Freed && isOwn(*R))
      R->Trusted = UsedTrust = true;
    else
      R = Address ? lookUpPart(Address) : nullptr;
    Found[I].Is = R ? Pointee::State::Allocated : Pointee::State::Wild;
    if (R)
      Found[I].Memory = *R;
  }
  return UsedTrust;
}

uint64_t AllocationMap::startAfter(uint64_t Address) {
  std::lock_guard Guard(Lock);
  auto Next = Blocks.upper_bound(Address);
  return Next == Blocks.end() ? 0 : Next->first;
}

bool AllocationMap::driverHas(const Allocation &A) {
  DriverRange Range = allocationAt(A.Start).value_or(DriverRange());
  return Range.Size != 0 &&
         (A.Kind == AllocationKind::Mapped || Range.Id == A.DriverId);
}

bool AllocationMap::markFreed(Allocation &A, const SourceLocation *At,
                              CUstream Stream, bool Held) {
  std::lock_guard Guard(Lock);
  Record *R = current(A);
  if (R && R->FreedAt) {
    A = *R;
    return false;
  }
  A.Freed = true;
  A.FreedAt = At;
  if (!R)
    return true;
  setFreed(*R);
  R->FreedAt = At;
  if (!Held)
    release(*R, Stream);
  else if (Table)
    Table->markFreed(*R, Stream);
  return true;
}

void AllocationMap::markReleased(const Allocation &A, CUstream Stream) {
  std::lock_guard Guard(Lock);
  if (Record *R = current(A))
    release(*R, Stream);
}

void AllocationMap::markReset(const Device &Where, const SourceLocation *At) {
  std::lock_guard Guard(Lock);
  for (auto &[Start, R] : Blocks) {
    // Memory from a pool outlives a reset.
    if (R.Owner != &Where || R.Released || driverHas(R))
      continue;
    if (!R.Freed) {
      R.FreedAt = At;
      R.FreedByReset = true;
    }
    release(R, nullptr);
  }
}

void AllocationMap::erasePooled(uint64_t Begin, uint64_t End) {
  eraseOverlaps(Pooled, Begin, End, [&](Record &Part) {
    if (Table)
      Table->parts().remove(Part.Start, Part.end());
  });
}

void AllocationMap::addPooled(uint64_t Start, uint64_t Size,
                              const SourceLocation *At) {
  std::lock_guard Guard(Lock);
  Record *Block = Size != 0 ? lookUp(Start) : nullptr;
  if (!Block || Block->Freed || Start >= Block->end())
    return;
  // No declaration makes memory beyond the block usable.
  Size = std::min(Size, Block->end() - Start);
  erasePooled(Start, Start + Size);
  Record Part{{.Start = Start,
               .Size = Size,
               .Reserved = Size,
               .Serial = ++Serials,
               .Owner = Block->Owner,
               .AllocatedAt = At,
               .Kind = AllocationKind::Pooled}};
  Part.Block = identityOf(*Block);
  Pooled.emplace(Start, Part);
  if (Table)
    Table->parts().add(Start, Size);
}

void AllocationMap::freePooled(uint64_t Begin, uint64_t End,
                               const SourceLocation *At) {
  std::lock_guard Guard(Lock);
  for (auto It = Pooled.lower_bound(Begin);
       It != Pooled.end() && It->first < End; ++It)
    if (!std::exchange(It->second.Freed, true))
      It->second.FreedAt = At;
  if (Table)
    Table->parts().remove(Begin, End);
}

void AllocationMap::forgetPooled(uint64_t Begin, uint64_t End) {
  std::lock_guard Guard(Lock);
  erasePooled(Begin, End);
}

void AllocationMap::confirmAll() {
  std::lock_guard Guard(Lock);
  for (auto &[Start, R] : Blocks)
    if (!R.Freed && isOwn(R))
      if (std::optional<DriverRange> Range = allocationAt(Start);
          Range && Range->Id != R.DriverId)
        lose(R);
}

std::vector<Allocation> AllocationMap::live() {
  std::lock_guard Guard(Lock);
  std::vector<Allocation> Live;
  for (const auto &[Start, R] : Blocks)
    if (!R.Freed && isOwn(R))
      Live.push_back(R);
  return Live;
}

void AllocationMap::confirmPublished() {
  std::vector<uint64_t> Doubtful;
  for (auto [Start, Id] : Published)
    if (pointerAttribute(Start, CU_POINTER_ATTRIBUTE_BUFFER_ID) != Id)
      Doubtful.push_back(Start);
  for (uint64_t Start : Doubtful)
    lookUp(Start);
}

/// A pointer at a seam may have come from either side, so both must be known.
void AllocationMap::publishNeighbours() {
  while (!Unexplored.empty()) {
    Allocation A =
        *ByStart.find(Unexplored.extract(Unexplored.begin()).value());
    if (allocationAt(A.Start - 1).value_or(DriverRange()).end() == A.Start)
      lookUp(A.Start - 1);
    if (A.Reserved == A.Size &&
        allocationAt(A.end()).value_or(DriverRange()).Start == A.end())
      lookUp(A.end());
  }
}

const AllocationTable *AllocationMap::table(Device &Where) {
  std::lock_guard Guard(Lock);
  if (!Table) {
    Table.emplace();
    for (auto &[Start, R] : Blocks)
      if (!R.Released)
        publish(R);
    for (auto &[Start, Part] : Pooled)
      if (!Part.Freed && lookUpPart(Start) == &Part)
        Table->parts().add(Start, Part.Size);
  }
  if (Probe.mayHaveMissedOne(Where, Published.size()))
    confirmPublished();
  publishNeighbours();
  return Table->update(Where);
}

void AllocationMap::tableUsed(const Device &Where, CUstream Stream) {
  std::lock_guard Guard(Lock);
  Table->parts().launched(Where, Stream);
}
