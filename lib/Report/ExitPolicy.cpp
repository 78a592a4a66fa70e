//===- ExitPolicy.cpp - From a report to an exit status -------------------===//

#include "kernproof/Report/ExitPolicy.h"

#include <algorithm>

using namespace kernproof;

std::optional<std::string> ExitPolicy::failOn(std::string_view List) {
  for (size_t Begin = 0; Begin <= List.size();) {
    size_t End = std::min(List.find(',', Begin), List.size());
    std::string_view Word = List.substr(Begin, End - Begin);
    if (Word == "warning")
      FailOnWarning = true;
    else if (Word == "unchecked")
      FailOnUnchecked = true;
    else if (Word == "regression")
      FailOnRegression = true;
    else if (Word != "error")
      return "cannot fail on '" + std::string(Word) +
             "'; choose from error, warning, unchecked and regression";
    Begin = End + 1;
  }
  return std::nullopt;
}

bool ExitPolicy::fails(const Report &R) const {
  return R.count(Severity::Error) != 0 ||
         (FailOnWarning && R.count(Severity::Warning) != 0) ||
         (FailOnRegression && R.Changes &&
          std::ranges::any_of(*R.Changes, &Change::Regressed)) ||
         (FailOnUnchecked &&
          (R.count(Verdict::Unchecked) != 0 || R.Launches.Unchecked != 0));
}

int ExitPolicy::status(const Report &R, bool Complete,
                       int ProgramStatus) const {
  // An ErrorCode of 0 must not hide a failure of another kind.
  if (ErrorCode != 0 && fails(R))
    return ErrorCode;
  return Complete ? ProgramStatus : ExitTrouble;
}
