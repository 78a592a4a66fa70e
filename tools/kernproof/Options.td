//===- Options.td - The options of kernproof's commands -------------------===//
//
// A command sees the options that list it. One that compiles also takes clang's
// flags, which clang's own table describes.
//
//===----------------------------------------------------------------------===//

include "llvm/Option/OptParser.td"

def ForRun : OptionVisibility;
def ForCheck : OptionVisibility;
def ForProfile : OptionVisibility;
def ForCfg : OptionVisibility;
def ForEmit : OptionVisibility;
def ForLink : OptionVisibility;
def ForReport : OptionVisibility;
def ForCudaHome : OptionVisibility;

defvar Compiling = [ForRun, ForCheck, ForProfile, ForCfg, ForEmit, ForLink];
defvar Reporting = [ForRun, ForCheck, ForProfile, ForReport];
defvar All = !listconcat(Compiling, [ForReport, ForCudaHome]);

class Switch<string name, string help, list<OptionVisibility> commands>
    : Flag<["--"], name>, HelpText<help>, Visibility<commands>;

class Short<string name, string value, string help,
            list<OptionVisibility> commands>
    : Separate<["-"], name>, MetaVarName<value>, HelpText<help>,
      Visibility<commands>;

// Both --name=VALUE and --name VALUE.
multiclass Long<string name, string value, string help,
                list<OptionVisibility> commands> {
  def NAME : Joined<["--", "-"], name # "=">, MetaVarName<value>,
             HelpText<help>, Visibility<commands>;
  def : Separate<["--", "-"], name>, Alias<!cast<Option>(NAME)>,
        Flags<[HelpHidden]>, Visibility<commands>;
}

def help : Switch<"help", "Show this text", All>;
def : Flag<["-"], "h">, Alias<help>, Flags<[HelpHidden]>, Visibility<All>;

// Compiling.
defm arch : Long<"arch", "sm_NN",
  "The GPU architecture (default: the GPU's, else sm_80)", Compiling>;
def rdc : Flag<["-", "--"], "rdc">, Visibility<Compiling>,
  HelpText<"Let device code use what other files define">;
def : Flag<["-", "--"], "rdc=true">, Alias<rdc>, Flags<[HelpHidden]>,
  Visibility<Compiling>;
def verbose : Flag<["-"], "v">,
  Visibility<[ForRun, ForProfile, ForEmit, ForLink]>,
  HelpText<"Print each step as a command">;
def output : Short<"o", "PATH", "Where to write", [ForCfg, ForEmit, ForLink]>;
defm device : Long<"device", "auto|gpu|cpu",
  "Where kernels run; auto takes the CPU only without an NVIDIA driver",
  [ForRun, ForProfile, ForLink]>;
defm checks : Long<"checks", "LIST",
  "Any of memory, race and init, or all", [ForRun, ForCheck, ForLink]>;

// Reporting.
defm report : Long<"report", "FILE",
  "Also write a .json, .sarif or .html report; may be repeated", Reporting>;
defm error_exitcode : Long<"error-exitcode", "N",
  "The exit status after an error (default: 1)", Reporting>;
defm fail_on : Long<"fail-on", "LIST",
  "Also fail on any of warning, unchecked and regression", Reporting>;

// check and cfg.
def build_dir : Short<"p", "BUILD_DIR",
  "Check the files of BUILD_DIR/compile_commands.json", [ForCheck]>;
def jobs : JoinedOrSeparate<["-"], "j">, MetaVarName<"N">,
  HelpText<"Check N files at once (default: one for each core)">,
  Visibility<[ForCheck]>;
defm kernel : Long<"kernel", "NAME", "Only this kernel", [ForCheck, ForCfg]>;
defm grid : Long<"grid", "X,Y,Z", "The launch's grid, in blocks",
  [ForCheck, ForCfg]>;
defm block : Long<"block", "X,Y,Z", "The launch's block, in threads",
  [ForCheck, ForCfg]>;
defm shared : Long<"shared", "BYTES", "The launch's dynamic shared memory",
  [ForCheck, ForCfg]>;
defm arg : Long<"arg", "NAME=VALUE", "The value of a scalar argument",
  [ForCheck, ForCfg]>;
defm buffer : Long<"buffer", "NAME=COUNT",
  "How many elements a pointer argument has", [ForCheck, ForCfg]>;

// profile.
defm baseline : Long<"baseline", "OLD.json",
  "Compare with an earlier profile", [ForProfile]>;
def exact : Switch<"exact", "Count every block, also in large launches",
  [ForProfile]>;

// emit.
def ir : Switch<"ir", "Write device.ll and host.ll, not instrumented",
  [ForEmit]>;
def ptx : Switch<"ptx", "Write the kernels as PTX", [ForEmit]>;
