//===- AllocationTree.cpp - The host's copy of the table ------------------===//

#include "kernproof/Runtime/AllocationTree.h"

#include <algorithm>
#include <cstring>

using namespace kernproof;
using Table = AllocationTable;

static constexpr uint32_t EntryWords = sizeof(TableEntry) / sizeof(uint32_t);
static constexpr size_t MaxChanges = 4096;
/// One more copy costs about as much as copying this many more words.
static constexpr uint32_t WordsPerCopy = 8192;

AllocationTree::AllocationTree() : Words(Table::fixedWords()) {}

uint32_t AllocationTree::append(uint32_t Count) {
  Words.resize(Words.size() + Count);
  return Words.size() - Count;
}

void AllocationTree::changed(Range Changed) {
  if (Changes.size() == MaxChanges) {
    Forgotten += Changes.size();
    Changes.clear();
  }
  Changes.push_back(Changed);
}

TableEntry AllocationTree::entry(EntryId Id) const {
  TableEntry Entry{};
  std::memcpy(&Entry, &Words[Id], sizeof Entry);
  return Entry;
}

void AllocationTree::store(EntryId Id, const TableEntry &Entry) {
  std::memcpy(&Words[Id], &Entry, sizeof Entry);
  changed({Id, Id + EntryWords});
  // Only a pointer to the start uses what is below.
  for (const ShortcutArray &Array : {Table::Fine, Table::Coarse})
    if (Shortcut Quick = shortcut(Array, Entry.Start);
        Quick.Start == Entry.Start && Quick.Below != Entry.Below)
      replaceShortcuts(Array, Entry.Start, 1, Entry.Start,
                       {Quick.Start, Quick.Size, Entry.Below});
}

Shortcut AllocationTree::shortcut(const ShortcutArray &Array,
                                  uint64_t Address) const {
  Shortcut Quick{};
  std::memcpy(&Quick, &Words[Array.wordOf(Address)], sizeof Quick);
  return Quick;
}

/// Among the shortcuts for \p Bytes from \p Begin, sets those that start at \p
/// Old.
void AllocationTree::replaceShortcuts(const ShortcutArray &Array,
                                      uint64_t Begin, uint64_t Bytes,
                                      uint64_t Old, const Shortcut &New) {
  Range Changed{UINT32_MAX, 0};
  for (uint64_t Unit = Begin >> Array.Shift;
       Unit << Array.Shift < Begin + Bytes; ++Unit) {
    if (shortcut(Array, Unit << Array.Shift).Start != Old)
      continue;
    uint32_t Word = Array.wordOf(Unit << Array.Shift);
    std::memcpy(&Words[Word], &New, sizeof New);
    Changed = {std::min(Changed.Begin, Word),
               std::max(Changed.End, Word + ShortcutArray::EntryWords)};
  }
  if (Changed.End != 0)
    changed(Changed);
}

/// The same, for all that may stand for \p Entry.
void AllocationTree::replaceShortcuts(const TableEntry &Entry, uint64_t Old,
                                      const Shortcut &New) {
  bool IsSmall = Entry.Size <= Table::Fine.LargestAllocation;
  if (Entry.Size <= UINT32_MAX)
    replaceShortcuts(Table::Fine, Entry.Start, IsSmall ? Entry.Size : 1, Old,
                     New);
  if (!IsSmall && Entry.Size <= Table::Coarse.LargestAllocation)
    replaceShortcuts(Table::Coarse, Entry.Start, Entry.Size, Old, New);
}

void AllocationTree::dropShortcuts(EntryId Id) {
  TableEntry Entry = entry(Id);
  replaceShortcuts(Entry, Entry.Start, {});
}

void AllocationTree::addPart(uint64_t Start, uint64_t Size, uint64_t Below) {
  TableEntry Part{.Start = Start, .Size = Size};
  if (EntryId Block = entryAt(Start))
    replaceShortcuts(Part, entry(Block).Start, {});
  auto Granules =
      static_cast<uint32_t>((Below + Table::Granule - 1) / Table::Granule);
  replaceShortcuts(Part, 0, {Start, static_cast<uint32_t>(Size), Granules});
}

void AllocationTree::dropPart(uint64_t Start, uint64_t Size) {
  replaceShortcuts({.Start = Start, .Size = Size}, Start, {});
}

AllocationTree::EntryId AllocationTree::entryAt(uint64_t Address) const {
  uint32_t Slot = Table::NodeFlag;
  for (unsigned Level = 0; Slot & Table::NodeFlag; ++Level)
    Slot = Words[Slot - Table::NodeFlag + Table::slotOf(Address, Level)];
  return Slot;
}

