//===- NvccCommandLine.cpp - Reading nvcc's flags -------------------------===//

#include "kernproof/Driver/NvccCommandLine.h"

#include "kernproof/Driver/ClangCommandLine.h"
#include "kernproof/Report/SourceFiles.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Option/ArgList.h"
#include "llvm/Option/OptTable.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace llvm::opt;
using namespace kernproof;

using Goal = NvccCommandLine::Goal;

/// How many options files one command line may name, nested ones included.
constexpr unsigned MaxOptionsFiles = 256;

namespace {

enum NvccOption : unsigned {
  OPT_INVALID = 0,
#define OPTION(...) LLVM_MAKE_OPT_ID(__VA_ARGS__),
#include "NvccOptions.inc"
#undef OPTION
};

enum NvccFlag : unsigned { IsList = 1 << 4, AboutFiles = 1 << 5 };

#define OPTTABLE_STR_TABLE_CODE
#define OPTTABLE_PREFIXES_TABLE_CODE
#include "NvccOptions.inc"
#undef OPTTABLE_STR_TABLE_CODE
#undef OPTTABLE_PREFIXES_TABLE_CODE

constexpr OptTable::Info Infos[] = {
#define OPTION(...) LLVM_CONSTRUCT_OPT_INFO(__VA_ARGS__),
#include "NvccOptions.inc"
#undef OPTION
};

struct Table : GenericOptTable {
  Table() : GenericOptTable(OptionStrTable, OptionPrefixesTable, Infos) {}
};

class Reader {
public:
  explicit Reader(StringRef Directory) : Directory(Directory) {
    Line.Job.Cudart = CudaRuntime::Static;
  }

  Error read(Arguments Words);
  Expected<NvccCommandLine> finish() &&;

private:
  Error readOption(const Arg &A, const Arguments &Spelling);
  void readSwitch(unsigned Id);
  Error readValue(unsigned Id, StringRef Value);
  Error readItem(unsigned Id, const std::string &Item);
  Error readOptionsFile(StringRef Path);
  Error readHostFlags();
  Error chooseLanguages();
  void addDeviceFlags();
  void want(Goal Wanted) { Line.Wanted = std::max(Line.Wanted, Wanted); }

  StringRef Directory;
  NvccCommandLine Line;
  CompileOptions &Options = Line.Job.Options;
  Arguments HostFlags;       ///< In gcc's spelling.
  Arguments ForNvcc;         ///< What a fallback passes on.
  std::vector<size_t> Files; ///< Into the inputs.
  std::string Unknown, Forced;
  unsigned OptionsFiles = 0;
  bool Forward = false, Fallback = false;
  bool DeviceDebug = false, DebugOptimised = false, FastMath = false;
  std::optional<bool> FlushToZero, PreciseDivision, PreciseSqrt, Fuse;
};

} // namespace

static const OptTable &nvccTable() {
  static const Table Options;
  return Options;
}

/// Splits at the commas that are neither escaped nor in double quotes.
static Arguments splitList(StringRef List) {
  Arguments Items(1);
  bool Quoted = false;
  while (!List.empty()) {
    char C = List.front();
    List = List.drop_front();
    if (C == '\\' && !List.empty()) {
      Items.back() += List.front();
      List = List.drop_front();
    } else if (C == ',' && !Quoted) {
      Items.emplace_back();
    } else {
      Quoted ^= C == '"';
      Items.back() += C;
    }
  }
  erase(Items, "");
  return Items;
}

static std::string unquote(StringRef Text) {
  return (Text.size() > 1 && Text.starts_with('"') && Text.ends_with('"')
              ? Text.drop_front().drop_back()
              : Text)
      .str();
}

/// Code is compiled for the virtual architecture, which sets __CUDA_ARCH__. Its
/// PTX is always embedded, and serves the newer GPUs that `code=` may name.
static std::string realArchitecture(StringRef Name) {
  if (Name.consume_front("compute_") || Name.consume_front("lto_"))
    return "sm_" + Name.str();
  return Name.str();
}

static Error expected(StringRef What) {
  return createStringError("its value must be " + What);
}

template <typename T> static Error readBool(StringRef Value, T &Result) {
  Result = Value == "true" || Value == "1";
  return is_contained({"true", "false", "1", "0"}, Value)
             ? Error::success()
             : expected("true or false");
}

