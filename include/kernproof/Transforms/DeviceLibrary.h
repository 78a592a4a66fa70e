//===- DeviceLibrary.h - The functions that variants call -------*- C++ -*-===//

#ifndef KERNPROOF_TRANSFORMS_DEVICELIBRARY_H
#define KERNPROOF_TRANSFORMS_DEVICELIBRARY_H

#include "llvm/IR/PassManager.h"

#include <string_view>

namespace kernproof {

/// The bitcode of lib/DeviceLib.
std::string_view deviceLibraryBitcode();

/// Defines the functions of lib/DeviceLib that \p M declares. They are
/// internal, and always inlined unless their source says otherwise.
void linkDeviceLibrary(llvm::Module &M);

/// Inlines the lookups of loaded pointers, which stay calls while the optimiser
/// moves and merges them.
struct InlineLookupsPass : llvm::PassInfoMixin<InlineLookupsPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M,
                                     llvm::ModuleAnalysisManager &);
};

} // namespace kernproof

#endif // KERNPROOF_TRANSFORMS_DEVICELIBRARY_H
