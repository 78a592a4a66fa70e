//===- ShadowLayout.cpp - The shadow memory of one launch -----------------===//

#include "ShadowLayout.h"

#include "kernproof/Model/Barriers.h"
#include "kernproof/Model/WarpCost.h"

#include <bit>
#include <cstring>
#include <utility>

using namespace kernproof;

static constexpr uint32_t WidestShift = std::countr_zero(WidestAccess);
static constexpr uint64_t MinWitnesses = 1 << 9, MaxWitnesses = 1 << 18;

std::optional<CellFormat> kernproof::chooseCellFormat(const Summary &S,
                                                      const Launch &L) {
  constexpr int MinClockBits = 8, MaxClockBits = 24;
  const int BlockShift = std::max<int>(std::bit_width(L.Block.volume() - 1), 5);
  const int ThreadBits = BlockShift + std::bit_width(L.Grid.volume() - 1);
  const int AccessBits = std::bit_width(S.Accesses.size() - 1);
  int ClockBits = 64 - CellFormat::FixedBits - ThreadBits - AccessBits;
  if (S.Releases)
    ClockBits = std::min<int>(ClockBits, LedgerClockBits);

  const bool HasEpochs = hasSync(S, SyncKind::BlockBarrier);
  const bool HasTicks = S.Releases || hasSync(S, SyncKind::WarpBarrier) ||
                        hasSync(S, SyncKind::WarpOperation) || !HasEpochs;
  if (ThreadBits > 32 || ClockBits < MinClockBits)
    return std::nullopt;
  // Matrix loads tick too, and are no Sync, so ticks always get a few bits.
  const int TickBits = !HasEpochs ? ClockBits : ClockBits / (HasTicks ? 2 : 4);
  return CellFormat{
      static_cast<uint8_t>(AccessBits), static_cast<uint8_t>(ThreadBits),
      static_cast<uint8_t>(std::min(ClockBits - TickBits, MaxClockBits)),
      static_cast<uint8_t>(std::min(TickBits, MaxClockBits)),
      static_cast<uint8_t>(BlockShift)};
}

static uint64_t cellsOf(const ShadowRegion &R) {
  return (R.Bytes + (uint64_t{1} << R.Shift) - 1) >> R.Shift;
}

static ShadowRegion regionOf(uint64_t Begin, uint64_t End, uint32_t Shift) {
  const uint64_t Aligned = Begin >> WidestShift << WidestShift;
  return {Aligned, End > Begin ? End - Aligned : 0, 0, Shift,
          ShadowRegion::Global};
}

/// Gives regions that overlap the same cells.
void ShadowLayout::placeGlobal(std::vector<ShadowRegion> Wanted) {
  std::erase_if(Wanted, [](const ShadowRegion &R) { return R.Bytes == 0; });
  std::ranges::sort(Wanted, {}, &ShadowRegion::Begin);
  for (const ShadowRegion &R : Wanted) {
    if (Searched.empty() ||
        Searched.back().Begin + Searched.back().Bytes <= R.Begin) {
      Searched.push_back(R);
      continue;
    }
    ShadowRegion &Last = Searched.back();
    Last.Bytes = std::max(Last.Bytes, R.Begin + R.Bytes - Last.Begin);
    Last.Shift = std::min(Last.Shift, R.Shift);
  }
  for (ShadowRegion &R : Searched)
    R.FirstCell = std::exchange(Cells, Cells + cellsOf(R));

  for (ShadowRegion &R : OfAccess)
    if (R.Kind == ShadowRegion::Global && R.Bytes)
      R = *std::prev(std::ranges::upper_bound(Searched, R.Begin, {},
                                              &ShadowRegion::Begin));
  State.SearchCount = Searched.size();
  if (Searched.empty())
    Searched.emplace_back();
}

void ShadowLayout::placeShared(const Summary &S, const Launch &L,
                               std::span<const AccessReach> Tracked,
                               const Device &Where) {
  std::map<BufferId, ShadowRegion> Arrays;
  const auto ArrayOf = [&](AccessId Id) -> ShadowRegion & {
    const BufferId Of = S.Accesses[Id].Buffer;
    const bool IsStatic = S.Buffers[Of].Kind == BufferKind::Static;
    return Arrays
        .try_emplace(IsStatic ? Of : NoId, 0,
                     IsStatic ? S.Buffers[Of].Size : L.DynamicShared, 0,
                     WidestShift, ShadowRegion::Shared)
        .first->second;
  };
  for (const AccessReach &A : Tracked)
    if (OfAccess[A.Id].Kind == ShadowRegion::Shared)
      ArrayOf(A.Id).Shift =
          std::min(ArrayOf(A.Id).Shift, cellShift(S, S.Accesses[A.Id]));
  uint64_t SharedBytes = 0;
  for (auto &[Id, Array] : Arrays) {
    Array.FirstCell = Cells + State.SlotCells;
    State.SlotCells += cellsOf(Array);
    SharedBytes += Array.Bytes;
  }
  for (const AccessReach &A : Tracked)
    if (OfAccess[A.Id].Kind == ShadowRegion::Shared)
      OfAccess[A.Id] = ArrayOf(A.Id);
  if (!SharedBytes)
    return;

  // Twice the blocks that can run at once leaves room for a slow one.
  const auto PerMultiprocessor = std::min<uint64_t>(
      {static_cast<uint64_t>(
           Where.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)),
       Where.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) /
           L.Block.volume(),
       Where.attribute(
           CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) /
           SharedBytes});
  constexpr uint64_t MinSlots = 1024;
  const uint64_t Slots = std::bit_ceil(std::max(
      MinSlots, 2 * PerMultiprocessor *
                    Where.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)));
  State.SlotMask = Slots - 1;
  Cells += std::min(Slots, L.Grid.volume()) * State.SlotCells;
}

