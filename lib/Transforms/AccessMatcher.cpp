//===- AccessMatcher.cpp - From late IR back to the summary ---------------===//

#include "AccessMatcher.h"
#include "kernproof/Analysis/NVVM.h"
#include "kernproof/Analysis/Provenance.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/GlobalVariable.h"

using namespace llvm;
using namespace kernproof;

AccessMatcher::Chain AccessMatcher::chainOf(const Instruction &I) {
  Chain Place;
  for (const DILocation *L = I.getDebugLoc().get(); L; L = L->getInlinedAt())
    if (L->getLine() != 0)
      Place.insert(Place.begin(), {L->getLine(), L->getColumn()});
  return Place;
}

AccessMatcher::AccessMatcher(const Summary &S, ArrayRef<MachineAccess> Accesses)
    : S(S), Located(S.Accesses.size()) {
  for (auto [Id, A] : enumerate(S.Accesses)) {
    Chain &Place = Chains.emplace_back();
    for (LocationId L = A.Loc; L != NoId; L = S.Locations[L].InlinedAt)
      Place.insert(Place.begin(), {S.Locations[L].Line, S.Locations[L].Column});
    ByChain.emplace(Place, Id);
  }
  for (const MachineAccess &A : Accesses)
    for (auto &[Place, Id] : make_range(ByChain.equal_range(chainOf(*A.Inst))))
      Located[Id] = Located[Id] || S.Accesses[Id].Kind == A.Kind;
}

BufferId AccessMatcher::bufferOf(Value *Root) const {
  int64_t Offset = 0;
  auto *Load = dyn_cast<LoadInst>(Root);
  if (Load)
    Root = GetPointerBaseWithConstantOffset(Load->getPointerOperand(), Offset,
                                            Load->getDataLayout());
  auto *Param = dyn_cast<Argument>(Root);
  auto *Variable = Load ? nullptr : dyn_cast<GlobalVariable>(Root);
  auto It = find_if(S.Buffers, [&](const Buffer &B) {
    if (Variable)
      return B.Symbol == Variable->getName();
    return Param && Param->hasByValAttr() == (Load != nullptr) &&
           B.Kind == BufferKind::Argument && B.Param == Param->getArgNo() &&
           B.Offset == Offset;
  });
  return It == S.Buffers.end() ? NoId : It - S.Buffers.begin();
}

AccessMatch AccessMatcher::search(const Chain &Place, Operation Kind,
                                  Space Memory,
                                  ArrayRef<BufferId> Buffers) const {
  AccessId Best = NoId;
  std::tuple<bool, size_t, bool> BestFit;
  unsigned AtPlace = 0;
  auto Consider = [&](AccessId Id) {
    const Access &A = S.Accesses[Id];
    const Buffer *B = A.Buffer == NoId ? nullptr : &S.Buffers[A.Buffer];
    if (A.Kind != Kind || !A.isCounted(S) ||
        (B ? B->Memory : Space::Global) != Memory)
      return;
    bool Exact = !Place.empty() && Chains[Id] == Place;
    AtPlace += Exact;
    bool Untraced = !B || B->Kind == BufferKind::Loaded;
    if (Buffers.empty() ? !Exact && !Untraced
                        : !is_contained(Buffers, A.Buffer))
      return;
    // One point for each line that agrees, and one for its column.
    size_t Points = 0;
    for (auto [Own, Other] : zip(Place, Chains[Id])) {
      Points += (Own.first == Other.first) + (Own == Other);
      if (Own != Other)
        break;
    }
    std::tuple Fit(Exact, Points, !Located[Id]);
    if (Best == NoId || Fit > BestFit)
      std::tie(Best, BestFit) = std::pair(Id, Fit);
  };

  for (const auto &[Same, Id] : make_range(ByChain.equal_range(Place)))
    Consider(Id);
  if (Best == NoId)
    for (AccessId Id = 0; Id < S.Accesses.size(); ++Id)
      Consider(Id);
  return {Best, Buffers.empty() ? AtPlace == 1 : Buffers.size() == 1};
}

AccessMatch AccessMatcher::match(const MachineAccess &A, Space Memory) {
  SmallVector<BufferId, 2> Buffers;
  for (Value *Root : findRoots(A.Base))
    if (BufferId Id = bufferOf(Root); Id != NoId && !is_contained(Buffers, Id))
      Buffers.push_back(Id);
  Chain Place = chainOf(*A.Inst);
  auto [It, IsNew] = Known.try_emplace({Place, A.Kind, Memory, Buffers});
  if (IsNew)
    It->second = search(Place, A.Kind, Memory, Buffers);
  return It->second;
}
