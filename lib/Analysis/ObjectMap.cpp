//===- ObjectMap.cpp - A map that is cheap to copy and compare ------------===//

#include "ObjectMap.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;
using namespace kernproof;

const std::shared_ptr<Contents> &ObjectMap::find(ObjectId Id) const {
  const Link *At = &Root;
  for (unsigned Level = 0; At->Below; ++Level)
    At = &(*At->Below)[digit(Id, Level)];
  return At->Held;
}

ObjectMap::Node &ObjectMap::own(Link &At) {
  if (At.Below.use_count() != 1)
    At.Below =
        At.Below ? std::make_shared<Node>(*At.Below) : std::make_shared<Node>();
  return *At.Below;
}

std::shared_ptr<Contents> &ObjectMap::operator[](ObjectId Id) {
  Link *At = &Root;
  for (unsigned Level = 0; Level != Levels; ++Level)
    At = &own(*At)[digit(Id, Level)];
  return At->Held;
}

void ObjectMap::erase(Link &At, ObjectId Id, unsigned Level) {
  At.Held = nullptr;
  if (!At.Below)
    return;
  Node &Children = own(At);
  erase(Children[digit(Id, Level)], Id, Level + 1);
  if (none_of(Children, [](const Link &L) { return L.Below || L.Held; }))
    At.Below = nullptr;
}

void ObjectMap::erase(ObjectId Id) { erase(Root, Id, 0); }

void ObjectMap::compare(const Link &A, const Link &B, ObjectId Prefix,
                        SmallVector<ObjectId> &Found) {
  if (A.Held != B.Held)
    Found.push_back(Prefix);
  if (A.Below == B.Below)
    return;
  const Link None;
  for (unsigned I = 0; I != 1U << Bits; ++I)
    compare(A.Below ? (*A.Below)[I] : None, B.Below ? (*B.Below)[I] : None,
            Prefix << Bits | I, Found);
}

SmallVector<ObjectId> ObjectMap::differing(const ObjectMap &Other) const {
  SmallVector<ObjectId> Found;
  compare(Root, Other.Root, 0, Found);
  return Found;
}
