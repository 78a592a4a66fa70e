//===- FindAllocation.cpp - The bounds of a loaded pointer ----------------===//

#include "Heap.h"

using namespace kernproof;

void __kernproof_note_unknown(FaultLog *Log, uint32_t LaunchId, uint32_t Buffer,
                              uint64_t Address) {
  bool IsGlobal = __nvvm_isspacep_global(reinterpret_cast<void *>(Address));
  postOnce(Log, LaunchId, UnknownPointerSite | (Buffer & ~ToolSite), 0,
           IsGlobal ? Address : 0);
}

void __kernproof_note_call(FaultLog *Log, uint32_t LaunchId, uint32_t Site) {
  postOnce(Log, LaunchId, Site, 0, 0);
}

/// Once for each kernel and buffer.
[[gnu::always_inline]] static void noteSuspect(FaultLog *Log, uint32_t LaunchId,
                                               uint32_t Buffer,
                                               uint64_t Address) {
  uint32_t Index =
      ((LaunchId >> LaunchSerialBits) * 11 + Buffer) % SuspectSlots;
  if (*global(&Log->HasSuspect[Index]) != 0)
    return;
  auto *Note = global(&(*global(&Log->Mailbox))->Suspects[Index]);
  Note->Address = Address;
  Note->LaunchId = LaunchId;
  Note->Buffer = Buffer;
  publish(&Log->HasSuspect[Index]);
}

[[gnu::always_inline]] static PointerBounds
find(const AllocationTable *Table, FaultLog *Log, uint32_t LaunchId,
     uint32_t Buffer, uint64_t Address) {
  using Tree = AllocationTable;
  const auto *Words = reinterpret_cast<const uint32_t *>(Table);
  // Each is read as one vector, and neither waits for the other.
  auto Read = [&](ShortcutArray Array) {
    using Pair = uint64_t __attribute__((vector_size(sizeof(Shortcut))));
    const auto *Place =
        reinterpret_cast<const Pair *>(Words + Array.wordOf(Address));
    return __builtin_bit_cast(Shortcut, Pair(*global(Place)));
  };
  auto Holds = [&](const Shortcut &S) -> int {
    uint64_t Offset = Address - S.Start;
    // The last bytes of an allocation may be a seam.
    return (Offset == 0) |
           ((Offset < S.Size) & (Offset + Tree::SeamBytes < S.Size));
  };
  Shortcut Fine = Read(Tree::Fine), Coarse = Read(Tree::Coarse);
  if (Holds(Fine) | Holds(Coarse)) [[likely]] {
    Shortcut Quick = Holds(Fine) ? Fine : Coarse;
    uint64_t Below = Address == Quick.Start ? Quick.Below * Tree::Granule : 0;
    return {static_cast<int64_t>(Address - Quick.Start + Below),
            Below + Quick.Size};
  }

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
    if (Address < Tree::NullPage)
      return {static_cast<int64_t>(Address), 0};
    if (HeapBlock Block = findBlock(*global(&Log->Heap), Address); Block.Key)
      return {static_cast<int64_t>(Address - Block.start()),
              Block.isFreed() ? 0 : Block.Size};
    noteSuspect(Log, LaunchId, Buffer, Address);
    return Unbounded;
  }
  Above = Size - Offset <= Tree::SeamBytes ? Above * Tree::Granule : 0;
  Below = Offset == 0 ? Below * Tree::Granule : 0;
  // Of a freed allocation, only a live neighbour below it remains.
  return {static_cast<int64_t>(Offset + Below),
          Below + (Freed ? 0 : Size + Above)};
}

[[gnu::noinline]] BoundsVector
__kernproof_find(const AllocationTable *Table, FaultLog *Log, uint32_t LaunchId,
                 uint32_t Buffer, uint64_t Address) {
  return __builtin_bit_cast(BoundsVector,
                            find(Table, Log, LaunchId, Buffer, Address));
}