uint64_t ShadowLayout::reserve(uint64_t Count, uint64_t Size) {
  constexpr uint64_t CacheLine = 128;
  return std::exchange(Bytes, (Bytes + Count * Size + CacheLine - 1) /
                                  CacheLine * CacheLine);
}

ShadowLayout::ShadowLayout(const Summary &S, const Launch &L, CellFormat Format,
                           std::span<const AccessReach> Tracked,
                           std::span<const BufferExtent> Places,
                           const AddressRanges &Live, const Device &Where)
    : OfAccess(S.Accesses.size()) {
  State.Format = Format;
  std::vector<ShadowRegion> Wanted;
  uint32_t LoadedShift = WidestShift;
  bool WritesAnywhere = false;
  for (const auto &[Id, Reach] : Tracked) {
    const Access &A = S.Accesses[Id];
    const Buffer &B = S.Buffers[A.Buffer];
    if (B.Memory == Space::Shared) {
      OfAccess[Id].Kind = ShadowRegion::Shared;
    } else if (B.Kind == BufferKind::Loaded) {
      OfAccess[Id].Kind = ShadowRegion::Search;
      LoadedShift = std::min(LoadedShift, cellShift(S, A));
      WritesAnywhere |= A.Kind != Operation::Load;
    } else {
      const auto &[Address, Begin, End] = Places[A.Buffer];
      const auto Clamp = [&](Wide Offset) {
        return Address +
               static_cast<int64_t>(std::clamp<Wide>(Offset, Begin, End));
      };
      OfAccess[Id] = Wanted.emplace_back(
          regionOf(Clamp(Reach.Lo), Clamp(Reach.Hi + 1), cellShift(S, A)));
    }
  }
  if (WritesAnywhere)
    for (auto [Begin, End] : Live)
      Wanted.push_back(regionOf(Begin, End, LoadedShift));
  for (ShadowRegion &R : Wanted)
    R.Shift = std::min(R.Shift, LoadedShift);
  placeGlobal(std::move(Wanted));
  placeShared(S, L, Tracked, Where);

  const uint64_t Witnesses =
      std::clamp(std::bit_floor(Cells), MinWitnesses, MaxWitnesses);
  State.WitnessMask = Witnesses - 1;
  reserve(1, sizeof State);
  OfAccessAt = reserve(OfAccess.size(), sizeof(ShadowRegion));
  SearchedAt = reserve(Searched.size(), sizeof(ShadowRegion));
  CellsAt = reserve(Cells, sizeof(uint64_t));
  WitnessesAt = reserve(Witnesses, sizeof(uint64_t));
  if (!S.Releases)
    return;
  const uint64_t Threads = L.Grid.volume() << Format.BlockShift;
  StampAt = reserve(1, sizeof(uint32_t));
  ThreadsAt = reserve(Threads, sizeof(ThreadLedger));
  WarpsAt = reserve(Threads / WarpLanes, sizeof(uint64_t));
  BlocksAt = reserve(L.Grid.volume(), sizeof(BlockLedger));
}

std::vector<char> ShadowLayout::header(uint64_t Base,
                                       Coincidences *Stored) const {
  TrackingState Placed = State;
  const auto Point = [Base]<typename T>(T *&Member, uint64_t Offset) {
    Member = Offset ? pointerTo<T>(Base + Offset) : nullptr;
  };
  Placed.Stored = Stored;
  Point(Placed.OfAccess, OfAccessAt);
  Point(Placed.Searched, SearchedAt);
  Point(Placed.Cells, CellsAt);
  Point(Placed.Witnesses, WitnessesAt);
  Point(Placed.Stamp, StampAt);
  Point(Placed.Threads, ThreadsAt);
  Point(Placed.Warps, WarpsAt);
  Point(Placed.Blocks, BlocksAt);

  std::vector<char> Header(CellsAt);
  std::memcpy(Header.data(), &Placed, sizeof Placed);
  std::memcpy(&Header[OfAccessAt], OfAccess.data(),
              std::span(OfAccess).size_bytes());
  std::memcpy(&Header[SearchedAt], Searched.data(),
              std::span(Searched).size_bytes());
  return Header;
}
