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
static constexpr uint64_t MinReceipts = 1 << 17, MaxReceipts = 1 << 21;

std::optional<CellFormat> kernproof::chooseCellFormat(const Summary &S,
                                                      const Launch &L) {
  constexpr int MinClockBits = 8, MaxClockBits = 24;
  const int BlockShift = std::max<int>(std::bit_width(L.Block.volume() - 1), 5);
  const int ThreadBits = BlockShift + std::bit_width(L.Grid.volume() - 1);
  const int AccessBits = std::bit_width(S.Accesses.size() - 1);
  int ClockBits =
      CellFormat::Bits - CellFormat::FixedBits - ThreadBits - AccessBits;
  constexpr int MaxPhaseBits = 6;
  const int PhaseBits =
      S.Releases ? std::clamp(ClockBits - 2 * MinClockBits, 0, MaxPhaseBits)
                 : 0;
  if (S.Releases)
    ClockBits = std::min<int>(ClockBits - PhaseBits, LedgerClockBits);

  const bool HasEpochs = hasSync(S, SyncKind::BlockBarrier);
  const bool HasTicks = S.Releases || hasSync(S, SyncKind::WarpBarrier) ||
                        hasSync(S, SyncKind::WarpOperation) || !HasEpochs;
  if (ThreadBits > 32 || ClockBits < MinClockBits)
    return std::nullopt;
  // Matrix loads tick too, and are no Sync, so ticks always get a few bits.
  // Epochs get one, since a clock without bits would be stuck.
  const int TickBits =
      !HasEpochs ? ClockBits - 1 : ClockBits / (HasTicks ? 2 : 4);
  return CellFormat::withBits(AccessBits, BlockShift,
                              std::min(ClockBits - TickBits, MaxClockBits),
                              std::min(TickBits, MaxClockBits), PhaseBits);
}

template <typename T> static void put(void *To, size_t At, const T &Value) {
  std::memcpy(static_cast<char *>(To) + At, &Value, sizeof Value);
}

static uint64_t cellsOf(const ShadowRegion &R) {
  return (R.Bytes + (uint64_t{1} << R.Shift) - 1) >> R.Shift;
}

static ShadowRegion regionOf(uint64_t Begin, uint64_t End, uint32_t Shift) {
  const uint64_t Aligned = Begin >> WidestShift << WidestShift;
  return {Aligned, End > Begin ? End - Aligned : 0, 0, Shift};
}

/// Makes \p Into do for \p Other too.
static void widen(ShadowRegion &Into, const ShadowRegion &Other) {
  if (!Other.Bytes)
    return;
  Into = !Into.Bytes ? Other
                     : regionOf(std::min(Into.Begin, Other.Begin),
                                std::max(Into.Begin + Into.Bytes,
                                         Other.Begin + Other.Bytes),
                                std::min(Into.Shift, Other.Shift));
}

/// Buffers whose tracked parts overlap get the same cells.
void ShadowLayout::placeGlobal(std::span<const BufferExtent> Places,
                               const AddressRanges &Live) {
  uint32_t LoadedShift = WidestShift;
  bool WritesAnywhere = false;
  for (const auto &[Id, Reach] : Tracked) {
    const Access &A = S.Accesses[Id];
    const Buffer &B = S.Buffers[A.Buffer];
    if (B.Memory == Space::Shared)
      continue;
    if (B.Kind == BufferKind::Loaded) {
      LoadedShift = std::min(LoadedShift, cellShift(S, A));
      WritesAnywhere |= A.Kind != Operation::Load;
      continue;
    }
    const auto &[Address, Begin, End] = Places[A.Buffer];
    const auto Clamp = [&](Wide Offset) {
      return Address +
             static_cast<int64_t>(std::clamp<Wide>(Offset, Begin, End));
    };
    widen(OfBuffer[A.Buffer],
          regionOf(Clamp(Reach.Lo), Clamp(Reach.Hi + 1), cellShift(S, A)));
  }

  std::vector<ShadowRegion> Wanted = OfBuffer;
  if (WritesAnywhere)
    for (auto [Begin, End] : Live)
      Wanted.push_back(regionOf(Begin, End, LoadedShift));
  std::erase_if(Wanted, [](const ShadowRegion &R) { return R.Bytes == 0; });
  std::ranges::sort(Wanted, {}, &ShadowRegion::Begin);
  for (ShadowRegion &R : Wanted) {
    R.Shift = std::min(R.Shift, LoadedShift);
    if (Searched.empty() ||
        Searched.back().Begin + Searched.back().Bytes <= R.Begin)
      Searched.emplace_back();
    widen(Searched.back(), R);
  }
  for (ShadowRegion &R : Searched)
    R.Cells =
        sizeof(uint64_t) * std::exchange(GlobalCells, GlobalCells + cellsOf(R));

  for (ShadowRegion &R : OfBuffer)
    if (R.Bytes)
      R = *std::prev(std::ranges::upper_bound(Searched, R.Begin, {},
                                              &ShadowRegion::Begin));
  State.SearchCount = Searched.size();
  if (Searched.empty())
    Searched.emplace_back();
}

