//===- Failure.h - Ending a program that cannot go on -----------*- C++ -*-===//

#ifndef KERNPROOF_EMULATOR_RUNTIME_FAILURE_H
#define KERNPROOF_EMULATOR_RUNTIME_FAILURE_H

#include "kernproof/Emulator/ImageABI.h"

#include <string>

namespace kernproof::cpu {

/// Says that the CPU runner cannot run \p What, and exits with status 2.
[[noreturn]] void refuse(const std::string &What, const char *Kernel = "",
                         const Site *Where = nullptr);

/// Reports a wait that can never end, and exits as for any error.
[[noreturn]] void reportDeadlock(const std::string &Message, const char *Kernel,
                                 const Site &Where);

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_RUNTIME_FAILURE_H
