//===- Mentions.h - Which files can name a function -------------*- C++ -*-===//
//
// Reading a file's words is far cheaper than compiling it. Conditions of the
// preprocessor are ignored, so the answers err towards yes.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_INSPECT_MENTIONS_H
#define KERNPROOF_LIB_INSPECT_MENTIONS_H

#include "kernproof/Inspect/Project.h"

#include "llvm/ADT/StringSet.h"

namespace kernproof {

/// Whether one of \p Words is an identifier in the file at \p Path.
bool mentionsAny(llvm::StringRef Path, const llvm::StringSet<> &Words);

/// The same for the source of \p From and the project's headers that it
/// includes, whose macros and inline functions may call on its behalf.
bool seesAny(const Unit &From, const llvm::StringSet<> &Words);

} // namespace kernproof

#endif // KERNPROOF_LIB_INSPECT_MENTIONS_H
