//===- Copy.h - Copying and filling memory ----------------------*- C++ -*-===//

#ifndef KERNPROOF_EMULATOR_RUNTIME_COPY_H
#define KERNPROOF_EMULATOR_RUNTIME_COPY_H

#include "Stream.h"

namespace kernproof::cpu {

/// These check their arguments as CUDA does, and describe the work in \p Op.
cudaError_t prepareCopy(Operation &Op, const cudaMemcpy3DParms &Copy);
cudaError_t prepareFill(Operation &Op, const cudaMemsetParams &Fill);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_RUNTIME_COPY_H
