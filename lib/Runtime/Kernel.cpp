//===- Kernel.cpp - A kernel that the program launches --------------------===//

#include "kernproof/Runtime/Kernel.h"
#include "kernproof/Model/CheckedCallee.h"
#include "kernproof/Model/Encoding.h"
#include "kernproof/Model/Prover.h"
#include "kernproof/Model/Replay.h"
#include "kernproof/Model/TrackingABI.h"
#include "kernproof/Report/Describe.h"
#include "kernproof/Runtime/AllocationMap.h"
#include "kernproof/Runtime/HostCall.h"
#include "kernproof/Runtime/Options.h"

#include <algorithm>
#include <cxxabi.h>
#include <dlfcn.h>
#include <shared_mutex>
#include <unordered_map>

using namespace kernproof;

namespace {

/// Serial numbers from here on are those of launches in graphs.
constexpr uint32_t GraphSerials = 1U << (LaunchSerialBits - 1);
constexpr uint32_t ForgottenSerial = 2 * GraphSerials - 1;
/// More than the driver queues in a stream.
constexpr uint32_t RecentLaunches = 2048;
constexpr uint32_t MaxKernels = 1U << (32 - LaunchSerialBits);

/// By a hash of the stub, to be read without a lock.
std::array<std::atomic<Kernel *>, 1024> RecentKernels;

struct Registry {
  std::shared_mutex Lock;
  std::unordered_map<const void *, Kernel *> ByStub;
  std::unordered_map<CUfunction, Kernel *> ByFunction;
  std::vector<Kernel *> ByNumber;
};

Registry &registry() {
  static auto &All = *new Registry;
  return All;
}

std::string demangle(const char *Symbol) {
  std::unique_ptr<char, decltype(&std::free)> Name(
      abi::__cxa_demangle(Symbol, nullptr, nullptr, nullptr), &std::free);
  return Name && Symbol[0] == '_' ? Name.get() : Symbol;
}

LaunchCounts snapshot(LaunchCounts &Counts) {
  auto Load = [](uint64_t &Count) { return std::atomic_ref(Count).load(); };
  return {Load(Counts.Proved), Load(Counts.Residual), Load(Counts.Checked),
          Load(Counts.Unchecked)};
}

bool isSameLaunch(const LaunchRecord &A, const LaunchRecord &B) {
  auto SameExtent = [](const BufferExtent &X, const BufferExtent &Y) {
    return X.Address == Y.Address && X.Begin == Y.Begin && X.End == Y.End;
  };
  auto SameMemory = [](const Pointee &X, const Pointee &Y) {
    return X.Is == Y.Is && X.Memory.Serial == Y.Memory.Serial;
  };
  const Launch &L = A.Values, &M = B.Values;
  return A.Site == B.Site && A.ToolState == B.ToolState && L.Grid == M.Grid &&
         L.Block == M.Block && L.DynamicShared == M.DynamicShared &&
         L.Scalars == M.Scalars &&
         std::ranges::equal(L.Buffers, M.Buffers, SameExtent) &&
         std::ranges::equal(A.Buffers, B.Buffers, SameMemory);
}

} // namespace

Kernel &Kernel::get(const HostCall &Call, const void *Function, Device &Where) {
  std::atomic<Kernel *> &Slot =
      RecentKernels[addressOf(Function) / 16 % RecentKernels.size()];
  Kernel *Found = Slot;
  if (!Found || Found->Stub != Function)
    Slot = Found = &lookUp(Call, Function, Where);
  return *Found;
}

