//===- Launch.h - The values of one launch ----------------------*- C++ -*-===//

#ifndef KERNPROOF_MODEL_LAUNCH_H
#define KERNPROOF_MODEL_LAUNCH_H

#include <cstdint>
#include <vector>

namespace kernproof {

struct Dim3 {
  uint32_t X = 1, Y = 1, Z = 1;

  uint32_t operator[](unsigned Axis) const {
    return Axis == 0 ? X : Axis == 1 ? Y : Z;
  }
  uint64_t volume() const { return uint64_t{X} * Y * Z; }
  bool operator==(const Dim3 &) const = default;
};

/// A pointer argument, and the bytes [Begin, End) around it that the kernel
/// may touch. Nothing may be touched through a null, freed or host pointer.
struct BufferExtent {
  uint64_t Address = 0;
  int64_t Begin = 0;
  int64_t End = 0;
};

/// Gives a value to each leaf of a Summary that all threads share.
struct Launch {
  Dim3 Grid, Block;
  uint32_t DynamicShared = 0;
  std::vector<int64_t> Scalars; ///< For each Summary::Scalars, sign-extended.
  std::vector<BufferExtent> Buffers; ///< For each buffer of kind Argument.
};

} // namespace kernproof

#endif // KERNPROOF_MODEL_LAUNCH_H
