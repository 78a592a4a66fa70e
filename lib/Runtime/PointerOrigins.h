//===- PointerOrigins.h - Where a launch's pointers were made ---*- C++ -*-===//
//
// If two arguments overlap, the fault is where one of them was carved out of a
// pool. Builds with race checks announce that place before each launch.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_RUNTIME_POINTERORIGINS_H
#define KERNPROOF_LIB_RUNTIME_POINTERORIGINS_H

#include "kernproof/Runtime/HostCall.h"

namespace kernproof {

/// Of a pointer that the calling thread has lately announced, or null.
const SourceLocation *originOf(uint64_t Pointer);

} // namespace kernproof

#endif // KERNPROOF_LIB_RUNTIME_POINTERORIGINS_H
