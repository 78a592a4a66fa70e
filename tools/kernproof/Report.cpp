//===- Report.cpp - kernproof report --------------------------------------===//

#include "Commands.h"

#include "kernproof/Report/TextWriter.h"

#include <unistd.h>

using namespace llvm;
using namespace kernproof;

Expected<int> kernproof::reportCommand(Invocation &Call) {
  if (Call.Job.Inputs.empty())
    return createStringError("give the JSON reports to merge");
  Arguments Paths;
  for (const Input &File : Call.Job.Inputs)
    Paths.push_back(File.Text);
  Expected<Report> Merged = mergeReportFiles(Paths);
  if (!Merged)
    return Merged.takeError();
  TextWriter Text(wantsColor(STDERR_FILENO));
  errs() << Text.findings(*Merged) << Text.profileTable(*Merged)
         << Text.changeTable(*Merged) << Text.closing(*Merged);
  return Call.conclude(*Merged);
}
