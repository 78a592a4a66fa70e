//===- Tool.h - A check with a variant and state of its own -----*- C++ -*-===//
//
// The runtime checks bounds itself. Race tracking and profiling are tools: each
// supplies the state behind LaunchContext::Tool, and hears what the program
// does with its memory. Any thread may call a tool, and several at once.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_RUNTIME_TOOL_H
#define KERNPROOF_RUNTIME_TOOL_H

#include "kernproof/Model/Launch.h"
#include "kernproof/Report/Report.h"
#include "kernproof/Runtime/Allocation.h"
#include "kernproof/Runtime/Device.h"

#include <span>

namespace kernproof {

/// One launch, as the runtime remembers it for reports.
struct LaunchRecord {
  Launch Values;
  std::vector<Pointee> Buffers; ///< For each buffer of kind Argument.
  const SourceLocation *Site = nullptr;
  /// What the bounds need: Original, Residual or Checked.
  VariantKind Verdict = VariantKind::Checked;
  /// Some pointer is Unsized, so the verdict means little.
  bool HasUnsized = false;
  /// A tool could not make its checks.
  bool IsUnchecked = false;
  /// Whatever a tool wants back with the launch's faults.
  std::shared_ptr<void> ToolState;
};

/// A launch that is about to be made.
struct ToolLaunch {
  const Summary &S; ///< Its address stands for the kernel, and stays valid.
  LaunchRecord &Record;
  Device &Where;
  CUlibrary Library; ///< Holds the kernel's variables, by Buffer::Symbol.
  CUstream Stream;   ///< Null only for a node that is added to a graph by hand.
  bool InGraph;      ///< It runs later, and any number of times.
  LaunchContext &Context;
  /// Follows the PointerBounds in the variant's last parameter. Starts empty.
  std::vector<uint64_t> &ExtraWords;
  /// Dynamic shared memory for the tool, after the program's. Not in a graph.
  size_t ExtraShared = 0;
};

/// A fault that a tool's variant passed to __kernproof_report with ToolSite
/// set.
struct ToolFault {
  const Summary &S;
  const LaunchRecord *Record; ///< Null if the launch has been forgotten.
  FaultRecord Posted;
  std::optional<Finding> Explained;
};

/// The host writes Rows runs of Bytes, Pitch apart.
struct HostWrite {
  uint64_t To = 0;
  uint64_t From = 0; ///< 0 for a memset.
  uint64_t Bytes = 0;
  uint64_t Rows = 1;
  uint64_t Pitch = 0, FromPitch = 0;
  CUstream Stream = nullptr;
};

class Tool {
public:
  virtual ~Tool() = default;

  /// The variant that the tool's state is for.
  virtual VariantKind variant() const = 0;

  /// Called for each launch of a kernel that has the tool's variant. Sets up
  /// Context and returns true to run that variant, or false to run what the
  /// bounds alone need.
  virtual bool prepare(ToolLaunch &L) = 0;
  /// Follows each prepare() that returned true. \p Ran says whether the variant
  /// is now in the stream or the graph.
  virtual void launched(const ToolLaunch & /*L*/, bool /*Ran*/) {}
  /// A kernel will run without the tool's variant, which prepare() did not
  /// choose. \p Record is null if the kernel has no summary.
  virtual void bypassed(const Summary * /*S*/, const LaunchRecord * /*Record*/,
                        CUstream /*Stream*/) {}
  /// A graph is about to be launched.
  virtual void replaying(Device & /*Where*/, CUstream /*Stream*/) {}

  /// \p Stream is null unless the call is ordered in a stream.
  virtual void allocated(const Allocation & /*A*/, CUstream /*Stream*/) {}
  virtual void freed(const Allocation & /*A*/, CUstream /*Stream*/) {}
  /// Called before the copy or the memset is issued.
  virtual void writing(Device & /*Where*/, const HostWrite & /*Write*/) {}
  /// Called after a copy to the host was issued, outside a graph.
  virtual void copiedOut(Device & /*Where*/, const HostWrite & /*Copy*/,
                         bool /*IsDone*/) {}

  /// Explains the faults that have newly arrived. The runtime adds the thread
  /// if there is none, the launch and the count, then prints, and halts on an
  /// error. Kernels may still be running.
  virtual void explain(Device & /*Where*/, std::span<ToolFault> /*Faults*/) {}

  /// The program has waited for some of its work on \p Where.
  virtual void synchronized(Device & /*Where*/) {}
  /// The last chance to read \p Where, before a reset or the end of the
  /// process. The runtime has waited for its work, as far as it may.
  virtual void collect(Device & /*Where*/) {}

  /// Add to a report that is being put together.
  virtual void annotate(const Summary & /*S*/, AccessId /*Id*/,
                        AccessRecord & /*Record*/) {}
  virtual void annotate(Report & /*R*/) {}
};

/// The tools that the options allow, in the order in which they are asked.
std::span<Tool *const> tools();

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_TOOL_H
