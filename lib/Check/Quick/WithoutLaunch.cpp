//===- WithoutLaunch.cpp - Findings from device code alone ----------------===//

#include "kernproof/Check/QuickChecks.h"

#include "kernproof/Model/Dependence.h"
#include "kernproof/Report/Describe.h"

using namespace kernproof;

/// Whether the launch can change a value for the first thread of the grid.
static bool readsLaunch(const Dependence &Reads) {
  constexpr uint32_t Ids =
      ((1U << static_cast<unsigned>(SpecialRegister::BlockDimX)) - 1) |
      1U << static_cast<unsigned>(SpecialRegister::Lane);
  return (Reads.Registers & ~Ids) != 0 || !Reads.Scalars.empty() ||
         !Reads.Addresses.empty();
}

std::optional<Finding> kernproof::findUnconditionalFault(const Summary &S,
                                                         const LaunchSite &Site,
                                                         const Instance &Sample,
                                                         AccessId Id) {
  const Access &A = S.Accesses[Id];
  const BufferKind Kind = S.Buffers[A.Buffer].Kind;
  if ((Kind != BufferKind::Static && Kind != BufferKind::Member) ||
      readsLaunch(Dependence(S, {A.Offset, A.Bytes})))
    return std::nullopt;

  Replay First(S, Sample.Values, /*Budget=*/1 << 14);
  const std::optional<Violation> V = firstViolation(First, Id);
  if (!V)
    return std::nullopt;
  Finding F = describeViolation(S, Site, Sample.Values, Id, *V);
  if (readsLaunch(Dependence(S, A)))
    F.Level = Severity::Warning;
  else
    F.Notes.pop_back(); // How it is launched makes no difference.
  return F;
}

static std::vector<AccessId> openAccesses(const Summary &S) {
  std::vector<AccessId> Open;
  for (AccessId Id = 0; Id != S.Accesses.size(); ++Id)
    if (const Access &A = S.Accesses[Id]; A.Kind != Operation::Reference &&
                                          A.Covered != Coverage::Static &&
                                          A.Covered != Coverage::Unchecked)
      Open.push_back(Id);
  return Open;
}

Report kernproof::findFaultsWithoutLaunch(const Summary &S) {
  Report R;
  const LaunchSite Site = anyLaunch(S);
  const auto Sample = makeInstance(S, Site, usualInputs(S, Site));
  if (!Sample)
    return R;
  for (AccessId Id : openAccesses(S))
    if (std::optional<Finding> F = findUnconditionalFault(S, Site, *Sample, Id);
        F && F->Level == Severity::Error)
      R.add(std::move(*F));
  checkBarriers(S, Site, *Sample, R, /*Doubtful=*/false);
  return R;
}

Report kernproof::describeWithoutLaunch(const Summary &S) {
  Report R;
  const LaunchSite Site = anyLaunch(S);
  std::vector<std::optional<Traffic>> Predicted(S.Accesses.size());
  if (const auto Sample = makeInstance(S, Site, usualInputs(S, Site)))
    Predicted = checkPatterns(S, Site, Sample->Values, {}, R);
  for (AccessId Id = 0; Id != S.Accesses.size(); ++Id)
    if (S.Accesses[Id].isCounted(S)) {
      R.Accesses.push_back(makeAccessRecord(S, Id));
      R.Accesses.back().Pattern = Predicted[Id];
    }
  R.Kernels.push_back(makeKernelRecord(S));
  R.Kernels.back().Remarks = describeRequirements(S, Site, openAccesses(S));
  return R;
}
