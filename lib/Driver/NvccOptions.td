//===- NvccOptions.td - The options of nvcc -------------------------------===//

include "llvm/Option/OptParser.td"

// NvccCommandLine.cpp carries these out.
def Honoured : OptionGroup<"honoured">;
// These change how fast or how talkative a build is, and not what it makes.
def Harmless : OptionGroup<"harmless">;
// These change what is made in a way that clang cannot follow.
def Refused : OptionGroup<"refused">;
// The toolkit's own nvcc answers these.
def Question : OptionGroup<"question">;

// The value is a list, with commas between its items.
def IsList : OptionFlag;
// It is about the goal or the files, and not about how a source is compiled.
def AboutFiles : OptionFlag;

multiclass Switch<string long, string short, OptionGroup group = Honoured,
                  list<OptionFlag> flags = []> {
  def NAME : Flag<["--"], long>, Group<group>, Flags<flags>;
  def _short : Flag<["-"], short>, Alias<!cast<Option>(NAME)>;
}

// A value follows a blank or "=".
multiclass Value<string long, string short, OptionGroup group = Honoured,
                 list<OptionFlag> flags = []> {
  def NAME : Separate<["--"], long>, Group<group>, Flags<flags>;
  defvar main = !cast<Option>(NAME);
  def _eq : Joined<["--"], long # "=">, Alias<main>;
  def _short_eq : Joined<["-"], short # "=">, Alias<main>;
  // A value may also follow one letter directly.
  if !eq(!size(short), 1) then
    def _short : JoinedOrSeparate<["-"], short>, Alias<main>;
  else
    def _short : Separate<["-"], short>, Alias<main>;
}

multiclass List<string long, string short> : Value<long, short, Honoured, [IsList]>;
multiclass Goal<string long, string short> : Switch<long, short, Honoured, [AboutFiles]>;
multiclass File<string long, string short> : Value<long, short, Honoured, [AboutFiles]>;

defm compile : Goal<"compile", "c">;
defm device_c : Goal<"device-c", "dc">;
defm device_w : Goal<"device-w", "dw">;
defm device_link : Goal<"device-link", "dlink">;
defm link : Goal<"link", "link">;
defm lib : Goal<"lib", "lib">;
defm run : Goal<"run", "run">;
defm ptx : Goal<"ptx", "ptx">;
defm cubin : Goal<"cubin", "cubin">;
defm fatbin : Goal<"fatbin", "fatbin">;
defm preprocess : Goal<"preprocess", "E">;
defm M : Goal<"generate-dependencies", "M">;
defm MM : Goal<"generate-nonsystem-dependencies", "MM">;
defm MD : Goal<"generate-dependencies-with-compile", "MD">;
defm MMD : Goal<"generate-nonsystem-dependencies-with-compile", "MMD">;
defm MP : Goal<"generate-dependency-targets", "MP">;
defm dryrun : Goal<"dryrun", "dryrun">;
defm verbose : Goal<"verbose", "v">;
defm MF : File<"dependency-output", "MF">;
defm MT : File<"dependency-target-name", "MT">;
defm output : File<"output-file", "o">;
defm output_directory : File<"output-directory", "odir">;
defm language : File<"x", "x">;
defm options_file : Value<"options-file", "optf", Honoured, [IsList, AboutFiles]>;
def fallback : Joined<["--"], "kernproof-fallback=">, Flags<[AboutFiles]>;

defm define : List<"define-macro", "D">;
defm undefine : List<"undefine-macro", "U">;
defm include_path : List<"include-path", "I">;
defm system_include : List<"system-include", "isystem">;
defm pre_include : List<"pre-include", "include">;
defm library : List<"library", "l">;
defm library_path : List<"library-path", "L">;
defm compiler_options : List<"compiler-options", "Xcompiler">;
defm linker_options : List<"linker-options", "Xlinker">;
defm ptxas_options : List<"ptxas-options", "Xptxas">;
defm archive_options : List<"archive-options", "Xarchive">;
defm run_args : List<"run-args", "run-args">;
defm gpu_code : List<"gpu-code", "code">;

defm arch : Value<"gpu-architecture", "arch">;
defm gencode : Value<"generate-code", "gencode">;
defm ccbin : Value<"compiler-bindir", "ccbin">;
defm archiver : Value<"archiver-binary", "arbin">;
defm cudart : Value<"cudart", "cudart">;
defm optimize : Value<"optimize", "O">;
defm dopt : Value<"dopt", "dopt">;
defm std : Value<"std", "std">;
defm machine : Value<"machine", "m">;
defm rdc : Value<"relocatable-device-code", "rdc">;
defm maxrregcount : Value<"maxrregcount", "maxrregcount">;
defm ftz : Value<"ftz", "ftz">;
defm prec_div : Value<"prec-div", "prec-div">;
defm prec_sqrt : Value<"prec-sqrt", "prec-sqrt">;
defm fmad : Value<"fmad", "fmad">;
defm default_stream : Value<"default-stream", "default-stream">;
defm template_depth : Value<"ftemplate-depth", "ftemplate-depth">;

