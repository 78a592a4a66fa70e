//===- ExprBuilder.h - Builds a summary's expressions -----------*- C++ -*-===//

#ifndef KERNPROOF_LIB_ANALYSIS_EXPRBUILDER_H
#define KERNPROOF_LIB_ANALYSIS_EXPRBUILDER_H

#include "kernproof/Model/Summary.h"

#include "llvm/ADT/DenseMap.h"

#include <optional>

namespace kernproof {

/// Appends to Summary::Exprs. Equal expressions get the same id, and trivial
/// ones are folded.
class ExprBuilder {
public:
  explicit ExprBuilder(Summary &S) : S(S) {}

  Expr operator[](ExprId Id) const { return S.Exprs[Id]; }
  std::optional<int64_t> asConstant(ExprId Id) const;

  ExprId constant(int64_t Value, unsigned Width);
  ExprId boolean(bool Value) { return constant(Value ? -1 : 0, 1); }
  ExprId leaf(Op Kind, unsigned Width, int64_t Value);
  /// A new Unknown, different from all others.
  ExprId unknown(unsigned Width, Unknown Info);

  ExprId binary(Op Kind, ExprId A, ExprId B);
  /// \p E is a binary operation with its flags and location.
  ExprId binary(Expr E);
  /// Truncates \p A, or extends it with \p Extension.
  ExprId resize(Op Extension, ExprId A, unsigned Width, LocationId Loc = NoId);
  ExprId select(ExprId Condition, ExprId Then, ExprId Else);
  ExprId negate(ExprId Condition);

private:
  ExprId intern(const Expr &E);
  ExprId simplify(const Expr &E);
  ExprId keepBits(ExprId Id, uint64_t Bits);
  ExprId matchMinMax(const Expr &Condition, ExprId Then, ExprId Else);

  Summary &S;
  unsigned BitSteps = 0; ///< Taken by the keepBits() under way.
  llvm::DenseMap<std::tuple<uint32_t, ExprId, ExprId, ExprId, int64_t>, ExprId>
      Known;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_ANALYSIS_EXPRBUILDER_H
