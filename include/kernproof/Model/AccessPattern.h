//===- AccessPattern.h - What an access will cost, and why ------*- C++ -*-===//
//
// A few warps of one launch are replayed through the first iterations of each
// loop. Their addresses are cut into machine requests as MachineAccess.h says,
// and priced by WarpCost.h.
//
// A remedy is a change to the layout or to the roles of the threads. It is
// applied to the same requests, and offered only if they then cost less.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_ACCESSPATTERN_H
#define KERNPROOF_MODEL_ACCESSPATTERN_H

#include "kernproof/Model/MachineAccess.h"
#include "kernproof/Model/Replay.h"
#include "kernproof/Model/WarpCost.h"

#include <map>
#include <set>
#include <span>

namespace kernproof {

/// Totals over the requests that were modelled.
struct AccessPattern {
  uint64_t Requests = 0, Lanes = 0, Cost = 0, Ideal = 0;
  std::optional<int64_t> Stride; ///< In bytes, between neighbouring lanes.
  WarpRequest Example;           ///< The most wasteful request.
  uint32_t LaneBytes = 0;
  /// It costs much more than it would in another layout.
  bool IsWasteful = false;
  /// Why the hardware's count may differ; empty if it does not.
  std::string Approximate;
};

class PatternModel {
public:
  /// \p Copies, if given, tells for each access whether it is part of a memcpy
  /// or memset. \p S and \p L must outlive the model.
  PatternModel(const Summary &S, const Launch &L,
               std::vector<bool> Copies = {});

  /// Nothing for an access to local or constant memory, one whose address
  /// depends on data, and one that no modelled warp performs.
  std::optional<AccessPattern> predict(AccessId Id) const;

  /// "declare tile[32][33]", or nothing.
  std::string remedy(AccessId Id);

private:
  /// For each access, the offsets of its lanes each time that a warp runs it.
  using Samples = std::vector<std::vector<WarpRequest>>;
  using Layout = std::function<int64_t(int64_t Offset)>;
  class Sampler;

  Samples sample(bool Exchange);
  bool isShared(AccessId Id) const;
  void formInstructions();
  AccessPattern price(AccessId Id, std::span<const WarpRequest> From,
                      const Layout &Place = {}) const;
  std::vector<AccessId> usersOf(BufferId Id) const;
  std::string padding(AccessId Id);
  std::string exchangeAxes(AccessId Id);
  std::string shareLoop(AccessId Id);
  std::string splitFields(AccessId Id) const;

  const Summary &S;
  const Launch &L;
  std::vector<bool> Copies;
  Samples Sampled;
  std::optional<Samples> Exchanged;
  bool ExchangeHarms = false; ///< Some access loses much by it.
  /// By buffer, row and element size: a total cost for each padding.
  std::map<std::tuple<BufferId, int64_t, int64_t>,
           std::set<std::pair<uint64_t, int64_t>>>
      PaddedCosts;
  Replay Thread;
  std::vector<bool> Guessed;
  /// For each access, its instructions, at distances from its own offset.
  std::vector<std::vector<Piece>> Instructions;
};

} // namespace kernproof

#endif // KERNPROOF_MODEL_ACCESSPATTERN_H
