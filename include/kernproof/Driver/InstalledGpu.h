//===- InstalledGpu.h - What the NVIDIA driver offers -----------*- C++ -*-===//

#ifndef KERNPROOF_DRIVER_INSTALLEDGPU_H
#define KERNPROOF_DRIVER_INSTALLEDGPU_H

#include "llvm/Support/Error.h"

#include <string>

namespace kernproof {

bool hasNvidiaDriver();

/// The architecture of the first GPU, such as "sm_90", or why it cannot be
/// used.
llvm::Expected<std::string> installedArchitecture();

/// The first GPU's architecture if there is one that works, else sm_80.
std::string defaultArchitecture();

} // namespace kernproof

#endif // KERNPROOF_DRIVER_INSTALLEDGPU_H
