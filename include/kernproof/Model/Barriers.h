//===- Barriers.h - What a kernel's barriers keep apart ---------*- C++ -*-===//
//
// All of this takes for granted that a barrier is reached by all the live
// threads of a block or by none. Convergence.h proves or checks that.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_BARRIERS_H
#define KERNPROOF_MODEL_BARRIERS_H

#include "kernproof/Model/ShadowCell.h"
#include "kernproof/Model/Summary.h"

#include <algorithm>

namespace kernproof {

/// Conditions that all hold, ascending.
using Conjuncts = std::vector<ExprId>;

/// Whether one condition holds exactly if the other does not, by their form.
bool areOpposite(const Summary &S, ExprId A, ExprId B);

/// Of a condition in the loop \p In. That another loop has ended, in the only
/// way that it can, is left out.
Conjuncts conjunctsOf(const Summary &S, ExprId Condition, LoopId In);

/// \p Step is an Access or a Sync.
template <typename T> Conjuncts guardOf(const Summary &S, const T &Step) {
  return conjunctsOf(S, Step.Guard, Step.Loop);
}

/// What takes a loop from one iteration to the next, besides its guard.
Conjuncts continuationOf(const Summary &S, LoopId Id);

/// Whether \p All implies \p Some by containing it.
inline bool implies(const Conjuncts &All, const Conjuncts &Some) {
  return std::ranges::includes(All, Some);
}

/// Whether \p Inner is \p Outer or lies in it. Everything lies in NoId.
bool isInside(const Summary &S, LoopId Inner, LoopId Outer);
LoopId commonLoop(const Summary &S, LoopId A, LoopId B);

/// Whether \p A is in a function that stayed a call. It joined the summary
/// after the kernel was instrumented, and the call stands for it as unchecked.
bool isInCallee(const Summary &S, const Access &A);

/// Whether the kernel is one of CUB's or Thrust's own.
bool isToolkitKernel(const Summary &S);

/// Whether \p Of is the scratch memory of such a kernel, which is trusted. They
/// read past the data in it, and send what they discard to one slot.
bool isToolkitScratch(const Summary &S, const Buffer &Of);

/// Whether pointers from memory are tracked where they point into \p Of.
inline bool isEscapedShared(const Summary &S, const Buffer &Of) {
  return Of.Escapes && Of.Memory == Space::Shared && !isToolkitScratch(S, Of);
}

/// How \p A counts for races. None if it cannot race, or is out of sight.
Touch touchOf(const Summary &S, const Access &A);

/// Whether \p A is a warp's store of a matrix tile. Which lane writes which of
/// its bytes, if any, is not known, so it is left out like a poll.
inline bool isSpread(const Access &A) {
  return A.Kind == Operation::Store && A.Role == Sharing::Flag;
}

/// Whether accesses of these kinds race, if threads \p Apart make them
/// unordered.
constexpr bool kindsConflict(Touch A, Touch B, Level Apart) {
  return A != Touch::None && B != Touch::None &&
         (!areAlike(A, B) || exclusiveFrom(A) <= Apart ||
          exclusiveFrom(B) <= Apart);
}

bool hasSync(const Summary &S, SyncKind Kind);

/// Whether \p Op is a warp-level operation that always names all lanes.
bool namesAllLanes(const Summary &S, const Sync &Op);

/// Whether, within a block, a barrier lies between any run of \p A and any run
/// of \p B.
bool areSeparated(const Summary &S, const Access &A, const Access &B);

} // namespace kernproof

#endif // KERNPROOF_MODEL_BARRIERS_H
