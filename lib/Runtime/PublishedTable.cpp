//===- PublishedTable.cpp - Allocations as kernels see them ---------------===//

#include "kernproof/Runtime/PublishedTable.h"

#include <algorithm>

using namespace kernproof;

/// Room for about 30,000 small allocations.
static constexpr size_t FirstWords = 1 << 20;

void PublishedTable::add(const Allocation &A, CUstream Stream) {
  for (Retiring &Old : Pending)
    if (!Old.Done && Old.overlaps(A) && A.Owner)
      Old.Done = markPlace(Stream ? Stream : A.Owner->ownStream());
  if (A.Start % AllocationTable::Granule == 0)
    Withheld.emplace(A.Serial, A);
}

bool PublishedTable::tryToList(const Allocation &A) {
  if (std::ranges::any_of(
          Pending, [&](const Retiring &Old) { return Old.overlaps(A); })) {
    BySerial[A.Serial] = {0, !A.Freed};
    return false;
  }
  // A variable may be followed at once by one that the driver does not know.
  bool OwnsEnd = A.Owner && (A.Reserved > A.Size ||
                             A.Size % AllocationTable::Granule != 0);
  AllocationTree::EntryId Entry = Tree.insert(A.Start, A.Size, OwnsEnd);
  if (A.Freed)
    Tree.markFreed(Entry);
  BySerial[A.Serial] = {Entry, !A.Freed};
  return true;
}

void PublishedTable::markFreed(const Allocation &A, CUstream Stream) {
  Parts.remove(A.Start, A.end());
  auto It = BySerial.find(A.Serial);
  if (It == BySerial.end()) {
    if (auto Unused = Withheld.find(A.Serial); Unused != Withheld.end())
      Unused->second.Freed = true;
    return;
  }
  Withheld.erase(A.Serial);
  Listing &Listed = It->second;
  Listed.MayBeInUse = Stream != nullptr;
  AllocationTree::EntryId Entry = Listed.Entry;
  if (!Entry)
    return;
  if (!Stream)
    return Tree.markFreed(Entry);
  Tree.dropShortcuts(Entry);
  // The entry must be on the device before its mark is.
  if (Copies.contains(A.Owner))
    if (const AllocationTable *Table = update(*A.Owner))
      driver().cuMemsetD8Async(addressOf(Table) + Entry * sizeof(uint32_t) +
                                   offsetof(TableEntry, Freed),
                               1, 1, Stream);
  Listed.Freed = markPlace(Stream);
}

void PublishedTable::remove(const Allocation &A, CUstream Stream) {
  Parts.remove(A.Start, A.end());
  Withheld.erase(A.Serial);
  auto Published = BySerial.extract(A.Serial);
  if (!Published)
    return;
  auto [Entry, MayBeInUse, Done] = Published.mapped();
  if (Entry)
    Tree.erase(Entry);
  finishRetiring();
  if (!Done && Stream && MayBeInUse)
    Done = markPlace(Stream);
  if (Done)
    Pending.push_back({A, Entry, Done});
  else if (Entry)
    Tree.clear(Entry);
}

void PublishedTable::removeUnordered(const Allocation &A) {
  if (BySerial.contains(A.Serial))
    Pending.push_back({A});
  remove(A, nullptr);
}

void PublishedTable::finishRetiring() {
  if (Pending.empty())
    return;
  RelaxedCapture Relaxed;
  std::erase_if(Pending, [&](const Retiring &Old) {
    if (!Old.Memory.Owner || Old.Memory.Owner->isAlive()) {
      if (!Old.Done || driver().cuEventQuery(Old.Done) == CUDA_ERROR_NOT_READY)
        return false;
      driver().cuEventDestroy(Old.Done);
    }
    if (Old.Entry)
      Tree.clear(Old.Entry);
    return true;
  });
}

bool PublishedTable::makeRoom(Device &Where, Copy &C) const {
  std::span<const uint32_t> Words = Tree.words();
  if (Words.size() <= C.Words)
    return true;
  // Graphs may hold the old copy's address. To them, all is unknown from now
  // on.
  if (C.Memory)
    Where.fill(C.Memory, 0, AllocationTable::fixedWords() * sizeof(uint32_t));
  size_t Capacity =
      Words.size() <= FirstWords ? FirstWords : Words.size() / 2 * 3;
  CUdeviceptr Memory = Where.allocate(Capacity * sizeof(uint32_t));
  bool Made = Memory && Where.write(Memory, Words.data(), Words.size_bytes());
  C = Made ? Copy{Memory, Capacity, Tree.version()} : Copy{};
  return Made;
}

const AllocationTable *PublishedTable::update(Device &Where) {
  finishRetiring();
  std::erase_if(Withheld,
                [&](const auto &Each) { return tryToList(Each.second); });
  Parts.update();
  Copy &C = Copies[&Where];
  if (!makeRoom(Where, C))
    return nullptr;
  if (C.Version != Tree.version()) {
    RelaxedCapture Relaxed;
    for (auto [Begin, End] : Tree.changesSince(C.Version))
      driver().cuMemcpyAsync(
          C.Memory + Begin * sizeof(uint32_t), addressOf(&Tree.words()[Begin]),
          (End - Begin) * sizeof(uint32_t), Where.ownStream());
    if (driver().cuStreamSynchronize(Where.ownStream()) != CUDA_SUCCESS)
      return nullptr;
    C.Version = Tree.version();
    Tree.reuseCleared();
  }
  return pointerTo<AllocationTable>(C.Memory);
}
