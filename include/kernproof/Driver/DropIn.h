//===- DropIn.h - The drop-in compilers -------------------------*- C++ -*-===//

#ifndef KERNPROOF_DRIVER_DROPIN_H
#define KERNPROOF_DRIVER_DROPIN_H

#include "kernproof/Driver/StepRunner.h"

namespace kernproof {

/// Does what clang++ does for \p Words, with Kernproof's checks built in.
llvm::Error actAsClang(Arguments Words);

/// The same for nvcc.
llvm::Error actAsNvcc(const Arguments &Words);

} // namespace kernproof

#endif // KERNPROOF_DRIVER_DROPIN_H