/// All dynamic shared memory is one array.
void ShadowLayout::placeShared(const Launch &L) {
  std::map<BufferId, ShadowRegion> Arrays;
  const auto KeyOf = [&](BufferId Id) {
    return S.Buffers[Id].Kind == BufferKind::DynamicShared ? NoId : Id;
  };
  const auto Reach = [&](BufferId Id, const Access &By) {
    ShadowRegion &Array =
        Arrays
            .try_emplace(KeyOf(Id), 0,
                         KeyOf(Id) == NoId ? L.DynamicShared
                                           : S.Buffers[Id].Size,
                         0, WidestShift)
            .first->second;
    Array.Shift = std::min(Array.Shift, cellShift(S, By));
  };
  std::vector<BufferId> Escaped;
  for (BufferId Id = 0; Id != S.Buffers.size(); ++Id)
    if (isEscapedShared(S, S.Buffers[Id]))
      Escaped.push_back(Id);
  for (const AccessReach &Each : Tracked) {
    const Access &A = S.Accesses[Each.Id];
    if (S.Buffers[A.Buffer].Kind == BufferKind::Loaded)
      for (BufferId Id : Escaped)
        Reach(Id, A);
    else if (S.Buffers[A.Buffer].Memory == Space::Shared)
      Reach(A.Buffer, A);
  }
  for (auto &[Id, Array] : Arrays) {
    Array.Cells = Parameters.BlockCells * sizeof(uint64_t);
    Parameters.BlockCells += cellsOf(Array);
  }
  for (BufferId Id = 0; Id != S.Buffers.size(); ++Id)
    if (const auto Array = Arrays.find(KeyOf(Id)); Array != Arrays.end())
      OfBuffer[Id] = Array->second;
}

uint64_t kernproof::sharedBytes(const Summary &S, const Launch &L) {
  uint64_t Bytes = L.DynamicShared;
  for (const Buffer &B : S.Buffers)
    if (B.Memory == Space::Shared && B.Kind == BufferKind::Static)
      Bytes += B.Size;
  return Bytes;
}

uint64_t kernproof::mostResidentBlocks(const Summary &S, const Launch &L,
                                       const Device &Where) {
  const auto Limit = [&](CUdevice_attribute Which) -> uint64_t {
    return Where.attribute(Which);
  };
  return Limit(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
         std::min(
             {Limit(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
              Limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) /
                  L.Block.volume(),
              Limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) /
                  std::max<uint64_t>(sharedBytes(S, L), 1)});
}

uint64_t ShadowLayout::reserve(uint64_t Count, uint64_t Size) {
  constexpr uint64_t CacheLine = 128;
  return std::exchange(Bytes, (Bytes + Count * Size + CacheLine - 1) /
                                  CacheLine * CacheLine);
}

