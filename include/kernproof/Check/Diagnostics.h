//===- Diagnostics.h - Findings as the compiler's own messages --*- C++ -*-===//

#ifndef KERNPROOF_CHECK_DIAGNOSTICS_H
#define KERNPROOF_CHECK_DIAGNOSTICS_H

#include "kernproof/Model/Summary.h"

namespace llvm {
class Function;
} // namespace llvm

namespace kernproof {

/// Warns of the faults that \p S shows without a launch. If analysis remarks of
/// the pass "kernproof" are on, it also describes each access.
void emitDiagnostics(llvm::Function &Kernel, const Summary &S);

} // namespace kernproof

#endif // KERNPROOF_CHECK_DIAGNOSTICS_H
