//===- SourceInfo.h - The programmer's names for things ---------*- C++ -*-===//
//
// Line tables and value names are all that a checked build asks of clang, so
// the names here are a best effort. No verdict depends on them.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_ANALYSIS_SOURCEINFO_H
#define KERNPROOF_ANALYSIS_SOURCEINFO_H

#include "kernproof/Model/Summary.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"

namespace llvm {
class DIFile;
class DILocation;
class DISubprogram;
class Type;
class Value;
} // namespace llvm

namespace kernproof {

/// Fills Summary::Files and Summary::Locations.
class LocationTable {
public:
  explicit LocationTable(Summary &S) : S(S) {}

  LocationId get(const llvm::DILocation *Loc);
  LocationId get(const llvm::DISubprogram *Function);
  /// Where \p V is computed, if it is an instruction.
  LocationId of(const llvm::Value *V);

private:
  LocationId add(const llvm::DIFile *File, Location Loc);

  Summary &S;
  llvm::StringMap<uint32_t> Files;
  llvm::DenseMap<std::tuple<uint32_t, uint32_t, uint32_t, LocationId>,
                 LocationId>
      Locations;
};

/// A function's or variable's name without its scope-local parts, parameters
/// and what LLVM appended to make it unique.
std::string getSourceName(const llvm::Value &V);

/// The expression that an address stands for: "view.data", "table[...]".
std::string describeAddress(llvm::Value *Address);

/// The type of the elements that \p Address steps over, if it shows.
llvm::Type *getElementType(llvm::Value *Address);

/// The C++ name that \p Ty most likely had, or nothing.
std::string getTypeName(llvm::Type *Ty);

} // namespace kernproof

#endif // KERNPROOF_ANALYSIS_SOURCEINFO_H
