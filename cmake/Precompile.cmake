# Precompiled headers. Most of a cold build, and most of clang-tidy's time, would
# otherwise go into parsing the same standard and LLVM headers for every file.

add_library(KernproofStandardHeaders INTERFACE)
target_precompile_headers(KernproofStandardHeaders INTERFACE
  <algorithm> <array> <functional> <map> <memory> <mutex> <optional> <set>
  <span> <string> <unordered_map> <vector>)
link_libraries($<BUILD_INTERFACE:KernproofStandardHeaders>)

target_precompile_headers(KernproofLLVMHeaders INTERFACE
  <llvm/IR/DebugInfoMetadata.h> <llvm/IR/IRBuilder.h> <llvm/IR/IntrinsicInst.h>
  <llvm/IR/Module.h> <llvm/IR/PassManager.h> <llvm/Support/Error.h>
  <llvm/Support/FileSystem.h> <llvm/Support/FormatVariadic.h>)
