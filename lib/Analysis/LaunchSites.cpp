//===- LaunchSites.cpp - What the host code tells about launches ----------===//

#include "kernproof/Analysis/LaunchSites.h"

#include "HostInterpreter.h"
#include "kernproof/Analysis/SourceInfo.h"
#include "kernproof/Model/Dependence.h"

#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"

#include <set>

using namespace llvm;
using namespace kernproof;

namespace {

/// Past so many distinct launches of a kernel, each place in the source adds
/// one.
constexpr size_t MaxSites = 256;
/// No allocation is larger.
constexpr int64_t MaxBytes = int64_t{1} << 40;

StringRef withoutSuffix(StringRef Symbol) {
  for (StringRef UniqueSuffix : {".", "__intern__", "__static__"})
    Symbol = Symbol.split(UniqueSuffix).first;
  return Symbol;
}

/// What a kernel's symbol and its stub's have in common.
std::string plainNameOf(StringRef Symbol) {
  std::string Signature = demangle(withoutSuffix(Symbol));
  if (size_t At = Signature.find(StubMark); At != std::string::npos)
    Signature.erase(At, StubMark.size());
  return Signature;
}

class SiteCollector {
public:
  SiteCollector(Module &Host, ArrayRef<StubbedKernel> Kernels);
  std::vector<KernelLaunches> run(function_ref<bool(const Function &)> IsEntry);

private:
  ArrayRef<size_t> kernelsOf(const GlobalValue *Stub) const;
  HostValue parameter(HostState &S, const HostLaunch &Launch, uint32_t Index,
                      uint32_t Offset, Type *Ty);
  SiteBuffer describe(HostState &S, const HostValue &Pointer,
                      LocationTable &Locations);
  std::vector<ExprId> conditionsFor(std::vector<ExprId> Roots,
                                    const HostPath &Path,
                                    DenseSet<uint32_t> &Doubtful) const;
  bool record(HostState &S, const HostLaunch &Launch, size_t Index);
  void addToStatement(const HostState &S, const DILocation &Loc, size_t Index);
  void applyEffects(HostState &S, const HostLaunch &Launch,
                    const Summary *Kernel);

  Module &Host;
  ArrayRef<StubbedKernel> Kernels;
  PointerType *PointerTy;
  /// A graph's kernels run later, when their buffers may have been filled.
  bool MakesGraphs;
  HostValues Values;
  HostMemory Memory;
  /// Several files may each have their copy of a template's instance.
  DenseMap<const GlobalValue *, SmallVector<size_t, 1>> ByStub;
  std::set<std::pair<const DILocation *, std::vector<int64_t>>> Seen;
  DenseSet<std::pair<const DILocation *, size_t>> Places;
  std::vector<KernelLaunches> Found;

  /// A launch in the source, of one kernel.
  struct Statement {
    HostPath CommonTests; ///< The unfollowed ones on every way there.
    /// Its sites, each with the number of such tests on its way.
    SmallVector<std::pair<size_t, size_t>> Sites;
  };
  std::map<std::tuple<size_t, const DIScope *, unsigned, unsigned>, Statement>
      Statements;
};

} // namespace

SiteCollector::SiteCollector(Module &Host, ArrayRef<StubbedKernel> Kernels)
    : Host(Host), Kernels(Kernels),
      PointerTy(PointerType::getUnqual(Host.getContext())),
      MakesGraphs(any_of(Host,
                         [](const Function &F) {
                           return startsWithAny(F.getName(),
                                                {"cudaStreamBeginCapture",
                                                 "cudaGraphAddKernelNode"});
                         })),
      Memory(Values, Host.getDataLayout()), Found(Kernels.size()) {
  for (auto [Index, Kernel] : enumerate(Kernels))
    if (const Function *Stub = Host.getFunction(Kernel.Stub))
      ByStub[Stub].push_back(Index);
}

ArrayRef<size_t> SiteCollector::kernelsOf(const GlobalValue *Stub) const {
  const auto It = ByStub.find(Stub);
  return It == ByStub.end() ? ArrayRef<size_t>() : It->second;
}

HostValue SiteCollector::parameter(HostState &S, const HostLaunch &Launch,
                                   uint32_t Index, uint32_t Offset, Type *Ty) {
  const HostValue Address = Memory.load(
      S, Values.displace(Launch.Arguments, int64_t{8} * Index), PointerTy);
  return Memory.load(S, Values.displace(Address, int64_t{Offset}), Ty);
}