/// Sets the slots for [Begin, End), which lies within \p Node.
void AllocationTree::fill(uint32_t Node, unsigned Level, uint64_t Begin,
                          uint64_t End, uint32_t Value) {
  uint64_t Span = uint64_t{1} << Table::shift(Level);
  Range Changed{UINT32_MAX, 0};
  for (uint64_t From = Begin, To = 0; From < End; From = To) {
    To = std::min(End, (From / Span + 1) * Span);
    uint32_t Index = Node + Table::slotOf(From, Level), Slot = Words[Index];
    if (!(Slot & Table::NodeFlag)) {
      Slot = To - From == Span
                 ? Value
                 : append(Table::slots(Level + 1)) | Table::NodeFlag;
      Words[Index] = Slot;
      Changed = {std::min(Changed.Begin, Index), Index + 1};
    }
    if (Slot & Table::NodeFlag)
      fill(Slot - Table::NodeFlag, Level + 1, From, To, Value);
  }
  if (Changed.End != 0)
    changed(Changed);
}

void AllocationTree::claim(const TableEntry &Entry, uint32_t Value) {
  uint64_t Granules =
      (Entry.Size + Entry.OwnsEnd + Table::Granule - 1) / Table::Granule;
  fill(0, 0, Entry.Start, Entry.Start + Granules * Table::Granule, Value);
}

/// Tells the neighbours that touch an allocation whether they may use it, and
/// the allocation whether it may use them.
void AllocationTree::setSeams(EntryId Id, bool Visible) {
  auto Join = [&](EntryId LowerId, EntryId UpperId) {
    if (!LowerId || !UpperId || LowerId == UpperId)
      return;
    TableEntry Lower = entry(LowerId), Upper = entry(UpperId);
    if (Lower.Start + Lower.Size != Upper.Start)
      return;
    auto Granules = [&](EntryId Of, const TableEntry &Entry) -> uint32_t {
      bool Usable = !Entry.Freed && (Of != Id || Visible);
      return Usable ? (Entry.Size + Table::Granule - 1) / Table::Granule : 0;
    };
    Upper.Below = Granules(LowerId, Lower);
    Lower.Above = Granules(UpperId, Upper);
    store(LowerId, Lower);
    store(UpperId, Upper);
  };
  TableEntry Entry = entry(Id);
  Join(entryAt(Entry.Start - 1), Id);
  Join(Id, entryAt(Entry.Start + Entry.Size));
}

AllocationTree::EntryId AllocationTree::insert(uint64_t Start, uint64_t Size,
                                               bool OwnsEnd) {
  if (FreeEntries.empty())
    FreeEntries.push_back(append(EntryWords));
  EntryId Id = FreeEntries.back();
  FreeEntries.pop_back();
  TableEntry Entry{.Start = Start, .Size = Size, .OwnsEnd = OwnsEnd};
  store(Id, Entry);
  claim(Entry, Id);
  // A kernel may be reading the shortcut of a live allocation, so that one
  // stays.
  replaceShortcuts(Entry, 0, {Start, static_cast<uint32_t>(Size)});
  setSeams(Id, true);
  return Id;
}

void AllocationTree::markFreed(EntryId Id) {
  dropShortcuts(Id);
  TableEntry Entry = entry(Id);
  Entry.Freed = 1;
  store(Id, Entry);
  setSeams(Id, false);
}

void AllocationTree::erase(EntryId Id) {
  dropShortcuts(Id);
  setSeams(Id, false);
  claim(entry(Id), 0);
}

void AllocationTree::clear(EntryId Id) {
  std::fill_n(&Words[Id], EntryWords, 0);
  changed({Id, Id + EntryWords});
  Cleared.push_back(Id);
}

void AllocationTree::reuseCleared() {
  FreeEntries.insert(FreeEntries.end(), Cleared.begin(), Cleared.end());
  Cleared.clear();
}

std::vector<AllocationTree::Range>
AllocationTree::changesSince(uint64_t Version) const {
  if (Version < Forgotten)
    return {{0, static_cast<uint32_t>(Words.size())}};
  std::vector<Range> Sorted(Changes.begin() + (Version - Forgotten),
                            Changes.end());
  std::ranges::sort(Sorted, {}, &Range::Begin);
  std::vector<Range> Merged;
  for (Range R : Sorted)
    if (!Merged.empty() && R.Begin <= Merged.back().End + WordsPerCopy)
      Merged.back().End = std::max(Merged.back().End, R.End);
    else
      Merged.push_back(R);
  return Merged;
}
