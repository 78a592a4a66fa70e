//===- DeviceLibrary.h - The functions that variants call -------*- C++ -*-===//

#ifndef KERNPROOF_TRANSFORMS_DEVICELIBRARY_H
#define KERNPROOF_TRANSFORMS_DEVICELIBRARY_H

#include <string_view>

namespace llvm {
class Module;
} // namespace llvm

namespace kernproof {

/// The bitcode of lib/DeviceLib.
std::string_view deviceLibraryBitcode();

/// Defines the functions of lib/DeviceLib that \p M declares. They are
/// internal, and always inlined unless their source says otherwise.
void linkDeviceLibrary(llvm::Module &M);

} // namespace kernproof

#endif // KERNPROOF_TRANSFORMS_DEVICELIBRARY_H
