//===- Summary.h - What a kernel does to memory -----------------*- C++ -*-===//
//
// A summary lists a kernel's accesses, each with its buffer, its byte offset
// and the guard under which it runs. Offsets and guards are expressions over
// the launch: arguments, thread and block ids, and loop variables.
//
// Expressions have the meaning of the LLVM instructions of the same name, on
// integers of 1 to 64 bits. What the analysis cannot express is an Unknown,
// which may take any value of its width.
//
// A loop has one *current iteration*. Recurrences and the Unknowns inside a
// loop take their values from it, and after the loop it is the iteration that
// left. Iteration k is reached if the loop's Continue held in all iterations
// before k. A thread performs an access exactly if its Guard holds for some
// reached iteration of each loop.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_SUMMARY_H
#define KERNPROOF_MODEL_SUMMARY_H

#include <cstdint>
#include <string>
#include <vector>

namespace kernproof {

// Indices into the tables of a Summary.
using ExprId = uint32_t;
using LoopId = uint32_t;
using BufferId = uint32_t;
using AccessId = uint32_t;
using LocationId = uint32_t;
inline constexpr uint32_t NoId = UINT32_MAX;

/// A place in the user's source. Line is 0 without line tables.
struct Location {
  uint32_t File = NoId; ///< Into Summary::Files.
  uint32_t Line = 0;
  uint32_t Column = 0;
  LocationId InlinedAt = NoId; ///< The call that led here.
};

enum class Op : uint8_t {
  // Leaves. Expr::Value says which one.
  Constant,   ///< The value itself, sign-extended: true is -1.
  Scalar,     ///< Into Summary::Scalars.
  Special,    ///< A SpecialRegister.
  Address,    ///< The address of offset 0 of a buffer.
  Unknown,    ///< Into Summary::Unknowns.
  Recurrence, ///< Into Summary::Recurrences.
  // One operand.
  Trunc,
  ZExt,
  SExt,
  // Two operands. On one bit, And, Or and Xor with true are the connectives.
  // There, poison in B counts only if A does not decide the result.
  Add,
  Sub,
  Mul,
  UDiv,
  SDiv,
  URem,
  SRem,
  Shl,
  LShr,
  AShr,
  And,
  Or,
  Xor,
  SMin,
  SMax,
  UMin,
  UMax,
  Eq,
  Ne,
  SLT,
  SLE,
  ULT,
  ULE,
  // A ? B : C.
  Select,
};

enum class SpecialRegister : uint8_t {
  ThreadX,
  ThreadY,
  ThreadZ,
  BlockX,
  BlockY,
  BlockZ,
  BlockDimX,
  BlockDimY,
  BlockDimZ,
  GridDimX,
  GridDimY,
  GridDimZ,
  Lane,
  DynamicSharedSize,
};

/// One node of the expression graph. Operands come before their users.
struct Expr {
  Op Kind = Op::Constant;
  uint8_t Width = 64;
  /// The optimiser may assume that the operation does not wrap in this way.
  bool NoSignedWrap = false;
  bool NoUnsignedWrap = false;
  ExprId A = NoId, B = NoId, C = NoId;
  int64_t Value = 0;
  LocationId Loc = NoId; ///< Of arithmetic that can wrap.

