//===- Profiler.h - The runtime's half of a profile -------------*- C++ -*-===//

#ifndef KERNPROOF_LIB_RUNTIME_PROFILER_H
#define KERNPROOF_LIB_RUNTIME_PROFILER_H

#include "kernproof/Runtime/Tool.h"

namespace kernproof {

/// Gives each Profiled kernel its counters, and reads them when the program or
/// the device ends. It is never destroyed.
Tool &profiler();

} // namespace kernproof

#endif // KERNPROOF_LIB_RUNTIME_PROFILER_H
