//===- LongGuards.cpp - Short questions about long guards -----------------===//

#include "LongGuards.h"

using namespace kernproof;

static constexpr unsigned Stretch = 6;

LongGuards::Link &LongGuards::linkOf(ExprId Guard) {
  if (auto It = Links.find(Guard); It != Links.end())
    return It->second;
  Link New = {.Head = Guard};
  if (const Expr &E = S.Exprs[Guard]; E.Kind == Op::And) {
    const Link &Before = linkOf(E.A);
    New.Depth = Before.Depth + 1;
    if (New.Depth > Stretch)
      New.Head = Before.Head;
  }
  return Links[Guard] = New;
}

bool LongGuards::isLong(ExprId Guard) {
  return linkOf(Guard).Depth > 3 * Stretch;
}

ExprId LongGuards::stretchBefore(ExprId Guard) {
  do
    Guard = S.Exprs[Guard].A;
  while (linkOf(Guard).Depth % Stretch != 0);
  return Guard;
}

bool LongGuards::isDefined(ExprId Prefix) {
  if (const std::optional<bool> Known = linkOf(Prefix).IsDefined)
    return *Known;
  Query Q(Engine, S, Site, Arithmetic::Ideal);
  SymbolicThread &Thread = Q.addThreadAnywhere();
  const bool Defined = (abridge(Q, Thread, Prefix) || !isLong(Prefix)) &&
                       Q.check(Q.prune({Thread.value(Prefix).Undefined})[0]) ==
                           Answer::Impossible;
  linkOf(Prefix).IsDefined = Defined;
  return Defined;
}

bool LongGuards::abridge(Query &Q, SymbolicThread &Thread, ExprId Guard) {
  if (!isLong(Guard))
    return false;
  const ExprId Recent = stretchBefore(Guard);
  if (!isDefined(Recent))
    return false;
  Thread.abridge(stretchBefore(Recent), linkOf(Guard).Head);
  Q.terms().assume(negation(Thread.value(Recent).Undefined));
  return true;
}
