//===- HTML.cpp - A report as one web page --------------------------------===//
//
// The page is a fixed frame around the JSON report. Its scripts (in Page/) draw
// one kernel at a time, and put the user's text into text nodes only. Of the
// user's source, the page holds just the lines that it can show.
//
//===----------------------------------------------------------------------===//

#include "JSONValue.h"
#include "kernproof/Report/ReportFile.h"
#include "kernproof/Report/SourceFiles.h"

#include <bit>
#include <set>

using namespace kernproof;

constexpr std::string_view Frame =
#include "Frame.inc"
    ;
constexpr std::string_view DataMark = "{{report}}";

/// Lines shown on each side of a place of interest.
constexpr uint32_t ContextLines = 3;
/// A shorter run of lines between two such places is shown too.
constexpr uint32_t ShortestElision = 40;

using LinesByFile = std::map<std::string, std::set<uint32_t>>;

/// The places that each kernel's listing must show; "" stands for host code.
static std::map<std::string, LinesByFile> placesOfInterest(const Report &R) {
  std::map<std::string, LinesByFile> Places;
  auto Add = [&](const std::string &Kernel, const SourceLocation &Loc) {
    if (Loc.Line != 0)
      Places[Kernel][Loc.File].insert(Loc.Line);
  };
  for (const KernelRecord &K : R.Kernels)
    Add(K.Name, K.Loc);
  for (const Finding &F : R.Findings)
    Add(F.Kernel, F.Loc);
  for (const AccessRecord &A : R.Accesses) {
    Add(A.Kernel, A.Loc);
    for (const SourceLocation &Call : A.CalledFrom)
      Add(A.Kernel, Call);
  }
  return Places;
}

/// Adds "listings", each kernel's ranges of lines, and "sources", their text.
static void addListings(const Report &R, JSON &Page) {
  SourceFiles Sources;
  JSON &Listings = Page["listings"] = JSON::array();
  LinesByFile Shown;
  for (const auto &[Kernel, Files] : placesOfInterest(R)) {
    for (const auto &[File, Wanted] : Files) {
      const std::vector<std::string> &Lines = Sources.lines(File);
      std::set<uint32_t> &Numbers = Shown[File];
      for (auto It = Wanted.begin();
           It != Wanted.end() && *It <= Lines.size();) {
        uint32_t First = *It;
        uint32_t Last = *It;
        for (; It != Wanted.end() && *It <= Lines.size() &&
               *It - Last <= ShortestElision;
             ++It)
          Last = *It;
        // Context ends where a definition at the outermost level does.
        for (uint32_t I = 0;
             I < ContextLines && First > 1 &&
             !Lines[First - 2].starts_with('}') && !Lines[First - 2].empty();
             ++I)
          --First;
        for (uint32_t I = 0; I < ContextLines && Last < Lines.size() &&
                             !Lines[Last - 1].starts_with('}');
             ++I)
          ++Last;
        Listings.push_back(JSON::array({Kernel, File, First, Last}));
        for (uint32_t Line = First; Line <= Last; ++Line)
          Numbers.insert(Line);
      }
    }
  }

  JSON &Texts = Page["sources"] = JSON::array();
  for (const auto &[File, Numbers] : Shown) {
    JSON &Source = Texts.emplace_back();
    Source["file"] = File;
    Source["name"] = shortPath(File);
    JSON &Lines = Source["lines"] = JSON::object();
    for (uint32_t Line : Numbers)
      Lines[std::to_string(Line)] = Sources.lines(File)[Line - 1];
  }
}

/// Applies the cost rules to an access's example, so that no script need.
static void addExampleCost(const AccessRecord &A, JSON &Access) {
  if (!A.Pattern || !std::has_single_bit(A.Pattern->LaneBytes) ||
      A.Pattern->LaneBytes > WidestAccess || A.Pattern->Example.Active == 0)
    return;
  const Traffic &T = *A.Pattern;
  bool IsLoad = A.Kind == Operation::Load;
  WarpCost Cost = A.Memory == Space::Shared
                      ? sharedCost(T.Example, T.LaneBytes, IsLoad)
                      : globalCost(T.Example, T.LaneBytes);
  JSON &Picture = Access["picture"];
  Picture["cost"] = Cost.Actual;
  Picture["ideal"] = Cost.Ideal;
  Picture["group"] = sharedGroupLanes(T.Example, T.LaneBytes, IsLoad);
}

std::string kernproof::toHTML(const Report &R) {
  JSON Page = valueOf(R);
  addListings(R, Page);
  for (size_t I = 0; I < R.Accesses.size(); ++I) {
    JSON &Access = Page["accesses"][I];
    addExampleCost(R.Accesses[I], Access);
    for (const char *Unused :
         {"bytes", "sectors_per_request", "wavefronts_per_request"})
      Access.erase(Unused);
  }

  size_t Mark = Frame.find(DataMark);
  std::string Out(Frame.substr(0, Mark));
  // Without '<', nothing can end the script element or start a comment in it.
  for (char C : textOf(Page, /*Indent=*/-1)) {
    if (C == '<')
      Out += "\\u003c";
    else
      Out += C;
  }
  return Out.append(Frame.substr(Mark + DataMark.size()));
}
