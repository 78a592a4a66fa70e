//===- Convergence.h - Which threads run together ---------------*- C++ -*-===//
//
// A value is uniform in a group if all of its threads compute the same one in
// the same iteration. A plain load from a uniform address is uniform, since the
// threads could otherwise only be racing with a store.
//
// A barrier is safe if each condition on the way to it is uniform, or guards
// all that follows too, so that failing it is simply an early return.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_CONVERGENCE_H
#define KERNPROOF_MODEL_CONVERGENCE_H

#include "kernproof/Model/Barriers.h"
#include "kernproof/Model/Launch.h"

namespace kernproof {

/// The Unknown::Reason of a value that a whole warp, or block, receives alike.
inline constexpr char WarpVote[] = "the result of a vote in the warp";
inline constexpr char BlockVote[] = "the result of a vote in the block";

/// For each expression, the widest group in which it is known to be uniform: in
/// launch \p L, or in all launches if that is null.
std::vector<Level> findUniformity(const Summary &S, const Launch *L = nullptr);

/// The barriers and warp operations that a thread might run past while others
/// wait there, as indices into Summary::Syncs.
std::vector<uint32_t> findDivergentSyncs(const Summary &S,
                                         const Launch *L = nullptr);

/// Whether each warp-level operation of the kernel names all lanes.
bool warpsMeetWhole(const Summary &S);

} // namespace kernproof

#endif // KERNPROOF_MODEL_CONVERGENCE_H
