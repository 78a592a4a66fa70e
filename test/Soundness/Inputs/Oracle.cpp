// The generated kernels as plain C++, whose arithmetic wraps. Threads run one
// after another, and pointers record what they would touch.

#include "../Program.h"

#include <limits>
#include <stddef.h>

using namespace soundness;

namespace {

struct Abandon {};

struct Dim {
  unsigned x, y, z;
} threadIdx, blockIdx, blockDim, gridDim;

constexpr unsigned MaxSteps = 30'000;
constexpr uint64_t AnySize = ~uint64_t{0};

Trace *Recorded;
Access Next; ///< The line and thread of the next access.
unsigned Steps, Salt;

/// Where a pointer points. Offsets wrap like addresses.
struct Place {
  Buffer In = FixedSize;
  unsigned Object = 0;
  uint64_t Offset = 0;
  uint64_t Size = AnySize;
  bool LeftMember = false;

  void touch(Operation Kind, uint64_t Bytes, unsigned Align) const {
    Next.Kind = Kind;
    Next.In = In;
    Next.Object = Object;
    Next.Offset = Offset;
    Next.Bytes = Bytes;
    Next.Align = Align;
    Next.LeavesObject =
        LeftMember ||
        (Size != AnySize && (Offset > Size || Bytes > Size - Offset));
    if (Bytes)
      Recorded->Accesses.push_back(Next);
  }
};

template <typename T> struct Ref : Place {
  operator T() const {
    touch(Operation::Load, sizeof(T), sizeof(T));
    return T(In == Indices ? indexAt(int64_t(Offset) / 4, Salt) : 0);
  }
  void operator=(T) const { touch(Operation::Store, sizeof(T), sizeof(T)); }
  void operator+=(T) const { *this = T(*this); }
};

template <typename T> struct P : Place {
  P operator+(int64_t Count) const { return P(*this) += Count; }
  P operator-(int64_t Count) const { return *this + -Count; }
  P &operator+=(int64_t Count) {
    Offset += Count * int64_t{sizeof(T)}; // This may overflow too.
    return *this;
  }
  P &operator++() { return *this += 1; }
  Ref<T> operator*() const { return {*this}; }
  Ref<T> operator[](int64_t Index) const { return *(*this + Index); }
  bool operator!=(const P &Other) const { return Offset != Other.Offset; }
  bool operator<(const P &Other) const {
    // An address this far away may have wrapped.
    for (int64_t Distance : {int64_t(Offset), int64_t(Other.Offset)})
      if (Distance > INT64_C(1) << 36 ||
          Distance < -(In < DynamicShared ? INT64_C(1) << 36 : 0))
        throw Abandon();
    Recorded->ComparedBelow |= int64_t(Offset | Other.Offset) < 0;
    return int64_t(Offset) < int64_t(Other.Offset);
  }
};

template <> struct P<P<int>> {
  P<int> operator[](int Index) const { return {{Index ? Loaded1 : Loaded0}}; }
};

using Quad = __int128;
int sum(Quad) { return 0; }

template <typename T, typename U> P<T> cast(P<U> Pointer) { return {Pointer}; }

P<int> object(unsigned Id, uint64_t Count) {
  return {{FixedSize, Id, 0, Count * sizeof(int)}};
}

struct View {
  signed char tag;
  P<int> data, small;
  int rows;
};

const P<int> constants = object(1, 24), variable = object(2, 40);
const P<int> dynamic = {{DynamicShared}};

void atomicAdd(P<int> Pointer, int) { Pointer.touch(Operation::Atomic, 4, 4); }
int __ldg(P<int> Pointer) { return *Pointer; }
void __syncthreads() {
  ++Next.Barriers;
  Next.WarpBarriers = 0;
}
void __syncwarp() { ++Next.WarpBarriers; }
void handOver(bool IsFirst, bool Fenced) {
  Next.IsAfterHandOver = true;
  if (IsFirst)
    Recorded->HandOvers.push_back({Next.Barriers, Fenced});
}

Ref<int> field(P<int> Records, int64_t I, int64_t J) {
  Ref<int> Cell = Records[I * 4 + J];
  Cell.LeftMember = uint64_t(J) * 4 >= 12;
  return Cell;
}

void require(bool Defined) {
  if (!Defined)
    throw Abandon();
}

template <typename T> T divisor(T A, T B) {
  require(B != 0 && !(std::numeric_limits<T>::is_signed &&
                      A == std::numeric_limits<T>::min() && B == T(-1)));
  return B;
}

template <typename T> unsigned amount(uint64_t By) {
  require(By < 8 * sizeof(T));
  return By;
}

#define DEVICE inline
#define OUT_OF_LINE
#define KERNEL void
#define AT Next.Line = __LINE__;
#define STEP require(++Steps < MaxSteps);
#define REF(T) Ref<T>
#define SHARED(NAME, SIZE) P<int> NAME = object(__LINE__, SIZE)
#define SHARED_2D(NAME, ROWS, COLUMNS) SHARED(NAME, ROWS *COLUMNS)
#define LOCAL(NAME, SIZE) SHARED(NAME, SIZE)
#define CELL(NAME, COLUMNS, I, J) NAME[int64_t(I) * COLUMNS + int64_t(J)]
#define FIELD(POINTER, I, J) field(POINTER, I, J)
#define FILL(POINTER, BYTES) (POINTER).touch(Operation::Store, BYTES, 4)
#define VIA_INTEGER(POINTER, I) (POINTER + int64_t(I))
#define DIV(A, B) ((A) / divisor<decltype((A) / (B))>(A, B))
#define REM(A, B) ((A) % divisor<decltype((A) % (B))>(A, B))
#define SHL(A, B) ((A) << amount<decltype(+(A))>(B))
#define SHR(A, B) ((A) >> amount<decltype(+(A))>(B))
#define LANE int(Next.Thread % 32)
#define ASSUME(CONDITION) require(CONDITION)
#define HAND_OVER(FIRST, FENCED) handOver(FIRST, FENCED);
#define KEEP(VALUE) (void)(VALUE)
#define RETURN return;

#include "kernels.inc"

Dim split(unsigned Linear, Dim Of) {
  return {Linear % Of.x, Linear / Of.x % Of.y, Linear / Of.x / Of.y};
}

} // namespace

