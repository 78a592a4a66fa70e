//===- Profile.cpp - kernproof profile ------------------------------------===//

#include "Commands.h"

#include "kernproof/Report/Baseline.h"
#include "kernproof/Report/ReportFile.h"
#include "kernproof/Report/TextWriter.h"

#include <unistd.h>

using namespace llvm;
using namespace kernproof;

static Expected<std::optional<Report>> readBaseline(const Invocation &Call) {
  if (!Call.Args.hasArg(OPT_baseline)) {
    if (Call.Policy.FailOnRegression)
      return createStringError("--fail-on=regression needs a --baseline");
    return std::nullopt;
  }
  std::string Path = Call.Args.getLastArgValue(OPT_baseline).str();
  auto Read = readReport(Path);
  if (auto *Problem = std::get_if<kernproof::FileError>(&Read))
    return createStringError(Problem->Message);
  if (!isProfile(std::get<Report>(Read)))
    return createStringError("'" + Path +
                             "' holds no measured traffic; 'kernproof profile "
                             "--report FILE.json' writes a baseline");
  return std::get<Report>(std::move(Read));
}

Expected<int> kernproof::profileCommand(Invocation &Call) {
  Expected<std::optional<Report>> Baseline = readBaseline(Call);
  if (!Baseline)
    return Baseline.takeError();

  Call.Checks = CheckMemory | CheckProfile;
  Expected<RunOutcome> Outcome = buildAndRun(
      Call, Call.Checks,
      Call.Args.hasArg(OPT_exact) ? Arguments{"sample=0"} : Arguments{});
  if (!Outcome)
    return Outcome.takeError();
  Report &R = Outcome->Result;
  addDrawings(Call, R);
  if (*Baseline)
    R.Changes = compareProfiles(**Baseline, R);

  TextWriter Writer(wantsColor(STDERR_FILENO));
  errs() << Writer.profileTable(R) << Writer.changeTable(R)
         << Writer.closing(R);
  return Call.conclude(R, /*Complete=*/true, Outcome->Status);
}
