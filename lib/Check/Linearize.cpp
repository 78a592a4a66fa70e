//===- Linearize.cpp - Products, without nonlinear arithmetic -------------===//

#include "Linearize.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

namespace {

constexpr size_t MaxTerms = 48;
constexpr size_t MaxDegree = 6;
constexpr size_t MaxLemmas = 160;
constexpr int64_t MaxCoefficient = int64_t{1} << 56;

using AtomId = uint32_t;
/// Sorted. The empty one is 1.
using Monomial = std::vector<AtomId>;
using Sum = std::map<Monomial, int64_t>;

/// Adds \p Scale * \p B to \p A, unless the result would be too large.
bool addScaled(Sum &A, const Sum &B, int64_t Scale,
               const Monomial &Times = {}) {
  for (const auto &[Factors, Coefficient] : B) {
    Monomial Product;
    std::ranges::merge(Factors, Times, std::back_inserter(Product));
    const __int128 Total = A[Product] + __int128{Coefficient} * Scale;
    if (Total > MaxCoefficient || Total < -MaxCoefficient ||
        Product.size() > MaxDegree)
      return false;
    if ((A[Product] = static_cast<int64_t>(Total)) == 0)
      A.erase(Product);
  }
  return A.size() <= MaxTerms;
}

class Linearizer {
public:
  explicit Linearizer(z3::context &Context)
      : Context(Context), Lemmas(Context) {}

  z3::expr run(const z3::expr &Formula);

private:
  bool hasProduct(const z3::expr &E);
  z3::expr rewrite(const z3::expr &E);
  z3::expr rewriteOperands(const z3::expr &E);
  const Sum &expand(const z3::expr &E);
  std::optional<Sum> expandOperation(const z3::expr &E);
  z3::expr emit(const Sum &Terms, const Monomial &Times = {});
  void factor(const Sum &Terms, bool Pair);
  void explain(Sum Cofactor, AtomId Atom, bool Pair);
  z3::expr fresh() {
    return Context.int_const(("p" + std::to_string(Variables++)).c_str());
  }

