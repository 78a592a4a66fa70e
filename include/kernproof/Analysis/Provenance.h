//===- Provenance.h - Where an address came from ----------------*- C++ -*-===//
//
// An access is checked against the object that its address was derived from,
// not against whatever lies there. Derivation follows getelementptr, casts,
// selects and phis, and integer arithmetic on one converted pointer. It ends at
// a *root*: a parameter, a variable, or a pointer that was loaded or returned.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_ANALYSIS_PROVENANCE_H
#define KERNPROOF_ANALYSIS_PROVENANCE_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <optional>

namespace llvm {
class Argument;
class GetElementPtrInst;
class Value;
} // namespace llvm

namespace kernproof {

/// One step from an address, be it a pointer or an integer, towards its roots.
struct Derivation {
  enum Kind : uint8_t {
    Root,
    Cast,    ///< The same address as Base.
    GEP,     ///< A getelementptr on Base.
    Integer, ///< Base + (Computed - Converted), where Converted is Base's bits.
    Merge,   ///< A phi or a select of pointers.
  } How = Root;
  llvm::Value *Base = nullptr;
  llvm::Value *Computed = nullptr;
  llvm::Value *Converted = nullptr;
};
Derivation getDerivation(llvm::Value *Address);

/// Every root that \p Address may come from.
llvm::SmallVector<llvm::Value *, 2> findRoots(llvm::Value *Address);

/// Whether nothing can change the by-value parameter \p Param.
bool isReadOnlyParameter(const llvm::Argument &Param);

/// Marks the first subscript of an array that is a field of a struct, but not
/// its last one. The node holds the field's name.
inline constexpr llvm::StringLiteral MemberMetadata = "kernproof.member";

/// The way from a struct's array to an element, by direct subscripts.
struct MemberPath {
  /// Innermost first; the last one starts at the array.
  llvm::SmallVector<llvm::GetElementPtrInst *, 2> Steps;

  llvm::StringRef name() const;
  uint64_t size() const;
};

/// Each struct's array that \p Address subscripts directly.
llvm::SmallVector<MemberPath, 1> findMembers(llvm::Value *Address);

} // namespace kernproof

#endif // KERNPROOF_ANALYSIS_PROVENANCE_H
