//===- PublishedTable.cpp - Allocations as kernels see them ---------------===//

#include "kernproof/Runtime/PublishedTable.h"

#include <algorithm>
#include <utility>

using namespace kernproof;

/// Room for about 30,000 small allocations.
static constexpr size_t FirstWords = 1 << 20;

void PublishedTable::add(const Allocation &A) {
  if (A.Start % AllocationTable::Granule != 0)
    return;
  auto Overlaps = [&](const Retiring &Old) {
    return Old.Memory.holds(A.Start) || A.holds(Old.Memory.Start);
  };
  // A variable may be followed at once by one that the driver does not know.
  bool OwnsEnd = A.Owner && (A.Reserved > A.Size ||
                             A.Size % AllocationTable::Granule != 0);
  if (std::ranges::any_of(Pending, Overlaps))
    Withheld.emplace(A.Serial, A);
  else
    BySerial[A.Serial] = {Tree.insert(A.Start, A.Size, OwnsEnd),
                          Tree.version()};
}

void PublishedTable::markFreed(const Allocation &A, CUstream Stream) {
  Parts.remove(A.Start, A.end());
  Withheld.erase(A.Serial);
  auto It = BySerial.find(A.Serial);
  if (It == BySerial.end())
    return;
  AllocationTree::EntryId Entry = It->second.Entry;
  if (!Stream || It->second.Since > Given) {
    It->second.Since = UINT64_MAX;
    return Tree.markFreed(Entry);
  }
  Tree.dropShortcuts(Entry);
  // The entry must be on the device before its mark is.
  if (Copies.contains(A.Owner))
    if (const AllocationTable *Table = update(*A.Owner))
      driver().cuMemsetD8Async(addressOf(Table) + Entry * sizeof(uint32_t) +
                                   offsetof(TableEntry, Freed),
                               1, 1, Stream);
}

void PublishedTable::remove(const Allocation &A, CUstream Stream) {
  Parts.remove(A.Start, A.end());
  Withheld.erase(A.Serial);
  auto Published = BySerial.extract(A.Serial);
  if (!Published)
    return;
  auto [Entry, Since] = Published.mapped();
  Tree.erase(Entry);
  finishRetiring();
  if (CUevent Done = Stream && Since <= Given ? markPlace(Stream) : nullptr)
    Pending.push_back({A, Entry, Done});
  else
    Tree.recycle(Entry);
}

void PublishedTable::finishRetiring() {
  if (Pending.empty())
    return;
  RelaxedCapture Relaxed;
  size_t Finished = std::erase_if(Pending, [&](const Retiring &Old) {
    if (!Old.Memory.Owner || Old.Memory.Owner->isAlive()) {
      if (driver().cuEventQuery(Old.Done) == CUDA_ERROR_NOT_READY)
        return false;
      driver().cuEventDestroy(Old.Done);
    }
    Tree.recycle(Old.Entry);
    return true;
  });
  if (Finished != 0)
    for (const auto &[Serial, A] : std::exchange(Withheld, {}))
      add(A);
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
  Given = Tree.version();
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
  }
  return pointerTo<AllocationTable>(C.Memory);
}
