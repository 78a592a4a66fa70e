//===- InlinePTX.h - The statements of an asm string ------------*- C++ -*-===//

#ifndef KERNPROOF_ANALYSIS_INLINEPTX_H
#define KERNPROOF_ANALYSIS_INLINEPTX_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <optional>

namespace llvm {
class CallBase;
class Use;
class Value;
} // namespace llvm

namespace kernproof {

/// One instruction or directive. Its parts point into the asm string.
struct PTXStatement {
  llvm::StringRef Predicate; ///< "p" or "!p" for "@p" or "@!p"; else empty.
  llvm::StringRef Opcode;    ///< "ld"; a directive keeps its dot: ".reg".
  llvm::SmallVector<llvm::StringRef, 4> Modifiers; ///< "global", "v2", "f32".
  llvm::SmallVector<llvm::StringRef, 4> Operands;  ///< "{$0,$1}", "[$2+8]".

  bool has(llvm::StringRef Modifier) const;
  /// The bytes that its vector and type modifiers describe, or 0.
  unsigned typeBytes() const;
};

/// Splits PTX into statements, without comments, labels and scope braces.
llvm::SmallVector<PTXStatement, 2> parseInlinePTX(llvm::StringRef Text);

/// The statements of a call to inline asm.
llvm::SmallVector<PTXStatement, 2> parseInlinePTX(const llvm::CallBase &Call);

/// The argument of \p Call that an operand such as "$2" reads, if it is one.
llvm::Use *getPTXInput(llvm::CallBase &Call, llvm::StringRef Operand);

/// The value of a PTX operand that is a number or an input of \p Call.
llvm::Value *getPTXValue(llvm::CallBase &Call, llvm::StringRef Operand);

/// An operand of the form "[Base]" or "[Base+Displacement]".
struct PTXAddress {
  llvm::StringRef Base;
  int64_t Displacement = 0;
};
std::optional<PTXAddress> parsePTXAddress(llvm::StringRef Operand);

} // namespace kernproof

#endif // KERNPROOF_ANALYSIS_INLINEPTX_H
