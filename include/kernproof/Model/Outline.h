//===- Outline.h - Some of a kernel's steps, in their loops -----*- C++ -*-===//

#ifndef KERNPROOF_MODEL_OUTLINE_H
#define KERNPROOF_MODEL_OUTLINE_H

#include "kernproof/Model/Summary.h"

#include <span>

namespace kernproof {

class Outline {
public:
  /// An access, a barrier or warp operation, or else a loop that holds some.
  struct Step {
    AccessId Access = NoId;
    const Sync *Meeting = nullptr;
    LoopId Loop = NoId;
  };

  /// Of \p Accesses, and of the Syncs that \p Keep accepts.
  Outline(const Summary &S, std::span<const AccessId> Accesses,
          bool (*Keep)(const Summary &, const Sync &));

  /// In the order in which they run. NoId stands for the kernel.
  std::span<const Step> body(LoopId Id) const {
    return Id == NoId ? Bodies.back() : Bodies[Id];
  }
  bool hasMeeting(LoopId Id) const { return HasMeeting[Id]; }

private:
  std::vector<std::vector<Step>> Bodies;
  std::vector<bool> HasMeeting;
};

} // namespace kernproof

#endif // KERNPROOF_MODEL_OUTLINE_H
