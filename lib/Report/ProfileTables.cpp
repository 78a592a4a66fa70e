//===- ProfileTables.cpp - Measured traffic for a terminal ----------------===//

#include "Terminal.h"
#include "kernproof/Report/Describe.h"
#include "kernproof/Report/TextWriter.h"

#include <algorithm>
#include <cmath>
#include <set>

using namespace kernproof;
using std::to_string;

/// The files that --report writes hold the rest.
constexpr size_t ShownRows = 30;
/// Scopes and template arguments can make a kernel's name longer than the
/// screen.
constexpr size_t LongestName = 32;

static std::string shortName(const std::string &Kernel) {
  if (Kernel.size() <= LongestName)
    return Kernel;
  std::string Name = Kernel.substr(0, Kernel.find('<'));
  size_t Scope = Name.rfind("::");
  return (Scope == std::string::npos ? Name : Name.substr(Scope + 2)) +
         (Name == Kernel ? "" : "<...>");
}

/// Without the folder, which would push the remedy off the screen.
static std::string shortPlace(SourceLocation Loc) {
  Loc.File.erase(0, Loc.File.rfind('/') + 1);
  return placeOf(Loc);
}

static std::string describeTouched(const std::optional<IndexRange> &Range) {
  if (!Range)
    return "";
  return to_string(Range->First) + ".." + to_string(Range->Last) +
         (Range->Elements ? " of " + to_string(Range->Elements) : "");
}

static std::vector<Table::Cell> rowOf(const AccessRecord &A) {
  const Traffic &T = *A.Pattern;
  Style Look = T.isWasteful() ? Style::Magenta : Style::Plain;
  std::string Place = shortPlace(A.Loc);
  if (!A.CalledFrom.empty())
    Place += " from " + to_string(A.CalledFrom.back().Line);
  return {{abbreviated(T.wasted()), Look},
          {Place},
          {shortName(A.Kernel)},
          {std::string(nameOf(A.Kind)) + ' ' + A.Buffer},
          {abbreviated(T.Requests)},
          {decimal(std::round(T.perRequest(T.Lanes)))},
          {describeCost(T, A.Memory), Look},
          {describeTouched(A.Touched)},
          {T.Remedy, Style::Bold}};
}

static std::string moreRows(size_t Rows, std::string_view Noun) {
  if (Rows <= ShownRows)
    return "";
  return "  and " + countOf(Rows - ShownRows, Noun) +
         "; --report writes them all\n";
}

std::string TextWriter::profileTable(const Report &R) const {
  std::vector<const AccessRecord *> Measured = byWaste(R);
  if (Measured.empty())
    return "";

  std::string Totals;
  for (Space Memory : {Space::Global, Space::Shared}) {
    Traffic Sum;
    for (const AccessRecord *A : Measured) {
      Sum.Cost += A->Memory == Memory ? A->Pattern->Cost : 0;
      Sum.Ideal += A->Memory == Memory ? A->Pattern->Ideal : 0;
    }
    if (Sum.Cost != 0)
      Totals += (Totals.empty() ? "" : "; ") + abbreviated(Sum.Cost) + ' ' +
                std::string(nameOf(Memory)) + ' ' +
                std::string(costUnit(Memory)) + (Sum.Cost == 1 ? ", " : "s, ") +
                decimal(std::round(100.0 * Sum.wasted() / Sum.Cost)) +
                "% wasted";
  }

  Table Rows({{"wasted", true},
              {"line"},
              {"kernel"},
              {"access"},
              {"requests", true},
              {"lanes", true},
              {"per request"},
              {"elements"},
              {"remedy"}});
  std::set<std::string> Doubts;
  for (size_t I = 0; I < std::min(Measured.size(), ShownRows); ++I) {
    Rows.add(rowOf(*Measured[I]));
    Doubts.insert(Measured[I]->Pattern->Approximate);
  }
  std::string Out = paint("Memory traffic: " + Totals, Style::Bold, Color) +
                    '\n' + Rows.render(Color) +
                    moreRows(Measured.size(), "more access");
  for (const std::string &Doubt : Doubts)
    if (!Doubt.empty())
      Out += "  ~ approximate: " + printable(Doubt) + '\n';
  return Out + '\n';
}

static std::string describeSide(const Change::Side &Side) {
  if (Side.Requests == 0)
    return "none";
  return abbreviated(Side.Cost) + " (" +
         decimal(static_cast<double>(Side.Cost) /
                 std::max<uint64_t>(Side.Ideal, 1)) +
         "x ideal)";
}

static Table::Cell judge(const Change &C) {
  std::string Text = C.Before.Cost ? "gone" : "new";
  if (C.Before.Cost && C.After.Cost)
    Text =
        (C.After.Cost >= C.Before.Cost ? "+" : "") +
        decimal(std::round(1000.0 * C.After.Cost / C.Before.Cost) / 10 - 100) +
        '%';
  if (C.Regressed)
    return {Text + ", regression", Style::Red};
  return {Text, C.After.Cost < C.Before.Cost ? Style::Green : Style::Plain};
}

std::string TextWriter::changeTable(const Report &R) const {
  if (!R.Changes)
    return "";
  Table Rows({{"line"},
              {"kernel"},
              {"access"},
              {"in"},
              {"before", true},
              {"after", true},
              {"change"}});
  size_t Changed = 0;
  for (const Change &C : *R.Changes)
    if (C.Before != C.After && Changed++ < ShownRows)
      Rows.add({{shortPlace(C.Loc)},
                {shortName(C.Kernel)},
                {std::string(nameOf(C.Kind)) + ' ' + C.Buffer},
                {std::string(costUnit(C.Memory)) + 's'},
                {describeSide(C.Before)},
                {describeSide(C.After)},
                judge(C)});
  size_t Regressed = std::ranges::count_if(*R.Changes, &Change::Regressed);
  return paint("Against the baseline: " + countOf(Changed, "change") + ", " +
                   countOf(Regressed, "regression"),
               Style::Bold, Color) +
         '\n' + Rows.render(Color) + moreRows(Changed, "more change") + '\n';
}
