//===- Decide.cpp - Checks the verdicts that a test file expects ----------===//
//
// Usage: decide FILE < DEVICE-IR
//
// Each line of FILE such as
//   // original: scale grid=4 block=16,16 shared=0 n=1000 data=4000 in=+4:96
// is a launch and its verdict. A buffer has a size in bytes, which may follow
// the pointer's distance from its start, or is "null". Launches of one kernel
// share a decider, as they do in a program. "@data+4" points into an earlier
// buffer.
//
// In place of the verdict, a line may say what is left to track:
//   races(a,tile):  unwritten(tile):  diverges(yes):  covers(0..4000):
//
//===----------------------------------------------------------------------===//

#include "kernproof/Model/DeviceABI.h"
#include "kernproof/Model/Encoding.h"
#include "kernproof/Model/LaunchDecider.h"
#include "kernproof/Model/TrackingPlanner.h"
#include "kernproof/Transforms/DevicePass.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/LineIterator.h"
#include "llvm/Support/SourceMgr.h"

#include <map>
#include <set>

using namespace llvm;
using namespace kernproof;

static constexpr StringLiteral Verdicts[] = {"original", "residual", "checked"};

static std::vector<Summary> instrument(Module &M) {
  LoopAnalysisManager LAM;
  FunctionAnalysisManager FAM;
  CGSCCAnalysisManager CGAM;
  ModuleAnalysisManager MAM;
  PassBuilder PB;
  PB.registerModuleAnalyses(MAM);
  PB.registerFunctionAnalyses(FAM);
  PB.crossRegisterProxies(LAM, FAM, CGAM, MAM);
  DevicePass().run(M, MAM);
  if (verifyModule(M, &errs()))
    reportFatalInternalError("the instrumented module is broken");

  std::vector<Summary> Kernels;
  for (GlobalVariable &GV : M.globals()) {
    if (!GV.getName().starts_with(SummaryPrefix))
      continue;
    std::string Problem;
    std::optional<Summary> S = decodeSummary(
        cast<ConstantDataArray>(GV.getInitializer())->getAsString(), Problem);
    if (!S)
      reportFatalInternalError(Twine(Problem));
    Kernels.push_back(std::move(*S));
  }
  return Kernels;
}

static int64_t toInteger(StringRef Text, int64_t Default) {
  if (!Text.empty() && Text.getAsInteger(0, Default))
    reportFatalUsageError("not a number: " + Text);
  return Default;
}

static Launch parseLaunch(const Summary &S, ArrayRef<StringRef> Words) {
  StringMap<StringRef> Values;
  for (StringRef Word : Words)
    Values.insert(Word.split('='));
  auto Shape = [&](StringRef Name) {
    auto [X, Rest] = Values.lookup(Name).split(',');
    auto [Y, Z] = Rest.split(',');
    return Dim3{uint32_t(toInteger(X, 1)), uint32_t(toInteger(Y, 1)),
                uint32_t(toInteger(Z, 1))};
  };
  auto Required = [&](StringRef Name) {
    if (!Values.contains(Name))
      reportFatalUsageError(S.Name + " needs a value for '" + Name + "'");
    return Values[Name];
  };

  Launch L{Shape("grid"), Shape("block"),
           uint32_t(toInteger(Values.lookup("shared"), 0))};
  for (const Scalar &Argument : S.Scalars)
    L.Scalars.push_back(
        signExtend(toInteger(Required(Argument.Name), 0), 8 * Argument.Size));
  for (BufferId Id = 0; Id < S.argumentBuffers(); ++Id) {
    StringRef Size = Required(S.Buffers[Id].Name);
    if (Size.consume_front("@")) {
      auto [Name, Distance] = Size.split('+');
      const BufferExtent Other =
          L.Buffers.at(std::ranges::find(S.Buffers, Name, &Buffer::Name) -
                       S.Buffers.begin());
      const int64_t By = toInteger(Distance, 0);
      L.Buffers.push_back(
          {Other.Address + By, Other.Begin - By, Other.End - By});
      continue;
    }
    int64_t Into = 0;
    if (Size.consume_front("+")) {
      Into = toInteger(Size.split(':').first, 0);
      Size = Size.split(':').second;
    }
    L.Buffers.push_back(Size == "null"
                            ? BufferExtent{}
                            : BufferExtent{(uint64_t{Id + 1} << 40) + Into,
                                           -Into, toInteger(Size, 0) - Into});
  }
  return L;
}

static std::string answer(StringRef Question, const Summary &S, const Launch &L,
                          TrackingPlanner &Planner) {
  std::vector<BufferExtent> Places = L.Buffers;
  while (Places.size() != S.Buffers.size())
    Places.push_back(
        {Places.size() << 50, 0, int64_t(S.Buffers[Places.size()].Size)});
  const auto Plan = Planner.plan(L, Places);
  std::set<std::string> Items;
  if (Question == "races") {
    for (const AccessReach &A : Plan->MayRace)
      Items.insert(S.Buffers[S.Accesses[A.Id].Buffer].Name);
  } else if (Question == "unwritten") {
    for (BufferId Id : Plan->MayBeUnwritten)
      Items.insert(S.Buffers[Id].Name);
  } else if (Question == "covers") {
    for (const auto Effects = Planner.effects(L);
         const AccessReach &A : Effects->MustWrite)
      Items.insert(itostr(A.Bytes.Lo) + ".." + itostr(A.Bytes.Hi + 1));
  } else {
    Items.insert(Plan->MayDiverge ? "yes" : "no");
  }
  return (Question + "(" + join(Items, ",") + ")").str();
}

int main(int Argc, char **Argv) {
  LLVMContext Context;
  SMDiagnostic Problem;
  std::unique_ptr<Module> M = parseIRFile("-", Problem, Context);
  auto File = MemoryBuffer::getFile(Argc == 2 ? Argv[1] : "");
  if (!M || !File)
    reportFatalUsageError("usage: decide FILE < DEVICE-IR");

  std::vector<Summary> Kernels = instrument(*M);
  std::map<const Summary *, LaunchDecider> Deciders;
  std::map<const Summary *, TrackingPlanner> Planners;
  unsigned Launches = 0, Wrong = 0;
  for (line_iterator Line(**File); !Line.is_at_end(); ++Line) {
    SmallVector<StringRef> Words;
    SplitString(*Line, Words);
    if (Words.size() < 3 || Words[0] != "//" || !Words[1].consume_back(":") ||
        !(is_contained(Verdicts, Words[1]) || Words[1].ends_with(")")))
      continue;
    auto S = std::ranges::find_if(Kernels, [&](const Summary &K) {
      return StringRef(K.Name).split('<').first == Words[2];
    });
    if (S == Kernels.end())
      reportFatalUsageError("no kernel is named " + Words[2]);

    LaunchDecider &Decider = Deciders.try_emplace(&*S, *S).first->second;
    const Launch L = parseLaunch(*S, ArrayRef(Words).drop_front(3));
    const std::string Verdict =
        Words[1].ends_with(")")
            ? answer(Words[1].split('(').first, *S, L,
                     Planners.try_emplace(&*S, *S, CheckRace | CheckInit)
                         .first->second)
            : Verdicts[static_cast<size_t>(Decider.decide(L))].str();
    ++Launches;
    if (Verdict == Words[1])
      continue;
    ++Wrong;
    errs() << Argv[1] << ':' << Line.line_number() << ": " << Verdict << ", not"
           << Line->drop_front(2) << '\n';
  }
  outs() << Launches << " launches, " << Wrong << " wrong\n";
  return Launches == 0 || Wrong != 0;
}
