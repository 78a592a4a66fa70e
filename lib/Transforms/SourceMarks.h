//===- SourceMarks.h - Keeps what inlining would erase ----------*- C++ -*-===//

#ifndef KERNPROOF_LIB_TRANSFORMS_SOURCEMARKS_H
#define KERNPROOF_LIB_TRANSFORMS_SOURCEMARKS_H

namespace llvm {
class Function;
} // namespace llvm

namespace kernproof {

/// Names each loaded or returned pointer after the variable that it
/// initialises.
void nameLoadedPointers(llvm::Function &F);

/// Puts MemberMetadata on the subscripts of arrays inside structs.
void markMemberSubscripts(llvm::Function &F);

/// Turns each C++ reference that \p F passes, gets back or is launched with
/// into an assume with a "dereferenceable" bundle, which the analysis reads as
/// a Reference. A pointer that is only declared not to be null gets a plain
/// one.
void markReferences(llvm::Function &F);

/// Removes those marks that inlining has shown to hold. They would keep the
/// arguments of std::min and its kin in memory.
void dropTrivialReferences(llvm::Function &F);

} // namespace kernproof

#endif // KERNPROOF_LIB_TRANSFORMS_SOURCEMARKS_H
