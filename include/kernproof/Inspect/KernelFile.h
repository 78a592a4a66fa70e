//===- KernelFile.h - The kernels of one file, analysed ---------*- C++ -*-===//

#ifndef KERNPROOF_INSPECT_KERNELFILE_H
#define KERNPROOF_INSPECT_KERNELFILE_H

#include "kernproof/Driver/Build.h"
#include "kernproof/Inspect/DescribedLaunch.h"
#include "kernproof/Report/Report.h"

#include <memory>

namespace kernproof {

struct HostSide;
struct KernelLaunches;

/// A file to look at.
struct Unit {
  CompileOptions Options;
  Input Source;
  std::string HostIR;    ///< The other half of a Source that is device IR.
  bool OnlyHost = false; ///< It matters only for what it launches.
};

struct InspectOptions {
  std::string Kernel; ///< If not empty, only the kernels of this name.
  DescribedLaunch Described;
  uint8_t Checks = CheckMemory | CheckRace | CheckInit;
  bool Draw = false; ///< Put each kernel's control flow into the report.
};

class KernelFile {
public:
  /// Compiles both sides of \p From, and summarises the chosen kernels. Clang's
  /// diagnostics are added to \p Messages.
  static llvm::Expected<KernelFile>
  load(const Unit &From, const InspectOptions &Options, std::string &Messages);

  KernelFile(KernelFile &&) noexcept;
  ~KernelFile();

  /// The names of all the file's kernels, and how many of them were chosen.
  const std::vector<std::string> &kernelNames() const;
  size_t chosen() const;

  /// Gives up the host code, to be joined with that of other files, and the
  /// device code unless it is to be drawn. \p Number is as for HostSide.
  HostSide takeHostSide(size_t Number);
  /// Sets the launches of each chosen kernel.
  void setLaunches(std::vector<KernelLaunches> Found);
  /// Sets them from the file's own host code.
  void findOwnLaunches();

  /// Findings on lines with a NOLINT comment are only counted.
  Report check();

  /// The control flow of the chosen kernels, in Graphviz's language.
  std::string draw();

private:
  class Impl;
  explicit KernelFile(std::unique_ptr<Impl> Self);
  std::unique_ptr<Impl> Self;
};

/// Has Graphviz turn \p Dot into an SVG document.
llvm::Expected<std::string> renderSVG(llvm::StringRef Dot);

} // namespace kernproof

#endif // KERNPROOF_INSPECT_KERNELFILE_H
