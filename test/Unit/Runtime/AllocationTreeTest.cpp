//===- AllocationTreeTest.cpp - The table that kernels search -------------===//

#include "kernproof/Runtime/AllocationTree.h"
#include "kernproof/Runtime/AddressIndex.h"
#include "kernproof/Runtime/Padding.h"

#include <algorithm>
#include <gtest/gtest.h>
#include <map>
#include <random>

using namespace kernproof;

namespace {

constexpr uint64_t Base = 0x7F3FF0000000, MiB = 1 << 20;

/// Also keeps a second copy up to date from the changes alone.
TEST(AllocationTree, AgreesWithAnOrderedMap) {
  std::mt19937_64 Random(1);
  AllocationTree Tree;
  std::map<uint64_t, AllocationTree::EntryId> Live;
  std::vector<uint32_t> Copy;
  uint64_t Version = 0;
  auto EndOf = [&](auto It) { return It->first + Tree.entry(It->second).Size; };
  for (int Step = 0; Step < 3000; ++Step) {
    uint64_t Start = Base + Random() % (512 * MiB) / 256 * 256;
    uint64_t Size = 1 + Random() % (uint64_t{2} << Random() % 25);
    for (auto It = Live.begin(); It != Live.end();) {
      if (It->first > Start + Size || EndOf(It) < Start) {
        ++It;
        continue;
      }
      Tree.erase(It->second);
      ASSERT_EQ(Tree.entryAt(It->first), 0U);
      ASSERT_EQ(Tree.entryAt(EndOf(It)), 0U);
      for (const ShortcutArray &Array :
           {AllocationTable::Fine, AllocationTable::Coarse})
        for (uint64_t Address : {It->first, EndOf(It) - 1})
          ASSERT_NE(Tree.shortcut(Array, Address).Start, It->first);
      Tree.clear(It->second);
      It = Live.erase(It);
    }
    Live[Start] = Tree.insert(Start, Size, /*OwnsEnd=*/true);
    if (Step % 100 != 0)
      continue;
    for (auto It = Live.begin(); It != Live.end(); ++It)
      for (uint64_t Address :
           {It->first, (It->first + EndOf(It)) / 2, EndOf(It)})
        ASSERT_EQ(Tree.entryAt(Address), It->second);
    Copy.resize(Tree.words().size());
    for (auto [Begin, End] : Tree.changesSince(Version))
      std::copy_n(&Tree.words()[Begin], End - Begin, &Copy[Begin]);
    Version = Tree.version();
    Tree.reuseCleared();
    ASSERT_TRUE(std::ranges::equal(Copy, Tree.words()));
  }
}

TEST(AllocationTree, AnEntryIsZeroOnTheDeviceBeforeItsReuse) {
  AllocationTree Tree;
  auto First = Tree.insert(Base, 100, /*OwnsEnd=*/true);
  Tree.erase(First);
  Tree.clear(First);
  EXPECT_EQ(Tree.entry(First).Start, 0U);
  EXPECT_NE(Tree.insert(Base, 200, /*OwnsEnd=*/true), First);
  Tree.reuseCleared();
  EXPECT_EQ(Tree.insert(Base + MiB, 200, /*OwnsEnd=*/true), First);
}

TEST(AllocationTree, NeighboursShareASeamWhileTheyLive) {
  AllocationTree Tree;
  auto Lower = Tree.insert(Base, MiB, /*OwnsEnd=*/false);
  auto Upper = Tree.insert(Base + MiB, 2 * MiB, /*OwnsEnd=*/false);
  EXPECT_EQ(Tree.entry(Upper).Below, MiB / 256);
  EXPECT_EQ(Tree.entry(Lower).Above, 2 * MiB / 256);
  EXPECT_EQ(Tree.shortcut(AllocationTable::Fine, Base + MiB).Below, MiB / 256);
  Tree.markFreed(Lower);
  EXPECT_EQ(Tree.shortcut(AllocationTable::Coarse, Base).Start, 0U);
  EXPECT_EQ(Tree.shortcut(AllocationTable::Coarse, Base + MiB).Below, 0U);
  EXPECT_EQ(Tree.entry(Upper).Below, 0U);
}

TEST(AddressIndex, KeepsWhatIsNotRemoved) {
  AddressIndex<int> Index;
  int Value = 0;
  for (uint64_t Count = 1; Count <= 5000; ++Count) {
    Index.set(Count * 512, &Value);
    if (Count % 3 != 0)
      Index.set(Count * 512, nullptr);
  }
  for (uint64_t Count = 0; Count <= 5001; ++Count)
    ASSERT_EQ(Index.find(Count * 512) != nullptr,
              Count % 3 == 0 && Count % 5001 != 0);
}

TEST(Padding, StaysWithinItsAllowance) {
  for (uint64_t Size : {1UL, 1024UL, 32768UL, 65536UL, MiB, 4 * MiB, 5 * MiB}) {
    Padding Gaps;
    int64_t Growth = 0;
    for (int Count = 0; Count < 20000; ++Count)
      Growth +=
          Padding::footprint(Gaps.reserve(Size)) - Padding::footprint(Size);
    EXPECT_LE(Growth, 20000 * Padding::AllowanceEach + Padding::FirstAllowance)
        << Size;
    EXPECT_GT(Padding().reserve(Size), Size) << Size;
  }
}

} // namespace