Kernel &Kernel::lookUp(const HostCall &Call, const void *Function,
                       Device &Where) {
  Registry &All = registry();
  {
    std::shared_lock Guard(All.Lock);
    if (auto It = All.ByStub.find(Function); It != All.ByStub.end())
      return *It->second;
  }
  // Loading may be slow, so other threads are not kept waiting.
  std::unique_ptr<Kernel> Made(new Kernel(Call, Function, Where));
  std::unique_lock Guard(All.Lock);
  auto [It, IsNew] = All.ByStub.try_emplace(Function, Made.get());
  if (IsNew) {
    Made->Number = All.ByNumber.size();
    if (Made->Number >= MaxKernels) {
      Made->Decider.reset();
      Made->S.reset();
    }
    All.ByNumber.push_back(Made.release());
  }
  return *It->second;
}

Kernel *Kernel::ofLaunch(uint32_t LaunchId) {
  Registry &All = registry();
  std::shared_lock Guard(All.Lock);
  uint32_t Number = LaunchId >> LaunchSerialBits;
  return Number < All.ByNumber.size() ? All.ByNumber[Number] : nullptr;
}

Kernel *Kernel::ofFunction(CUfunction Function) {
  Registry &All = registry();
  std::shared_lock Guard(All.Lock);
  auto It = All.ByFunction.find(Function);
  return It == All.ByFunction.end() ? nullptr : It->second;
}

std::vector<Kernel *> Kernel::all() {
  std::shared_lock Guard(registry().Lock);
  return registry().ByNumber;
}

/// Where the program or the shared library that holds \p Address is loaded.
static const void *imageOf(const void *Address) {
  Dl_info Info{};
  dladdr(Address, &Info);
  return Info.dli_fbase;
}

void Kernel::forget(const HostModule &Module) {
  const void *Unloaded = imageOf(&Module);
  std::unique_lock Guard(registry().Lock);
  std::erase_if(registry().ByStub, [&](const auto &Entry) {
    return Entry.second->Image == Unloaded;
  });
  for (std::atomic<Kernel *> &Slot : RecentKernels)
    Slot = nullptr;
}

Kernel::Kernel(const HostCall &Call, const void *Stub, Device &Where)
    : Stub(Stub), Image(imageOf(Stub)) {
  Where.makeRoom();
  RelaxedCapture Relaxed;
  const char *Symbol = nullptr;
  if (!Call.quietly([&] {
        return KERNPROOF_CUDART(Call.module(), cudaGetKernel)(&Handle, Stub);
      })) {
    // nvcc's code launches a handle, whose library may be unloaded unseen.
    if (Stub && !Image && Where.isGPU() &&
        driver().cuKernelGetName(
            &Symbol, pointerTo<CUkern_st>(addressOf(Stub))) == CUDA_SUCCESS)
      Name = demangle(Symbol);
    return;
  }
  if (driver().cuKernelGetName(&Symbol, Handle) != CUDA_SUCCESS)
    return;
  Name = demangle(Symbol);
  if (driver().cuKernelGetLibrary(&Library, Handle) == CUDA_SUCCESS)
    readSummary(Symbol, Where);
}

Kernel::~Kernel() = default;

void Kernel::addAlias(const void *Function) {
  std::unique_lock Guard(registry().Lock);
  registry().ByStub[Function] = this;
}

void Kernel::readSummary(const char *Symbol, const Device &Where) {
  CUdeviceptr Address = 0;
  size_t Size = 0;
  std::string Global = std::string(SummaryPrefix) + Symbol;
  if (driver().cuLibraryGetGlobal(&Address, &Size, Library, Global.c_str()) !=
      CUDA_SUCCESS)
    return;
  std::string Bytes(Size, '\0'), Error;
  if (!Where.read(Bytes.data(), Address, Size))
    return;
  S = decodeSummary(Bytes, Error);
  if (!S)
    giveUp("cannot use the summary of kernel " + Name + ": " + Error);
  Name = S->Name;
  if (uint8_t Missing = options().Checks & ~S->Checks) {
    std::string Check(namesOfChecks(Missing).front());
    giveUp("kernel " + Name + " was built without the check '" + Check +
           "'; rebuild with --kernproof-checks=" + Check);
  }
  addBuiltChecks(S->Checks);
  LoadsPointers =
      std::ranges::count(S->Buffers, BufferKind::Loaded, &Buffer::Kind) != 0;
  HasUnchecked = std::ranges::count(S->Accesses, Coverage::Unchecked,
                                    &Access::Covered) != 0;
  ArgumentBuffers = S->argumentBuffers();
  HasCallees = hasCheckedCallees(*S);
  NeedsVariant = needsVariant(*S);
  Directions = std::vector<std::atomic<Direction>>(ArgumentBuffers);
  Decider.emplace(*S);
}

