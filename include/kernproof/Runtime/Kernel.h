//===- Kernel.h - A kernel that the program launches ------------*- C++ -*-===//

#ifndef KERNPROOF_RUNTIME_KERNEL_H
#define KERNPROOF_RUNTIME_KERNEL_H

#include "kernproof/Model/LaunchDecider.h"
#include "kernproof/Runtime/Tool.h"

#include <map>
#include <mutex>

namespace kernproof {

class Prover;

/// A variant in one context.
struct LoadedVariant {
  VariantKind Kind;
  bool IsLight; ///< It is Tracked, but checks no races.
  CUkernel Handle;
  CUfunction Function;
  uint32_t MaxThreads; ///< For each block, as its registers allow.
};

/// A kernel's code in one context.
struct LoadedKernel {
  const Device *Where = nullptr;
  CUfunction Original = nullptr;
  uint32_t MaxThreads = 0;
  std::vector<LoadedVariant> Variants; ///< In the order to try them.

  /// Gives the variants the attributes that the program set on the original.
  void copyAttributes() const;
};

/// Never destroyed, so that reports outlive the library that it is in. Safe in
/// any thread.
class Kernel {
public:
  /// The kernel whose stub is \p Function. Its summary is read the first time.
  static Kernel &get(const HostCall &Call, const void *Function, Device &Where);
  /// Of a launch id from remember(), or null.
  static Kernel *ofLaunch(uint32_t LaunchId);
  /// The kernel of which \p Function is the original or a variant, or null.
  static Kernel *ofFunction(CUfunction Function);
  static std::vector<Kernel *> all();
  /// Other stubs may come to have the addresses of those beside \p Module.
  static void forget(const HostModule &Module);

  ~Kernel();

  /// Lets get() take \p Function for the stub.
  void addAlias(const void *Function);

  const void *stub() const { return Stub; }
  const std::string &name() const { return Name; }
  /// Null if the kernel was built without Kernproof.
  const Summary *summary() const { return S ? &*S : nullptr; }
  CUlibrary library() const { return Library; }
  uint32_t argumentBuffers() const { return ArgumentBuffers; }
  /// Its pointers may be used where the summary does not show it.
  bool hasCallees() const { return HasCallees; }
  bool loadsPointers() const { return LoadsPointers; }

  /// \p Where must be current.
  const LoadedKernel &loadedIn(const Device &Where);
  /// The same as its Original, without loading the variants.
  CUfunction originalIn(const Device &Where);

  VariantKind decide(const Launch &L);
  /// Whether the launch provably stays within one Argument buffer.
  bool provesBuffer(BufferId Id, const Launch &L);
  /// Whether an Argument buffer is only used below its pointer, as an end
  /// pointer is. Guessed once, from a few threads of the launch \p L.
  bool countsDown(BufferId Id, const Launch &L);

  /// Returns a launch id. A recent launch, or one in a graph, can be recalled.
  uint32_t remember(const LaunchRecord &Record, bool InGraph);
  std::optional<LaunchRecord> recall(uint32_t LaunchId);

  /// How a launch is counted in the report.
  using Tally = uint64_t LaunchCounts::*;
  Tally tallyOf(const LaunchRecord &Record) const;
  void count(Tally How, bool InGraph) {
    std::atomic_ref((InGraph ? Captured : Ran).*How).fetch_add(1);
  }

  /// Overrides what the report would say of an access; the worst verdict stays.
  void setVerdict(AccessId Id, Verdict Bounds, const std::string &Reason);
  /// The same, for each access to a buffer, or with NoId for all, that needed a
  /// check and did not get one.
  void setUnchecked(BufferId Id, const std::string &Reason);

  void addTo(Report &R);

  /// Two of its arguments were seen in one allocation.
  std::atomic<bool> MayUsePool = false;
  /// Some graph node of it may get its arguments from another kernel.
  std::atomic<bool> IsUpdatedOnDevice = false;
  /// A launch took its bounds on trust; see AllocationMap.
  std::atomic<bool> UsedTrust = false;
  /// How many pointers in a row were not shifted out of another allocation.
  std::atomic<unsigned> FruitlessShifts = 0;
  /// See PointerScan.h.
  struct ScanHistory {
    std::atomic<uint64_t> Launches, Changes, Fruitless;
  } Scans;

private:
  Kernel(const HostCall &Call, const void *Stub, Device &Where);
  static Kernel &lookUp(const HostCall &Call, const void *Function,
                        Device &Where);
  void readSummary(const char *Symbol, const Device &Where);

  enum class Direction : uint8_t { Unknown, Up, Down };

  using Originals = std::map<const Device *, CUfunction>;

  struct Remembered {
    uint32_t Serial;
    LaunchRecord Record;
  };

  const void *Stub;
  const void *Image; ///< The program or shared library with the stub.
  uint32_t Number = 0;
  CUkernel Handle = nullptr;
  CUlibrary Library = nullptr;
  std::string Name = "an unknown kernel";
  std::optional<Summary> S;
  uint32_t ArgumentBuffers = 0;
  bool HasCallees = false, LoadsPointers = false, HasUnchecked = false;
  bool NeedsVariant = false;

  // These spare a launch the lock.
  std::atomic<const LoadedKernel *> LastLoaded = nullptr;
  std::atomic<const Originals::value_type *> LastOriginal = nullptr;
  std::vector<std::atomic<Direction>> Directions; ///< Of Argument buffers.
  LaunchCounts Ran, Captured;                     ///< Used through atomic_ref.

  std::mutex Lock;
  std::optional<LaunchDecider> Decider;
  std::unique_ptr<Prover> Proofs; ///< Made when provesBuffer needs it.
  std::map<const Device *, LoadedKernel> Loaded;
  Originals LoadedOriginals;

  std::vector<Remembered> Recent;
  std::vector<LaunchRecord> InGraphs;
  uint32_t LastSerial = 0;
  std::map<AccessId, std::pair<Verdict, std::string>> Verdicts;
  std::map<BufferId, std::string> UncheckedBuffers;
};

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_KERNEL_H