  bool isLeaf() const { return Kind <= Op::Recurrence; }
  bool isComparison() const { return Kind >= Op::Eq && Kind <= Op::ULE; }
};

/// One parameter of the kernel, as the launch passes it.
struct Parameter {
  std::string Name; ///< Empty if the compiler discarded it.
  uint32_t Size = 0;
};

/// An integer that the kernel reads from its parameters.
struct Scalar {
  std::string Name; ///< "n", "view.rows"; empty if unknown.
  uint32_t Param = 0;
  uint32_t Offset = 0; ///< In bytes, within the parameter.
  uint32_t Size = 0;
};

struct Unknown {
  std::string Reason;   ///< "a value loaded from memory"
  LoopId Loop = NoId;   ///< The innermost loop that computes it.
  AccessId From = NoId; ///< The access that loaded it, if one did.
  LocationId Loc = NoId;
};

struct Loop {
  LoopId Parent = NoId;   ///< Parents come first.
  ExprId Guard = NoId;    ///< The loop is entered.
  ExprId Continue = NoId; ///< The current iteration is followed by another.
  LocationId Loc = NoId;
};

/// A variable that a loop carries. Init and Next may come later in the graph.
struct Recurrence {
  std::string Name;
  LoopId Loop = NoId;
  ExprId Init = NoId;
  ExprId Next = NoId; ///< Its value in the next iteration, if there is one.
  /// If Next is the variable plus a value that the loop does not change.
  ExprId Step = NoId;
};

enum class Space : uint8_t { Global, Shared, Local, Constant };

enum class BufferKind : uint8_t {
  Argument,      ///< A pointer in the parameters; the launch knows its bounds.
  Static,        ///< A variable, in any space, of Buffer::Size bytes.
  DynamicShared, ///< The launch's dynamic shared memory.
  Member,        ///< An array inside a struct, of Buffer::Size bytes.
  Loaded,        ///< A pointer found at run time; the GPU looks its bounds up.
};

/// What a pointer came from. Offsets count from that pointer, which for an
/// Argument need not be the start of its allocation.
struct Buffer {
  BufferKind Kind = BufferKind::Argument;
  Space Memory = Space::Global;
  std::string Name;    ///< As in the source; empty if unknown.
  std::string Symbol;  ///< The linker's name for a module-level variable.
  uint32_t Param = 0;  ///< For an Argument: where the pointer is,
  uint32_t Offset = 0; ///< as for a Scalar.
  uint64_t Size = 0;
  uint32_t Align = 1;            ///< Known alignment, except of an Argument.
  std::vector<uint64_t> Extents; ///< Of an array variable, outermost first.
  LocationId Loc = NoId;
  bool Escapes = false; ///< A Loaded pointer may point into this variable.
};

/// Names the memory that the driver sets aside for cooperative groups. Only the
/// toolkit's headers know its size, so they are trusted with it.
inline constexpr char WorkspaceName[] = "the driver's workspace";

enum class Operation : uint8_t {
  Load,
  Store,
  Atomic,
  /// Binding a C++ reference. It touches nothing, but lets the optimiser load
  /// early, so the original kernel runs only if it is proved too.
  Reference,
};

/// The earliest point at which an access can be shown to be in bounds.
enum class Coverage : uint8_t {
  Static,    ///< Proved for every launch; no variant checks it.
  Launch,    ///< A launch may prove it; the checked variant checks it.
  Residual,  ///< Unlikely to be proved; both variants check it.
  Unchecked, ///< Out of reach; Access::Reason says why.
};

/// How an access takes part in synchronisation between threads.
enum class Sharing : uint8_t {
  Plain,
  BlockAtomic,
  DeviceAtomic,
  Flag, ///< It polls a flag, or sets one that is polled.
};

/// One access to one buffer. An instruction whose pointer may come from several
/// buffers has an entry for each, with guards that tell them apart, and one
/// that subscripts a struct's array has a further entry for that Member.
struct Access {
  Operation Kind = Operation::Load;
  Coverage Covered = Coverage::Launch;
  BufferId Buffer = NoId; ///< NoId only if Unchecked.
  ExprId Offset = NoId;   ///< In bytes; 64 bits wide.
  ExprId Bytes = NoId;    ///< 64 bits wide; constant except in memcpy and kin.
  ExprId Guard = NoId;
  uint32_t Align = 1;       ///< What the address must be a multiple of.
  uint32_t ElementSize = 1; ///< What one step of the source's index is worth.
  std::string ElementType;  ///< "float"; empty if unknown.
  bool Volatile = false;
  Sharing Role = Sharing::Plain;
  /// The bits that a store writes or an atomic addition adds, if known.
  ExprId Value = NoId;
  LoopId Loop = NoId; ///< The innermost loop around it.
  /// Position in a topological order of the kernel without its back edges, in
  /// which each loop is contiguous. Entries of one pointer operand share it.
  uint32_t Order = 0;
  LocationId Loc = NoId;
  std::string Reason; ///< Why it is Residual or Unchecked.
  /// The Check bits whose tracking does not see all that it does.
  uint8_t Untracked = 0;

