//===- IndexOverflowTest.cpp - Which wraps are overflows ------------------===//

#include "kernproof/Model/IndexOverflow.h"

#include <gtest/gtest.h>

using namespace kernproof;

namespace {

class IndexOverflowTest : public testing::Test {
protected:
  ExprId add(const Expr &E) {
    S.Exprs.push_back(E);
    return S.Exprs.size() - 1;
  }
  ExprId number(int64_t Value) { return add({.Width = 32, .Value = Value}); }
  ExprId apply(Op Kind, ExprId A, ExprId B, bool Signed = false) {
    return add({Kind, static_cast<uint8_t>(Kind == Op::SLT ? 1 : 32), Signed,
                false, A, B});
  }

  /// What is to blame if a byte at \p Index, widened, has \p Offset.
  std::string blame(Op Widening, ExprId Index, int64_t Offset) {
    S.Accesses = {{.Offset = add({Widening, 64, false, false, Index}),
                   .Loop = S.Loops.empty() ? NoId : 0}};
    const auto Wrap = findOverflow(S, {}, {}, 0, Offset);
    return Wrap ? Wrap->describe(S) : "nothing";
  }

  Summary S;
};

TEST_F(IndexOverflowTest, BlamesTheFirstOperation) {
  const ExprId Row = apply(Op::Mul, number(50000), number(50000), true);
  EXPECT_EQ(blame(Op::SExt, apply(Op::Add, Row, number(1), true), -1794967295),
            "the 32-bit multiplication wrapped: 2500000000 became -1794967296");
}

TEST_F(IndexOverflowTest, UnsignedProductReadAsSigned) {
  const ExprId Id = apply(Op::Mul, number(1 << 23), number(256));
  EXPECT_EQ(blame(Op::SExt, Id, INT32_MIN),
            "the 32-bit multiplication wrapped: 2147483648 became -2147483648");
  EXPECT_EQ(blame(Op::ZExt, Id, int64_t{1} << 31), "nothing");
}

TEST_F(IndexOverflowTest, DeliberateWraps) {
  EXPECT_EQ(blame(Op::ZExt, apply(Op::Sub, number(0), number(1)), UINT32_MAX),
            "nothing");
  const ExprId Hash = apply(Op::Mul, number(1 << 20), number(1 << 20 | 1));
  EXPECT_EQ(blame(Op::ZExt, apply(Op::LShr, Hash, number(20)), 1), "nothing");
}

TEST_F(IndexOverflowTest, AfterHalfABillionIterations) {
  const ExprId Step = number(4), Variable = add({Op::Recurrence, 32});
  S.Recurrences = {{"i", 0, number(1), apply(Op::Add, Variable, Step), Step}};
  S.Loops = {{.Continue = apply(Op::SLT, Variable, number(INT32_MAX))}};
  EXPECT_EQ(blame(Op::SExt, Variable, INT32_MIN + 1),
            "the 32-bit addition wrapped: 2147483649 became -2147483647");
}

} // namespace
