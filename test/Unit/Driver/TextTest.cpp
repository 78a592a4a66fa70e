//===- TextTest.cpp - Text that the driver reads and writes ---------------===//

#include "kernproof/Dialect/Dialect.h"
#include "kernproof/Driver/Dependencies.h"
#include "kernproof/Driver/SourceMends.h"

#include <gtest/gtest.h>

using namespace kernproof;

static std::string joined(std::string Text) {
  joinLaunchBrackets(Text);
  return Text;
}

TEST(SourceMends, JoinsLaunchBracketsInPlace) {
  EXPECT_EQ(joined("k << <g, b >> > (x);"), "k <<< g, b >>>  (x);");
  EXPECT_EQ(joined("k<<<n >> 2, size<V<int>> > 1>>>(x);"),
            "k<<<n >> 2, size<V<int>> > 1>>>(x);");
}

TEST(SourceMends, LeavesWhatIsNoLaunch) {
  for (const char *Text : {"friend S &operator<< <T>(S &, V<V<V<T>> > (x));",
                           "puts(\"<< < \\\" << <\");", "/* << < */ // << <",
                           "R\"x( \" << < )x\""})
    EXPECT_EQ(joined(Text), Text);
}

TEST(SourceMends, LeavesASharedVariableThatItCannotMend) {
  for (std::string Text :
       {"__shared__ int x = 1;", "__shared__ T x, y;", "__shared__ T y, x;",
        "__shared__ T x(1);", "__shared__ int y; SHARED T x;"})
    EXPECT_FALSE(skipSharedConstructor(Text, Text.find('x'))) << Text;
}

TEST(SourceMends, EscapesOnlyBareRegisters) {
  std::string Text = R"(asm("add %0, %smid, %%tid.x;" : "=r"(a[i %n]));)";
  EXPECT_TRUE(escapeAsmRegisters(Text, 14));
  EXPECT_EQ(Text, R"(asm("add %0, %%smid, %%tid.x;" : "=r"(a[i %n]));)");
}

TEST(KernelStubs, NamesTheKernel) {
  EXPECT_EQ(kernelOfStub("__device_stub__add"), "add");
  EXPECT_EQ(kernelOfStub("_Z18__device_stub__addPf"), "_Z3addPf");
  EXPECT_EQ(kernelOfStub("_ZN2v118__device_stub__addEPf"), "_ZN2v13addEPf");
  EXPECT_EQ(kernelOfStub("_Z3addPf"), std::nullopt);
  std::string Long(105, 'k');
  EXPECT_EQ(kernelOfStub("_Z120__device_stub__" + Long + "v"),
            "_Z105" + Long + "v");
}

TEST(Dependencies, MergesTheSides) {
  EXPECT_EQ(
      mergeDependencies(
          {"a.o: a.cu \\\n  my\\ h.h\n", ruleOfHeaders("./my h.h\n./$d.h\n")},
          "x.o", true),
      "x.o : a.cu \\\n    my\\ h.h \\\n    $$d.h\n\nmy\\ h.h:\n\n$$d.h:\n");
}

TEST(StepRunner, QuotesWhatAShellWouldChange) {
  Arguments Words = {"printf",          "<%s>", "", "it's",
                     "$HOME `x` \\ \"", "a\nb", "*"};
  EXPECT_EQ(
      llvm::cantFail(StepRunner().read({"sh", "-c", quoteForShell(Words)})),
      "<><it's><$HOME `x` \\ \"><a\nb><*>");
}