void Reader::readSwitch(unsigned Id) {
  switch (Id) {
  case OPT_device_c:
  case OPT_device_w:
    Options.Relocatable = Id == OPT_device_c;
    [[fallthrough]];
  case OPT_compile:
    want(Goal::Objects);
    break;
  case OPT_device_link:
    Line.LinksDeviceCode = true;
    break;
  case OPT_lib:
    want(Goal::Library);
    break;
  case OPT_run:
    want(Goal::Run);
    break;
  case OPT_ptx:
    want(Goal::Ptx);
    break;
  case OPT_cubin:
    want(Goal::Cubin);
    break;
  case OPT_fatbin:
    want(Goal::Fatbin);
    break;
  case OPT_preprocess:
    want(Goal::Preprocess);
    break;
  case OPT_M:
  case OPT_MM:
    want(Goal::Dependencies);
    [[fallthrough]];
  case OPT_MD:
  case OPT_MMD:
    Line.Dependencies.Wanted = true;
    Line.Dependencies.SystemHeaders = Id == OPT_M || Id == OPT_MD;
    break;
  case OPT_MP:
    Line.Dependencies.PhonyTargets = true;
    break;
  case OPT_dryrun:
    Line.DryRun = true;
    break;
  case OPT_verbose:
    Line.Verbose = true;
    break;
  case OPT_shared:
    Line.Job.Inputs.push_back({"-shared"});
    break;
  case OPT_profile:
    HostFlags.push_back("-pg");
    break;
  case OPT_debug:
    HostFlags.push_back("-g");
    break;
  case OPT_no_warnings:
    HostFlags.push_back("-w");
    break;
  case OPT_no_deprecated:
    HostFlags.push_back("-Wno-deprecated-declarations");
    break;
  case OPT_device_debug:
    DeviceDebug = true;
    break;
  case OPT_fast_math:
    FastMath = true;
    break;
  case OPT_extended_lambda:
    Options.CudaFlags.push_back("-D__CUDACC_EXTENDED_LAMBDA__");
    break;
  case OPT_relaxed_constexpr:
    Options.CudaFlags.push_back("-D__CUDACC_RELAXED_CONSTEXPR__");
    break;
  case OPT_resource_usage:
    Options.PtxasFlags.push_back("-v");
    break;
  case OPT_forward_unknown:
    Forward = true;
    break;
  }
}

Error Reader::readValue(unsigned Id, StringRef Value) {
  unsigned Number = 0;
  bool IsNumber = !Value.getAsInteger(10, Number);
  switch (Id) {
  case OPT_output:
    Line.Job.Output = Value;
    break;
  case OPT_output_directory:
    Line.OutputFolder = Value;
    break;
  case OPT_MF:
    Line.Dependencies.File = Value;
    break;
  case OPT_MT:
    Line.Dependencies.Target = Value;
    break;
  case OPT_language:
    Forced = Value;
    break;
  case OPT_ccbin:
    Options.HostCompiler = unquote(Value);
    break;
  case OPT_archiver:
    Line.Archiver.front() = Value;
    break;
  case OPT_fallback:
    Fallback = true;
    return Value == "nvcc" ? Error::success() : expected("nvcc");
  case OPT_arch:
    Options.Architectures.push_back(realArchitecture(unquote(Value)));
    break;
  case OPT_gencode: {
    std::string Text = unquote(Value);
    StringRef Name = StringRef(Text).split("arch=").second.split(',').first;
    if (Name.empty() || !Value.contains("code="))
      return expected("like arch=compute_90,code=sm_90");
    Options.Architectures.push_back(realArchitecture(unquote(Name)));
    break;
  }
  case OPT_cudart:
    if (!is_contained({"static", "shared", "none"}, Value))
      return expected("static, shared or none");
    Line.Job.Cudart = Value == "static"   ? CudaRuntime::Static
                      : Value == "shared" ? CudaRuntime::Shared
                                          : CudaRuntime::None;
    break;
  case OPT_default_stream:
    if (!is_contained({"legacy", "null", "per-thread"}, Value))
      return expected("legacy, null or per-thread");
    if (Value == "per-thread")
      HostFlags.push_back("-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1");
    break;
  case OPT_optimize:
    HostFlags.push_back("-O" + Value.str());
    break;
  case OPT_machine: // With forwarding, also -mavx2 and the like.
    if (IsNumber)
      return Number == 64 ? Error::success() : expected("64");
    HostFlags.push_back("-m" + Value.str());
    break;
  case OPT_std:
    HostFlags.push_back("-std=" + Value.str());
    break;
  case OPT_template_depth:
    HostFlags.push_back("-ftemplate-depth=" + Value.str());
    break;
  case OPT_maxrregcount:
    Options.PtxasFlags.push_back("--maxrregcount=" + Value.str());
    return IsNumber ? Error::success() : expected("a number");
  case OPT_dopt:
    DebugOptimised = Value == "on";
    break;
  case OPT_rdc:
    return readBool(Value, Options.Relocatable);
  case OPT_ftz:
    return readBool(Value, FlushToZero);
  case OPT_prec_div:
    return readBool(Value, PreciseDivision);
  case OPT_prec_sqrt:
    return readBool(Value, PreciseSqrt);
  case OPT_fmad:
    return readBool(Value, Fuse);
  }
  return Error::success();
}

