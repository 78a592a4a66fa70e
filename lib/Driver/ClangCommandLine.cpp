//===- ClangCommandLine.cpp - Reading clang's flags -----------------------===//

#include "kernproof/Driver/ClangCommandLine.h"

#include "clang/Options/Options.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Option/ArgList.h"
#include "llvm/Support/CommandLine.h"

using namespace llvm;
using namespace kernproof;
using namespace clang::options;

using Goal = ClangCommandLine::Goal;

SmallVector<const char *> kernproof::pointersTo(ArrayRef<std::string> Words) {
  return to_vector(map_range(Words, std::mem_fn(&std::string::c_str)));
}

static std::unique_ptr<opt::Arg> parseOne(const opt::ArgList &List,
                                          unsigned &Index) {
  return clang::getDriverOptTable().ParseOneArg(List, Index,
                                                opt::Visibility(ClangOption));
}

unsigned kernproof::clangOptionLength(ArrayRef<std::string> Words) {
  SmallVector<const char *> Pointers = pointersTo(Words.take_front(4));
  opt::InputArgList List(Pointers.begin(), Pointers.end());
  unsigned Length = 0;
  std::unique_ptr<opt::Arg> A = parseOne(List, Length);
  return A && A->getOption().matches(OPT_UNKNOWN) ? 0 : Length;
}

static Error expandResponseFiles(Arguments &Words, StringRef Directory) {
  BumpPtrAllocator Storage;
  SmallVector<const char *> Pointers = pointersTo(Words);
  if (Error E = cl::ExpansionContext(Storage, cl::TokenizeGNUCommandLine)
                    .setCurrentDir(Directory)
                    .expandResponseFiles(Pointers))
    return E;
  Words = Arguments(Pointers.begin(), Pointers.end());
  return Error::success();
}

static Input makeInput(StringRef Path, StringRef ClangLanguage) {
  if (ClangLanguage.empty())
    return {Path.str(), languageOf(Path)};
  Language Kind = StringSwitch<Language>(ClangLanguage)
                      .Cases({"cuda", "cu"}, Language::Cuda)
                      .Case("cl", Language::OpenCL)
                      .Case("ir", Language::IR)
                      .Case("c", Language::C)
                      .Case("c++", Language::CXX)
                      .Default(Language::OtherSource);
  return {Path.str(), Kind, ClangLanguage.str()};
}

static bool matchesAny(const opt::Option &O, std::initializer_list<ID> Ids) {
  return any_of(Ids, [&](ID Id) { return O.matches(Id); });
}

static void readArchitectures(const opt::Arg &A, Arguments &Architectures) {
  for (StringRef List : A.getValues())
    for (StringRef Name : split(List, ',')) {
      if (A.getOption().matches(OPT_offload_arch_EQ))
        Architectures.push_back(Name.str());
      else if (Name == "all")
        Architectures.clear();
      else
        erase(Architectures, Name);
    }
}

Expected<ClangCommandLine> ClangCommandLine::parse(Arguments Words,
                                                   StringRef Directory) {
  ClangCommandLine Line;
  Build &Job = Line.Job;
  CompileOptions &Options = Job.Options;
  if (Error E = expandResponseFiles(Words, Directory))
    return E;
  if (Error E = takeKernproofFlags(Words, Options))
    return E;

  SmallVector<const char *> Pointers = pointersTo(Words);
  opt::InputArgList List(Pointers.begin(), Pointers.end());
  StringRef ClangLanguage;
  for (unsigned Next = 0; Next < Words.size();) {
    unsigned First = Next;
    if (Words[First].empty()) {
      ++Next;
      continue;
    }
    std::unique_ptr<opt::Arg> A = parseOne(List, Next);
    if (!A)
      return createStringError("argument to '" + Words[First] + "' is missing");
    const opt::Option &O = A->getOption();
    Arguments Spelling(Words.begin() + First, Words.begin() + Next);

    if (matchesAny(O, {OPT_INPUT, OPT__DASH_DASH})) {
      for (StringRef Path : A->getValues())
        Job.Inputs.push_back(makeInput(Path, ClangLanguage));
    } else if (O.matches(OPT_x)) {
      ClangLanguage = A->containsValue("none") ? "" : A->getValue();
    } else if (O.matches(OPT_o)) {
      Job.Output = A->getValue();
    } else if (matchesAny(O, {OPT_l, OPT_L})) {
      Job.Inputs.push_back({join(Spelling, "")});
    } else if (O.matches(OPT_Xlinker)) {
      Job.addLinkerWord(A->getValue());
    } else if (O.hasFlag(LinkerInput) ||
               matchesAny(O, {OPT_shared, OPT_static})) {
      for (const std::string &Word : Spelling)
        Job.Inputs.push_back({Word});
    } else if (matchesAny(O, {OPT_offload_arch_EQ, OPT_no_offload_arch_EQ})) {
      readArchitectures(*A, Options.Architectures);
    } else if (matchesAny(O, {OPT_fgpu_rdc, OPT_fno_gpu_rdc})) {
      Options.Relocatable = O.matches(OPT_fgpu_rdc);
    } else if (O.matches(OPT_cuda_path_EQ)) {
      Options.CudaPath = A->getValue();
    } else if (O.matches(OPT_Xcuda_ptxas)) {
      Options.PtxasFlags.push_back(A->getValue());
    } else if (matchesAny(O, {OPT_offload_link, OPT_offload_new_driver,
                              OPT_no_offload_new_driver})) {
      // Kernproof links relocatable device code itself.
    } else if (O.matches(OPT_c)) {
      Line.GoalFlags += Spelling;
      Line.Wanted = std::max(Line.Wanted, Goal::Objects);
    } else if (O.matches(OPT_E)) {
      Line.GoalFlags += Spelling;
      Line.Wanted = std::max(Line.Wanted, Goal::Preprocess);
    } else if (matchesAny(O, {OPT_Action_Group, OPT_M, OPT_MM, OPT_emit_llvm,
                              OPT_offload_device_only, OPT_offload_host_only,
                              OPT__HASH_HASH_HASH})) {
      Line.GoalFlags += Spelling;
      Line.Wanted = Goal::Other;
    } else if (O.matches(OPT_M_Group)) {
      Options.DependencyFlags += Spelling;
    } else {
      Options.Flags += Spelling;
    }
  }
  return Line;
}