SiteBuffer SiteCollector::describe(HostState &S, const HostValue &Pointer,
                                   LocationTable &Locations) {
  // A pointer that is null on some paths has no size there.
  SmallVector<ObjectId, 2> Targets = Values.objectsOf(Pointer);
  if (Targets.size() > 1)
    erase(Targets, NullObject);
  SiteBuffer B = {Memory[Targets.front()].Kind};
  if (B.Kind == Target::Unknown ||
      (B.Kind == Target::Host && Host.getFunction("cudaHostRegister")) ||
      any_of(Targets, [&](ObjectId Id) { return Memory[Id].Kind != B.Kind; }))
    return {};

  B.Allocation = Pointer.Object;
  B.Offset = Pointer.Bits;
  B.Size = Values
               .mapObjects(
                   Pointer.Object,
                   [&](ObjectId Id) -> HostValue { return {Memory[Id].Size}; })
               .Bits;
  if (B.Size == NoId)
    return {};
  History Past = Memory.contents(S, Targets.front()).Past;
  for (ObjectId Id : Targets) {
    Past.merge(Memory.contents(S, Id).Past);
    Past.Written |= Memory[Id].Escaped;
  }
  if (Targets.size() == 1)
    B.Allocated = Locations.get(Memory[Targets.front()].Allocated);
  B.Freed = Locations.get(Past.Freed);
  B.MayBeFreed = Past.MayBeFreed;
  Past.Written |= MakesGraphs;
  B.MayBeWritten = Past.Written;
  if (!Past.Written)
    B.FilledTo = std::move(Past.FilledTo);
  B.EarlierUses = std::move(Past.Uses);
  return B;
}

/// The conditions of \p Path that bear on \p Roots. A compound one about values
/// that were not followed would only hide findings, so it is left out, and its
/// counters become \p Doubtful.
std::vector<ExprId>
SiteCollector::conditionsFor(std::vector<ExprId> Roots, const HostPath &Path,
                             DenseSet<uint32_t> &Doubtful) const {
  const Summary &Graph = Values.graph();
  const std::vector<uint32_t> Direct =
      Dependence(Graph, std::move(Roots)).Scalars;
  if (Direct.empty())
    return {};
  std::vector<std::pair<ExprId, std::vector<uint32_t>>> Candidates;
  for (ExprId Condition : Path) {
    std::vector<uint32_t> Inputs = Dependence(Graph, {Condition}).Scalars;
    // A status code stands for all the conditions that chose it.
    const Expr &E = Graph.Exprs[Condition];
    const bool IsOfStatus = (E.Kind == Op::Eq || E.Kind == Op::Ne) &&
                            Graph.Exprs[E.A].Kind == Op::Select;
    if ((E.isComparison() && !IsOfStatus) || none_of(Inputs, [&](uint32_t I) {
          return Values.kindOf(I) == InputKind::Opaque;
        }))
      Candidates.emplace_back(Condition, std::move(Inputs));
    else
      Doubtful.insert_range(Inputs);
  }

  DenseSet<uint32_t> Reached(from_range, Direct);
  SetVector<ExprId> Kept;
  for (bool Grew = true; std::exchange(Grew, false);)
    for (const auto &[Condition, Inputs] : Candidates)
      if (any_of(Inputs, [&](uint32_t I) { return Reached.contains(I); }) &&
          Kept.insert(Condition)) {
        Reached.insert_range(Inputs);
        Grew = true;
      }
  return {Kept.begin(), Kept.end()};
}

void SiteCollector::addToStatement(const HostState &S, const DILocation &Loc,
                                   size_t Index) {
  HostPath Tests = S.Path;
  erase_if(Tests,
           [&](ExprId Condition) { return !Values.isUnfollowed(Condition); });
  Statement &Same =
      Statements[{Index, Loc.getScope(), Loc.getLine(), Loc.getColumn()}];
  if (Same.Sites.empty())
    Same.CommonTests = Tests;
  Same.CommonTests.erase(llvm::mismatch(Same.CommonTests, Tests).first,
                         Same.CommonTests.end());
  Same.Sites.emplace_back(Found[Index].Sites.size(), Tests.size());
}

