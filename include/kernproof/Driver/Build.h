//===- Build.h - What a command line asks to be built -----------*- C++ -*-===//
//
// The command lines of clang, nvcc and kernproof are all read into a Build, so
// that the steps which follow are written once. Flags are in clang's spelling.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_DRIVER_BUILD_H
#define KERNPROOF_DRIVER_BUILD_H

#include "kernproof/Driver/StepRunner.h"
#include "kernproof/Model/Summary.h"

#include <optional>

namespace kernproof {

enum class Device : uint8_t { GPU, CPU };

enum class Language : uint8_t {
  Cuda,
  OpenCL,
  IR,
  C,
  CXX,
  OtherSource, ///< Assembly, or whatever else `-x` has named.
  Linker,      ///< An object, a library or a flag for the linker.
};

/// By the extension of \p Path.
Language languageOf(llvm::StringRef Path);

struct Input {
  std::string Text; ///< A path, or one word of a linker flag.
  Language Kind = Language::Linker;
  std::string ClangLanguage; ///< What `-x` said, if anything.

  bool isSource() const { return Kind != Language::Linker; }
};

// What CompileOptions::BackendFlags may hold.
inline constexpr char ApproximateSqrt[] = "-nvptx-prec-sqrtf32=0";
inline constexpr char ApproximateDivision[] = "-nvptx-prec-divf32=1";
inline constexpr char FastDivision[] = "-nvptx-prec-divf32=0";

/// How each source of a build is compiled.
struct CompileOptions {
  Arguments Flags;
  Arguments CudaFlags;       ///< For CUDA sources only. They follow Flags.
  Arguments DependencyFlags; ///< -MD and its kin.
  Arguments BackendFlags;    ///< LLVM's options, for device code.
  Arguments PtxasFlags;
  /// "sm_90". Until settleArchitectures(), also "native", "all" or "all-major".
  Arguments Architectures;
  std::string CudaPath;
  /// What compiles C and C++ files, and links. If empty, clang does.
  std::string HostCompiler;
  /// If set, nvcc compiles with these flags the CUDA files that clang refuses.
  std::optional<Arguments> Fallback;
  /// The Check bits. Without any, nothing is instrumented.
  uint8_t Checks = CheckMemory;
  Device Target = Device::GPU;
  bool Relocatable = false;
  /// Define nvcc's macros, and be as lenient as nvcc is.
  bool PoseAsNvcc = true;
};

enum class CudaRuntime : uint8_t { Shared, Static, None };

struct Build {
  CompileOptions Options;
  std::vector<Input> Inputs; ///< In the order in which they are linked.
  std::string Output;        ///< Empty if the user named none.
  CudaRuntime Cudart = CudaRuntime::Shared;

  bool has(Language Kind) const;
  std::vector<Input> sources() const;
  /// Adds what -Xlinker passes. A library stays a word of its own.
  void addLinkerWord(const std::string &Word);
};

/// Reads "memory,race", "all" and the like into Check bits.
llvm::Expected<uint8_t> parseChecks(llvm::StringRef List);
std::string printChecks(uint8_t Checks);

/// Takes the --kernproof-checks= and --kernproof-device= that both drop-in
/// compilers know out of \p Words.
llvm::Error takeKernproofFlags(Arguments &Words, CompileOptions &Options);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_BUILD_H
