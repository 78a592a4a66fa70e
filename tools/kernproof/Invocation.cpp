//===- Invocation.cpp - One call of a kernproof command -------------------===//

#include "Invocation.h"

#include "kernproof/Driver/ClangCommandLine.h"
#include "kernproof/Driver/NvccCommandLine.h"
#include "kernproof/Report/ReportFile.h"

#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace llvm::opt;
using namespace kernproof;

namespace {

#define OPTTABLE_STR_TABLE_CODE
#define OPTTABLE_PREFIXES_TABLE_CODE
#include "Options.inc"
#undef OPTTABLE_STR_TABLE_CODE
#undef OPTTABLE_PREFIXES_TABLE_CODE

constexpr OptTable::Info Infos[] = {
#define OPTION(...) LLVM_CONSTRUCT_OPT_INFO(__VA_ARGS__),
#include "Options.inc"
#undef OPTION
};

struct Table : GenericOptTable {
  Table() : GenericOptTable(OptionStrTable, OptionPrefixesTable, Infos) {}
};

} // namespace

const OptTable &kernproof::optionTable() {
  static const Table Options;
  return Options;
}

static Error unknownOption(StringRef Word, CommandBit Command) {
  std::string Nearest;
  if (optionTable().findNearest(Word, Nearest, Visibility(Command)) <= 2)
    return createStringError("unknown option '" + Word + "'; did you mean '" +
                             Nearest + "'?");
  return createStringError("unknown option '" + Word + "'");
}

namespace {
struct CompilerWords {
  Arguments ForClang, ForNvcc;
};
} // namespace

/// Sorts the words into Call.Args, the program's, and the compilers'.
static Expected<CompilerWords> sortWords(Invocation &Call, CommandBit Command,
                                         const Arguments &Words) {
  CompilerWords Sorted;
  for (unsigned Next = 0; Next < Words.size();) {
    unsigned First = Next;
    StringRef Word = Words[First];
    if (Word == "--" && (Command & (ForRun | ForProfile))) {
      Call.ProgramArguments.assign(Words.begin() + First + 1, Words.end());
      break;
    }
    if (Word.empty())
      return createStringError("an argument is empty");
    std::unique_ptr<Arg> A =
        optionTable().ParseOneArg(Call.Args, Next, Visibility(Command));
    if (!A)
      return createStringError("'" + Word + "' needs a value");
    bool IsFile = A->getOption().matches(OPT_INPUT);
    if (!IsFile && !A->getOption().matches(OPT_UNKNOWN)) {
      Call.Args.append(A.release());
      continue;
    }
    // Clang would take nvcc's -lineinfo for a library.
    ArrayRef<std::string> Rest = ArrayRef(Words).drop_front(First);
    unsigned OfNvcc = nvccOptionLength(Rest);
    unsigned Length = OfNvcc ? OfNvcc : clangOptionLength(Rest);
    if (!IsFile && (Command == ForReport || !Length || Word.starts_with("-o")))
      return unknownOption(Word, Command);
    append_range(OfNvcc ? Sorted.ForNvcc : Sorted.ForClang,
                 Rest.take_front(Length));
    Next = First + Length;
  }
  return Sorted;
}

static Error readBuild(Invocation &Call, const CompilerWords &Words) {
  Expected<ClangCommandLine> Line = ClangCommandLine::parse(Words.ForClang);
  if (!Line)
    return Line.takeError();
  if (Line->Wanted > ClangCommandLine::Goal::Objects)
    return createStringError(
        "'" + Line->GoalFlags.back() +
        "' has no meaning here; kernproof-clang++ takes it");
  Call.Job = std::move(Line->Job);
  Call.Job.Output = Call.Args.getLastArgValue(OPT_output);

  CompileOptions &Options = Call.Job.Options;
  Options.Relocatable |= Call.Args.hasArg(OPT_rdc);
  Options.Architectures += Call.Args.getAllArgValues(OPT_arch);
  return addNvccOptions(Call.Job, Words.ForNvcc);
}

static Error readReporting(Invocation &Call) {
  Call.Reports = Call.Args.getAllArgValues(OPT_report);
  for (const std::string &Path : Call.Reports)
    if (auto Failure = checkReportPath(Path))
      return createStringError(Failure->Message);
  if (const Arg *A = Call.Args.getLastArg(OPT_error_exitcode)) {
    uint8_t Code = 0;
    if (StringRef(A->getValue()).getAsInteger(10, Code))
      return createStringError(
          "--error-exitcode takes a number from 0 to 255, not '%s'",
          A->getValue());
    Call.Policy.ErrorCode = Code;
  }
  for (const std::string &List : Call.Args.getAllArgValues(OPT_fail_on))
    if (std::optional<std::string> Why = Call.Policy.failOn(List))
      return createStringError(*Why);
  return Error::success();
}

Expected<Invocation> Invocation::parse(CommandBit Command,
                                       ArrayRef<const char *> Words) {
  Invocation Call;
  Call.Args = InputArgList(Words.begin(), Words.end());
  Expected<CompilerWords> Sorted =
      sortWords(Call, Command, Arguments(Words.begin(), Words.end()));
  if (!Sorted)
    return Sorted.takeError();
  if (Error E = readBuild(Call, *Sorted))
    return E;
  if (Error E = readReporting(Call))
    return E;
  for (const std::string &List : Call.Args.getAllArgValues(OPT_checks)) {
    Expected<uint8_t> Bits = parseChecks(List);
    if (!Bits)
      return Bits.takeError();
    Call.Checks |= *Bits;
  }
  StringRef Target = Call.Args.getLastArgValue(OPT_device, "auto");
  if (!is_contained({"auto", "gpu", "cpu"}, Target))
    return createStringError("unknown device '" + Target +
                             "'; the devices are auto, gpu and cpu");
  Call.Verbose = Call.Args.hasArg(OPT_verbose);
  return Call;
}

int Invocation::conclude(const Report &R, bool Complete,
                         int ProgramStatus) const {
  for (const std::string &Path : Reports)
    if (auto Failure = writeReport(R, Path)) {
      complain(createStringError(Failure->Message));
      Complete = false;
    }
  return Policy.status(R, Complete, ProgramStatus);
}

void kernproof::complain(Error E) {
  handleAllErrors(std::move(E), [](const ErrorInfoBase &Info) {
    WithColor::error(errs(), "kernproof") << Info.message() << '\n';
  });
}
