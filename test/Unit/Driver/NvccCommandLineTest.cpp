//===- NvccCommandLineTest.cpp - Reading nvcc's flags ---------------------===//

#include "kernproof/Driver/NvccCommandLine.h"
#include "kernproof/Driver/CompileCommand.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <gtest/gtest.h>
#include <random>

using namespace llvm;
using namespace kernproof;

using Goal = NvccCommandLine::Goal;

static NvccCommandLine parse(Arguments Words) {
  return cantFail(NvccCommandLine::parse(std::move(Words)));
}

static std::string refusal(Arguments Words) {
  return toString(NvccCommandLine::parse(std::move(Words)).takeError());
}

static Arguments texts(const Build &Job) {
  Arguments Texts;
  for (const Input &In : Job.Inputs)
    Texts.push_back(In.Text);
  return Texts;
}

TEST(NvccCommandLine, TakesEachSpellingOfAValue) {
  for (const Arguments &Words :
       std::vector<Arguments>{{"-Ia b"},
                              {"-I", "a b"},
                              {"-I=a b"},
                              {"-I\"a b\""},
                              {"--include-path", "a b"},
                              {"--include-path=a b"}})
    EXPECT_EQ(parse(Words).Job.Options.Flags, (Arguments{"-I", "a b"}));
}

TEST(NvccCommandLine, SplitsListsAtBareCommas) {
  EXPECT_EQ(parse({R"(-DA=1,B="x,y",C=p\,q)"}).Job.Options.Flags,
            (Arguments{"-D", "A=1", "-D", "B=\"x,y\"", "-D", "C=p,q"}));
}

TEST(NvccCommandLine, SortsTheHostCompilersFlags) {
  Build Job = parse({"-Xcompiler", R"(,"-g","-Wl,-z,now",-fPIC -lm)"}).Job;
  EXPECT_EQ(Job.Options.Flags, (Arguments{"-g", "-fPIC"}));
  EXPECT_EQ(texts(Job), (Arguments{"-Wl,-z,now", "-lm"}));
}

TEST(NvccCommandLine, TellsOptionsFromLibraries) {
  NvccCommandLine Line = parse({"-lineinfo", "-libverbs", "-lib", "-ldl"});
  EXPECT_EQ(texts(Line.Job), (Arguments{"-libverbs", "-ldl"}));
  EXPECT_EQ(Line.Wanted, Goal::Library);
}

TEST(NvccCommandLine, CompilesForTheVirtualArchitecture) {
  EXPECT_EQ(parse({"-gencode", "arch=compute_80,code=[sm_86,compute_80]",
                   "--generate-code=code=sm_90a,arch=compute_90a", "-arch",
                   "compute_75", "-code=sm_80"})
                .Job.Options.Architectures,
            (Arguments{"sm_80", "sm_90a", "sm_75"}));
}

TEST(NvccCommandLine, AppliesTheLanguageToAllSources) {
  Build Job = parse({"a.cpp", "b.o", "-x", "cu", "c.inc"}).Job;
  EXPECT_EQ(Job.Inputs[0].Kind, Language::Cuda);
  EXPECT_EQ(Job.Inputs[1].Kind, Language::Linker);
  EXPECT_EQ(Job.Inputs[2].Kind, Language::Cuda);
}

TEST(NvccCommandLine, ForwardsUnknownOptionsOnlyIfAsked) {
  EXPECT_EQ(refusal({"-pthread"}), "unknown option '-pthread'");
  EXPECT_EQ(parse({"-pthread", "-forward-unknown-to-host-compiler", "-mavx2"})
                .Job.Options.Flags,
            (Arguments{"-pthread", "-mavx2"}));
}

TEST(NvccCommandLine, RefusesAnOptionsFileThatNamesItself) {
  StepRunner Steps;
  std::string File = cantFail(Steps.temporary("rsp"));
  cantFail(Steps.write(File, "-optf '" + File + "'"));
  EXPECT_NE(refusal({"-optf", File}).find("name itself"), std::string::npos);
}

TEST(CompileCommand, ReadsOptionsFilesWhereTheCommandRan) {
  StepRunner Steps;
  std::string File =
      cantFail(Steps.temporary("rsp", "\xEF\xBB\xBF-DA\r\n-DB\r\n"));
  std::string Folder = sys::path::parent_path(File).str();
  Build Job = cantFail(
      readCompileCommand({"ccache", "/cuda/bin/nvcc", "--options-file",
                          sys::path::filename(File).str(), "-c", "k.cu"},
                         Folder));
  EXPECT_EQ(Job.Options.Flags,
            (Arguments{"-D", "A", "-D", "B", "-working-directory=" + Folder}));
  EXPECT_EQ(texts(Job), Arguments{Folder + "/k.cu"});
}

/// Any words give a build or a message, and a source among them is never lost.
TEST(NvccCommandLine, SurvivesRandomWords) {
  constexpr const char *Pieces[] = {"-",
                                    "--",
                                    "=",
                                    ",",
                                    "\"",
                                    "'",
                                    "\\",
                                    " ",
                                    "[",
                                    "@",
                                    "\n",
                                    "\xff",
                                    "D",
                                    "I",
                                    "l",
                                    "O",
                                    "m",
                                    "x",
                                    "c",
                                    "o",
                                    "M",
                                    "MF",
                                    "arch",
                                    "gencode",
                                    "code",
                                    "compute_",
                                    "sm_",
                                    "90",
                                    "Xcompiler",
                                    "Xlinker",
                                    "Xptxas",
                                    "Wl",
                                    "rdc",
                                    "true",
                                    "optf",
                                    "std",
                                    "cudart",
                                    "dlink",
                                    "kernproof-checks",
                                    "all",
                                    "forward-unknown-opts",
                                    "cu",
                                    ".cu",
                                    "99999999999999999999"};
  std::mt19937 Random(1);
  for (int Round = 0; Round < 20000; ++Round) {
    Arguments Words = {"first.cu"};
    for (unsigned Count = Random() % 5; Count; --Count) {
      std::string &Word = Words.emplace_back(Random() % 3 ? "-" : "");
      for (unsigned Length = Random() % 5; Length; --Length)
        Word += Pieces[Random() % std::size(Pieces)];
    }
    Expected<NvccCommandLine> Line = NvccCommandLine::parse(Words);
    if (Line)
      ASSERT_EQ(Line->Job.Inputs.front().Text, "first.cu") << join(Words, " ");
    else
      ASSERT_FALSE(toString(Line.takeError()).empty()) << join(Words, " ");
  }
}