/// Returns whether the launch differs from those before it.
bool SiteCollector::record(HostState &S, const HostLaunch &Launch,
                           size_t Index) {
  const Summary &Kernel = *Kernels[Index].Kernel;
  LaunchSite Site = {.Grid = Launch.Grid,
                     .Block = Launch.Block,
                     .DynamicShared = Launch.DynamicShared};
  LocationTable Locations(Site.Values);
  Site.Loc = Locations.get(Launch.Loc);
  Site.TestsLimits = Launch.TestsLimits;
  if (!Host.getFunction("cudaFuncSetAttribute") &&
      !Host.getFunction("cuFuncSetAttribute"))
    Site.SharedLimit = DefaultDynamicShared;
  for (const Scalar &Field : Kernel.Scalars)
    Site.Scalars.push_back(Values.integer(
        parameter(S, Launch, Field.Param, Field.Offset,
                  Type::getIntNTy(Host.getContext(), 8 * Field.Size)),
        8 * Field.Size));
  HostPath Path = S.Path;
  for (const Buffer &Field :
       ArrayRef(Kernel.Buffers).take_front(Kernel.argumentBuffers())) {
    Site.Buffers.push_back(
        describe(S, parameter(S, Launch, Field.Param, Field.Offset, PointerTy),
                 Locations));
    if (const ExprId Size = Site.Buffers.back().Size; Size != NoId)
      Path.append(
          {Values.binary(Op::SLE, Values.constant(0, 64), Size),
           Values.binary(Op::SLT, Size, Values.constant(MaxBytes, 64))});
  }

  SmallVector<ExprId *> Fields = {&Site.DynamicShared};
  for (MutableArrayRef<ExprId> List :
       {MutableArrayRef<ExprId>(Site.Grid), {Site.Block}, {Site.Scalars}})
    append_range(Fields, make_pointer_range(List));
  for (SiteBuffer &B : Site.Buffers)
    if (B.Kind != Target::Unknown) {
      Fields.append({&B.Allocation, &B.Offset, &B.Size});
      append_range(Fields, make_pointer_range(B.FilledTo));
    }

  std::vector<ExprId> Roots;
  append_range(Roots, make_pointee_range(Fields));
  DenseSet<uint32_t> Doubtful;
  Site.Conditions = conditionsFor(std::move(Roots), Path, Doubtful);
  append_range(Fields, make_pointer_range(Site.Conditions));

  DenseMap<ExprId, ExprId> Copies;
  const auto Copy = [&](auto &Self, ExprId Id) -> ExprId {
    if (Id == NoId || Copies.contains(Id))
      return Id == NoId ? NoId : Copies[Id];
    Expr E = Values[Id];
    if (E.Kind == Op::Scalar) {
      InputKind Kind = Values.kindOf(E.Value);
      if (Kind == InputKind::Counter && Doubtful.contains(E.Value))
        Kind = InputKind::Opaque;
      if (Kind == InputKind::Device)
        Site.Typical[Site.Inputs.size()] = Values.typicalOf(E.Value);
      return Copies[Id] = Site.addInput(Values.graph().Scalars[E.Value].Name,
                                        E.Width, Kind);
    }
    for (ExprId *Operand : {&E.A, &E.B, &E.C})
      *Operand = Self(Self, *Operand);
    Site.Values.Exprs.push_back(E);
    return Copies[Id] = Site.Values.Exprs.size() - 1;
  };
  for (ExprId *Field : Fields)
    *Field = Copy(Copy, *Field);

  std::vector<int64_t> Key = signatureOf(Site);
  Key.push_back(Index);
  if (!Seen.insert({Launch.Loc, std::move(Key)}).second)
    return false;
  if (!Places.insert({Launch.Loc, Index}).second &&
      Found[Index].Sites.size() >= MaxSites) {
    Found[Index].Incomplete = true;
    return false;
  }
  Site.addPointerInputs(Kernel);
  if (Launch.Loc)
    addToStatement(S, *Launch.Loc, Index);
  Found[Index].Sites.push_back({std::move(Site)});
  return true;
}

