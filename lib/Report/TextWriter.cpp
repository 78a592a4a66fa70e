//===- TextWriter.cpp - Reports for a terminal ----------------------------===//

#include "kernproof/Report/TextWriter.h"
#include "Terminal.h"
#include "kernproof/Report/Describe.h"

#include <algorithm>
#include <cstdlib>
#include <unistd.h>
#include <unordered_map>
#include <utility>

using namespace kernproof;
using std::to_string;

/// How many bytes of a source line are shown on each side of the caret.
constexpr size_t ExcerptReach = 120;

bool kernproof::wantsColor(int Descriptor) {
  const char *NoColor = std::getenv("NO_COLOR");
  const char *Term = std::getenv("TERM");
  return isatty(Descriptor) && !(NoColor && *NoColor) && Term &&
         std::string_view(Term) != "dumb";
}

/// Moves back to the first byte of a UTF-8 sequence.
static size_t startOfCharacter(std::string_view Text, size_t At) {
  while (At > 0 && At < Text.size() && (Text[At] & 0xC0) == 0x80)
    --At;
  return std::min(At, Text.size());
}

std::string TextWriter::excerpt(const SourceLocation &Loc) {
  const std::string *Line = Sources.line(Loc);
  if (!Line)
    return "";
  size_t At = startOfCharacter(*Line, Loc.Column ? Loc.Column - 1 : 0);
  size_t Begin = startOfCharacter(*Line, At - std::min(At, ExcerptReach));
  size_t End = startOfCharacter(*Line, At + ExcerptReach);
  std::string Before = (Begin ? "..." : "") + Line->substr(Begin, At - Begin);
  std::string After =
      Line->substr(At, End - At) + (End < Line->size() ? "..." : "");

  std::string Number = to_string(Loc.Line);
  size_t Gutter = std::max<size_t>(Number.size() + 1, 5);
  std::string Out = std::string(Gutter - Number.size(), ' ') + Number + " | " +
                    printable(Before + After) + '\n';
  if (Loc.Column)
    Out += std::string(Gutter, ' ') + " | " +
           std::string(widthOf(printable(Before)), ' ') +
           paint("^", Style::Green, Color) + '\n';
  return Out;
}

std::string TextWriter::finding(const Finding &F) {
  auto Heading = [&](const SourceLocation &Loc, std::string_view Label,
                     Style Look) {
    std::string Place = Loc.File.empty() ? "kernproof" : placeOf(Loc);
    return paint(Place + ": ", Style::Bold, Color) +
           paint(std::string(Label) + ": ", Look, Color);
  };
  Style Look = F.Level == Severity::Error ? Style::Red : Style::Magenta;
  std::string Out = Heading(F.Loc, nameOf(F.Level), Look) +
                    paint(F.Message + " [" + std::string(nameOf(F.Kind)) + ']',
                          Style::Bold, Color) +
                    '\n' + excerpt(F.Loc);

  std::string Context = F.Kernel.empty() ? "" : "in kernel " + F.Kernel;
  if (!F.Thread.empty())
    Context += (Context.empty() ? "in " : ", ") + F.Thread;
  if (F.Count > 1)
    Context += (Context.empty() ? "" : "; ") + to_string(F.Count) + " times";
  if (!Context.empty())
    Out += "  " + printable(Context) + '\n';

  for (const Note &N : F.Notes)
    Out += Heading(N.Loc, "note", Style::Cyan) + printable(N.Message) + '\n';
  return Out;
}

std::string TextWriter::findings(const Report &R) {
  std::string Out;
  for (const Finding &F : R.Findings)
    Out += finding(F);
  return Out;
}

static Style styleOf(Verdict Bounds) {
  switch (Bounds) {
  case Verdict::Proved:
    return Style::Green;
  case Verdict::Checked:
    return Style::Plain;
  case Verdict::Unchecked:
    return Style::Magenta;
  case Verdict::Violated:
    break;
  }
  return Style::Red;
}

static std::vector<Table::Cell> rowOf(const AccessRecord &A,
                                      const SourceLocation &Kernel) {
  std::string Place = placeOf(A.Loc);
  if (A.Loc.File == Kernel.File && A.Loc.Line)
    Place.erase(0, shortPath(A.Loc.File).size() + 1);
  if (!A.CalledFrom.empty())
    Place += " from " + to_string(A.CalledFrom.back().Line);

  Table::Cell Stride;
  Table::Cell Cost;
  if (const std::optional<Traffic> &T = A.Pattern; T && T->Requests) {
    Stride.Text = T->Stride ? to_string(*T->Stride) : "";
    Cost = {describeCost(*T, A.Memory),
            T->isWasteful() ? Style::Magenta : Style::Plain};
  }
  return {{Place},
          {std::string(nameOf(A.Kind))},
          {A.Buffer},
          {std::string(nameOf(A.Memory))},
          {A.Bytes ? to_string(A.Bytes) : ""},
          Stride,
          Cost,
          {std::string(nameOf(A.Bounds)), styleOf(A.Bounds)},
          {A.Bounds == Verdict::Proved ? "" : A.Reason}};
}

