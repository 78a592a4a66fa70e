//===- StoredValues.h - What a store's value comes from ---------*- C++ -*-===//
//
// Two threads that race to store one value do no harm, but few values can be
// expressed: they are floats, or come from memory. So Access::Value is a hash
// of what the value is computed from, with the address standing in for each
// load.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_ANALYSIS_STOREDVALUES_H
#define KERNPROOF_LIB_ANALYSIS_STOREDVALUES_H

#include "ValueTranslator.h"

namespace kernproof {

/// Whether \p Call only computes, from its operands or the thread's ids.
bool isArithmeticCall(const llvm::CallBase &Call);

/// Sets Access::Value for stores, unless the value comes from other threads or
/// is too much work. That of an atomic addition is the integer which it adds.
void describeStoredValues(KernelAccesses &Accesses, ValueTranslator &Values);

} // namespace kernproof

#endif // KERNPROOF_LIB_ANALYSIS_STOREDVALUES_H
