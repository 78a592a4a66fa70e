//===- Coverage.cpp - When each access can be proved ----------------------===//

#include "kernproof/Model/Coverage.h"

#include "kernproof/Model/Prover.h"

#include <algorithm>

using namespace kernproof;

namespace {

/// Finds the data that expressions depend on.
class DataDependence {
public:
  explicit DataDependence(const Summary &S) : S(S), Facts(S.Exprs.size()) {
    // Recurrences refer forwards, so this takes a pass for each level of them.
    while (propagate())
      ;
  }

  /// Why no launch is likely to bound \p A, or nothing.
  std::string explain(const Access &A) const {
    if (S.Buffers[A.Buffer].Kind == BufferKind::Loaded)
      return "the pointer is only known at run time";
    if (S.Buffers[A.Buffer].Kind == BufferKind::Static &&
        S.Buffers[A.Buffer].Align < A.Align)
      return "the variable is declared with less alignment than this needs";
    for (ExprId Id : {A.Offset, A.Bytes})
      if (Facts[Id].Data != NoId)
        return "the index depends on " + reason(Facts[Id].Data);
    // A shared array is mostly made for all the threads of a block.
    bool IsPerThread =
        S.Buffers[A.Buffer].Memory == Space::Shared && !Facts[A.Offset].Runs;
    if (Facts[A.Guard].Limit != NoId && Facts[A.Offset].Varies && !IsPerThread)
      return "the index is limited by " + reason(Facts[A.Guard].Limit);
    return {};
  }

  bool isIrregular(ExprId Id) const { return Facts[Id].Irregular; }
  bool isOnData(ExprId Id) const { return Facts[Id].Data != NoId; }

private:
  struct Dependence {
    ExprId Data = NoId;  ///< An Unknown that the value depends on.
    ExprId Limit = NoId; ///< One that a condition in it compares an index to.
    bool Varies = false; ///< It depends on a thread id or a loop variable.
    bool Runs = false;   ///< It depends on a loop variable.
    /// It depends on a loop variable that neither steps nor halves.
    bool Irregular = false;
    bool MayBePoison = false; ///< Through what it does with data.
    bool operator==(const Dependence &) const = default;
  };

  const std::string &reason(ExprId Id) const {
    return S.Unknowns[S.Exprs[Id].Value].Reason;
  }

  /// Whether \p Id looks like 255 or "size - 1" rather than "~3".
  bool isMask(ExprId Id) const {
    const Expr &E = S.Exprs[Id];
    if (E.Kind == Op::Trunc)
      return isMask(E.A);
    return E.Kind == Op::Constant ? E.Value >= 0 && E.Value <= UINT16_MAX
                                  : E.Kind == Op::Sub || E.Kind == Op::Scalar;
  }

  /// Whether the loop has a way out that data has no say in.
  bool isCounted(ExprId Continue) const {
    for (;; Continue = S.Exprs[Continue].A) {
      bool IsAnd = S.Exprs[Continue].Kind == Op::And;
      const Dependence &Part = Facts[IsAnd ? S.Exprs[Continue].B : Continue];
      if (Part.Varies && Part.Data == NoId)
        return true;
      if (!IsAnd)
        return false;
    }
  }

  /// Whether \p Next divides \p Variable by a constant, as a reduction does.
  bool halves(ExprId Variable, const Expr &Next) const {
    return (Next.Kind == Op::LShr || Next.Kind == Op::AShr ||
            Next.Kind == Op::UDiv || Next.Kind == Op::SDiv) &&
           Next.A == Variable && S.Exprs[Next.B].Kind == Op::Constant;
  }

