//===- FindingKind.h - The table of finding kinds ---------------*- C++ -*-===//

#ifndef KERNPROOF_MODEL_FINDINGKIND_H
#define KERNPROOF_MODEL_FINDINGKIND_H

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace kernproof {

/// An error is certain. Whatever needs a guess is at most a warning.
enum class Severity : uint8_t { Warning, Error };

enum class FindingKind : uint8_t {
  OutOfBounds,
  UseAfterFree,
  InvalidFree,
  Misaligned,
  IndexOverflow,
  HostPointer,
  BadLaunch,
  Race,
  BarrierDivergence,
  Uninitialized,
  RedundantThreads,
  Uncoalesced,
  BankConflict,
  Leak,
};

struct FindingKindInfo {
  FindingKind Kind;
  std::string_view Name; ///< In reports, suppressions and NOLINT comments.
  Severity Highest;
  std::string_view Description;
};

inline constexpr auto FindingKinds = std::to_array<FindingKindInfo>({
    {FindingKind::OutOfBounds, "out-of-bounds", Severity::Error,
     "An access lies outside the buffer that its pointer came from."},
    {FindingKind::UseAfterFree, "use-after-free", Severity::Error,
     "A buffer is used after it was freed."},
    {FindingKind::InvalidFree, "invalid-free", Severity::Error,
     "A pointer is freed that is not the start of a live allocation."},
    {FindingKind::Misaligned, "misaligned", Severity::Error,
     "An address is not a multiple of what its access needs."},
    {FindingKind::IndexOverflow, "index-overflow", Severity::Error,
     "An index wraps around, and the access leaves its buffer."},
    {FindingKind::HostPointer, "host-pointer", Severity::Error,
     "A kernel dereferences memory that only the host can reach."},
    {FindingKind::BadLaunch, "bad-launch", Severity::Error,
     "A launch has a grid, block or shared size that cannot run."},
    {FindingKind::Race, "race", Severity::Error,
     "Two threads access one place without ordering, and one writes."},
    {FindingKind::BarrierDivergence, "barrier-divergence", Severity::Error,
     "Only some of the threads reach a barrier or a masked warp operation."},
    {FindingKind::Uninitialized, "uninitialized", Severity::Error,
     "Memory is read that nothing has written."},
    {FindingKind::RedundantThreads, "redundant-threads", Severity::Warning,
     "A launch has a dimension that the kernel does not use."},
    {FindingKind::Uncoalesced, "uncoalesced", Severity::Warning,
     "A warp touches more global memory sectors than its data needs."},
    {FindingKind::BankConflict, "bank-conflict", Severity::Warning,
     "Lanes of a warp queue for one bank of shared memory."},
    {FindingKind::Leak, "leak", Severity::Warning,
     "An allocation is never freed."},
});

constexpr const FindingKindInfo &infoOf(FindingKind Kind) {
  return FindingKinds[static_cast<size_t>(Kind)];
}

constexpr std::string_view nameOf(FindingKind Kind) {
  return infoOf(Kind).Name;
}

constexpr std::optional<FindingKind> parseFindingKind(std::string_view Name) {
  for (const FindingKindInfo &Info : FindingKinds)
    if (Info.Name == Name)
      return Info.Kind;
  return std::nullopt;
}

static_assert(
    [] {
      for (const FindingKindInfo &Info : FindingKinds)
        if (&infoOf(Info.Kind) != &Info)
          return false;
      return true;
    }(),
    "the table is indexed by kind");

} // namespace kernproof

#endif // KERNPROOF_MODEL_FINDINGKIND_H
