//===- SARIF.cpp - Findings for code-scanning services --------------------===//

#include "JSONValue.h"
#include "kernproof/Report/ReportFile.h"
#include "kernproof/Report/SourceFiles.h"

using namespace kernproof;

/// Relative to the working directory where it can be, which is how services
/// match a file with their checkout.
static std::string uriOf(const std::string &File) {
  constexpr std::string_view Unreserved = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                          "abcdefghijklmnopqrstuvwxyz"
                                          "0123456789-._~/";
  constexpr std::string_view Hex = "0123456789ABCDEF";
  std::string Path = shortPath(File);
  std::string URI = Path.starts_with('/') ? "file://" : "";
  for (char C : Path) {
    auto Byte = static_cast<unsigned char>(C);
    if (Unreserved.find(C) != std::string_view::npos)
      URI += C;
    else
      URI += {'%', Hex[Byte / 16], Hex[Byte % 16]};
  }
  return URI;
}

/// SARIF counts characters where clang counts bytes.
static uint32_t characterColumn(const SourceLocation &Loc,
                                SourceFiles &Sources) {
  const std::string *Line = Sources.line(Loc);
  if (!Line)
    return Loc.Column;
  return Loc.Column - std::ranges::count_if(
                          std::string_view(*Line).substr(0, Loc.Column - 1),
                          [](char C) { return (C & 0xC0) == 0x80; });
}

static JSON locationOf(const SourceLocation &Loc, SourceFiles &Sources) {
  JSON Location = JSON::object();
  if (Loc.File.empty())
    return Location;
  JSON &Physical = Location["physicalLocation"];
  Physical["artifactLocation"]["uri"] = uriOf(Loc.File);
  if (Loc.Line)
    Physical["region"]["startLine"] = Loc.Line;
  if (Loc.Line && Loc.Column)
    Physical["region"]["startColumn"] = characterColumn(Loc, Sources);
  return Location;
}

static JSON resultOf(const Finding &F, SourceFiles &Sources) {
  JSON Result;
  Result["ruleId"] = nameOf(F.Kind);
  Result["ruleIndex"] = static_cast<int>(F.Kind);
  Result["level"] = nameOf(F.Level);
  Result["message"]["text"] =
      F.Thread.empty() ? F.Message : F.Message + ", in " + F.Thread;
  Result["occurrenceCount"] = std::max<uint64_t>(F.Count, 1);

  JSON &Location = Result["locations"][0] = locationOf(F.Loc, Sources);
  if (!F.Kernel.empty()) {
    Location["logicalLocations"][0]["name"] = F.Kernel;
    Location["logicalLocations"][0]["kind"] = "function";
  }
  for (size_t I = 0; I < F.Notes.size(); ++I) {
    JSON &Related = Result["relatedLocations"][I] =
        locationOf(F.Notes[I].Loc, Sources);
    Related["id"] = I;
    Related["message"]["text"] = F.Notes[I].Message;
  }
  return Result;
}

std::string kernproof::toSARIF(const Report &R) {
  JSON Root;
  Root["$schema"] = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/"
                    "os/schemas/sarif-schema-2.1.0.json";
  Root["version"] = "2.1.0";
  JSON &Run = Root["runs"][0];
  Run["columnKind"] = "unicodeCodePoints";

  JSON &Driver = Run["tool"]["driver"];
  Driver["name"] = "Kernproof";
  Driver["version"] = KERNPROOF_VERSION;
  for (const FindingKindInfo &Info : FindingKinds) {
    JSON &Rule = Driver["rules"].emplace_back();
    Rule["id"] = Info.Name;
    Rule["shortDescription"]["text"] = Info.Description;
    Rule["defaultConfiguration"]["level"] = nameOf(Info.Highest);
  }

  SourceFiles Sources;
  JSON &Results = Run["results"] = JSON::array();
  for (const Finding &F : R.Findings)
    Results.push_back(resultOf(F, Sources));
  return textOf(Root);
}
