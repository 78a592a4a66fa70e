//===- HostSides.cpp - Launches across the files of a project -------------===//

#include "HostSides.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/ThreadPool.h"

using namespace llvm;
using namespace kernproof;

HostSide::HostSide(Module &M, size_t Number, ArrayRef<const Summary *> Own)
    : Kernels(findStubs(M, Own)), Launchers(findExportedLaunchers(M)) {
  // Static kernels of different files may have one name.
  for (StubbedKernel &K : Kernels)
    if (Function *Stub = M.getFunction(K.Stub); Stub && Stub->hasLocalLinkage())
      Stub->setName(K.Stub += ".file" + std::to_string(Number));
  for (const GlobalValue &Symbol : M.global_values()) {
    if (Symbol.getName().starts_with("llvm."))
      continue;
    if (Symbol.isDeclaration())
      Wanted.push_back(Symbol.getName().str());
    else if (!Symbol.isDiscardableIfUnused())
      Defined.push_back(Symbol.getName().str());
  }
  HasMain = is_contained(Defined, "main");
  raw_string_ostream Out(Bitcode);
  WriteBitcodeToFile(M, Out);
}

namespace {

class Programs {
public:
  Programs(ArrayRef<HostSide> Sides, bool AllSeen);

  /// \p First, and then the sides that it is linked with.
  SmallVector<size_t> membersOf(size_t First) const;
  /// The launches of all the kernels of \p Members, in their order.
  std::vector<KernelLaunches> run(ArrayRef<size_t> Members) const;

private:
  ArrayRef<HostSide> Sides;
  std::vector<SetVector<size_t>> Needs;
  StringSet<> Called; ///< From another file, whose own run gets there.
};

/// The linker's complaints are no faults of the user's program.
struct Silence : DiagnosticHandler {
  bool handleDiagnostics(const DiagnosticInfo &) override { return true; }
};

} // namespace

Programs::Programs(ArrayRef<HostSide> Sides, bool AllSeen)
    : Sides(Sides), Needs(Sides.size()) {
  StringMap<SmallVector<size_t, 1>> Definers;
  for (auto [Index, Side] : enumerate(Sides))
    for (const std::string &Name : Side.Defined)
      Definers[Name].push_back(Index);
  for (auto [Index, Side] : enumerate(Sides))
    for (const std::string &Name : Side.Wanted) {
      const auto It = Definers.find(Name);
      if (It == Definers.end() || It->second.size() != 1 ||
          Sides[It->second[0]].HasMain)
        continue;
      Needs[Index].insert(It->second[0]);
      if (AllSeen)
        Called.insert(Name);
    }
}

SmallVector<size_t> Programs::membersOf(size_t First) const {
  SetVector<size_t> Members;
  Members.insert(First);
  for (size_t I = 0; I != Members.size(); ++I)
    Members.insert_range(Needs[Members[I]]);
  return {Members.begin(), Members.end()};
}

/// A file keeps its own definition of what \p Whole defines too.
static void hideDuplicates(Module &Part, const Module &Whole) {
  for (GlobalValue &Symbol : Part.global_values())
    if (const GlobalValue *Twin = Whole.getNamedValue(Symbol.getName());
        Twin && Twin->isStrongDefinitionForLinker() &&
        !Twin->hasLocalLinkage() && Symbol.hasExternalLinkage() &&
        !Symbol.isDeclaration())
      Symbol.setLinkage(GlobalValue::InternalLinkage);
}

std::vector<KernelLaunches> Programs::run(ArrayRef<size_t> Members) const {
  std::vector<StubbedKernel> Kernels;
  for (size_t Index : Members)
    append_range(Kernels, Sides[Index].Kernels);
  if (Kernels.empty())
    return {};

  LLVMContext Context;
  Context.setDiagnosticHandler(std::make_unique<Silence>());
  const auto Text = [&](size_t Index) {
    return MemoryBufferRef(Sides[Index].Bitcode, "host");
  };
  const std::unique_ptr<Module> Whole =
      cantFail(parseBitcodeFile(Text(Members.front()), Context));
  StringSet<> Entries;
  for (const Function &F : *Whole)
    if (!F.isDeclaration() &&
        (F.hasLocalLinkage() || !Called.contains(F.getName())))
      Entries.insert(F.getName());

  Linker Joiner(*Whole);
  for (size_t Index : Members.drop_front()) {
    std::unique_ptr<Module> Part =
        cantFail(getLazyBitcodeModule(Text(Index), Context));
    hideDuplicates(*Part, *Whole);
    if (Joiner.linkInModule(std::move(Part)))
      return std::vector<KernelLaunches>(Kernels.size(), {.Incomplete = true});
  }
  return findLaunchSites(*Whole, Kernels, [&](const Function &F) {
    return Entries.contains(F.getName());
  });
}

std::vector<std::vector<KernelLaunches>>
kernproof::findLaunchesAcross(ArrayRef<HostSide> Sides, bool AllSeen,
                              ThreadPoolInterface &Pool) {
  const Programs All(Sides, AllSeen);
  std::vector<std::vector<KernelLaunches>> Runs(Sides.size()), Found;
  for (size_t Index = 0; Index != Sides.size(); ++Index) {
    Found.emplace_back(Sides[Index].Kernels.size());
    if (!Sides[Index].Bitcode.empty())
      Pool.async([&, Index] { Runs[Index] = All.run(All.membersOf(Index)); });
  }
  Pool.wait();

  for (auto [First, Run] : enumerate(Runs)) {
    auto Next = Run.begin();
    for (size_t Index : All.membersOf(First))
      for (KernelLaunches &Total : Found[Index]) {
        if (Next == Run.end())
          break;
        llvm::move(Next->Sites, std::back_inserter(Total.Sites));
        Total.Incomplete |= Next++->Incomplete;
      }
  }
  return Found;
}