ShadowLayout::ShadowLayout(const Summary &S, const Launch &L, CellFormat Format,
                           std::span<const AccessReach> Tracked,
                           std::span<const BufferExtent> Places,
                           const AddressRanges &Live, const Device &Where,
                           uint64_t SpareShared)
    : S(S), Tracked(Tracked), Parameters{Format}, OfBuffer(S.Buffers.size()) {
  placeGlobal(Places, Live);
  placeShared(L);
  reserve(1, sizeof State);
  SearchedAt = reserve(Searched.size(), sizeof(ShadowRegion));
  CellsAt = reserve(GlobalCells, sizeof(uint64_t));

  // Twice the blocks that can run at once leaves room for a slow one.
  constexpr uint64_t MinSlots = 1024;
  const uint64_t Slots =
      std::bit_ceil(std::max(MinSlots, 2 * mostResidentBlocks(S, L, Where)));
  const uint64_t SharedCells =
      std::min(Slots, L.Grid.volume()) * Parameters.BlockCells;
  Parameters.SlotMask = Slots - 1;
  Parameters.InSharedAt =
      (L.DynamicShared + WidestAccess - 1) / WidestAccess * WidestAccess;
  const uint64_t Extra = Parameters.InSharedAt - L.DynamicShared +
                         Parameters.BlockCells * sizeof(uint64_t);
  if (SharedCells && Extra <= SpareShared)
    ExtraShared = Extra;
  else if (SharedCells)
    SlotsAt = reserve(SharedCells, sizeof(uint64_t));

  const uint64_t Witnesses =
      std::clamp(std::bit_floor(4 * (GlobalCells + SharedCells)), MinWitnesses,
                 MaxWitnesses);
  State.WitnessMask = Witnesses - 1;
  WitnessesAt = reserve(Witnesses, sizeof(uint64_t));
  if (!S.Releases)
    return;
  const uint64_t Threads = L.Grid.volume() << Format.BlockShift;
  BoardAt = reserve(1, sizeof(Switchboard));
  ThreadsAt = reserve(Threads, sizeof(ThreadLedger));
  WarpsAt = reserve(Threads / WarpLanes, sizeof(GroupLedger));
  BlocksAt = reserve(L.Grid.volume(), sizeof(BlockLedger));
  const uint64_t Receipts =
      std::clamp(std::bit_floor(8 * Threads), MinReceipts, MaxReceipts);
  State.ReceiptMask = Receipts - 1;
  ReceiptsAt = reserve(Receipts, sizeof(uint64_t));
}

ShadowRegion ShadowLayout::at(uint64_t Base, ShadowRegion Global) const {
  Global.Cells += Base + CellsAt;
  return Global;
}

std::vector<char> ShadowLayout::header(uint64_t Base,
                                       const TrackingState &Idle) const {
  TrackingState Placed = State;
  const auto Point = [Base]<typename T>(T *&Member, uint64_t Offset) {
    Member = Offset ? pointerTo<T>(Base + Offset) : nullptr;
  };
  Placed.Stored = Idle.Stored;
  Placed.Log = Idle.Log;
  Placed.Departures = Idle.Departures;
  Point(Placed.Searched, SearchedAt);
  Point(Placed.Witnesses, WitnessesAt);
  Point(Placed.Board, BoardAt);
  Point(Placed.Threads, ThreadsAt);
  Point(Placed.Warps, WarpsAt);
  Point(Placed.Blocks, BlocksAt);
  Point(Placed.Receipts, ReceiptsAt);

  std::vector<char> Header(CellsAt);
  put(Header.data(), 0, Placed);
  for (size_t I = 0; I != Searched.size(); ++I)
    put(Header.data(), SearchedAt + I * sizeof(ShadowRegion),
        at(Base, Searched[I]));
  return Header;
}

void ShadowLayout::writeParameters(uint64_t Base,
                                   std::span<uint64_t> Words) const {
  RaceParameters Placed = Parameters;
  Placed.Slots = SlotsAt ? Base + SlotsAt : 0;
  put(Words.data(), 0, Placed);
  for (BufferId Id = 0; Id != OfBuffer.size(); ++Id)
    put(Words.data(), RaceParameters::regionAt(Id),
        S.Buffers[Id].Memory == Space::Shared ? OfBuffer[Id]
                                              : at(Base, OfBuffer[Id]));
  const std::span Bits = Words.subspan(
      RaceParameters::bitAt(OfBuffer.size(), 0) / sizeof(uint64_t));
  for (const AccessReach &A : Tracked)
    Bits[A.Id / 64] |= uint64_t{1} << A.Id % 64;
}