  /// Whether reports list and count this entry as an access of the program.
  bool isCounted(const struct Summary &S) const;
};

enum class SyncKind : uint8_t {
  BlockBarrier,  ///< __syncthreads and its reductions.
  WarpBarrier,   ///< __syncwarp.
  WarpOperation, ///< A masked shuffle, vote, match or reduction.
  Fence,
  Other, ///< Named, partial, cluster and asynchronous barriers.
};

struct Sync {
  SyncKind Kind = SyncKind::BlockBarrier;
  ExprId Guard = NoId;
  ExprId Mask = NoId; ///< The lanes that a warp-level operation names.
  LoopId Loop = NoId;
  uint32_t Order = 0; ///< Shares its numbering with Access::Order.
  LocationId Loc = NoId;
};

/// Something that the optimiser took for granted in the original kernel: an
/// assume, a divisor that is not zero, code marked unreachable.
struct Assumption {
  ExprId Guard = NoId;
  ExprId Holds = NoId;
  LocationId Loc = NoId;
};

/// How an index becomes an offset.
struct Subscript {
  uint32_t Scale = 0; ///< The bytes for each step; 0 if there is no index.
  uint8_t Width = 64;
  bool Signed = true;

  bool operator==(const Subscript &) const = default;
};

/// Asks for the indices at which the bytes [Begin, End) from the indexed
/// address are in bounds, and the byte AlignedAt is aligned.
struct WindowShape {
  BufferId Buffer = NoId;
  Subscript How;
  int64_t Begin = 0, End = 0, AlignedAt = 0;
  uint32_t Align = 1;

  bool operator==(const WindowShape &) const = default;
};

/// One check in a variant, which a fault record names by its index. It covers
/// one or more accesses at fixed distances from the offset that it records.
struct CheckSite {
  struct Part {
    AccessId Access = NoId;
    int64_t Delta = 0;
  };
  std::vector<Part> Parts;
  /// If set, the record's Object holds the value of this Unknown.
  ExprId Witness = NoId;
  /// If set, the record holds an index, which counts from the buffer's pointer.
  Subscript Indexed;
};

/// The checks that a build can ask for, as bits.
enum Check : uint8_t {
  CheckMemory = 1,
  CheckRace = 2,
  CheckInit = 4,
  CheckProfile = 8,
};

enum class VariantKind : uint8_t {
  Original, ///< The untouched kernel. It is not listed in Summary::Variants.
  Residual, ///< Checks the Residual accesses.
  Checked,  ///< Checks the Launch and the Residual accesses.
  Tracked,  ///< Checked, and tracks races and initialisation.
  Profiled, ///< Checked, and counts sectors and wavefronts.
};

/// A sibling of the kernel that takes a LaunchContext as a last parameter.
struct Variant {
  VariantKind Kind = VariantKind::Checked;
  std::string Symbol;
};

struct Summary {
  std::string Symbol; ///< The kernel's linker name.
  std::string Name;   ///< For people: demangled, without parameters.
  LocationId Loc = NoId;
  uint8_t Checks = CheckMemory;
  uint32_t MaxThreads = 1024; ///< For each block, from __launch_bounds__.
  bool Releases = false; ///< It has a fence, or an atomic that implies one.
  bool UsesHeap = false; ///< It calls malloc or free.

  std::vector<std::string> Files;
  std::vector<Location> Locations;
  std::vector<Parameter> Parameters;
  std::vector<Scalar> Scalars;
  /// Those of kind Argument come first.
  std::vector<Buffer> Buffers;
  std::vector<Expr> Exprs;
  std::vector<Unknown> Unknowns;
  std::vector<Loop> Loops;
  std::vector<Recurrence> Recurrences;
  std::vector<Access> Accesses; ///< By Order.
  std::vector<Sync> Syncs;      ///< By Order.
  std::vector<Assumption> Assumptions;
  std::vector<CheckSite> Sites;
  /// Of buffers of kind Argument or DynamicShared.
  std::vector<WindowShape> Windows;
  std::vector<Variant> Variants;

  /// How many of Buffers are of kind Argument.
  uint32_t argumentBuffers() const;
  const Variant *findVariant(VariantKind Kind) const;
};

/// Reads the low \p Width bits of \p Bits as a signed integer.
constexpr int64_t signExtend(uint64_t Bits, unsigned Width) {
  return static_cast<int64_t>(Bits << (64 - Width)) >> (64 - Width);
}

/// Reads the low \p Width bits of \p Bits as an unsigned integer.
constexpr uint64_t zeroExtend(uint64_t Bits, unsigned Width) {
  return Bits << (64 - Width) >> (64 - Width);
}

} // namespace kernproof

#endif // KERNPROOF_MODEL_SUMMARY_H
