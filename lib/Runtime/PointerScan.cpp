//===- PointerScan.cpp - Allocations that only the GPU hears of -----------===//

#include "kernproof/Runtime/PointerScan.h"
#include "kernproof/Runtime/AllocationMap.h"

#include <cstring>
#include <deque>
#include <unordered_set>

using namespace kernproof;

namespace {

constexpr size_t WordBytes = sizeof(uint64_t), BytesPerRead = 32 << 10;
/// A scan ends after this many reads, or after these that showed no pointer.
constexpr unsigned MaxReads = 256, MaxEmptyReads = 8;
constexpr unsigned MaxFruitlessScans = 16;

bool mayLoadPointer(const Summary &S, const Access &A) {
  if (A.Kind == Operation::Store || A.Covered == Coverage::Unchecked)
    return false;
  const Expr &Bytes = S.Exprs[A.Bytes];
  return Bytes.Kind != Op::Constant || Bytes.Value >= int64_t{WordBytes};
}

class Scan {
public:
  Scan(Kernel &K, void *const *Arguments, const LaunchRecord &Record,
       const Device &Where)
      : Where(Where) {
    const Summary &S = *K.summary();
    std::vector<bool> IsSource(S.Buffers.size(), K.hasCallees());
    for (const Access &A : S.Accesses)
      if (mayLoadPointer(S, A))
        IsSource[A.Buffer] = true;
    for (BufferId Id = 0; Id < S.Buffers.size(); ++Id) {
      const Buffer &B = S.Buffers[Id];
      CUdeviceptr Variable = 0;
      size_t Size = 0;
      if (!IsSource[Id])
        continue;
      FollowsPointers |= B.Kind == BufferKind::Loaded;
      if (B.Kind == BufferKind::Argument && Record.Buffers[Id].isLive())
        add(Record.Buffers[Id].Memory, Record.Values.Buffers[Id].Address);
      else if (B.Kind == BufferKind::Static && !B.Symbol.empty() &&
               B.Memory != Space::Shared &&
               driver().cuLibraryGetGlobal(&Variable, &Size, K.library(),
                                           B.Symbol.c_str()) == CUDA_SUCCESS)
        Unread.emplace_back(Variable, Variable + Size);
    }
    for (size_t I = 0; I < S.Parameters.size(); ++I)
      if (S.Parameters[I].Size > WordBytes)
        search(Arguments[I], S.Parameters[I].Size);
  }

  void run() {
    std::vector<char> Bytes(BytesPerRead);
    for (unsigned Reads = 0, Empty = 0;
         !Unread.empty() && Reads < MaxReads && Empty < MaxEmptyReads;
         ++Reads) {
      auto [Begin, End] = Unread.front();
      Unread.pop_front();
      size_t Count = std::min<uint64_t>(End - Begin, BytesPerRead);
      if (!Where.read(Bytes.data(), Begin, Count) ||
          !search(Bytes.data(), Count))
        ++Empty;
      else if (Begin + Count < End)
        Unread.emplace_front(Begin + Count, End);
    }
  }

private:
  /// Has \p A read from \p Address on.
  void add(const Allocation &A, uint64_t Address) {
    // These may have no memory behind them yet.
    if (A.Kind != AllocationKind::Graph && A.Kind != AllocationKind::Mapped &&
        Address - A.Start < A.Size && Added.insert(A.Serial).second)
      Unread.emplace_back(Address / WordBytes * WordBytes, A.end());
  }

  /// Returns whether there was a pointer.
  bool search(const void *Bytes, size_t Count) {
    constexpr uint64_t Lowest = uint64_t{1} << 22, Limit = uint64_t{1} << 48;
    bool Found = false;
    for (size_t At = 0; At + WordBytes <= Count; At += WordBytes) {
      uint64_t Word = 0;
      std::memcpy(&Word, static_cast<const char *>(Bytes) + At, WordBytes);
      if (Word < Lowest || Word >= Limit)
        continue;
      // The map remembers what it is asked about.
      if (!Last || !Last->holds(Word))
        Last = allocations().findBlock(Word);
      Found |= Last.has_value();
      if (Last && !Last->Freed && FollowsPointers)
        add(*Last, Word);
    }
    return Found;
  }

  const Device &Where;
  bool FollowsPointers = false;
  std::deque<std::pair<uint64_t, uint64_t>> Unread;
  std::unordered_set<uint64_t> Added;
  std::optional<Allocation> Last;
};

} // namespace

const AllocationTable *kernproof::tableFor(Kernel &K, void *const *Arguments,
                                           const LaunchRecord &Record,
                                           Device &Where) {
  const AllocationTable *Table = allocations().table(Where);
  uint64_t Changes = allocations().unseenChanges();
  Kernel::ScanHistory &Past = K.Scans;
  if (Changes == 0 && Past.Launches != 0)
    return Table;
  if (!std::has_single_bit(++Past.Launches) &&
      (Changes == Past.Changes || Past.Fruitless >= MaxFruitlessScans))
    return Table;

  Scan(K, Arguments, Record, Where).run();
  bool Found = allocations().unseenChanges() != Changes;
  Past.Fruitless = Found ? 0 : Past.Fruitless + 1;
  if (Found)
    Table = allocations().table(Where);
  Past.Changes = allocations().unseenChanges();
  return Table;
}