  z3::context &Context;
  z3::expr_vector Lemmas;
  unsigned Variables = 0;
  std::vector<z3::expr> Atoms;
  std::unordered_map<unsigned, bool> HasProduct;
  std::unordered_map<unsigned, z3::expr> Rewritten;
  std::unordered_map<unsigned, Sum> Expanded;
  std::map<Monomial, z3::expr> Products;
  std::vector<Sum> Compared;
  std::set<std::pair<AtomId, Sum>> Explained;
  std::map<AtomId, std::vector<Sum>> Cofactors;
};

bool Linearizer::hasProduct(const z3::expr &E) {
  if (auto It = HasProduct.find(E.id()); It != HasProduct.end())
    return It->second;
  bool Found = false;
  unsigned Variable = 0;
  for (unsigned I = 0, N = E.num_args(); I != N && !Found; ++I) {
    Found = hasProduct(E.arg(I));
    Variable += !E.arg(I).is_numeral();
  }
  return HasProduct[E.id()] =
             Found || (Variable > 1 && E.decl().decl_kind() == Z3_OP_MUL);
}

std::optional<Sum> Linearizer::expandOperation(const z3::expr &E) {
  const Z3_decl_kind Kind = E.decl().decl_kind();
  Sum Result;
  if (int64_t Value = 0; E.is_numeral())
    return E.is_numeral_i64(Value) && addScaled(Result, {{{}, 1}}, Value)
               ? std::optional(Result)
               : std::nullopt;
  if (Kind != Z3_OP_ADD && Kind != Z3_OP_SUB && Kind != Z3_OP_MUL)
    return std::nullopt;

  Result = expand(E.arg(0));
  for (unsigned I = 1; I != E.num_args(); ++I) {
    const Sum &Operand = expand(E.arg(I));
    if (Kind != Z3_OP_MUL) {
      if (!addScaled(Result, Operand, Kind == Z3_OP_ADD ? 1 : -1))
        return std::nullopt;
      continue;
    }
    Sum Product;
    for (const auto &[Factors, Coefficient] : Operand)
      if (!addScaled(Product, Result, Coefficient, Factors))
        return std::nullopt;
    Result = std::move(Product);
  }
  return Result;
}

const Sum &Linearizer::expand(const z3::expr &E) {
  if (auto It = Expanded.find(E.id()); It != Expanded.end())
    return It->second;
  std::optional<Sum> Result = expandOperation(E);
  if (!Result) {
    const bool IsProduct = E.decl().decl_kind() == Z3_OP_MUL &&
                           !E.arg(0).is_numeral() && !E.arg(1).is_numeral();
    const z3::expr Atom = IsProduct ? fresh() : rewriteOperands(E);
    Result = Sum{{{static_cast<AtomId>(Atoms.size())}, 1}};
    Atoms.push_back(Atom);
  }
  return Expanded[E.id()] = std::move(*Result);
}

z3::expr Linearizer::emit(const Sum &Terms, const Monomial &Times) {
  z3::expr_vector Parts(Context);
  for (const auto &[Factors, Coefficient] : Terms) {
    Monomial Product;
    std::ranges::merge(Factors, Times, std::back_inserter(Product));
    const z3::expr Scale = Context.int_val(Coefficient);
    if (Product.size() > 1 && !Products.contains(Product))
      Products.insert({Product, fresh()});
    Parts.push_back(Product.empty()       ? Scale
                    : Product.size() == 1 ? Scale * Atoms[Product[0]]
                                          : Scale * Products.at(Product));
  }
  return Parts.empty() ? Context.int_val(0) : z3::sum(Parts);
}

z3::expr Linearizer::rewriteOperands(const z3::expr &E) {
  if (!hasProduct(E))
    return E;
  z3::expr_vector Operands(Context);
  for (unsigned I = 0, N = E.num_args(); I != N; ++I)
    Operands.push_back(rewrite(E.arg(I)));
  return E.decl()(Operands);
}

z3::expr Linearizer::rewrite(const z3::expr &E) {
  if (!hasProduct(E))
    return E;
  if (auto It = Rewritten.find(E.id()); It != Rewritten.end())
    return It->second;
  if (E.is_bool() && E.num_args() == 2 && E.arg(0).is_int())
    if (Sum Difference = expand(E.arg(0));
        addScaled(Difference, expand(E.arg(1)), -1))
      Compared.push_back(std::move(Difference));
  const z3::expr Result = E.is_int() ? emit(expand(E)) : rewriteOperands(E);
  return Rewritten.insert({E.id(), Result}).first->second;
}

void Linearizer::explain(Sum Cofactor, AtomId Atom, bool Pair) {
  if (Cofactor.size() == Cofactor.count({}) || Explained.size() >= MaxLemmas)
    return;
  int64_t Divisor = 0;
  for (const auto &[Factors, Coefficient] : Cofactor)
    Divisor = std::gcd(Divisor, Coefficient);
  if (Cofactor.rbegin()->second < 0)
    Divisor = -Divisor;
  for (auto &[Factors, Coefficient] : Cofactor)
    Coefficient /= Divisor;
  if (!Explained.insert({Atom, Cofactor}).second)
    return;

  const z3::expr X = Atoms[Atom], P = emit(Cofactor);
  const z3::expr Product = emit(Cofactor, {Atom});
  Lemmas.push_back(z3::implies(X == 0 || P == 0, Product == 0));
  Lemmas.push_back(z3::implies(X >= 1 && P >= 1, Product >= X + P - 1));
  Lemmas.push_back(z3::implies(X >= 1 && P <= -1, Product <= P - X + 1));
  if (Pair)
    Cofactors[Atom].push_back(Cofactor);
  factor(Cofactor, Pair);
}

void Linearizer::factor(const Sum &Terms, bool Pair) {
  std::set<AtomId> Multiplied;
  for (const auto &[Factors, Coefficient] : Terms)
    if (Factors.size() > 1)
      Multiplied.insert(Factors.begin(), Factors.end());
  for (AtomId Atom : Multiplied) {
    Sum Cofactor;
    for (const auto &[Factors, Coefficient] : Terms)
      if (auto It = std::ranges::find(Factors, Atom); It != Factors.end()) {
        Monomial Rest = Factors;
        Rest.erase(Rest.begin() + (It - Factors.begin()));
        Cofactor[Rest] = Coefficient;
      }
    explain(std::move(Cofactor), Atom, Pair);
  }
}

z3::expr Linearizer::run(const z3::expr &Formula) {
  if (!hasProduct(Formula))
    return Formula;
  const z3::expr Linear = rewrite(Formula);
  // The goal comes last, and matters most.
  for (auto It = Compared.rbegin(); It != Compared.rend(); ++It)
    factor(*It, /*Pair=*/true);
  for (const auto &[Factors, Variable] : std::map(Products))
    factor({{Factors, 1}}, /*Pair=*/true);
  for (const auto &[Atom, List] : Cofactors)
    for (size_t I = 0; I != List.size(); ++I)
      for (size_t J = 0; J != I; ++J)
        if (Sum Difference = List[I]; addScaled(Difference, List[J], -1))
          explain(std::move(Difference), Atom, /*Pair=*/false);
  return Linear && z3::mk_and(Lemmas);
}

} // namespace

z3::expr kernproof::linearize(const z3::expr &Formula) {
  return Linearizer(Formula.ctx()).run(Formula);
}
