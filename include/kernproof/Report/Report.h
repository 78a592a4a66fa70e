//===- Report.h - What Kernproof tells its user, as values ------*- C++ -*-===//
//
// A report stands alone: it holds names and places, not ids into a summary, so
// that it can be stored, merged and rendered where the program is not.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_REPORT_REPORT_H
#define KERNPROOF_REPORT_REPORT_H

#include "kernproof/Model/FindingKind.h"
#include "kernproof/Model/Summary.h"
#include "kernproof/Model/WarpCost.h"

#include <compare>
#include <optional>
#include <string>
#include <vector>

namespace kernproof {

/// Line is 0 and File may be empty where the compiler kept no line tables.
struct SourceLocation {
  std::string File;
  uint32_t Line = 0;
  uint32_t Column = 0; ///< In bytes, from 1; 0 if unknown.

  auto operator<=>(const SourceLocation &) const = default;
};

struct Note {
  SourceLocation Loc;
  std::string Message;

  bool operator==(const Note &) const = default;
};

struct Finding {
  FindingKind Kind = FindingKind::OutOfBounds;
  Severity Level = Severity::Error;
  std::string Message;
  SourceLocation Loc;
  std::string Kernel; ///< Empty for a finding in host code.
  std::string Thread; ///< A witness, from describeThread(); may be empty.
  uint64_t Count = 1; ///< How often it happened.
  std::vector<Note> Notes;
};

/// Best first: an access that ran several times has its worst verdict.
enum class Verdict : uint8_t { Proved, Checked, Unchecked, Violated };

/// The elements of a buffer that an access reached, counted from its pointer.
struct IndexRange {
  int64_t First = 0, Last = 0;
  uint64_t Elements = 0; ///< How many the buffer has; 0 if unknown.
};

/// The requests of one access to global or shared memory. All four counts are
/// totals: over the run if Measured, else over the requests that were modelled.
struct Traffic {
  uint64_t Requests = 0;
  uint64_t Lanes = 0;
  uint64_t Cost = 0; ///< Sectors or wavefronts.
  uint64_t Ideal = 0;
  bool Measured = false;
  bool Sampled = false; ///< The totals are scaled up from some of the blocks.
  /// Why the hardware's count may differ; empty if it does not.
  std::string Approximate;
  std::optional<int64_t> Stride; ///< In bytes, from one lane to the next.
  std::string Remedy;            ///< "declare tile[32][33]"
  /// A costly request, for pictures. Only its addresses' distances and their
  /// alignment up to 128 bytes mean anything.
  WarpRequest Example;
  uint32_t LaneBytes = 0; ///< What a lane moves in one request.

  double perRequest(uint64_t Total) const {
    return Requests ? static_cast<double>(Total) / Requests : 0;
  }
  uint64_t wasted() const { return Cost > Ideal ? Cost - Ideal : 0; }
  /// Whether it costs enough for a warning.
  bool isWasteful() const { return Cost != 0 && Cost / 2 >= Ideal; }
};

/// One access of the source, at one inlined call site, to one buffer.
struct AccessRecord {
  std::string Kernel;
  SourceLocation Loc;
  std::vector<SourceLocation> CalledFrom; ///< Innermost first.
  Operation Kind = Operation::Load;
  Space Memory = Space::Global;
  uint32_t Bytes = 0; ///< 0 if the size varies.
  std::string Buffer;
  Verdict Bounds = Verdict::Checked;
  std::string Reason; ///< Why it is not proved.
  std::optional<Traffic> Pattern;
  std::optional<IndexRange> Touched;

  bool isMeasured() const { return Pattern && Pattern->Measured; }
};

/// By the variant that ran. Tracked and Profiled launches count as what their
/// bounds needed.
struct LaunchCounts {
  uint64_t Proved = 0, Residual = 0, Checked = 0, Unchecked = 0;

  uint64_t total() const { return Proved + Residual + Checked + Unchecked; }
  LaunchCounts &operator+=(const LaunchCounts &Other);
};

struct KernelRecord {
  std::string Name;
  SourceLocation Loc;
  LaunchCounts Launches;
  /// Shown under its table: "'in' must hold n + 1 floats".
  std::vector<std::string> Remarks;
  std::string ControlFlow; ///< An SVG document, for the HTML report.
};

/// How one kernel's loads, stores or atomics on one buffer compare with a
/// baseline. A side on which they did not happen is all zeros.
struct Change {
  struct Side {
    uint64_t Requests = 0, Cost = 0, Ideal = 0;

    bool operator==(const Side &) const = default;
  };

  std::string Kernel;
  std::string Buffer;
  Operation Kind = Operation::Load;
  Space Memory = Space::Global;
  SourceLocation Loc; ///< Of the most wasteful one, if any is left.
  Side Before, After;
  bool Regressed = false;
};

struct Report {
  std::vector<Finding> Findings;
  std::vector<AccessRecord> Accesses;
  std::vector<KernelRecord> Kernels;
  LaunchCounts Launches;
  uint8_t Checks = CheckMemory; ///< The Check bits that were on.
  /// What ran the program: "NVIDIA H100", "CPU". Empty if nothing was run.
  std::string Device;
  /// What limits the whole report, such as a launch that could not be tracked.
  /// Shown before the closing line.
  std::vector<std::string> Notices;
  uint64_t Suppressed = 0; ///< Findings that the user silenced.
  std::optional<std::vector<Change>> Changes; ///< If a baseline was given.

  /// Lists \p F, or adds its count to the finding of the same kind on the same
  /// line. Returns whether it is news: a first finding or a first error there.
  bool add(Finding F);

  /// Takes in another process's or another file's report.
  void merge(Report Other);

  size_t count(Severity Level) const;
  size_t count(Verdict Bounds) const;
};

/// Joins reports in time linear in their sizes. Counts add up, and an access
/// has its worst verdict.
Report mergeReports(std::vector<Report> Parts);

/// The measured accesses of \p R, the most wasteful first.
std::vector<const AccessRecord *> byWaste(const Report &R);

// The names that reports use.
std::string_view nameOf(Severity Level);
std::string_view nameOf(Verdict Bounds);
std::string_view nameOf(Operation Kind);
std::string_view nameOf(Space Memory);
/// "sector" or "wavefront".
std::string_view costUnit(Space Memory);
/// "memory", "race", "init" and "profile", for each Check bit that is set.
std::vector<std::string_view> namesOfChecks(uint8_t Checks);

} // namespace kernproof

#endif // KERNPROOF_REPORT_REPORT_H
