//===- HostMemory.h - Symbolic memory of host code --------------*- C++ -*-===//
//
// An object's bytes are cells at constant offsets. What no cell covers comes
// from a *fill*: an initialiser, zeros, or bytes of which nothing is known but
// that they stay the same. Forgetting an object gives it a new fill.
//
// An object has *escaped* once a pointer to it may be held where the analysis
// cannot see it. Unknown code, and stores to Anywhere, change all of those.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_LIB_ANALYSIS_HOSTMEMORY_H
#define KERNPROOF_LIB_ANALYSIS_HOSTMEMORY_H

#include "ObjectMap.h"

#include <deque>
#include <map>

namespace llvm {
class DataLayout;
class DILocation;
class GlobalValue;
class Module;
} // namespace llvm

namespace kernproof {

using FillId = uint32_t;

/// More bytes than any object has.
inline constexpr int64_t WholeObject = int64_t{1} << 48;

struct HostObject {
  Target Kind = Target::Unknown;
  ExprId Size = NoId;
  const llvm::DILocation *Allocated = nullptr;
  llvm::GlobalValue *Global = nullptr;
  /// Set for an object that exists before any code runs.
  std::optional<FillId> Initial;
  bool IsAligned = false; ///< To AllocationAlign.
  bool Escaped = false;
  /// A kernel may write it at any time, so no value is kept for it.
  bool Volatile = false;
};

struct Cell {
  int64_t Size = 0;
  HostValue Value;
  /// If set, the cell has no value but stands for this fill from Start on.
  std::optional<FillId> Fill;
  int64_t Start = 0;

  bool operator==(const Cell &) const = default;
};

/// What has happened to memory that a kernel may use.
struct History {
  bool Written = false;
  const llvm::DILocation *Freed = nullptr;
  std::vector<KernelUse> Uses;
  /// Unless it is Written, the offsets up to which copies and memsets went.
  std::vector<ExprId> FilledTo;
  bool MayBeFreed = false; ///< Freed is set only if it is on every path.

  void merge(const History &Other);
  bool operator==(const History &) const = default;
};

struct Contents {
  FillId Fill = 0;
  std::map<int64_t, Cell> Cells;
  History Past;
};

/// Copies share their contents until one of them writes.
struct HostState {
  HostPath Path;
  ObjectMap Objects;
};

class HostMemory {
public:
  HostMemory(HostValues &Values, const llvm::DataLayout &DL);

  /// Starts a new run. Variables have their initial values only \p FromMain.
  void restart(llvm::Module &M, bool FromMain);

  HostObject &operator[](ObjectId Id) { return Objects[Id]; }
  ObjectId size() const { return Objects.size(); }

  ObjectId allocate(HostState &S, HostObject Object, bool Zeroed = false);
  /// Begins the life of an object again.
  void renew(HostState &S, ObjectId Id, bool Zeroed = false);
  /// What a pointer from the unseen caller points to.
  ObjectId external(InputKind Kind);
  HostValue valueOf(llvm::Constant *C);
  /// The text at \p Pointer, if that is the start of a constant string.
  std::optional<llvm::StringRef> literalAt(const HostValue &Pointer);

  HostValue load(HostState &S, const HostValue &Pointer, llvm::Type *Ty);
  void store(HostState &S, const HostValue &Pointer, const HostValue &V,
             llvm::Type *Ty);
  void copy(HostState &S, const HostValue &To, const HostValue &From,
            ExprId Bytes);
  void clear(HostState &S, const HostValue &To, ExprId Bytes);
  /// A copy or a memset of CUDA's, whose reach is kept for device memory.
  void fill(HostState &S, const HostValue &To, const HostValue &From,
            ExprId Bytes);
  /// Fills the variable at \p To, or \p Bytes there, with new Free inputs.
  void readInput(HostState &S, const HostValue &To,
                 std::optional<int64_t> Bytes = {});

  /// Forgets what \p Pointer points to. Pointers held there escape.
  void forget(HostState &S, const HostValue &Pointer);
  void forget(HostState &S, ObjectId Id);
  /// Forgets \p Size bytes of an object.
  void forget(HostState &S, ObjectId Id, int64_t Offset, int64_t Size);
  void forgetEscaped(HostState &S);
  void escape(const HostValue &V);
  /// Lets the pointers escape that are held in objects which have.
  void escapeHeld(const HostState &S);
  /// Device memory may be freed, and certainly is if \p At is given.
  void release(HostState &S, ObjectId Id, const llvm::DILocation *At = nullptr);

  const Contents &contents(const HostState &S, ObjectId Id);
  Contents &edit(HostState &S, ObjectId Id);
  /// The bytes at \p Offset, read as the kind of value that \p Like holds.
  HostValue readLike(const Contents &C, int64_t Offset, const Cell &Like);
  void write(Contents &C, int64_t Offset, const Cell &New);

  /// The state after \p States, whose paths exclude each other, have met.
  HostState merge(std::vector<HostState> States);

private:
  struct Fill {
    InputKind Kind = InputKind::Opaque;
    bool Zero = false;
    llvm::Constant *Initializer = nullptr;
    bool Uninitialized = false;
  };
  enum class Shape : uint8_t { Integer, Pointer, Other };

  FillId addFill(Fill New);
  ObjectId objectOf(llvm::GlobalValue &Global);
  HostValue readFill(FillId Id, int64_t Offset, int64_t Size, Shape As);
  HostValue read(const Contents &C, int64_t Offset, int64_t Size, Shape As);
  /// The cells that cover a range exactly, with offsets that count from it.
  std::map<int64_t, Cell> slice(const Contents &C, int64_t Offset,
                                int64_t Size);
  HostValue readAny(const Contents &C, ObjectId Id, ExprId Offset, int64_t Size,
                    Shape As);
  ExprId bytesOf(ExprId Whole, int64_t Skip, int64_t Size);
  Cell cut(const Cell &Whole, int64_t Skip, int64_t Size);
  void update(HostState &S, const HostValue &To,
              const std::map<int64_t, Cell> &Cells);
  void mergeInto(Contents &Then, ExprId Condition, const Contents &Else);
  void mergeInto(HostState &Then, const HostState &Else);

  HostValues &Values;
  const llvm::DataLayout &DL;
  bool FromMain = false;
  std::deque<HostObject> Objects;
  std::vector<ObjectId> Escaped;
  std::vector<Fill> Fills;
  std::map<ObjectId, Contents> Untouched;
  llvm::DenseMap<const llvm::GlobalValue *, ObjectId> Globals;
  std::map<std::tuple<FillId, int64_t, int64_t, Shape>, HostValue> Filled;
  /// Where in a fill an integer was read, or is taken to lie.
  llvm::DenseMap<ExprId, std::pair<FillId, int64_t>> Origins;
  std::map<std::tuple<ExprId, int64_t, int64_t>, ExprId> Pieces;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_ANALYSIS_HOSTMEMORY_H
