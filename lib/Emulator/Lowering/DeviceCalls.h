//===- DeviceCalls.h - Intrinsics, inline PTX and library calls -*- C++ -*-===//

#ifndef KERNPROOF_EMULATOR_LOWERING_DEVICECALLS_H
#define KERNPROOF_EMULATOR_LOWERING_DEVICECALLS_H

namespace llvm {
class Module;
} // namespace llvm

namespace kernproof::cpu {

/// Replaces each call that only a GPU could make. The module's functions must
/// have their thread parameters.
void lowerDeviceCalls(llvm::Module &M);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_LOWERING_DEVICECALLS_H