defm shared : Switch<"shared", "shared">;
defm profile : Switch<"profile", "pg">;
defm debug : Switch<"debug", "g">;
defm device_debug : Switch<"device-debug", "G">;
defm fast_math : Switch<"use_fast_math", "use_fast_math">;
defm extended_lambda : Switch<"extended-lambda", "extended-lambda">;
def : Flag<["--", "-"], "expt-extended-lambda">, Alias<extended_lambda>;
defm relaxed_constexpr
    : Switch<"expt-relaxed-constexpr", "expt-relaxed-constexpr">;
defm no_warnings : Switch<"disable-warnings", "w">;
defm no_deprecated
    : Switch<"Wno-deprecated-declarations", "Wno-deprecated-declarations">;
defm resource_usage : Switch<"resource-usage", "res-usage">;
defm forward_unknown : Switch<"forward-unknown-opts", "forward-unknown-opts">;
def : Flag<["--", "-"], "forward-unknown-to-host-compiler">,
      Alias<forward_unknown>;
def : Flag<["--", "-"], "forward-unknown-to-host-linker">,
      Alias<forward_unknown>;

// Each entry is a long and a short name, or one name that is both.
foreach names = [
  ["allow-unsupported-compiler"], ["augment-host-linker-script", "aug-hls"],
  ["display-error-number", "err-no"], ["dlink-time-opt", "dlto"],
  ["dont-use-profile", "noprof"], ["extra-device-vectorization"],
  ["force-cl-env-setup"], ["gen-opt-lto"], ["generate-line-info", "lineinfo"],
  ["jobserver"], ["keep"], ["keep-device-functions"], ["lto"], ["m64"],
  ["no-compress"], ["no-device-link", "nodlink"],
  ["no-display-error-number", "no-err-no"], ["no-exceptions", "noeh"],
  ["no-host-device-initializer-list", "nohdinitlist"],
  ["no-host-device-move-forward", "nohdmoveforward"],
  ["objdir-as-tempdir", "objtemp"], ["restrict"], ["save-temps"],
  ["source-in-ptx", "src-in-ptx"], ["use-local-env"],
  ["Wdefault-stream-launch"], ["Wext-lambda-captures-this"],
  ["Wmissing-launch-bounds"], ["Wno-deprecated-gpu-targets"], ["Wreorder"]] in
  defm !subst("-", "_", names[0])
      : Switch<names[0], names[!sub(!size(names), 1)], Harmless>;

foreach names = [
  ["brief-diagnostics", "brief-diag"], ["compress-mode"], ["cudadevrt"],
  ["cudafe-options", "Xcudafe"], ["device-entity-has-hidden-visibility"],
  ["diag-error"], ["diag-suppress"], ["diag-warn"], ["fatbin-options", "Xfatbin"],
  ["fdevice-time-trace"], ["frandom-seed"], ["ftemplate-backtrace-limit"],
  ["host-linker-script", "hls"], ["jump-table-density", "jtd"], ["keep-dir"],
  ["libdevice-directory", "ldir"], ["nvlink-options", "Xnvlink"],
  ["Ofast-compile", "Ofc"], ["optimization-info", "opt-info"],
  ["split-compile"], ["split-compile-extended"],
  ["static-global-template-stub"], ["threads", "t"], ["time"], ["Werror"]] in
  defm !subst("-", "_", names[0])
      : Value<names[0], names[!sub(!size(names), 1)], Harmless>;

foreach names = [
  ["clean-targets", "clean"], ["compile-as-tools-patch", "astoolspatch"],
  ["cuda"], ["extensible-whole-program", "ewp"], ["fdevice-syntax-only"],
  ["ltoir"], ["no-align-double"], ["optix-ir"], ["relocatable-link", "r"],
  ["relocatable-ptx", "reloc-ptx"]] in
  defm !subst("-", "_", names[0])
      : Switch<names[0], names[!sub(!size(names), 1)], Refused>;

foreach names = [
  ["cicc-options", "Xcicc"], ["device-stack-protector"], ["entries", "e"],
  ["fdevice-sanitize"], ["qpp-config"], ["sanitize"],
  ["target-directory", "target-dir"]] in
  defm !subst("-", "_", names[0])
      : Value<names[0], names[!sub(!size(names), 1)], Refused>;

foreach names = [["help", "h"], ["list-gpu-arch", "arch-ls"],
                 ["list-gpu-code", "code-ls"], ["version", "V"]] in
  defm !subst("-", "_", names[0])
      : Switch<names[0], names[1], Question>;
