//===- ControlFlow.cpp - A kernel's control flow, drawn -------------------===//

#include "ControlFlow.h"

#include "kernproof/Analysis/Divergence.h"
#include "kernproof/Analysis/SourceInfo.h"
#include "kernproof/Report/Describe.h"
#include "kernproof/Report/SourceFiles.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace kernproof;

namespace {

constexpr size_t MaxLineLength = 90;
constexpr size_t MaxRows = 60;

constexpr StringLiteral Plain = "white", AccessColor = "#e3f0fb",
                        BarrierColor = "#e6dcf5", DivergentColor = "#fde5c4",
                        FaultColor = "#f9d2d0";

/// \p Text, shortened, as the content of an HTML-like label.
std::string escape(StringRef Text) {
  std::string Short = Text.take_front(MaxLineLength).str();
  if (Short.size() < Text.size())
    Short += "...";
  if (!json::isUTF8(Short))
    Short = json::fixUTF8(Short);
  std::string Escaped;
  raw_string_ostream OS(Escaped);
  for (const char C : Short) {
    // Graphviz reads "\N" and its kin even here.
    if (C == '\\')
      OS << "\\\\";
    else if (C == ']')
      OS << "&#93;";
    else if (isPrint(C) || !isASCII(C))
      printHTMLEscaped(StringRef(&C, 1), OS);
    else
      OS << ' ';
  }
  return Escaped;
}

class KernelGraph {
public:
  KernelGraph(const DrawnKernel &Kernel, size_t Number, SourceFiles &Sources);

  void write(raw_ostream &OS);

private:
  struct Row {
    std::string Text;
    StringRef Color = Plain;

    bool operator==(const Row &) const = default;
  };
  /// A source line, and what happens on it.
  struct Line {
    SourceLocation Loc;
    SmallVector<Row> Marks;
  };

  void markAccesses();
  SourceLocation placeOf(const Instruction &I);
  std::vector<Row> rowsOf(const BasicBlock &Block);
  const BasicBlock *skipJumps(const BasicBlock *Block) const;
  std::string nodeName(const BasicBlock *Block);
  void writeEdges(raw_ostream &OS, const BasicBlock &Block);

