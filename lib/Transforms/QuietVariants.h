//===- QuietVariants.h - One warning for each kernel ------------*- C++ -*-===//

#ifndef KERNPROOF_LIB_TRANSFORMS_QUIETVARIANTS_H
#define KERNPROOF_LIB_TRANSFORMS_QUIETVARIANTS_H

#include "llvm/ADT/StringRef.h"

namespace llvm {
class LLVMContext;
} // namespace llvm

namespace kernproof {

/// Starts the name of every variant.
inline constexpr llvm::StringLiteral VariantPrefix = "__kernproof_";

/// Drops the optimiser's warnings and remarks about variants, such as "loop not
/// unrolled". They repeat the original's, or concern code that nobody wrote.
void quietVariants(llvm::LLVMContext &Context);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_QUIETVARIANTS_H
