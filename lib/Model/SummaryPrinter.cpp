//===- SummaryPrinter.cpp - A summary as text -----------------------------===//

#include "kernproof/Model/SummaryPrinter.h"

#include <array>
#include <sstream>

using namespace kernproof;

template <typename Enum, size_t N>
static const char *nameOf(Enum Value, const char *const (&Names)[N]) {
  return Names[static_cast<size_t>(Value)];
}

static std::string numbered(const std::string &Name, const char *Fallback,
                            size_t Number) {
  return Name.empty() ? Fallback + std::to_string(Number) : Name;
}

namespace {

class Printer {
public:
  explicit Printer(const Summary &S) : S(S) {}
  std::string print();

private:
  std::string spell(const Expr &E) const;
  std::string spellLeaf(const Expr &E) const;
  std::string operand(ExprId Id) const;
  std::string bufferName(BufferId Id) const;
  std::string when(ExprId Guard) const;
  std::string where(LocationId Id) const;
  void printBuffer(BufferId Id);
  void printAccess(const Access &A);

  const Summary &S;
  std::vector<std::string> Texts;
  std::ostringstream Out;
};

} // namespace

static bool isInfix(const Expr &E) {
  return E.Kind >= Op::Add && (E.Kind < Op::SMin || E.Kind > Op::UMax);
}

std::string Printer::bufferName(BufferId Id) const {
  return numbered(S.Buffers[Id].Name, "buffer", Id);
}

std::string Printer::operand(ExprId Id) const {
  return isInfix(S.Exprs[Id]) && Texts[Id].find(' ') != std::string::npos
             ? "(" + Texts[Id] + ")"
             : Texts[Id];
}

std::string Printer::spellLeaf(const Expr &E) const {
  switch (E.Kind) {
  case Op::Constant:
    return E.Width > 1 ? std::to_string(E.Value) : E.Value ? "true" : "false";
  case Op::Scalar:
    return numbered(S.Scalars[E.Value].Name, "scalar", E.Value);
  case Op::Special:
    return nameOf(E.Value,
                  {"threadIdx.x", "threadIdx.y", "threadIdx.z", "blockIdx.x",
                   "blockIdx.y", "blockIdx.z", "blockDim.x", "blockDim.y",
                   "blockDim.z", "gridDim.x", "gridDim.y", "gridDim.z", "lane",
                   "dynamicShared"});
  case Op::Address:
    return "&" + bufferName(E.Value);
  case Op::Recurrence:
    return S.Recurrences[E.Value].Name + "#" + std::to_string(E.Value);
  default:
    return "?" + std::to_string(E.Value);
  }
}

std::string Printer::spell(const Expr &E) const {
  if (E.isLeaf())
    return spellLeaf(E);
  if (E.Kind == Op::Select)
    return operand(E.A) + " ? " + operand(E.B) + " : " + operand(E.C);
  std::string Name =
      nameOf(static_cast<int>(E.Kind) - static_cast<int>(Op::Trunc),
             {"trunc", "zext", "sext", "+",  "-", "*",  "/u", "/",   "%u",
              "%",     "<<",   ">>u",  ">>", "&", "|",  "^",  "min", "max",
              "umin",  "umax", "==",   "!=", "<", "<=", "<u", "<=u"});
  if (E.B == NoId)
    return Name + std::to_string(E.Width) + "(" + Texts[E.A] + ")";
  if (!isInfix(E))
    return Name + "(" + Texts[E.A] + ", " + Texts[E.B] + ")";
  if (E.Width == 1 && E.Kind == Op::Xor && Texts[E.B] == "true")
    return "!" + operand(E.A);
  return operand(E.A) + " " + Name + (E.NoSignedWrap ? "nsw" : "") +
         (E.NoUnsignedWrap ? "nuw" : "") + " " + operand(E.B);
}

std::string Printer::when(ExprId Guard) const {
  return Texts[Guard] == "true" ? "" : " if " + Texts[Guard];
}

std::string Printer::where(LocationId Id) const {
  std::string Text;
  for (; Id != NoId; Id = S.Locations[Id].InlinedAt) {
    const Location &Loc = S.Locations[Id];
    const std::string &Path = S.Files[Loc.File];
    Text += (Text.empty() ? " at " : " from ") +
            Path.substr(Path.rfind('/') + 1) + ":" + std::to_string(Loc.Line) +
            ":" + std::to_string(Loc.Column);
  }
  return Text;
}

void Printer::printBuffer(BufferId Id) {
  const Buffer &B = S.Buffers[Id];
  Out << "  buffer " << bufferName(Id) << ": "
      << nameOf(B.Memory, {"global", "shared", "local", "constant"}) << ' '
      << nameOf(B.Kind,
                {"argument", "variable", "dynamic", "member", "loaded"});
  if (B.Kind == BufferKind::Argument)
    Out << ' ' << B.Param << " + " << B.Offset;
  if (B.Kind == BufferKind::Static || B.Kind == BufferKind::Member)
    Out << " of " << B.Size << " bytes";
  Out << '\n';
}

void Printer::printAccess(const Access &A) {
  Out << "  "
      << nameOf(A.Covered, {"static", "launch", "residual", "unchecked"}) << ' '
      << nameOf(A.Kind, {"load", "store", "atomic", "reference"});
  if (A.Buffer != NoId)
    Out << " of " << operand(A.Bytes) << " bytes of " << bufferName(A.Buffer)
        << " + " << operand(A.Offset);
  Out << when(A.Guard) << where(A.Loc);
  if (!A.Reason.empty())
    Out << " (" << A.Reason << ')';
  Out << '\n';
}

std::string Printer::print() {
  constexpr size_t MaxInlineLength = 100;
  Out << "kernel " << S.Name << '\n';
  for (BufferId Id = 0; Id < S.Buffers.size(); ++Id)
    printBuffer(Id);
  for (size_t Id = 0; Id < S.Unknowns.size(); ++Id)
    Out << "  ?" << Id << " is " << S.Unknowns[Id].Reason
        << where(S.Unknowns[Id].Loc) << '\n';
  for (const Expr &E : S.Exprs) {
    std::string Text = spell(E);
    if (Text.size() > MaxInlineLength) {
      Out << "  %" << Texts.size() << " = " << Text << '\n';
      Text = "%" + std::to_string(Texts.size());
    }
    Texts.push_back(std::move(Text));
  }
  for (size_t Id = 0; Id < S.Loops.size(); ++Id)
    Out << "  loop " << Id << " continues while " << Texts[S.Loops[Id].Continue]
        << where(S.Loops[Id].Loc) << '\n';
  for (size_t Id = 0; Id < S.Recurrences.size(); ++Id) {
    const Recurrence &R = S.Recurrences[Id];
    Out << "  " << R.Name << '#' << Id << " in loop " << R.Loop << " starts at "
        << Texts[R.Init]
        << (R.Step != NoId ? " and steps by " + Texts[R.Step]
                           : " and becomes " + Texts[R.Next])
        << '\n';
  }
  for (const Access &A : S.Accesses)
    printAccess(A);
  for (const Sync &Point : S.Syncs)
    Out << "  "
        << nameOf(Point.Kind, {"block barrier", "warp barrier",
                               "warp operation", "fence", "other barrier"})
        << when(Point.Guard) << where(Point.Loc) << '\n';
  for (const Assumption &A : S.Assumptions)
    Out << "  assume " << Texts[A.Holds] << when(A.Guard) << where(A.Loc)
        << '\n';
  return Out.str();
}

std::string kernproof::printSummary(const Summary &S) {
  return Printer(S).print();
}
