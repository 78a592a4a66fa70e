//===- Program.h - A batch of generated kernels -----------------*- C++ -*-===//
//
// The text of each kernel is compiled twice into one library: by Kernproof for
// the CPU runner (Inputs/Device.cu), and as plain C++ whose pointers record
// each access (Inputs/Oracle.cpp). The oracle shares no code with the product.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_TEST_SOUNDNESS_PROGRAM_H
#define KERNPROOF_TEST_SOUNDNESS_PROGRAM_H

#include <array>
#include <cstdint>
#include <vector>

namespace soundness {

/// The memory whose size a launch chooses.
enum Buffer : uint8_t {
  First,
  Second,
  Indices, ///< Never written; see indexAt().
  Viewed,  ///< Behind a pointer in a by-value struct.
  Loaded0, ///< Behind pointers in memory.
  Loaded1,
  DynamicShared,
  BufferCount,
  FixedSize = BufferCount, ///< A variable, or an array in a struct.
};

struct Arguments {
  std::array<unsigned, 3> Grid, Block;
  int N, M;
  unsigned U;
  long long W;
  short S;
  unsigned char C;
  int Rows;
  unsigned Salt;
};

inline int indexAt(int64_t Element, unsigned Salt) {
  return static_cast<int>((Element + Salt) * 0x9E3779B97F4A7C15 >> 40) % 37 - 2;
}

enum class Operation : uint8_t { Load, Store, Atomic };

struct Access {
  unsigned Line;
  Operation Kind;
  Buffer In;
  unsigned Object; ///< Tells those of FixedSize apart.
  int64_t Offset;  ///< In bytes, from the pointer that the kernel was given.
  uint64_t Bytes;
  unsigned Align;
  bool LeavesObject; ///< It is outside an object, or a member, of fixed size.
  unsigned Block, Thread; ///< Linear.
  unsigned Barriers;      ///< How many the thread has passed.
  unsigned WarpBarriers;  ///< How many since the last of those.
  bool IsAfterHandOver;
};

/// The first thread of a block waits for a flag from the block before, and then
/// sets it for the next.
struct HandOver {
  unsigned Barriers;
  bool Fenced;
};

struct Trace {
  std::vector<Access> Accesses;
  std::vector<HandOver> HandOvers; ///< For each block, if the kernel has one.
  /// Signed arithmetic wrapped, so optimised code need not do as the oracle
  /// did.
  bool Overflowed = false;
  /// A pointer below its buffer was compared. Below a null one, that wraps too.
  bool ComparedBelow = false;
};

/// Memory that the watched kernels may touch, and what they did.
struct Watch {
  std::array<const char *, BufferCount> Begin, End; ///< The last is the table.
  bool OriginalRan;
  bool Faulted;
  unsigned StepsLeft; ///< At 0, each thread exits at the top of its next loop.
};

struct Program {
  unsigned Kernels;
  /// Lists every access of a launch. False if the launch runs too long, or if
  /// it divides by zero or shifts too far.
  bool (*Enumerate)(unsigned Kernel, const Arguments &A, Trace &Out);
  char *(*Allocate)(uint64_t Bytes);
  /// Device memory, of which only the first bytes are written.
  char *(*AllocateFresh)(uint64_t Bytes, uint64_t Cleared);
  void (*Release)(char *Memory);
  /// Runs a kernel to its end. False if CUDA returned an error.
  bool (*Launch)(unsigned Kernel, const Arguments &A,
                 const std::array<char *, BufferCount> &Pointers,
                 unsigned SharedBytes, Watch &Seen);
};

} // namespace soundness

#endif // KERNPROOF_TEST_SOUNDNESS_PROGRAM_H
