//===- DescribeTest.cpp - The words of a finding --------------------------===//

#include "kernproof/Report/Describe.h"

#include <gtest/gtest.h>

using namespace kernproof;

namespace {

/// A kernel that reads in[n], through a toolkit header and a helper.
Summary blur() {
  Summary S;
  S.Name = "blur";
  S.Files = {"blur.cu", "/usr/local/cuda/include/cuda_fp16.hpp"};
  S.Locations = {{0, 20, 3}, {0, 14, 12, 0}, {1, 900, 5, 1}};
  S.Loc = 0;
  S.Scalars = {{"unused", 1}, {"n", 2}};
  S.Buffers = {{.Name = "in", .Param = 1}};
  S.Exprs = {{.Value = 4}, {.Kind = Op::Scalar, .Value = 1}};
  S.Accesses = {{.Buffer = 0,
                 .Offset = 1,
                 .Bytes = 0,
                 .Align = 4,
                 .ElementSize = 4,
                 .ElementType = "float",
                 .Loc = 2}};
  return S;
}

TEST(Describe, DistanceFromTheBuffer) {
  Summary S = blur();
  EXPECT_EQ(describeOutOfBounds(S, 0, 4000, 0, 4000),
            "read of in[1000] is 1 element past the end of a buffer of 1000 "
            "floats");
  EXPECT_EQ(describeOutOfBounds(S, 0, -8, 0, 4),
            "read of in[-2] is 2 elements before the start of a buffer of 1 "
            "float");
  EXPECT_EQ(describeOutOfBounds(S, 0, 8, 0, 10),
            "4-byte read of in[2] reaches 2 bytes past the end of a buffer of "
            "10 bytes");
  EXPECT_EQ(describeOutOfBounds(S, 0, 8, -8, 8),
            "read of in[2] is 1 element past the end of a buffer of 4 floats, "
            "which starts at in[-2]");
  EXPECT_EQ(describeMisaligned(S, 0, 6, 0x1006),
            "4-byte read of in at byte 6 is 2 bytes past a multiple of 4");
}

TEST(Describe, Subscripts) {
  Summary S = blur();
  S.Buffers[0] = {.Kind = BufferKind::Static,
                  .Name = "tile",
                  .Size = 4 * 8 * 4,
                  .Extents = {4, 8}};
  EXPECT_EQ(describeElement(S, 0, 33 * 4), "tile[4][1]");
  EXPECT_EQ(describeElement(S, 0, -4), "tile[-1][7]");
  S.Buffers[0] = {.Param = 1};
  EXPECT_EQ(describeElement(S, 0, 8), "element 2 of argument 2");
}

TEST(Describe, FindingsStandInTheUsersCode) {
  Finding F = makeFinding(blur(), 2, FindingKind::OutOfBounds, "");
  EXPECT_EQ(F.Loc, (SourceLocation{"blur.cu", 14, 12}));
  EXPECT_EQ(F.Notes,
            (std::vector<Note>{{{"blur.cu", 20, 3}, "called from here"}}));
  EXPECT_FALSE(isSystemHeader("/home/ada/cuda/include/kernels.cuh"));
  EXPECT_FALSE(isSystemHeader("/home/ada/app/include/cuda_helpers.h"));
  EXPECT_TRUE(isSystemHeader("/home/ada/toolkit/include/cuda_runtime.h"));
}

TEST(Describe, WithoutLinesTheFlagsAreNamed) {
  Finding F = makeFinding(Summary(), NoId, FindingKind::OutOfBounds, "");
  ASSERT_EQ(F.Notes.size(), 1U);
  EXPECT_NE(F.Notes[0].Message.find("-gline-tables-only"), std::string::npos);
}

TEST(Describe, LaunchShowsTheScalarsThatMatter) {
  EXPECT_EQ(describeLaunch(blur(), {{4}, {256}, 0, {7, 1000}}, 0),
            "<<<4, 256>>> and n = 1000");
  EXPECT_EQ(describeGeometry({4, 2}, {8, 1, 2}, 64),
            "<<<(4,2), (8,1,2), 64>>>");
}

} // namespace
