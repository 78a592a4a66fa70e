//===- Project.h - Checking many files --------------------------*- C++ -*-===//

#ifndef KERNPROOF_INSPECT_PROJECT_H
#define KERNPROOF_INSPECT_PROJECT_H

#include "kernproof/Inspect/KernelFile.h"

namespace kernproof {

struct Project {
  std::vector<Unit> Units;
  /// The build's other files. Those are read that name a kernel of the Units,
  /// or a function that launches one, and C and C++ files that call cudaMalloc.
  std::vector<Unit> Others;
  /// A message for each file that could not become a unit.
  std::vector<std::string> Refused;

  /// The files that \p Job names. A host module gives its launches to the
  /// device module of its source, and C and C++ files give theirs to all.
  static Project fromFiles(const Build &Job);

  /// The CUDA files of the compile_commands.json at or in \p Path, each once.
  /// If \p Job names files, only those. Its flags follow each command's own.
  static llvm::Expected<Project> fromDatabase(llvm::StringRef Path,
                                              const Build &Job);
};

struct ProjectOutcome {
  Report Result;
  bool Complete = true; ///< Every file was checked, and there was a kernel.
};

/// Checks \p Jobs files at a time, or one for each core if that is 0. Progress,
/// clang's diagnostics and failures go to \p Log.
ProjectOutcome checkProject(const Project &Files, const InspectOptions &Options,
                            unsigned Jobs, llvm::raw_ostream &Log);

/// Why a file with these kernels has none that \p Options chose.
std::string explainNoKernel(llvm::StringRef Where,
                            llvm::ArrayRef<std::string> Names,
                            const InspectOptions &Options);

} // namespace kernproof

#endif // KERNPROOF_INSPECT_PROJECT_H
