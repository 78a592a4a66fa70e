//===- FindAllocation.cpp - The bounds of a loaded pointer ----------------===//

#include "Faults.h"

using namespace kernproof;

void __kernproof_note_unknown(FaultLog *Log, uint32_t LaunchId, uint32_t Buffer,
                              uint64_t Address) {
  postOnce(Log, LaunchId, UnknownPointerSite | (Buffer & ~ToolSite), 0,
           Address);
}

void __kernproof_find(const AllocationTable *Table, uint64_t Address,
                      PointerBounds *Found) {
  using Tree = AllocationTable;
  const auto *Words = reinterpret_cast<const uint32_t *>(Table);
  uint32_t Slot = *global(Words + Tree::slotOf(Address, 0));
#pragma unroll
  for (unsigned Level = 1; Level < Tree::Levels; ++Level)
    if ((Slot & Tree::NodeFlag) != 0)
      Slot = *global(Words +
                     (Slot - Tree::NodeFlag + Tree::slotOf(Address, Level)));

  // An empty slot reads the start of the root as an entry, which is harmless.
  const auto *Entry =
      global(reinterpret_cast<const TableEntry *>(Words + Slot));
  uint64_t Offset = Address - Entry->Start, Size = Entry->Size;
  uint64_t Below = Entry->Below, Above = Entry->Above;
  uint64_t Limit = Size + Entry->OwnsEnd;
  bool Freed = Entry->Freed != 0;

  if (Slot == 0 || Offset >= Limit) [[unlikely]] {
    *Found = Address < Tree::NullPage
                 ? PointerBounds{static_cast<int64_t>(Address), 0}
                 : Unbounded;
    return;
  }
  Above = Size - Offset <= Tree::SeamBytes ? Above * Tree::Granule : 0;
  Below = Offset == 0 ? Below * Tree::Granule : 0;
  // Of a freed allocation, only a live neighbour below it remains.
  *Found = {static_cast<int64_t>(Offset + Below),
            Below + (Freed ? 0 : Size + Above)};
}
