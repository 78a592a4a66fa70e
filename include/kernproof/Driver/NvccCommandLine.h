//===- NvccCommandLine.h - Reading nvcc's flags -----------------*- C++ -*-===//

#ifndef KERNPROOF_DRIVER_NVCCCOMMANDLINE_H
#define KERNPROOF_DRIVER_NVCCCOMMANDLINE_H

#include "kernproof/Driver/Build.h"

namespace kernproof {

/// What -M, -MD and their kin ask for.
struct DependencyRequest {
  bool Wanted = false;
  bool SystemHeaders = true;
  bool PhonyTargets = false;
  std::string File, Target; ///< Empty: named after the output.
};

struct NvccCommandLine {
  enum class Goal : uint8_t {
    Link,
    Run,
    Library,
    DeviceLink,
    Objects,
    Fatbin,
    Cubin,
    Ptx,
    Preprocess,
    Dependencies,
    Question, ///< The version, the help or a list of architectures.
  };

  /// Reads \p Words, which lack the program's name. Options files are found
  /// from \p Directory. It starts no program, and needs no toolkit.
  static llvm::Expected<NvccCommandLine> parse(Arguments Words,
                                               llvm::StringRef Directory = "");

  Build Job;
  Goal Wanted = Goal::Link;
  DependencyRequest Dependencies;
  std::string Question; ///< The option that asks it.
  std::string OutputFolder;
  Arguments Archiver = {"ar", "crs"};
  Arguments RunArguments;
  bool LinksDeviceCode = false; ///< -dlink, which may go with -lib.
  bool Verbose = false, DryRun = false;
};

/// How many words the option at the start of \p Words takes up, if it is one by
/// which nvcc is told how to compile and which clang lacks; otherwise 0.
unsigned nvccOptionLength(llvm::ArrayRef<std::string> Words);

/// Adds to \p Job what the options in \p Words, all of that sort, ask for.
llvm::Error addNvccOptions(Build &Job, Arguments Words);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_NVCCCOMMANDLINE_H
