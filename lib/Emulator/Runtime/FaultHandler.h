//===- FaultHandler.h - Turning a kernel's crash into an error --*- C++ -*-===//

#ifndef KERNPROOF_EMULATOR_RUNTIME_FAULTHANDLER_H
#define KERNPROOF_EMULATOR_RUNTIME_FAULTHANDLER_H

namespace kernproof::cpu {

/// While one exists, a memory fault on its thread calls a function that must
/// not return. Other faults go to the handler that was there before.
class FaultHandler {
public:
  explicit FaultHandler(void (*OnFault)());
  FaultHandler(const FaultHandler &) = delete;
  FaultHandler &operator=(const FaultHandler &) = delete;
  ~FaultHandler();
};

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_RUNTIME_FAULTHANDLER_H
