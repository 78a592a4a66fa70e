//===- WarpCostTest.cpp - The cost rules against the hardware -------------===//

#include "kernproof/Model/WarpCost.h"
#include "kernproof/Model/MachineAccess.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <sstream>

using namespace kernproof;

namespace {

WarpRequest strided(uint64_t Stride, uint64_t Start = 0) {
  WarpRequest W;
  for (uint32_t Lane = 0; Lane < WarpLanes; ++Lane)
    W.set(Lane, Start + Lane * Stride);
  return W;
}

TEST(WarpCost, MatchesEveryMeasuredRow) {
  std::ifstream Table(MEASURED_COSTS);
  std::string Row;
  std::getline(Table, Row);
  unsigned Rows = 0;
  for (; std::getline(Table, Row); ++Rows) {
    SCOPED_TRACE(Row);
    std::ranges::replace(Row, ',', ' ');
    std::istringstream Cells(Row);
    std::string Cell;
    uint32_t Bytes = 0;
    uint32_t GlobalLoad = 0;
    uint32_t GlobalStore = 0;
    uint32_t SharedLoad = 0;
    uint32_t SharedStore = 0;
    Cells >> Cell >> Bytes >> GlobalLoad >> GlobalStore >> SharedLoad >>
        SharedStore;
    WarpRequest W;
    for (uint32_t Lane = 0; Cells >> Cell; ++Lane)
      if (Cell != "-")
        W.set(Lane, std::stoull(Cell));

    EXPECT_EQ(globalCost(W, Bytes).Actual, GlobalLoad);
    EXPECT_EQ(globalCost(W, Bytes).Actual, GlobalStore);
    EXPECT_EQ(sharedCost(W, Bytes, true).Actual, SharedLoad);
    EXPECT_EQ(sharedCost(W, Bytes, false).Actual, SharedStore);
  }
  EXPECT_EQ(Rows, 200U);
}

TEST(WarpCost, IdealPacksDistinctElements) {
  EXPECT_EQ(globalCost(strided(4), 4), (WarpCost{4, 4}));
  EXPECT_EQ(globalCost(strided(4, 4), 4), (WarpCost{5, 4}));
  EXPECT_EQ(globalCost(strided(4096), 4), (WarpCost{32, 4}));
  EXPECT_EQ(globalCost(strided(0), 4), (WarpCost{1, 1}));
}

TEST(WarpCost, IdealServesEachGroupOnce) {
  EXPECT_EQ(sharedCost(strided(128), 4, true), (WarpCost{32, 1}));
  EXPECT_EQ(sharedCost(strided(16), 16, true), (WarpCost{4, 4}));
  EXPECT_EQ(sharedCost(strided(0), 16, true), (WarpCost{2, 2}));
}

TEST(WarpCost, NoLanesCostNothing) {
  EXPECT_EQ(globalCost(WarpRequest(), 4), WarpCost());
  EXPECT_EQ(sharedCost(WarpRequest(), 8, true), WarpCost());
}

using Pieces = std::vector<Piece>;

TEST(MachineAccess, SplitsByAlignmentAndKind) {
  EXPECT_EQ(splitAccess({0, 16}, 16, false), (Pieces{{0, 16}}));
  EXPECT_EQ(splitAccess({0, 16}, 16, true), (Pieces{{0, 8}, {8, 8}}));
  EXPECT_EQ(splitAccess({4, 8}, 4, false), (Pieces{{4, 4}, {8, 4}}));
  EXPECT_EQ(splitAccess({0, 12}, 16, false), (Pieces{{0, 8}, {8, 4}}));
}

TEST(MachineAccess, MergesLikePtxas) {
  Pieces Three{{8, 4, 0}, {0, 4, 1}, {4, 4, 2}};
  EXPECT_EQ(mergeNeighbours(Three, 16, true), (Pieces{{0, 16, 0}}));
  EXPECT_EQ(mergeNeighbours(Three, 16, false), (Pieces{{0, 8, 1}, {8, 4, 0}}));
  EXPECT_EQ(mergeNeighbours(Three, 8, true), (Pieces{{0, 8, 1}, {8, 4, 0}}));
  EXPECT_EQ(mergeNeighbours(Three, 4, true).size(), 3U);
  EXPECT_EQ(mergeNeighbours({{-8, 8}, {-16, 8}}, 16, false),
            (Pieces{{-16, 16}}));

  for (const Pieces &Apart : {Pieces{{4, 4}, {8, 4}}, Pieces{{0, 2}, {2, 2}}})
    EXPECT_EQ(mergeNeighbours(Apart, 16, true), Apart);
}

} // namespace