  Dependence compute(ExprId Id) const {
    const Expr &E = S.Exprs[Id];
    Dependence D = Facts[Id];
    auto Include = [&](ExprId Operand) {
      if (Operand == NoId)
        return;
      D.Data = std::min(D.Data, Facts[Operand].Data);
      D.Varies |= Facts[Operand].Varies;
      D.Runs |= Facts[Operand].Runs;
      D.Irregular |= Facts[Operand].Irregular;
      D.MayBePoison |= Facts[Operand].MayBePoison;
      if (E.Width == 1)
        D.Limit = std::min(D.Limit, Facts[Operand].Limit);
    };
    if (E.Kind == Op::Unknown) {
      D.Data = Id;
    } else if (E.Kind == Op::Special) {
      D.Varies = E.Value < Evaluator::IdAtoms ||
                 E.Value == static_cast<int64_t>(SpecialRegister::Lane);
    } else if (E.Kind == Op::Recurrence) {
      const Recurrence &R = S.Recurrences[E.Value];
      D.Varies = D.Runs = true;
      D.Irregular |= R.Step == NoId && !halves(Id, S.Exprs[R.Next]);
      Include(R.Init);
      Include(R.Next);
      if (ExprId Continue = S.Loops[R.Loop].Continue; !isCounted(Continue))
        Include(Continue);
    }
    for (ExprId Operand : {E.A, E.B, E.C})
      Include(Operand);
    bool ByData = E.B != NoId && Facts[E.B].Data != NoId;
    D.MayBePoison |= ((E.NoSignedWrap || E.NoUnsignedWrap) && D.Data != NoId) ||
                     (E.Kind >= Op::UDiv && E.Kind <= Op::AShr && ByData);
    // A mask or a modulus bounds an index whatever the data is.
    if (E.Width > 1 && !D.MayBePoison && Facts[Id].Data == NoId &&
        ((E.Kind == Op::URem && !ByData) ||
         (E.Kind == Op::And && !ByData && isMask(E.B))))
      D.Data = NoId;
    if (E.Kind >= Op::SLT && E.Kind <= Op::ULE && Facts[E.A].Data == NoId &&
        Facts[E.A].Varies)
      D.Limit = std::min(D.Limit, Facts[E.B].Data);
    return D;
  }

  bool propagate() {
    bool Changed = false;
    for (ExprId Id = 0; Id < S.Exprs.size(); ++Id) {
      Dependence D = compute(Id);
      Changed |= D != Facts[Id];
      Facts[Id] = D;
    }
    return Changed;
  }

  const Summary &S;
  std::vector<Dependence> Facts;
};

} // namespace

void kernproof::assignCoverage(Summary &S) {
  Prover Always(S);
  Always.start(LaunchRange::any(S));
  DataDependence Data(S);
  for (AccessId Id = 0; Id < S.Accesses.size(); ++Id) {
    Access &A = S.Accesses[Id];
    if (A.Covered != Coverage::Launch)
      continue;
    BufferKind Kind = S.Buffers[A.Buffer].Kind;
    bool HasFixedSize =
        Kind == BufferKind::Static || Kind == BufferKind::Member;
    if (HasFixedSize && Always.proveAccess(Id, Effort::Quick))
      A.Covered = Coverage::Static;
    else if (A.Reason = Data.explain(A); !A.Reason.empty())
      A.Covered = Coverage::Residual;
  }
}

ProofOutlook kernproof::predictProofs(const Summary &S) {
  DataDependence Data(S);
  ProofOutlook Outlook;
  for (const Access &A : S.Accesses) {
    if (A.Covered != Coverage::Launch)
      continue;
    if (A.Kind == Operation::Reference)
      Outlook.Promises &= S.Exprs[A.Offset].Kind == Op::Constant;
    else
      Outlook.Accesses &= !Data.isIrregular(A.Offset);
  }
  for (const Assumption &A : S.Assumptions) {
    ExprId Deciding = S.Exprs[A.Holds].Kind == Op::Constant ? A.Guard : A.Holds;
    Outlook.Promises &= !Data.isIrregular(Deciding) && !Data.isOnData(Deciding);
  }
  return Outlook;
}