void LoadedKernel::copyAttributes() const {
  for (CUfunction_attribute Which :
       {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
        CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE}) {
    int Value = attributeOf(Original, Which);
    for (const LoadedVariant &V : Variants)
      if (attributeOf(V.Function, Which) != Value)
        driver().cuFuncSetAttribute(V.Function, Which, Value);
  }
}

/// Puts first the variants that keep as many blocks resident as the original
/// does, without spilling much more to local memory. A light one stays ahead of
/// its heavier kin.
static void preferUndiminished(LoadedKernel &Code, int Threads) {
  constexpr int TolerableSpill = 256;
  auto Resident = [&](CUfunction Function) {
    int Blocks = 0;
    driver().cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        &Blocks, Function, Threads, 0, 0);
    return Blocks;
  };
  auto Spill = [](CUfunction Function) {
    return attributeOf(Function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  };
  auto Next = Code.Variants.begin();
  for (auto It = Next; It != Code.Variants.end(); ++It)
    if ((It->Kind != VariantKind::Tracked || It->IsLight) &&
        Resident(It->Function) >= Resident(Code.Original) &&
        Spill(It->Function) <= Spill(Code.Original) + TolerableSpill)
      std::rotate(Next++, It, It + 1);
}

const LoadedKernel &Kernel::loadedIn(const Device &Where) {
  if (const LoadedKernel *Last = LastLoaded; Last && Last->Where == &Where)
    return *Last;
  {
    std::lock_guard Guard(Lock);
    if (auto It = Loaded.find(&Where); It != Loaded.end())
      return *(LastLoaded = &It->second);
  }
  Where.makeRoom();
  RelaxedCapture Relaxed;
  LoadedKernel Code{&Where};
  auto Load = [&](CUkernel From, CUfunction &Function, uint32_t &MaxThreads) {
    if (!From || driver().cuKernelGetFunction(&Function, From) != CUDA_SUCCESS)
      return false;
    MaxThreads = attributeOf(Function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    std::unique_lock Guard(registry().Lock);
    registry().ByFunction[Function] = this;
    return true;
  };
  if (Load(Handle, Code.Original, Code.MaxThreads) && S) {
    for (const Variant &Listed : S->Variants) {
      LoadedVariant V{Listed.Kind,
                      Listed.Symbol.starts_with(std::string("__kernproof_") +
                                                LightVariant)};
      driver().cuLibraryGetKernel(&V.Handle, Library, Listed.Symbol.c_str());
      if (Load(V.Handle, V.Function, V.MaxThreads))
        Code.Variants.push_back(V);
    }
    Code.copyAttributes();
    if (S->MaxThreads < Summary().MaxThreads)
      preferUndiminished(Code, S->MaxThreads);
  }
  std::lock_guard Guard(Lock);
  return Loaded.try_emplace(&Where, std::move(Code)).first->second;
}

CUfunction Kernel::originalIn(const Device &Where) {
  if (const auto *Last = LastOriginal.load(); Last && Last->first == &Where)
    return Last->second;
  RelaxedCapture Relaxed;
  CUfunction Function = nullptr;
  driver().cuKernelGetFunction(&Function, Handle);
  std::unique_lock Listing(registry().Lock);
  registry().ByFunction[Function] = this;
  Listing.unlock();
  std::lock_guard Guard(Lock);
  LastOriginal = &*LoadedOriginals.try_emplace(&Where, Function).first;
  return Function;
}

VariantKind Kernel::decide(const Launch &L) {
  std::lock_guard Guard(Lock);
  VariantKind Kind = Decider->decide(L);
  return Kind == VariantKind::Original && NeedsVariant ? VariantKind::Residual
                                                       : Kind;
}

bool Kernel::provesBuffer(BufferId Id, const Launch &L) {
  if (HasCallees)
    return false;
  std::lock_guard Guard(Lock);
  if (!Proofs)
    Proofs = std::make_unique<Prover>(*S);
  Proofs->start(L);
  for (AccessId Use = 0; Use < S->Accesses.size(); ++Use)
    if (const Access &A = S->Accesses[Use];
        A.Buffer == Id && (A.Covered == Coverage::Unchecked ||
                           (A.Kind != Operation::Reference &&
                            !Proofs->proveAccess(Use, Effort::Quick))))
      return false;
  return true;
}

bool Kernel::countsDown(BufferId Id, const Launch &L) {
  if (HasCallees)
    return true;
  if (Direction Known = Directions[Id]; Known != Direction::Unknown)
    return Known == Direction::Down;

  Replay Thread(*S, L, /*Budget=*/1 << 16);
  for (uint32_t Index = 0; Index < S->Unknowns.size(); ++Index)
    Thread.bind(Index, 0);
  bool Below = false, Above = false;
  for (uint64_t Quarter = 0; Quarter <= 4; ++Quarter) {
    Thread.setThread({unflatten((L.Block.volume() - 1) * Quarter / 4, L.Block),
                      unflatten((L.Grid.volume() - 1) / 4 * Quarter, L.Grid)});
    for (const Access &A : S->Accesses) {
      if (A.Buffer != Id || A.Covered == Coverage::Unchecked)
        continue;
      std::vector<LoopId> Nest = loopNest(*S, A.Loop);
      for (LoopId Around : Nest)
        Thread.enter(Around);
      if (Thread.holds(A.Guard).value_or(true))
        (Thread.value(A.Offset).value_or(0) < 0 ? Below : Above) = true;
      for (LoopId Around : Nest)
        Thread.leave(Around);
    }
  }
  Directions[Id] = Below && !Above ? Direction::Down : Direction::Up;
  return Below && !Above;
}

uint32_t Kernel::remember(const LaunchRecord &Record, bool InGraph) {
  std::lock_guard Guard(Lock);
  uint32_t First = Number << LaunchSerialBits;
  if (InGraph) {
    if (InGraphs.empty() || !isSameLaunch(InGraphs.back(), Record)) {
      if (GraphSerials + InGraphs.size() == ForgottenSerial)
        return First + ForgottenSerial;
      InGraphs.push_back(Record);
    }
    return First + GraphSerials + InGraphs.size() - 1;
  }
  if (Recent.empty()) {
    Recent.push_back({0, Record});
  } else if (!isSameLaunch(Recent[LastSerial % RecentLaunches].Record,
                           Record)) {
    LastSerial = (LastSerial + 1) % GraphSerials;
    if (Recent.size() < RecentLaunches)
      Recent.emplace_back();
    Remembered &Slot = Recent[LastSerial % RecentLaunches];
    Slot.Serial = LastSerial;
    Slot.Record = Record;
  }
  return First + LastSerial;
}

std::optional<LaunchRecord> Kernel::recall(uint32_t LaunchId) {
  std::lock_guard Guard(Lock);
  uint32_t Serial = LaunchId & ForgottenSerial, Slot = Serial % RecentLaunches;
  if (Serial >= GraphSerials && Serial - GraphSerials < InGraphs.size())
    return InGraphs[Serial - GraphSerials];
  if (Slot < Recent.size() && Recent[Slot].Serial == Serial)
    return Recent[Slot].Record;
  return std::nullopt;
}

Kernel::Tally Kernel::tallyOf(const LaunchRecord &Record) const {
  if (Record.HasUnsized || Record.IsUnchecked)
    return &LaunchCounts::Unchecked;
  if (Record.Verdict == VariantKind::Original)
    return HasUnchecked ? &LaunchCounts::Unchecked : &LaunchCounts::Proved;
  return Record.Verdict == VariantKind::Residual ? &LaunchCounts::Residual
                                                 : &LaunchCounts::Checked;
}

void Kernel::setVerdict(AccessId Id, Verdict Bounds,
                        const std::string &Reason) {
  std::lock_guard Guard(Lock);
  auto &Known = Verdicts[Id];
  if (Bounds > Known.first)
    Known = {Bounds, Reason};
}

void Kernel::setUnchecked(BufferId Id, const std::string &Reason) {
  std::lock_guard Guard(Lock);
  UncheckedBuffers.try_emplace(Id, Reason);
}

void Kernel::addTo(Report &R) {
  std::unique_lock Guard(Lock);
  KernelRecord Record = S ? makeKernelRecord(*S) : KernelRecord{.Name = Name};
  // Graphs may be launched by code that was not patched.
  Record.Launches = snapshot(Ran);
  if (Record.Launches.total() == 0)
    Record.Launches = snapshot(Captured);
  if (Record.Launches.total() == 0 && Verdicts.empty())
    return;
  if (UsedTrust && allocations().isTrustBroken()) {
    Record.Launches = {.Unchecked = Record.Launches.total()};
    R.Notices.emplace_back("code built without Kernproof freed memory unseen, "
                           "so some launches may have had stale bounds");
  }
  if (MayUsePool)
    R.Notices.push_back("some kernels take several parts of one allocation, "
                        "and are checked against the whole of it; if it is a "
                        "pool, declare its parts with <kernproof/pool.h>");
  R.Launches += Record.Launches;
  R.Kernels.push_back(std::move(Record));
  if (!S) {
    R.Notices.push_back("kernel " + Name +
                        " was built without Kernproof and ran unchecked");
    return;
  }
  R.Checks |= S->Checks;
  if (std::ranges::count(S->Buffers, WorkspaceName, &Buffer::Name) != 0)
    R.Notices.emplace_back("cooperative groups are trusted with the driver's "
                           "workspace; those accesses are not listed");

  std::vector<std::pair<AccessId, AccessRecord>> Listed;
  for (AccessId Id = 0; Id < S->Accesses.size(); ++Id) {
    const Access &A = S->Accesses[Id];
    if (!A.isCounted(*S))
      continue;
    AccessRecord Entry = makeAccessRecord(*S, Id);
    auto Worsen = [&](Verdict Bounds, const std::string &Reason) {
      if (Bounds > Entry.Bounds) {
        Entry.Bounds = Bounds;
        Entry.Reason = Reason;
      }
    };
    if (isStrayCall(A) && !S->Variants.empty()) {
      Entry.Bounds = Verdict::Checked;
      Entry.Reason = "a call through a pointer";
    } else if (Entry.Bounds == Verdict::Checked && Decider->alwaysProved(Id)) {
      Entry.Bounds = Verdict::Proved;
      Entry.Reason.clear();
    }
    if (auto It = UncheckedBuffers.find(A.Buffer); It != UncheckedBuffers.end())
      Worsen(Verdict::Unchecked, It->second);
    if (auto It = UncheckedBuffers.find(NoId);
        It != UncheckedBuffers.end() && Entry.Bounds != Verdict::Proved)
      Worsen(Verdict::Unchecked, It->second);
    if (auto It = Verdicts.find(Id); It != Verdicts.end())
      Worsen(It->second.first, It->second.second);
    Listed.emplace_back(Id, std::move(Entry));
  }
  Guard.unlock();
  for (auto &[Id, Entry] : Listed) {
    for (Tool *T : tools())
      T->annotate(*S, Id, Entry);
    R.Accesses.push_back(std::move(Entry));
  }
}
