//===- OptionsTest.cpp - Options and suppressions -------------------------===//

#include "kernproof/Runtime/Options.h"
#include "Mutator.h"
#include "kernproof/Runtime/Suppressions.h"

#include <gtest/gtest.h>
#include <unistd.h>

using namespace kernproof;

namespace {

constexpr char AllOptions[] =
    "report=a.json:report='my dir/%p:b.html', halt_on_error=0\r\nexitcode=9 "
    "checks=race+init fail_on=\"warning,unchecked\" quarantine_size_mb=2";

TEST(Options, ParsesEachForm) {
  Options O;
  ASSERT_EQ(O.parse(AllOptions), std::nullopt);
  EXPECT_EQ(O.Reports,
            (std::vector<std::string>{"a.json", "my dir/%p:b.html"}));
  EXPECT_FALSE(O.HaltOnError);
  EXPECT_EQ(O.Exit.ErrorCode, 9);
  EXPECT_EQ(O.Checks, CheckMemory | CheckRace | CheckInit);
  EXPECT_TRUE(O.Exit.FailOnWarning && O.Exit.FailOnUnchecked);
  EXPECT_EQ(O.QuarantineBytes, 2U << 20);
}

TEST(Options, NamesWhatIsWrong) {
  for (auto [Text, Part] : std::initializer_list<std::array<const char *, 2>>{
           {"halt=0", "there is no option 'halt'"},
           {"leak", "needs '='"},
           {"exitcode=256", "from 0 to 255"},
           {"checks=races", "expected memory, race"},
           {"report=", "expected a file name"},
           {"report='a", "not closed"},
           {"report=%x", "'%' must start"},
           {"report=%q{KERNPROOF_UNSET}", "KERNPROOF_UNSET is not set"}})
    EXPECT_NE(Options().parse(Text).value_or("").find(Part), std::string::npos)
        << Text;
}

TEST(Options, ExpandsPaths) {
  setenv("KERNPROOF_RANK", "%p", 1);
  std::string Error;
  EXPECT_EQ(expandPath("r%q{KERNPROOF_RANK}-%p%%", Error),
            "r%p-" + std::to_string(getpid()) + '%');
}

TEST(Options, SurvivesFuzzing) {
  fuzz(AllOptions, [](const std::string &Text) {
    Options O;
    std::string Error;
    if (std::optional<std::string> Wrong = O.parse(Text))
      ASSERT_FALSE(Wrong->empty());
    for (const std::string &Pattern : O.Reports)
      ASSERT_TRUE(expandPath(Pattern, Error));
  });
}

bool silences(const std::string &Line) {
  Suppressions Rules;
  Finding F{.Loc = {"/src/blur.cu", 14},
            .Kernel = "blur<float[3]>",
            .Notes = {{{"/src/main.cu", 31}}}};
  return !Rules.add({&Line, 1}, "rules") && Rules.silences(F);
}

TEST(Suppressions, MatchKernelsAndPlaces) {
  for (const char *Line :
       {"out-of-bounds:blur", "*:^blur<float[3]>$", " out-of-bounds : main.cu ",
        "out-of-bounds:blur.cu:14", "*:/src/*.cu$"})
    EXPECT_TRUE(silences(Line)) << Line;
  for (const char *Line : {"race:blur", "*:^lur", "*:blur.cu:1", "# *:blur"})
    EXPECT_FALSE(silences(Line)) << Line;
}

TEST(Suppressions, NameTheWrongLine) {
  std::vector<std::string> Lines{"", "bounds:blur"};
  EXPECT_EQ(Suppressions().add(Lines, "rules"),
            "rules:2: 'bounds' is not a kind of finding");
}

TEST(Suppressions, SurviveFuzzing) {
  fuzz("*:^blur*.cu:14$", [](const std::string &Line) {
    if (Line.find(':') == std::string::npos)
      ASSERT_FALSE(silences(Line));
    else
      silences(Line);
  });
}

} // namespace