// What -fsanitize=signed-integer-overflow calls.
#define ON_OVERFLOW(OPERATION)                                                 \
  extern "C" void __ubsan_handle_##OPERATION##_overflow_minimal() {            \
    Recorded->Overflowed = true;                                               \
  }
ON_OVERFLOW(add)
ON_OVERFLOW(sub)
ON_OVERFLOW(mul)
ON_OVERFLOW(negate)
ON_OVERFLOW(divrem)

bool enumerate(unsigned Kernel, const Arguments &A, Trace &Out) {
  Out.Accesses.clear();
  Out.HandOvers.clear();
  Out.Overflowed = Out.ComparedBelow = false;
  Recorded = &Out;
  Steps = 0;
  Salt = A.Salt;
  gridDim = {A.Grid[0], A.Grid[1], A.Grid[2]};
  blockDim = {A.Block[0], A.Block[1], A.Block[2]};
  View V = {static_cast<signed char>(A.C), {{Viewed}}, object(3, 4), A.Rows};
  try {
    for (unsigned B = 0; B != gridDim.x * gridDim.y * gridDim.z; ++B) {
      for (unsigned T = 0; T != blockDim.x * blockDim.y * blockDim.z; ++T) {
        blockIdx = split(B, gridDim);
        threadIdx = split(T, blockDim);
        Next = {.Block = B, .Thread = T};
        Kernels[Kernel]({{First}}, {{Second}}, {{Indices}}, {}, V, A.N, A.M,
                        A.U, A.W, A.S, A.C);
      }
    }
  } catch (Abandon) {
    return false;
  }
  return true;
}