namespace {

struct KernelRows {
  KernelRecord Kernel;
  std::vector<const AccessRecord *> Rows;
};

} // namespace

/// Overloads, and static kernels of several files, share a name. An access then
/// belongs to the one that begins last before it in its file.
static std::vector<KernelRows> groupByKernel(const Report &R) {
  std::vector<KernelRows> Groups;
  std::unordered_map<std::string_view, std::vector<size_t>> ByName;
  for (const KernelRecord &K : R.Kernels) {
    ByName[K.Name].push_back(Groups.size());
    Groups.push_back({{.Name = K.Name, .Loc = K.Loc}});
    Groups.back().Kernel.Remarks = K.Remarks;
  }
  for (const AccessRecord &A : R.Accesses) {
    std::vector<size_t> &Named = ByName[A.Kernel];
    if (Named.empty()) {
      Named.push_back(Groups.size());
      Groups.push_back({{.Name = A.Kernel}});
    }
    const SourceLocation &At =
        A.CalledFrom.empty() ? A.Loc : A.CalledFrom.back();
    const size_t Nearest = std::ranges::max(Named, {}, [&](size_t Index) {
      const SourceLocation &Start = Groups[Index].Kernel.Loc;
      return Start.File == At.File && Start.Line <= At.Line ? Start.Line : 0;
    });
    Groups[Nearest].Rows.push_back(&A);
  }
  return Groups;
}

std::string TextWriter::kernelTables(const Report &R) {
  std::string Out;
  for (const auto &[K, Rows] : groupByKernel(R)) {
    Out += paint("kernel " + K.Name, Style::Bold, Color);
    Out += K.Loc.Line ? " (" + printable(placeOf(K.Loc)) + ")\n" : "\n";
    Table Accesses({{"line"},
                    {"access"},
                    {"buffer"},
                    {"space"},
                    {"bytes", true},
                    {"stride", true},
                    {"per request"},
                    {"bounds"},
                    {"why"}});
    for (const AccessRecord *A : Rows)
      Accesses.add(rowOf(*A, K.Loc));
    Out += Rows.empty() ? "  no memory accesses\n" : Accesses.render(Color);
    for (const std::string &Remark : K.Remarks)
      Out += "  " + printable(Remark) + '\n';
    Out += '\n';
  }
  return Out;
}

std::string TextWriter::closing(const Report &R) const {
  std::string Out;
  for (const std::string &Notice : R.Notices)
    Out += "kernproof: " + paint("note: ", Style::Cyan, Color) +
           printable(Notice) + '\n';

  size_t Errors = R.count(Severity::Error);
  Out += "kernproof: " + paint(Errors ? countOf(Errors, "error") : "no errors",
                               Errors ? Style::Red : Style::Green, Color);
  if (size_t Warnings = R.count(Severity::Warning))
    Out += ", " + paint(countOf(Warnings, "warning"), Style::Magenta, Color);
  if (R.Suppressed)
    Out += ", " + to_string(R.Suppressed) + " suppressed";

  const char *Separator = "; checks: ";
  for (std::string_view Name : namesOfChecks(R.Checks))
    Out.append(std::exchange(Separator, ", ")).append(Name);

  bool Ran = !R.Device.empty() || R.Launches.total() != 0;
  auto Share = [&](uint64_t Proved, uint64_t Checked, uint64_t Unchecked) {
    return ": " + to_string(Proved) + " proved, " + to_string(Checked) +
           (Ran ? " checked, " : " left to run time, ") +
           paint(to_string(Unchecked) + " unchecked",
                 Unchecked ? Style::Magenta : Style::Plain, Color);
  };
  Out += "; " + countOf(R.Accesses.size(), "access") +
         Share(R.count(Verdict::Proved), R.count(Verdict::Checked),
               R.count(Verdict::Unchecked));
  if (size_t Violated = R.count(Verdict::Violated))
    Out += ", " + to_string(Violated) + " violated";
  if (const LaunchCounts &L = R.Launches; Ran)
    Out += "; " + countOf(L.total(), "launch") +
           Share(L.Proved, L.Residual + L.Checked, L.Unchecked);
  return Out + '\n';
}
