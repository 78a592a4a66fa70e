//===- Console.h - What device code prints ----------------------*- C++ -*-===//

#ifndef KERNPROOF_EMULATOR_RUNTIME_CONSOLE_H
#define KERNPROOF_EMULATOR_RUNTIME_CONSOLE_H

namespace kernproof::cpu {

/// CUDA's printf, whose arguments are packed at their natural alignment.
/// Returns how many it read.
int printFromDevice(const char *Format, const char *Arguments);

/// Hands the text to standard output. As on a GPU, that happens only when the
/// host launches or waits, so the two sides' lines come in the same order.
void flushConsole();

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_RUNTIME_CONSOLE_H
