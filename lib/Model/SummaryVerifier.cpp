//===- SummaryVerifier.cpp - Whether a summary is well formed -------------===//

#include "kernproof/Model/Encoding.h"

#include <algorithm>
#include <bit>

using namespace kernproof;

namespace {

/// The most that CUDA passes to a kernel.
constexpr uint64_t MaxParameterBytes = 32764;

/// Each overload of isValid takes an entry of a table and its index.
class Verifier {
public:
  explicit Verifier(const Summary &S) : S(S), Arguments(S.argumentBuffers()) {}

  std::string run() {
    if (!isLocation(S.Loc))
      return "the kernel's location is malformed";
    table("location", S.Locations);
    table("parameter", S.Parameters);
    table("scalar", S.Scalars);
    table("buffer", S.Buffers);
    table("expression", S.Exprs);
    table("unknown", S.Unknowns);
    table("loop", S.Loops);
    table("recurrence", S.Recurrences);
    table("access", S.Accesses);
    table("synchronisation", S.Syncs);
    table("assumption", S.Assumptions);
    table("check site", S.Sites);
    table("window", S.Windows);
    table("variant", S.Variants);
    return Defect;
  }

private:
  template <typename T>
  void table(const char *Name, const std::vector<T> &Entries) {
    for (uint32_t Id = 0; Id < Entries.size() && Defect.empty(); ++Id)
      if (!isValid(Entries[Id], Id))
        Defect = Name + (" " + std::to_string(Id)) + " is malformed";
  }

  static bool isNoneOrBelow(uint32_t Id, size_t Size) {
    return Id == NoId || Id < Size;
  }
  bool isLocation(LocationId Id) const {
    return isNoneOrBelow(Id, S.Locations.size());
  }
  bool isLoop(LoopId Id) const { return isNoneOrBelow(Id, S.Loops.size()); }
  /// 0 if there is no such expression before \p Limit.
  unsigned width(ExprId Id, size_t Limit = SIZE_MAX) const {
    return Id < std::min(Limit, S.Exprs.size()) ? S.Exprs[Id].Width : 0;
  }
  bool isInParameter(uint32_t Param, uint64_t Offset, uint32_t Size) const {
    return Param < S.Parameters.size() &&
           Offset + Size <= S.Parameters[Param].Size;
  }

  bool isValid(const Location &L, LocationId Id) const {
    return isNoneOrBelow(L.File, S.Files.size()) &&
           isNoneOrBelow(L.InlinedAt, Id);
  }

  static bool isValid(const Parameter &P, uint32_t /*Id*/) {
    return P.Size <= MaxParameterBytes;
  }

  bool isValid(const Scalar &V, uint32_t /*Id*/) const {
    return V.Size >= 1 && V.Size <= 8 &&
           isInParameter(V.Param, V.Offset, V.Size);
  }

  bool isValid(const Buffer &B, BufferId Id) const {
    bool IsArgument = B.Kind == BufferKind::Argument;
    return B.Kind <= BufferKind::Loaded && B.Memory <= Space::Constant &&
           IsArgument == (Id < Arguments) &&
           (!IsArgument || isInParameter(B.Param, B.Offset, 8)) &&
           std::has_single_bit(B.Align) && isLocation(B.Loc);
  }

  bool isValidLeaf(const Expr &E) const {
    auto Index = static_cast<uint64_t>(E.Value);
    switch (E.Kind) {
    case Op::Scalar:
      return Index < S.Scalars.size();
    case Op::Special:
      return Index <= static_cast<uint64_t>(SpecialRegister::DynamicSharedSize);
    case Op::Address:
      return Index < S.Buffers.size();
    case Op::Unknown:
      return Index < S.Unknowns.size();
    case Op::Recurrence:
      return Index < S.Recurrences.size() &&
             width(S.Recurrences[Index].Init) == E.Width;
    default:
      return E.Value == signExtend(E.Value, E.Width);
    }
  }

