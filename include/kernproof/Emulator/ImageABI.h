//===- ImageABI.h - What an image and the CPU runtime share -----*- C++ -*-===//
//
// An image is a native shared object that stands in for a fatbin. It exports
// one Image, and reaches the runtime through one function, BlockState::Request.
//
// A kernel's entry point loops over the threads of one block. When a thread has
// to wait, its Request sets BlockState::Split and runs other threads on other
// stacks. From then on the entry point returns after each thread.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_EMULATOR_IMAGEABI_H
#define KERNPROOF_EMULATOR_IMAGEABI_H

#include <cstdint>

namespace kernproof::cpu {

/// Changes with this file.
inline constexpr uint32_t ImageVersion = 3;
inline constexpr char ImageSymbol[] = "__kernproof_image";

inline constexpr uint32_t WarpSize = 32;
inline constexpr uint32_t MaxBlockThreads = 1024;
inline constexpr uint32_t Multiprocessors = 8;
/// The addresses that count as shared memory.
inline constexpr uint64_t SharedWindowSize = 1 << 20;
/// The start of the window belongs to cooperative groups, as on a GPU.
inline constexpr uint64_t ReservedShared = 1024;
/// CUDA's limit on the local memory of a thread, and room for calls.
inline constexpr uint64_t MaxLocalSize = 512 << 10;
inline constexpr uint64_t StackSize = MaxLocalSize + (128 << 10);
inline constexpr uint64_t MaxStaticShared = 48 << 10;
/// The alignment of a kernel's block of parameters.
inline constexpr uint64_t ParameterAlign = 128;

/// Iterations from one Poll to the next: many, since most such loops do work.
inline constexpr uint64_t PollInterval = 256;

/// What a thread can ask of the runtime, with operands A, B and C.
enum class Service : uint32_t {
  /// Waits at barrier A for B threads, or for all if B is 0. Gives the number
  /// whose C was not zero, and in the high half the number whose C was.
  Barrier,
  Arrive, ///< As Barrier, but does not wait.
  // These wait for the lanes in mask A.
  Shuffle, ///< Gives the B of lane C.
  Ballot,  ///< The lanes whose B is not zero; in the high half, the others.
  Match,   ///< The lanes with the same B; in the high half, the others.
  Reduce,  ///< Combines each lane's B by the Reduction C.
  /// Waits until no lane of the warp can run, and none waits at a site of lower
  /// Order. Gives the lanes at this site.
  Converge,
  /// Lets other threads run, in iteration A of a loop that may be spinning. If
  /// the loop does nothing but wait for a change at one address, that is B.
  Poll,
  Exit,
  Trap,
  Refuse,     ///< Ends the program; Site::Text names what cannot be run.
  Print,      ///< Format A with the packed arguments at B.
  FailAssert, ///< Expression A in function B, at the Site C.
  Allocate,   ///< A bytes on the device's heap.
  Free,
  Nanoseconds, ///< Reads a clock.
  /// The operation Site::Text on doubles, rounded in the mode Site::Order.
  Round,
};

enum class Reduction : uint32_t { Add, Min, Max, UMin, UMax, And, Or, Xor };
enum class Rounding : uint32_t { Nearest, Zero, Down, Up };

/// One call of Request in the device code.
struct Site {
  Service Kind;
  uint32_t Order;
  const char *Text;
  const char *File; ///< Empty without line tables.
  uint32_t Line;
  uint32_t Column;
};

/// The block that a worker is running.
struct BlockState {
  uint32_t BlockIdx[3];
  uint32_t BlockDim[3];
  uint32_t GridDim[3];
  uint32_t DynamicSharedSize;
  uint32_t Multiprocessor;
  uint32_t Split;
  char *Shared;           ///< The start of the shared window.
  uint64_t DynamicShared; ///< An offset into the window.
  char *Stacks;           ///< MaxBlockThreads stacks of StackSize bytes.
  void *GridWorkspace;    ///< Of a cooperative launch.
  uint64_t (*Request)(BlockState *Block, const Site *Where, uint32_t Thread,
                      uint64_t A, uint64_t B, uint64_t C);
};

struct ParameterInfo {
  uint32_t Offset;
  uint32_t Size;
};

struct KernelInfo {
  const char *Symbol;
  const char *Name; ///< For people; a variant has that of its original.
  /// Runs the threads from (X, Y, Z) on.
  void (*Entry)(BlockState *Block, const void *Parameters, uint32_t X,
                uint32_t Y, uint32_t Z);
  const ParameterInfo *Parameters;
  uint32_t ParameterCount;
  uint32_t StaticShared;
  uint32_t DynamicShared; ///< Where it starts in the window.
  uint32_t MaxThreads;
  uint32_t MayPoll; ///< Whether a block may wait for another.
};

struct VariableInfo {
  const char *Symbol;
  void *Address;
  uint64_t Size;
};

struct Image {
  uint32_t Version;
  uint32_t Architecture; ///< 80 for sm_80.
  const KernelInfo *Kernels;
  const VariableInfo *Variables;
  uint32_t KernelCount;
  uint32_t VariableCount;
};

} // namespace kernproof::cpu

#endif // KERNPROOF_EMULATOR_IMAGEABI_H
