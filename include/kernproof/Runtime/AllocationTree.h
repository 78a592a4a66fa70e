//===- AllocationTree.h - The host's copy of the table ----------*- C++ -*-===//

#ifndef KERNPROOF_RUNTIME_ALLOCATIONTREE_H
#define KERNPROOF_RUNTIME_ALLOCATIONTREE_H

#include "kernproof/Model/DeviceState.h"

#include <optional>
#include <span>
#include <vector>

namespace kernproof {

/// Builds the words of an AllocationTable, and knows which have changed.
class AllocationTree {
public:
  /// The index of an entry's first word.
  using EntryId = uint32_t;
  struct Range {
    uint32_t Begin, End;
  };

  AllocationTree();

  /// \p Start is a multiple of the granule, and the allocation overlaps no
  /// other. It \p OwnsEnd if nothing can start at its end.
  EntryId insert(uint64_t Start, uint64_t Size, bool OwnsEnd);
  void markFreed(EntryId Id);
  /// Makes each look-up of the allocation read its entry.
  void dropShortcuts(EntryId Id);
  /// Makes the allocation's addresses unknown. The entry stays taken.
  void erase(EntryId Id);
  /// Zeroes an entry that has been erased.
  void clear(EntryId Id);
  /// The device has those zeros, so the entries may be used again. Any earlier,
  /// a running kernel could follow a new slot to the entry's old contents.
  void reuseCleared();

  /// Gives a part of an allocation shortcuts, in place of the allocation's. A
  /// pointer to its start may also use \p Below bytes before it.
  void addPart(uint64_t Start, uint64_t Size, uint64_t Below);
  void dropPart(uint64_t Start, uint64_t Size);

  /// 0 if no allocation has a claim on \p Address.
  EntryId entryAt(uint64_t Address) const;
  TableEntry entry(EntryId Id) const;
  Shortcut shortcut(const ShortcutArray &Array, uint64_t Address) const;

  std::span<const uint32_t> words() const { return Words; }
  /// Grows with each change.
  uint64_t version() const { return Forgotten + Changes.size(); }
  /// A few ranges that hold each word that changed after \p Version.
  std::vector<Range> changesSince(uint64_t Version) const;

private:
  uint32_t append(uint32_t Count);
  void store(EntryId Id, const TableEntry &Entry);
  void replaceShortcuts(const ShortcutArray &Array, uint64_t Begin,
                        uint64_t Bytes, uint64_t Old, const Shortcut &New);
  void replaceShortcuts(const TableEntry &Entry, uint64_t Old,
                        const Shortcut &New);
  void changed(Range Changed);
  void claim(const TableEntry &Entry, uint32_t Value);
  void fill(uint32_t Node, unsigned Level, uint64_t Begin, uint64_t End,
            uint32_t Value);
  void setSeams(EntryId Id, bool Visible);

  std::vector<uint32_t> Words;
  std::vector<EntryId> FreeEntries, Cleared;
  std::vector<Range> Changes;
  uint64_t Forgotten = 0; ///< How many changes came before those in Changes.
};

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_ALLOCATIONTREE_H