  bool isValid(const Expr &E, ExprId Id) const {
    if (E.Kind > Op::Select || E.Width < 1 || E.Width > 64 ||
        !isLocation(E.Loc))
      return false;
    unsigned A = width(E.A, Id), B = width(E.B, Id);
    if (E.Kind == Op::Select)
      return A == 1 && B == E.Width && width(E.C, Id) == E.Width;
    if (E.C != NoId)
      return false;
    if (E.isLeaf())
      return E.A == NoId && E.B == NoId && isValidLeaf(E);
    if (E.Kind <= Op::SExt)
      return A != 0 && E.B == NoId &&
             (E.Kind == Op::Trunc ? A > E.Width : A < E.Width);
    return A != 0 && A == B && E.Width == (E.isComparison() ? 1 : A);
  }

  bool isValid(const Unknown &U, uint32_t /*Id*/) const {
    return isLoop(U.Loop) && isNoneOrBelow(U.From, S.Accesses.size()) &&
           isLocation(U.Loc);
  }

  bool isValid(const Loop &L, LoopId Id) const {
    return isNoneOrBelow(L.Parent, Id) && width(L.Guard) == 1 &&
           width(L.Continue) == 1 && isLocation(L.Loc);
  }

  bool isValid(const Recurrence &R, uint32_t /*Id*/) const {
    unsigned Width = width(R.Init);
    return R.Loop < S.Loops.size() && Width != 0 && width(R.Next) == Width &&
           (R.Step == NoId || width(R.Step) == Width);
  }

  bool isValid(const Access &A, AccessId /*Id*/) const {
    auto IsExpr = [&](ExprId Id, unsigned Width) {
      return width(Id) == Width ||
             (Id == NoId && A.Covered == Coverage::Unchecked);
    };
    return A.Kind <= Operation::Reference && A.Covered <= Coverage::Unchecked &&
           (A.Buffer < S.Buffers.size() ||
            (A.Buffer == NoId && A.Covered == Coverage::Unchecked)) &&
           IsExpr(A.Offset, 64) && IsExpr(A.Bytes, 64) && IsExpr(A.Guard, 1) &&
           std::has_single_bit(A.Align) && A.ElementSize != 0 &&
           isLoop(A.Loop) && isLocation(A.Loc);
  }

  bool isValid(const Sync &Y, uint32_t /*Id*/) const {
    return Y.Kind <= SyncKind::Other && width(Y.Guard) == 1 &&
           isNoneOrBelow(Y.Mask, S.Exprs.size()) && isLoop(Y.Loop) &&
           isLocation(Y.Loc);
  }

  bool isValid(const Assumption &A, uint32_t /*Id*/) const {
    return width(A.Guard) == 1 && width(A.Holds) == 1 && isLocation(A.Loc);
  }

  bool isValid(const CheckSite &Site, uint32_t /*Id*/) const {
    auto IsChecked = [&](const CheckSite::Part &P) {
      return P.Access < S.Accesses.size() &&
             S.Accesses[P.Access].Covered != Coverage::Unchecked;
    };
    return !Site.Parts.empty() && std::ranges::all_of(Site.Parts, IsChecked) &&
           isNoneOrBelow(Site.Witness, S.Exprs.size()) && isValid(Site.Indexed);
  }

  static bool isValid(const Subscript &How) {
    return How.Width == 32 || (How.Width == 64 && How.Signed);
  }

  bool isValid(const WindowShape &Shape, uint32_t /*Id*/) const {
    return Shape.Buffer < S.Buffers.size() && isValid(Shape.How) &&
           Shape.How.Scale != 0 && std::has_single_bit(Shape.Align);
  }

  static bool isValid(const Variant &V, uint32_t /*Id*/) {
    return V.Kind > VariantKind::Original && V.Kind <= VariantKind::Profiled;
  }

  const Summary &S;
  uint32_t Arguments;
  std::string Defect;
};

} // namespace

std::string kernproof::verifySummary(const Summary &S) {
  return Verifier(S).run();
}
