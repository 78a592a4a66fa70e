//===- ThreadLoop.h - The loop over the threads of a block ------*- C++ -*-===//

#ifndef KERNPROOF_EMULATOR_LOWERING_THREADLOOP_H
#define KERNPROOF_EMULATOR_LOWERING_THREADLOOP_H

#include "llvm/IR/IRBuilder.h"

#include <array>

namespace kernproof::cpu {

/// An x, a y and a z.
using Axes = std::array<llvm::Value *, 3>;

/// Emits a loop over the threads from \p Start to the end of a block of \p
/// Size.
/// \p Body may give a condition that ends it early. If the threads are
/// \p Independent, it may be vectorised whatever they access.
void emitThreadLoop(llvm::IRBuilderBase &B, Axes Start, Axes Size,
                    bool Independent,
                    llvm::function_ref<llvm::Value *(Axes Thread)> Body);

/// The place of a thread in its block.
llvm::Value *linearize(llvm::IRBuilderBase &B, Axes Thread, Axes Size);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_LOWERING_THREADLOOP_H
