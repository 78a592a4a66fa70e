//===- ReportTest.cpp - Merging, storing and showing reports --------------===//

#include "kernproof/Report/Baseline.h"
#include "kernproof/Report/ExitPolicy.h"
#include "kernproof/Report/ReportFile.h"
#include "kernproof/Report/TextWriter.h"

#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sys/resource.h>

using namespace kernproof;
namespace fs = std::filesystem;

namespace {

AccessRecord measured(const char *Buffer, uint64_t Cost, uint64_t Ideal) {
  Traffic T{.Requests = 10, .Cost = Cost, .Ideal = Ideal, .Measured = true};
  return {.Kernel = "k", .Loc = {"a.cu", 3, 1}, .Buffer = Buffer, .Pattern = T};
}

Report sample() {
  Report R{.Accesses = {measured("in", 320, 40)},
           .Kernels = {{"k", {"a.cu", 1}, {1, 2}, {"remark"}, "<svg/>"}},
           .Launches = {1, 2},
           .Device = "CPU",
           .Notices = {"notice"}};
  R.Accesses[0].Pattern->Example.set(3, UINT64_MAX);
  R.Accesses[0].Pattern->Stride = -4;
  R.Accesses[0].Touched = {-1, 9, 10};
  R.add({.Message = "bad", .Loc = {"a.cu", 3, 1}, .Notes = {{{}, "why"}}});
  R.Changes = compareProfiles({}, R);
  return R;
}

std::string refusal(std::string_view Text) {
  auto Read = fromJSON(Text, "r.json");
  auto *Error = std::get_if<FileError>(&Read);
  return Error ? Error->Message : "";
}

class ReportFiles : public testing::Test {
protected:
  void SetUp() override { ASSERT_TRUE(mkdtemp(Folder.data())); }
  void TearDown() override { fs::remove_all(Folder); }