/// A kernel may write what it is given.
void SiteCollector::applyEffects(HostState &S, const HostLaunch &Launch,
                                 const Summary *Kernel) {
  const Contents Table = Memory.contents(
      S, Values.objectsOf(Values.asPointer(Launch.Arguments)).front());
  for (const auto &[Slot, Address] : Table.Cells)
    for (ObjectId Holder : Values.objectsOf(Address.Value))
      for (const auto &[At, Held] : std::map(Memory.contents(S, Holder).Cells))
        for (ObjectId Id : Values.objectsOf(Held.Value)) {
          if (Id == Anywhere)
            Memory.escapeHeld(S);
          if (Memory[Id].Kind != Target::Device) {
            Memory[Id].Volatile |= Memory[Id].Kind == Target::Unknown;
            continue;
          }
          History Past = Memory.contents(S, Id).Past;
          const int64_t Offset =
              At - Values.asConstant(Address.Value.Bits).value_or(0);
          bool Described = false;
          for (BufferId B = 0; Kernel && B != Kernel->argumentBuffers(); ++B)
            if (8 * Kernel->Buffers[B].Param == Slot &&
                Kernel->Buffers[B].Offset == Offset) {
              Past.merge({false, Past.Freed, {{Kernel, B}}});
              Described = true;
            }
          Past.Written |= !Described;
          Memory.edit(S, Id).Past = std::move(Past);
        }
}

std::vector<KernelLaunches>
SiteCollector::run(function_ref<bool(const Function &)> IsEntry) {
  HostInterpreter Interpreter(
      Host, Values, Memory,
      [&](HostState &S, const HostLaunch &Launch, bool Final) {
        const ArrayRef<size_t> Copies = kernelsOf(Launch.Stub);
        bool IsNew = false;
        if (Final)
          for (size_t Index : Copies)
            IsNew |= record(S, Launch, Index);
        applyEffects(S, Launch,
                     Copies.empty() ? nullptr : Kernels[Copies[0]].Kernel);
        return IsNew;
      });
  Interpreter.run(IsEntry);

  for (const auto &[Place, Same] : Statements)
    for (const auto [Site, Tests] : Same.Sites)
      Found[std::get<0>(Place)].Sites[Site].MayBeAvoided =
          Tests > Same.CommonTests.size();
  for (ObjectId Id = 0; Id != Memory.size(); ++Id)
    if (Memory[Id].Escaped)
      for (size_t Index : kernelsOf(Memory[Id].Global))
        Found[Index].Incomplete = true;
  for (KernelLaunches &Launches : Found)
    Launches.Incomplete |= Interpreter.missedLaunches();
  return std::move(Found);
}

std::vector<StubbedKernel>
kernproof::findStubs(Module &Host, ArrayRef<const Summary *> Kernels) {
  StringMap<SmallVector<StringRef, 1>> ByName;
  for (Function &F : Host)
    if (isKernelStub(F))
      ByName[plainNameOf(F.getName())].push_back(F.getName());
  std::vector<StubbedKernel> Stubs;
  for (const Summary *Kernel : Kernels) {
    auto Names = ByName.lookup(plainNameOf(Kernel->Symbol));
    // Only the mangled names tell apart local classes of one name.
    if (Names.size() > 1)
      erase_if(Names, [&](StringRef Name) {
        return !withoutSuffix(Kernel->Symbol)
                    .ends_with(withoutSuffix(Name).split(StubMark).second);
      });
    Stubs.push_back({Kernel, Names.size() == 1 ? Names.front().str() : ""});
  }
  return Stubs;
}

std::vector<std::string> kernproof::findExportedLaunchers(Module &Host) {
  std::vector<std::string> Names;
  for (const Function *F : findLaunching(Host)) {
    if (F->isDeclaration() || F->isDiscardableIfUnused() ||
        F->getName() == "main")
      continue;
    std::string Name = F->getName().str();
    if (ItaniumPartialDemangler Demangler;
        !Demangler.partialDemangle(Name.c_str()) && Demangler.isFunction()) {
      const std::unique_ptr<char, decltype(&std::free)> Base(
          Demangler.getFunctionBaseName(nullptr, nullptr), &std::free);
      Name = Base.get();
    }
    StringRef Plain = Name;
    Plain.consume_front(StubMark);
    Names.push_back(Plain.str());
  }
  return Names;
}

std::vector<KernelLaunches>
kernproof::findLaunchSites(Module &Host, ArrayRef<StubbedKernel> Kernels,
                           function_ref<bool(const Function &)> IsEntry) {
  return SiteCollector(Host, Kernels).run(IsEntry);
}