Error Reader::readItem(unsigned Id, const std::string &Item) {
  // nvcc hands the options for other tools to a shell.
  switch (Id) {
  case OPT_options_file:
    return readOptionsFile(unquote(Item));
  case OPT_define:
    HostFlags += {"-D", Item};
    break;
  case OPT_undefine:
    HostFlags += {"-U", Item};
    break;
  case OPT_include_path:
    HostFlags += {"-I", unquote(Item)};
    break;
  case OPT_system_include:
    HostFlags += {"-isystem", unquote(Item)};
    break;
  case OPT_pre_include:
    HostFlags += {"-include", unquote(Item)};
    break;
  case OPT_library:
  case OPT_library_path:
    Line.Job.Inputs.push_back(
        {(Id == OPT_library ? "-l" : "-L") + unquote(Item)});
    break;
  case OPT_compiler_options:
    HostFlags += splitAsShell(Item);
    break;
  case OPT_linker_options:
    for (const std::string &Word : splitAsShell(Item))
      Line.Job.addLinkerWord(Word);
    break;
  case OPT_ptxas_options:
    Options.PtxasFlags += splitAsShell(Item);
    break;
  case OPT_archive_options:
    Line.Archiver += splitAsShell(Item);
    break;
  case OPT_run_args:
    Line.RunArguments += splitAsShell(Item);
    break;
  }
  return Error::success();
}

Error Reader::readOptionsFile(StringRef Name) {
  if (++OptionsFiles > MaxOptionsFiles)
    return createStringError("there are more than %u options files; does one "
                             "name itself?",
                             MaxOptionsFiles);
  SmallString<128> Path(Name);
  sys::path::make_absolute(Directory, Path);
  auto File = MemoryBuffer::getFile(Path);
  if (!File)
    return createFileError(Path, File.getError());
  StringRef Text = (*File)->getBuffer();
  Text.consume_front(ByteOrderMark);
  return read(splitAsShell(Text));
}

Error Reader::readOption(const Arg &A, const Arguments &Spelling) {
  const Option &O = A.getOption();
  if (O.matches(OPT_INPUT)) {
    Files.push_back(Line.Job.Inputs.size());
    Line.Job.Inputs.push_back({Spelling.front(), languageOf(Spelling.front())});
    return Error::success();
  }
  if (!O.hasFlag(AboutFiles))
    ForNvcc += Spelling;
  if (O.matches(OPT_UNKNOWN)) {
    Unknown = Spelling.front();
    if (StringRef(Unknown).starts_with("-Wl,"))
      Line.Job.Inputs.push_back({Unknown});
    else
      HostFlags.push_back(Unknown);
    return Error::success();
  }
  if (O.matches(OPT_Refused))
    return createStringError(
        "it changes what is built, and clang cannot follow it");
  if (O.matches(OPT_Question)) {
    want(Goal::Question);
    Line.Question = Spelling.front();
  }
  if (!A.getNumValues()) {
    readSwitch(O.getID());
    return Error::success();
  }
  if (!O.hasFlag(IsList))
    return readValue(O.getID(), A.getValue());
  for (const std::string &Item : splitList(A.getValue()))
    if (Error E = readItem(O.getID(), Item))
      return E;
  return Error::success();
}

Error Reader::read(Arguments Words) {
  erase(Words, "");
  if (Error E = takeKernproofFlags(Words, Options))
    return E;
  SmallVector<const char *> Pointers = pointersTo(Words);
  InputArgList List(Pointers.begin(), Pointers.end());
  for (unsigned Next = 0; Next < Words.size();) {
    unsigned First = Next;
    std::unique_ptr<Arg> A = nvccTable().ParseOneArg(List, Next);
    if (!A)
      return createStringError("'" + Words[First] + "' needs a value");
    Arguments Spelling(Words.begin() + First, Words.begin() + Next);
    Error E = readOption(*A, Spelling);
    if (E && !A->getOption().matches(OPT_options_file))
      return createStringError("cannot take '" + join(Spelling, " ") +
                               "': " + toString(std::move(E)));
    if (E)
      return E;
  }
  return Error::success();
}

Error Reader::readHostFlags() {
  Expected<ClangCommandLine> Host =
      ClangCommandLine::parse(HostFlags, Directory);
  if (!Host)
    return Host.takeError();
  if (Host->Wanted > ClangCommandLine::Goal::Objects)
    return createStringError("cannot pass '" + Host->GoalFlags.back() +
                             "' to the host compiler");
  Options.Flags = std::move(Host->Job.Options.Flags);
  Options.DependencyFlags = std::move(Host->Job.Options.DependencyFlags);
  for (Input &In : Host->Job.Inputs)
    Line.Job.Inputs.push_back({std::move(In.Text)});
  return Error::success();
}

