//===- Linearize.cpp - Products, without nonlinear arithmetic -------------===//

#include "Linearize.h"

#include "Sum.h"
#include "kernproof/Check/Terms.h"

#include <map>
#include <set>
#include <unordered_map>

using namespace kernproof;

namespace {

constexpr size_t MaxLemmas = 160;

class Linearizer {
public:
  explicit Linearizer(z3::context &Context)
      : Context(Context), Lemmas(Context) {}

  z3::expr run(const z3::expr &Formula);
  bool hasProduct(const z3::expr &E);

private:
  z3::expr rewrite(const z3::expr &E);
  z3::expr rewriteOperands(const z3::expr &E);
  const Sum &expand(const z3::expr &E);
  z3::expr emit(const Sum &Terms);
  void factor(const Sum &Terms, bool Pair);
  void explain(Sum Cofactor, uint32_t Atom, bool Pair);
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
  std::set<std::pair<uint32_t, Sum>> Explained;
  std::map<uint32_t, std::vector<Sum>> Cofactors;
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

const Sum &Linearizer::expand(const z3::expr &E) {
  if (auto It = Expanded.find(E.id()); It != Expanded.end())
    return It->second;
  Sum Result = Sum::of(E, [&](const z3::expr &Part) { return expand(Part); });
  if (Result.isLost()) {
    const bool IsProduct = E.decl().decl_kind() == Z3_OP_MUL &&
                           !E.arg(0).is_numeral() && !E.arg(1).is_numeral();
    const z3::expr Atom = IsProduct ? fresh() : rewriteOperands(E);
    Atoms.push_back(Atom);
    Result = Sum::atom(Atoms.size());
  }
  return Expanded[E.id()] = std::move(Result);
}

z3::expr Linearizer::emit(const Sum &Terms) {
  z3::expr_vector Parts(Context);
  for (const auto &[Factors, Coefficient] : Terms.parts()) {
    const z3::expr Scale = numeral(Context, Coefficient);
    if (Factors[1] != 0 && !Products.contains(Factors))
      Products.insert({Factors, fresh()});
    Parts.push_back(Factors[0] == 0   ? Scale
                    : Factors[1] == 0 ? Scale * Atoms[Factors[0] - 1]
                                      : Scale * Products.at(Factors));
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
  if (E.is_bool() && E.num_args() == 2 && E.arg(0).is_int()) {
    const Sum &Left = expand(E.arg(0));
    Compared.push_back(Left - expand(E.arg(1)));
  }
  const z3::expr Result = E.is_int() ? emit(expand(E)) : rewriteOperands(E);
  return Rewritten.insert({E.id(), Result}).first->second;
}

void Linearizer::explain(Sum Cofactor, uint32_t Atom, bool Pair) {
  if (Cofactor.top() == 0 || Explained.size() >= MaxLemmas)
    return;
  // The constant counts as a coefficient too.
  const Sum Raised = Cofactor * Sum::atom(Atom);
  if (Raised.isLost())
    return;
  Cofactor = Cofactor.dividedBy(Raised.content()) *
             (Cofactor.parts()[0].second < 0 ? -1 : 1);
  if (!Explained.insert({Atom, Cofactor}).second)
    return;

  const z3::expr X = Atoms[Atom - 1], P = emit(Cofactor);
  const z3::expr Product = emit(Cofactor * Sum::atom(Atom));
  Lemmas.push_back(z3::implies(X == 0 || P == 0, Product == 0));
  Lemmas.push_back(z3::implies(X >= 1 && P >= 1, Product >= X + P - 1));
  Lemmas.push_back(z3::implies(X >= 1 && P <= -1, Product <= P - X + 1));
  if (Pair)
    Cofactors[Atom].push_back(Cofactor);
  factor(Cofactor, Pair);
}

void Linearizer::factor(const Sum &Terms, bool Pair) {
  std::set<uint32_t> Multiplied;
  for (const auto &[Factors, Coefficient] : Terms.parts())
    if (Factors[1] != 0)
      Multiplied.insert(Factors.begin(), Factors.end());
  Multiplied.erase(0);
  for (uint32_t Atom : Multiplied)
    explain(Terms.cofactor({Atom}), Atom, Pair);
}

z3::expr Linearizer::run(const z3::expr &Formula) {
  if (!hasProduct(Formula))
    return Formula;
  const z3::expr Linear = rewrite(Formula);
  // The goal comes last, and matters most.
  for (auto It = Compared.rbegin(); It != Compared.rend(); ++It)
    factor(*It, /*Pair=*/true);
  for (const auto &[Factors, Variable] : std::map(Products))
    factor({1, Factors}, /*Pair=*/true);
  for (const auto &[Atom, List] : Cofactors)
    for (size_t I = 0; I != List.size(); ++I)
      for (size_t J = 0; J != I; ++J)
        explain(List[I] - List[J], Atom, /*Pair=*/false);
  return Linear && z3::mk_and(Lemmas);
}

} // namespace

bool kernproof::hasProduct(const z3::expr &Formula) {
  return Linearizer(Formula.ctx()).hasProduct(Formula);
}

z3::expr kernproof::linearize(const z3::expr &Formula) {
  return Linearizer(Formula.ctx()).run(Formula);
}
