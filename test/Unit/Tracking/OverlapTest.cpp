//===- OverlapTest.cpp - The overlap search against enumeration -----------===//

#include "kernproof/Model/Overlap.h"

#include <gtest/gtest.h>
#include <random>

using namespace kernproof;

namespace {

constexpr AtomId ThreadX = 0, ThreadY = 1, BlockX = 3, BlockY = 4, Count = 6;

LinearForm sum(std::initializer_list<std::pair<AtomId, int64_t>> Terms) {
  LinearForm Form;
  for (auto [Atom, Factor] : Terms)
    Form = Form + LinearForm::of(Atom) * Factor;
  return Form;
}

/// Calls \p Visit with the thread, the block and the offset of each run.
template <typename Function>
void enumerate(const Footprint &F, Function Visit) {
  int64_t V[7] = {};
  const auto ValueOf = [&](const LinearForm &Form) {
    int64_t Value = Form.constant();
    for (unsigned I = 0; I != Form.size(); ++I)
      Value += Form.factor(I) * V[Form.atom(I)];
    return Value;
  };
  for (V[ThreadX] = 0; V[ThreadX] <= F.Atoms[ThreadX].Hi; ++V[ThreadX])
    for (V[BlockX] = 0; V[BlockX] <= F.Atoms[BlockX].Hi; ++V[BlockX])
      for (V[Count] = 0; V[Count] <= F.Atoms[Count].Hi; ++V[Count])
        if (ValueOf(F.Facts[0].Sum) <= F.Facts[0].Within.Hi)
          Visit(V[ThreadX], V[BlockX], ValueOf(F.Offset));
}

TEST(Overlap, AgreesWithEnumeration) {
  std::mt19937 Random(11);
  const auto Below = [&](int N) { return static_cast<int64_t>(Random() % N); };
  unsigned Disjoint = 0;
  for (unsigned Round = 0; Round != 1500; ++Round) {
    const auto Draw = [&] {
      Footprint F;
      F.Atoms = {{0, 3}, {}, {}, {0, 2}, {}, {}, {0, Below(3)}};
      F.Offset = sum({{ThreadX, Below(9) - 2},
                      {BlockX, Below(40) - 8},
                      {Count, Below(60)}}) +
                 Below(8);
      F.Bytes = 1 + Below(3);
      F.Facts = {{sum({{ThreadX, 1}, {BlockX, 4}}), {0, Below(12)}}};
      return F;
    };
    const Footprint A = Draw(), B = Round % 2 ? A : Draw();
    const auto Among = static_cast<Pairs>(Below(3));
    bool Meet = false;
    enumerate(A, [&](int64_t Thread, int64_t Block, int64_t At) {
      enumerate(
          B, [&](int64_t OtherThread, int64_t OtherBlock, int64_t OtherAt) {
            Meet |= At < OtherAt + B.Bytes && OtherAt < At + A.Bytes &&
                    (Block != OtherBlock ? Among != Pairs::SameBlock
                                         : Among != Pairs::DifferentBlocks &&
                                               Thread != OtherThread);
          });
    });
    int64_t Steps = 1000;
    ASSERT_EQ(mayOverlap(A, B, 0, Among, Steps), Meet) << "round " << Round;
    Disjoint += !Meet;
  }
  EXPECT_GT(Disjoint, 300U);
}

TEST(Overlap, AMatrixOfAnySizeTakesAFewSteps) {
  constexpr int64_t Width = 50'001;
  const LinearForm Column = sum({{ThreadX, 1}, {BlockX, 32}});
  Footprint F;
  F.Atoms = {{0, 31}, {0, 7}, {}, {0, Width / 32}, {0, 9999}, {}};
  F.Offset = (sum({{ThreadY, Width}, {BlockY, 8 * Width}}) + Column) * 4;
  F.Bytes = 4;
  int64_t Steps = 1000;
  EXPECT_TRUE(mayOverlap(F, F, 0, Pairs::All, Steps));
  F.Facts = {{Column, {0, Width - 1}}};
  Steps = 1000;
  EXPECT_FALSE(mayOverlap(F, F, 0, Pairs::All, Steps));
  EXPECT_GT(Steps, 950);
}

} // namespace
