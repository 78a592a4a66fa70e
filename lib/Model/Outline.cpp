//===- Outline.cpp - Some of a kernel's steps, in their loops -------------===//

#include "kernproof/Model/Outline.h"

#include <map>

using namespace kernproof;

Outline::Outline(const Summary &S, std::span<const AccessId> Accesses,
                 bool (*Keep)(const Summary &, const Sync &))
    : Bodies(S.Loops.size() + 1), HasMeeting(S.Loops.size()) {
  std::multimap<uint32_t, Step> ByOrder;
  for (AccessId Id : Accesses)
    ByOrder.emplace(S.Accesses[Id].Order,
                    Step{Id, nullptr, S.Accesses[Id].Loop});
  for (const Sync &Op : S.Syncs)
    if (Keep(S, Op))
      ByOrder.emplace(Op.Order, Step{NoId, &Op, Op.Loop});

  const auto BodyOf = [&](LoopId Id) -> std::vector<Step> & {
    return Id == NoId ? Bodies.back() : Bodies[Id];
  };
  for (const auto &[Order, Leaf] : ByOrder) {
    BodyOf(Leaf.Loop).push_back({Leaf.Access, Leaf.Meeting});
    for (LoopId Id = Leaf.Loop; Id != NoId; Id = S.Loops[Id].Parent) {
      HasMeeting[Id] = HasMeeting[Id] || Leaf.Meeting;
      std::vector<Step> &Outer = BodyOf(S.Loops[Id].Parent);
      if (Outer.empty() || Outer.back().Loop != Id)
        Outer.push_back({.Loop = Id});
    }
  }
}