  const DrawnKernel &Kernel;
  const Summary &S;
  const size_t Number;
  SourceFiles &Sources;
  Summary Places;
  LocationTable Locations{Places};
  DominatorTree Dominators;
  DenseSet<const BasicBlock *> Divergent;
  DenseMap<const Instruction *, SmallVector<Row, 1>> Marks;
  DenseMap<const BasicBlock *, size_t> Nodes;
};

KernelGraph::KernelGraph(const DrawnKernel &Kernel, size_t Number,
                         SourceFiles &Sources)
    : Kernel(Kernel), S(Kernel.Accesses.Kernel), Number(Number),
      Sources(Sources), Dominators(Kernel.Normal),
      Divergent(findDivergentBranches(Kernel.Normal)) {
  markAccesses();
  for (auto [Barrier, I] : zip(S.Syncs, Kernel.Accesses.Syncs)) {
    const bool Diverges =
        any_of(Kernel.Checked.Findings, [&](const Finding &F) {
          return F.Kind == FindingKind::BarrierDivergence &&
                 F.Loc == sourceLocation(S, Barrier.Loc);
        });
    const std::string Name =
        Barrier.Kind == SyncKind::Fence           ? "fence"
        : Barrier.Kind == SyncKind::WarpBarrier   ? "warp barrier"
        : Barrier.Kind == SyncKind::WarpOperation ? "warp operation"
                                                  : "barrier";
    Marks[I].push_back(
        Diverges ? Row{Name + " that not all threads reach", FaultColor}
                 : Row{Name, BarrierColor});
  }
}

void KernelGraph::markAccesses() {
  // Records are in the order of the accesses that count.
  auto Record = Kernel.Checked.Accesses.begin();
  for (auto [A, Operand] : zip(S.Accesses, Kernel.Accesses.Operands)) {
    if (!A.isCounted(S))
      continue;
    std::string Text =
        formatv("{0} {1} ({2}): {3}", nameOf(Record->Kind), Record->Buffer,
                nameOf(Record->Memory), nameOf(Record->Bounds));
    if (Record->Pattern)
      Text += ", " + describeCost(*Record->Pattern, Record->Memory);
    Marks[Operand.Inst].push_back(
        {Text, Record->Bounds == Verdict::Violated ? FaultColor : AccessColor});
    ++Record;
  }
}

SourceLocation KernelGraph::placeOf(const Instruction &I) {
  SourceLocation Loc = sourceLocation(Places, Locations.of(&I));
  Loc.Column = 0;
  return Loc;
}

std::vector<KernelGraph::Row> KernelGraph::rowsOf(const BasicBlock &Block) {
  std::vector<Line> Lines;
  std::map<SourceLocation, size_t> Listed;
  for (const Instruction &I : Block) {
    const auto *Intrinsic = dyn_cast<IntrinsicInst>(&I);
    if (isa<PHINode, AllocaInst, ReturnInst>(I) || I.getNumOperands() == 0 ||
        (Intrinsic && Intrinsic->isAssumeLikeIntrinsic()) ||
        (I.isTerminator() && I.getNumSuccessors() < 2))
      continue;
    const SourceLocation Loc = placeOf(I);
    const auto [It, New] = Listed.try_emplace(Loc, Lines.size());
    if (New)
      Lines.push_back({Loc});
    for (const Row &Mark : Marks.lookup(&I))
      if (!is_contained(Lines[It->second].Marks, Mark))
        Lines[It->second].Marks.push_back(Mark);
  }

  std::vector<Row> Rows;
  if (Block.isEntryBlock())
    Rows.push_back({"entry"});
  const std::string Home = sourceLocation(S, S.Loc).File;
  for (const auto &[Loc, LineMarks] : Lines) {
    const std::string *Text = Sources.line(Loc);
    const std::string File = Loc.File == Home && Text
                                 ? ""
                                 : sys::path::filename(Loc.File).str() + ":";
    if (Loc.Line != 0 && !(isSystemHeader(Loc.File) && LineMarks.empty()))
      Rows.push_back({formatv("{0}{1}  {2}", File, Loc.Line,
                              Text ? StringRef(*Text).trim() : "")});
    for (const Row &Mark : LineMarks)
      Rows.push_back({"    " + Mark.Text, Mark.Color});
  }
  if (Rows.size() > MaxRows) {
    const size_t More = Rows.size() - MaxRows;
    Rows.resize(MaxRows);
    Rows.push_back({formatv("... and {0} more", More)});
  }

  if (Divergent.contains(&Block))
    Rows.push_back({"divergent branch", DivergentColor});
  else if (Block.getTerminator()->getNumSuccessors() > 1)
    Rows.push_back({"uniform branch"});
  else if (succ_empty(&Block))
    Rows.push_back(
        {isa<ReturnInst>(Block.getTerminator()) ? "return" : "stop"});
  return Rows;
}

std::string KernelGraph::nodeName(const BasicBlock *Block) {
  return formatv("k{0}b{1}", Number, Nodes.at(Block));
}

const BasicBlock *KernelGraph::skipJumps(const BasicBlock *Block) const {
  while (!Nodes.contains(Block))
    Block = Block->getSingleSuccessor();
  return Block;
}

void KernelGraph::writeEdges(raw_ostream &OS, const BasicBlock &Block) {
  const Instruction *Last = Block.getTerminator();
  for (auto [Index, Next] : enumerate(successors(&Block))) {
    const BasicBlock *To = skipJumps(Next);
    std::string Label;
    if (const auto *Switch = dyn_cast<SwitchInst>(Last))
      Label = Index == 0 ? "default"
                         : toString(SwitchInst::ConstCaseIt::fromSuccessorIndex(
                                        Switch, Index)
                                        ->getCaseValue()
                                        ->getValue(),
                                    10, /*Signed=*/true);
    else if (Last->getNumSuccessors() == 2)
      Label = Index == 0 ? "true" : "false";
    OS << formatv("    {0} -> {1} [label=\"{2}\"{3}{4}];\n", nodeName(&Block),
                  nodeName(To), Label,
                  Divergent.contains(&Block) ? ", color=\"#d9730d\"" : "",
                  Dominators.dominates(To, &Block) ? ", style=dashed" : "");
  }
}

/// Where the lambda or functor is that a generic kernel calls, or nothing.
std::string describeBody(const Function &Kernel, const Summary &S) {
  if (!StringRef(S.Name).contains('<'))
    return {};
  for (const BasicBlock &Block : Kernel)
    for (const Instruction &I : Block) {
      const DISubprogram *Outermost = nullptr;
      for (const DILocation *At = I.getDebugLoc(); At; At = At->getInlinedAt())
        if (const DISubprogram *Callee = At->getScope()->getSubprogram();
            Callee->getName().starts_with("operator()") &&
            !isSystemHeader(Callee->getFilename()))
          Outermost = Callee;
      if (Outermost)
        return formatv("runs the operator() at {0}:{1}",
                       sys::path::filename(Outermost->getFilename()),
                       Outermost->getLine());
    }
  return {};
}

void KernelGraph::write(raw_ostream &OS) {
  OS << formatv("  subgraph cluster{0} {{\n    label=<<b>{1}</b>", Number,
                escape(S.Name));
  if (const std::string Body = describeBody(Kernel.Normal, S); !Body.empty())
    OS << "<br/>" << escape(Body);
  OS << ">;\n";

  for (const BasicBlock &Block : Kernel.Normal) {
    std::vector<Row> Rows = rowsOf(Block);
    // Every cycle keeps a box, since it has a block that several others lead
    // to.
    const BasicBlock *Next = Block.getSingleSuccessor();
    if (Rows.empty() && Next &&
        none_of(predecessors(&Block),
                [&](const BasicBlock *From) {
                  return Dominators.dominates(&Block, From);
                }) &&
        (Block.getSinglePredecessor() || !Next->getSingleSuccessor()))
      continue;
    if (Rows.empty())
      Rows.push_back({" "});
    Nodes.try_emplace(&Block, Nodes.size());
    OS << "    " << nodeName(&Block)
       << " [label=<<table border=\"1\" cellborder=\"0\" cellspacing=\"0\">\n";
    for (const Row &Each : Rows)
      OS << formatv(
          "      <tr><td align=\"left\" bgcolor=\"{0}\">{1}</td></tr>\n",
          Each.Color, escape(Each.Text));
    OS << "    </table>>];\n";
  }
  for (const BasicBlock &Block : Kernel.Normal)
    if (Nodes.contains(&Block))
      writeEdges(OS, Block);
  OS << "  }\n";
}

} // namespace

std::string kernproof::drawControlFlow(ArrayRef<DrawnKernel> Kernels) {
  std::string Dot;
  raw_string_ostream OS(Dot);
  OS << "digraph kernels {\n"
        "  graph [fontname=\"Helvetica\", color=\"#bbbbbb\", labelloc=t];\n"
        "  node [shape=plain, fontname=\"Courier\", fontsize=11];\n"
        "  edge [fontname=\"Helvetica\", fontsize=10];\n";
  SourceFiles Sources;
  for (auto [Number, Kernel] : enumerate(Kernels))
    KernelGraph(Kernel, Number, Sources).write(OS);
  OS << "}\n";
  return Dot;
}
