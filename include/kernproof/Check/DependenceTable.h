//===- DependenceTable.h - What each expression reads -----------*- C++ -*-===//

#ifndef KERNPROOF_CHECK_DEPENDENCETABLE_H
#define KERNPROOF_CHECK_DEPENDENCETABLE_H

#include "kernproof/Model/Dependence.h"

#include <initializer_list>
#include <map>
#include <span>

namespace kernproof {

/// Gives a Dependence in a time that does not grow with the expressions' size.
/// Of the Unknowns it lists only the first, and it lists no Loops.
class DependenceTable {
public:
  /// \p S must outlive the table.
  explicit DependenceTable(const Summary &S);

  Dependence of(std::span<const ExprId> Roots, LoopId Innermost = NoId) const;
  Dependence of(std::initializer_list<ExprId> Roots,
                LoopId Innermost = NoId) const {
    return of(std::span(Roots), Innermost);
  }
  Dependence of(const Access &A) const {
    return of({A.Offset, A.Bytes, A.Guard}, A.Loop);
  }

  bool readsData(ExprId Id) const { return Entries[Id].Unknown != NoId; }

private:
  struct Entry {
    uint32_t Registers = 0, Unknown = NoId;
  };

  const Summary &S;
  std::vector<Entry> Entries;
  /// For each scalar and each address that is read, which expressions read it.
  std::map<uint32_t, std::vector<bool>> Scalars, Addresses;
};

} // namespace kernproof

#endif // KERNPROOF_CHECK_DEPENDENCETABLE_H
