//===- EncodingTest.cpp - Summaries as bytes ------------------------------===//

#include "kernproof/Model/Encoding.h"
#include "Mutator.h"
#include "kernproof/Model/LaunchDecider.h"
#include "kernproof/Report/Describe.h"

#include <gtest/gtest.h>

using namespace kernproof;

namespace {

/// for (int i = threadIdx.x; i < n; i += 32) out[i] = 0;
Summary stridedFill() {
  Summary S{.Symbol = "fill", .Name = "fill", .Loc = 0};
  S.Files = {"fill.cu"};
  S.Locations = {{0, 1, 1}, {0, 2, 40, 0}};
  S.Parameters = {{"out", 8}, {"n", 4}};
  S.Scalars = {{"n", 1, 0, 4}};
  S.Buffers = {{.Name = "out"}};
  S.Exprs = {
      {.Kind = Op::Special, .Width = 32},
      {.Kind = Op::Scalar, .Width = 32},
      {.Kind = Op::Recurrence, .Width = 32},
      {.Width = 32, .Value = 32},
      {.Kind = Op::Add, .Width = 32, .NoSignedWrap = true, .A = 2, .B = 3},
      {.Kind = Op::SLT, .Width = 1, .A = 2, .B = 1},
      {.Kind = Op::SExt, .A = 2},
      {.Value = 4},
      {.Kind = Op::Mul, .A = 6, .B = 7},
      {.Width = 1, .Value = -1},
      {.Value = INT64_MIN}};
  S.Loops = {{.Guard = 9, .Continue = 5}};
  S.Recurrences = {{"i", 0, 0, 4, 3}};
  S.Accesses = {{.Kind = Operation::Store,
                 .Buffer = 0,
                 .Offset = 8,
                 .Bytes = 7,
                 .Guard = 5,
                 .Align = 4,
                 .ElementSize = 4,
                 .Loop = 0,
                 .Loc = 1}};
  S.Sites = {{{{0, -8}}}};
  S.Variants = {{VariantKind::Checked, std::string(300, 'v')}};
  return S;
}

TEST(Encoding, RoundTrips) {
  std::string Bytes = encodeSummary(stridedFill()), Error;
  std::optional<Summary> S = decodeSummary(Bytes, Error);
  ASSERT_TRUE(S) << Error;
  EXPECT_EQ(S->Name, "fill");
  EXPECT_EQ(S->Exprs.back().Value, INT64_MIN);
  EXPECT_EQ(S->Sites[0].Parts[0].Delta, -8);
  EXPECT_EQ(S->Loops[0].Parent, NoId);
  EXPECT_EQ(encodeSummary(*S), Bytes);
}

TEST(Encoding, RefusesAnotherVersion) {
  std::string Bytes = encodeSummary(stridedFill()), Error;
  ++Bytes[4];
  EXPECT_FALSE(decodeSummary(Bytes, Error));
  EXPECT_NE(Error.find("another version of Kernproof"), std::string::npos);
}

TEST(Encoding, RefusesEachTruncation) {
  std::string Bytes = encodeSummary(stridedFill()), Error;
  for (size_t Size = 0; Size < Bytes.size(); ++Size)
    EXPECT_FALSE(decodeSummary(Bytes.substr(0, Size), Error)) << Size;
}

TEST(Encoding, NamesADefect) {
  auto DefectOf = [](auto Damage) {
    Summary S = stridedFill();
    Damage(S);
    return verifySummary(S);
  };
  EXPECT_EQ(DefectOf([](Summary &S) { S.Exprs[4].B = 4; }),
            "expression 4 is malformed");
  EXPECT_EQ(DefectOf([](Summary &S) { S.Exprs[8].A = 2; }),
            "expression 8 is malformed");
  EXPECT_EQ(DefectOf([](Summary &S) { S.Scalars[0].Offset = 1; }),
            "scalar 0 is malformed");
  EXPECT_EQ(DefectOf([](Summary &S) { S.Locations[1].InlinedAt = 1; }),
            "location 1 is malformed");
}

/// What the decoder accepts must be safe for the code that runs at a launch.
TEST(Encoding, SurvivesFuzzing) {
  Summary Seed = stridedFill();
  Seed.Variants[0].Symbol = "checked";
  unsigned Accepted = 0;
  fuzz(encodeSummary(Seed), [&](const std::string &Bytes) {
    std::string Error;
    std::optional<Summary> S = decodeSummary(Bytes, Error);
    ASSERT_NE(S.has_value(), !Error.empty());
    if (!S)
      return;
    ++Accepted;
    Launch L{.Block = {32}};
    L.Scalars.resize(S->Scalars.size(), 100);
    L.Buffers.resize(S->argumentBuffers(), {4096, 0, 400});
    LaunchDecider(*S).decide(L);
    for (AccessId Id = 0; Id < S->Accesses.size(); ++Id)
      makeAccessRecord(*S, Id);
  });
  EXPECT_GT(Accepted, 100U);
}

} // namespace