  std::string Folder = testing::TempDir() + "report test XXXXXX";
};

TEST(Report, OneFindingForEachKindAndLine) {
  Report R;
  EXPECT_TRUE(R.add({.Level = Severity::Warning, .Loc = {"a.cu", 3, 1}}));
  EXPECT_TRUE(R.add({.Message = "certain", .Loc = {"a.cu", 3, 9}}));
  EXPECT_FALSE(R.add({.Loc = {"a.cu", 3, 1}, .Count = 5}));
  EXPECT_TRUE(R.add({.Kind = FindingKind::Race, .Loc = {"a.cu", 3, 1}}));
  ASSERT_EQ(R.Findings.size(), 2U);
  EXPECT_EQ(R.Findings[0].Message, "certain");
  EXPECT_EQ(R.Findings[0].Count, 7U);
}

TEST(Report, MergingAddsCountsAndKeepsTheWorstVerdict) {
  Report Other = sample();
  Other.Accesses[0].Bounds = Verdict::Violated;
  Other.Accesses.push_back(Other.Accesses[0]);
  Report R = mergeReports({sample(), Other});
  ASSERT_EQ(R.Accesses.size(), 2U);
  EXPECT_EQ(R.Accesses[0].Bounds, Verdict::Violated);
  EXPECT_EQ(R.Accesses[0].Pattern->Cost, 640U);
  EXPECT_EQ(R.Findings.at(0).Count, 2U);
  EXPECT_EQ(R.Launches.total(), 6U);
  EXPECT_EQ(R.Notices.size(), 1U);
}

TEST(Report, JSONRoundTrips) {
  std::string Text = toJSON(sample());
  EXPECT_EQ(toJSON(std::get<Report>(fromJSON(Text, ""))), Text);
  EXPECT_EQ(refusal("\xEF\xBB\xBF" + Text + "\r\n"), "");
}

TEST(Report, EveryTruncationIsRefused) {
  std::string Text = toJSON(sample());
  for (size_t Size = 1; Size + 1 < Text.size(); ++Size)
    ASSERT_EQ(refusal(Text.substr(0, Size)),
              "'r.json' is truncated: its JSON ends early");
}

TEST(Report, ForeignFilesAreRefused) {
  EXPECT_EQ(refusal(R"({"version": "2.1.0", "runs": []})"),
            "'r.json' is JSON, but not a Kernproof report");
  EXPECT_EQ(refusal(std::string(100000, '[') + std::string(100000, ']')),
            "'r.json' is JSON, but not a Kernproof report");
  EXPECT_EQ(refusal(R"({"version": 2, "findings": []})"),
            "'r.json' is a report of version 2, and this Kernproof reads "
            "version 1");
  EXPECT_EQ(refusal(R"({"version": 1, "findings": [], "suppressed": -1})"),
            "'r.json' is not a valid Kernproof report: bad value for "
            "\"suppressed\"");
}

TEST(Report, ExitStatus) {
  ExitPolicy Policy;
  EXPECT_EQ(Policy.status(sample(), false, 7), 1);
  EXPECT_EQ(Policy.status({}, false, 7), 2);
  Report Unchecked{.Launches = {.Unchecked = 1}};
  EXPECT_EQ(Policy.status(Unchecked, true, 7), 7);
  EXPECT_FALSE(Policy.failOn("warning,unchecked"));
  EXPECT_EQ(Policy.status(Unchecked), 1);
  EXPECT_TRUE(Policy.failOn("warnings"));
}

TEST(Baseline, JudgesEfficiencyAndNotSize) {
  auto Regressed = [](AccessRecord Before, AccessRecord After) {
    return compareProfiles({.Accesses = {std::move(Before)}},
                           {.Accesses = {std::move(After)}})
        .at(0)
        .Regressed;
  };
  EXPECT_FALSE(Regressed(measured("a", 80, 40), measured("a", 800, 400)));
  EXPECT_TRUE(Regressed(measured("a", 80, 40), measured("a", 90, 40)));
  EXPECT_FALSE(Regressed(measured("a", 80, 40), measured("renamed", 80, 40)));
  EXPECT_TRUE(Regressed(measured("a", 40, 40), measured("renamed", 80, 40)));
}

TEST_F(ReportFiles, CaretFollowsTabsAndWideCharacters) {
  std::string Path = Folder + "/a.cu";
  std::ofstream(Path) << "\xEF\xBB\xBF//\r\n\t/*\u65e5\x1b*/ x[i];\r\n";
  EXPECT_EQ(
      TextWriter().finding(
          {.Message = "bad", .Loc = {Path, 2, 11}, .Kernel = "k", .Count = 3}),
      Path + ":2:11: error: bad [out-of-bounds]\n"
             "    2 |         /*\u65e5?*/ x[i];\n"
             "      |                 ^\n"
             "  in kernel k; 3 times\n");
}

TEST_F(ReportFiles, AFailedWriteLeavesTheOldFile) {
  std::string Path = Folder + "/r.json";
  ASSERT_FALSE(writeWhole(Path, "old"));
  rlimit Before{};
  getrlimit(RLIMIT_FSIZE, &Before);
  rlimit Small{16, Before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &Small);
  std::optional<FileError> Error = writeReport(sample(), Path);
  setrlimit(RLIMIT_FSIZE, &Before);

  ASSERT_TRUE(Error);
  EXPECT_EQ(Error->Message, "cannot write '" + Path + "': File too large");
  EXPECT_EQ(fs::file_size(Path), 3U);
  EXPECT_EQ(std::distance(fs::directory_iterator(Folder), {}), 1);
}

TEST_F(ReportFiles, BadPathsAreKnownInAdvance) {
  EXPECT_TRUE(checkReportPath(Folder + "/r.txt"));
  EXPECT_TRUE(checkReportPath(Folder + "/missing/r.json"));
  EXPECT_FALSE(checkReportPath(Folder + "/r.html"));
}

} // namespace
