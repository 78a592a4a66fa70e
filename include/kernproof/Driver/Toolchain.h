//===- Toolchain.h - Where the compilers and libraries are ------*- C++ -*-===//
//
// Every call of a drop-in compiler searches anew, so the search looks at files
// and starts no program.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_DRIVER_TOOLCHAIN_H
#define KERNPROOF_DRIVER_TOOLCHAIN_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace kernproof {

struct CudaToolkit {
  std::string Root;    ///< Holds bin/ptxas and nvvm/libdevice.
  std::string Target;  ///< Holds include/: Root, or a folder of Root/targets.
  std::string Library; ///< Holds libcudart.
  unsigned Major = 0, Minor = 0;

  /// Takes \p Chosen, CUDA_HOME or CUDA_PATH if one is set. Otherwise looks
  /// beside the nvcc in PATH, then in the usual places.
  static llvm::Expected<CudaToolkit> find(llvm::StringRef Chosen);

  std::string tool(llvm::StringRef Name) const;
  std::string include() const { return Target + "/include"; }
  std::string libdevice() const;
  std::string version() const;

  /// The architecture that this toolkit's nvcc takes when it is given none.
  llvm::StringRef nvccArchitecture() const;
  /// Refuses what is not of the form sm_NN, or is older than the toolkit
  /// allows.
  llvm::Error checkArchitecture(llvm::StringRef Name) const;
};

struct Toolchain {
  std::string Prefix; ///< Kernproof's own tree, with bin/ and lib/.
  std::string Clang;  ///< A clang++ that can load the plugin.
  CudaToolkit Cuda;

  static llvm::Expected<Toolchain> find(llvm::StringRef CudaPath = "");

  std::string library() const { return Prefix + "/lib"; }
  std::string plugin() const { return library() + "/libKernproof.so"; }
  std::string runtime() const { return library() + "/libkernproof_rt.so"; }
  /// A file that only the driver uses.
  std::string resource(llvm::StringRef Name) const;
  /// A file of the LLVM installation that Clang belongs to, such as "bin/opt".
  std::string llvmFile(llvm::StringRef Name) const;
};

} // namespace kernproof

#endif // KERNPROOF_DRIVER_TOOLCHAIN_H