Error Reader::chooseLanguages() {
  if (Forced.empty())
    return Error::success();
  if (!is_contained({"cu", "c", "c++"}, Forced))
    return createStringError("-x must be followed by cu, c or c++");
  // Unlike gcc's, it holds for the files before it too.
  for (size_t Index : Files) {
    Input &In = Line.Job.Inputs[Index];
    if (is_contained({".o", ".obj", ".a", ".so"},
                     sys::path::extension(In.Text)))
      continue;
    In.Kind = Forced == "cu"  ? Language::Cuda
              : Forced == "c" ? Language::C
                              : Language::CXX;
    In.ClangLanguage = Forced == "cu" ? "cuda" : Forced;
  }
  return Error::success();
}

/// The host's flags reach the device side too, so these come after them.
void Reader::addDeviceFlags() {
  Arguments Device = {DeviceDebug && !DebugOptimised ? "-O0" : "-O3",
                      "-fno-fast-math", "-fno-strict-aliasing",
                      Fuse.value_or(true) ? "-ffp-contract=fast"
                                          : "-ffp-contract=off"};
  if (DeviceDebug) {
    Device.push_back("-g");
    Options.CudaFlags.push_back("-D__CUDACC_DEBUG__");
  }
  for (const std::string &Flag : Device)
    Options.CudaFlags += {"-Xarch_device", Flag};

  if (FastMath) {
    Options.CudaFlags.push_back("-fgpu-approx-transcendentals");
    // nvcc approximates these too.
    for (std::string Name : {"expf", "exp10f", "log10f", "powf", "tanf"})
      Options.CudaFlags.push_back("-D__nv_" + Name + "=__nv_fast_" + Name);
  }
  if (FlushToZero.value_or(FastMath))
    Options.CudaFlags.push_back("-fgpu-flush-denormals-to-zero");
  if (!PreciseDivision.value_or(!FastMath))
    Options.BackendFlags.push_back(FastMath ? FastDivision
                                            : ApproximateDivision);
  if (!PreciseSqrt.value_or(!FastMath))
    Options.BackendFlags.push_back(ApproximateSqrt);
  if (!Fuse.value_or(true))
    Options.PtxasFlags.push_back("--fmad=false");
}

Expected<NvccCommandLine> Reader::finish() && {
  if (!Unknown.empty() && !Forward)
    return createStringError("unknown option '" + Unknown + "'");
  if (Error E = chooseLanguages())
    return E;
  if (Error E = readHostFlags())
    return E;
  addDeviceFlags();
  if (Line.LinksDeviceCode && Line.Wanted < Goal::Library)
    Line.Wanted = Goal::DeviceLink;
  if (Fallback)
    Options.Fallback = std::move(ForNvcc);
  return std::move(Line);
}

Expected<NvccCommandLine> NvccCommandLine::parse(Arguments Words,
                                                 StringRef Directory) {
  Reader Flags(Directory);
  if (Error E = Flags.read(std::move(Words)))
    return E;
  return std::move(Flags).finish();
}

unsigned kernproof::nvccOptionLength(ArrayRef<std::string> Words) {
  SmallVector<const char *> Pointers = pointersTo(Words.take_front(2));
  InputArgList List(Pointers.begin(), Pointers.end());
  unsigned Length = 0;
  std::unique_ptr<Arg> A = nvccTable().ParseOneArg(List, Length);
  constexpr unsigned Taken[] = {OPT_compiler_options,
                                OPT_ptxas_options,
                                OPT_gencode,
                                OPT_maxrregcount,
                                OPT_ftz,
                                OPT_prec_div,
                                OPT_prec_sqrt,
                                OPT_fmad,
                                OPT_fast_math,
                                OPT_default_stream,
                                OPT_device_debug,
                                OPT_extended_lambda,
                                OPT_relaxed_constexpr,
                                OPT_generate_line_info};
  return A && is_contained(Taken, A->getOption().getID()) ? Length : 0;
}

Error kernproof::addNvccOptions(Build &Job, Arguments Words) {
  if (Words.empty())
    return Error::success();
  Expected<NvccCommandLine> Line = NvccCommandLine::parse(std::move(Words));
  if (!Line)
    return Line.takeError();
  for (auto Member :
       {&CompileOptions::Flags, &CompileOptions::CudaFlags,
        &CompileOptions::BackendFlags, &CompileOptions::PtxasFlags,
        &CompileOptions::Architectures})
    Job.Options.*Member += Line->Job.Options.*Member;
  append_range(Job.Inputs, Line->Job.Inputs);
  return Error::success();
}
