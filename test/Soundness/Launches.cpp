//===- Launches.cpp - Arguments and sizes to try --------------------------===//

#include "Launches.h"

#include <dlfcn.h>

#include <algorithm>
#include <sstream>

using namespace soundness;

/// No buffer reaches further from its pointer, in bytes.
static constexpr int64_t Reach = 1 << 18, SharedReach = 1 << 15;
static constexpr int64_t Element = sizeof(int);

Extent Layout::of(Buffer B) const {
  if (B != Second || !Aliased)
    return Extents[B];
  return {Extents[First].Begin - Distance, Extents[First].End - Distance};
}

bool Layout::refuses(const Access &A) const {
  if (A.LeavesObject)
    return true;
  Extent E = A.In == FixedSize ? Extent{0, INT64_MAX} : of(A.In);
  return A.Offset < E.Begin || A.Offset > E.End ||
         A.Bytes > static_cast<uint64_t>(E.End - A.Offset) ||
         (A.Offset - E.Begin) % A.Align != 0;
}

int64_t LaunchSource::scalar(const Arguments &A) {
  constexpr int64_t Limits[] = {0,
                                128,
                                256,
                                1 << 15,
                                1 << 16,
                                1 << 30,
                                int64_t{1} << 31,
                                int64_t{1} << 32,
                                INT64_MAX};
  auto Near = [&](uint64_t Middle, int Spread) -> int64_t {
    return Middle + below(2 * Spread + 1) - Spread;
  };
  switch (below(12)) {
  case 0:
    return Near(Limits[below(std::size(Limits))], 3);
  case 1:
    return Near(Limits[below(std::size(Limits))], 40);
  case 2:
    return Near(uint64_t{A.Grid[0]} * A.Block[0], 2);
  case 3:
  case 4:
    return int64_t{1} << below(7);
  case 5:
  case 6:
  case 7:
    return 1 + below(8);
  default:
    return below(70);
  }
}

Arguments LaunchSource::arguments() {
  constexpr unsigned Widths[] = {1, 2, 3, 4, 7, 8, 16, 31, 32, 33, 64};
  auto Rarely = [&] {
    return static_cast<unsigned>(below(4) ? 1 : 2 + below(2));
  };
  Arguments A = {
      {static_cast<unsigned>(1 + below(4)), Rarely(), 1},
      {Widths[below(std::size(Widths))], Rarely(), below(4) ? 1 : Rarely()}};
  A.N = scalar(A);
  A.M = scalar(A);
  A.U = scalar(A);
  A.W = scalar(A);
  A.S = scalar(A);
  A.C = scalar(A);
  A.Rows = scalar(A);
  A.Salt = below(1000);
  return A;
}

void LaunchSource::drift(Arguments &A, unsigned Which) {
  unsigned By = (Which & 8 ? -1 : 1) * (1 + below(2));
  switch (Which % 8) {
  case 0:
  case 1:
    A.N = static_cast<int>(A.N + By);
    break;
  case 2:
    A.M = static_cast<int>(A.M + By);
    break;
  case 3:
    A.U += By;
    break;
  case 4:
    A.S = static_cast<short>(A.S + By);
    break;
  case 5:
    A.Rows = static_cast<int>(A.Rows + By);
    break;
  case 6:
    A.Block[0] = std::clamp(static_cast<int>(A.Block[0] + By), 1, 100);
    break;
  default:
    A.Grid[0] = std::clamp(static_cast<int>(A.Grid[0] + By), 1, 40);
  }
}

Layout LaunchSource::fit(std::span<const Access> Trace, int64_t Spare) {
  Layout L;
  for (const Access &A : Trace) {
    int64_t Most = A.In == DynamicShared ? SharedReach : Reach;
    if (A.In == FixedSize || A.Offset < -Most || A.Offset > Most ||
        A.Bytes > SharedReach / 8)
      continue;
    Extent &E = L.Extents[A.In];
    // A pointer stays aligned for its own type, and mostly for any.
    E.Begin =
        std::min(E.Begin, A.Offset & -std::max<int64_t>(A.Align, Element));
    E.End = std::max<int64_t>(E.End, A.Offset + A.Bytes);
  }
  for (Extent &E : L.Extents)
    E = {E.Begin - Spare, E.End + Spare};
  L.Extents[DynamicShared].Begin = 0;
  return L;
}

std::vector<Layout> LaunchSource::boundaries(std::span<const Access> Trace) {
  Layout Roomy = fit(Trace, 8192), Exact = fit(Trace, 0);
  Buffer Cut = Trace.empty() ? FixedSize : Trace[below(Trace.size())].In;
  if (Cut == FixedSize)
    return {Roomy, Exact};
  if (Cut <= Second && below(6) == 0) {
    Roomy.Aliased = true;
    Roomy.Distance = 16 * static_cast<int64_t>(below(4));
    Extent &A = Exact.Extents[First], &B = Exact.Extents[Second];
    A = {std::min(A.Begin, B.Begin + Roomy.Distance),
         std::max(A.End, B.End + Roomy.Distance)};
    Cut = First;
  }

  Extent Fits = Exact.Extents[Cut], Wide = Roomy.Extents[Cut];
  int64_t Short = below(4) ? Element : 1;
  std::vector<Extent> Extents = {Fits};
  // The pointer itself must stay within its buffer.
  if (Fits.End - Short >= Roomy.Distance)
    Extents.push_back({below(2) ? Fits.Begin : Wide.Begin, Fits.End - Short});
  if (Fits.Begin < 0)
    Extents.push_back({Fits.Begin + Element, std::max(Fits.End, Wide.End)});
  if (!Roomy.Aliased)
    Extents.push_back(Wide);
  std::ranges::shuffle(Extents, Random);

  std::vector<Layout> Layouts(Extents.size(), Roomy);
  for (size_t I = 0; I != Extents.size(); ++I)
    Layouts[I].Extents[Cut] = Extents[I];
  return Layouts;
}

std::string soundness::describe(const Arguments &A, const Layout &L) {
  constexpr const char *Names[] = {"a",        "b",        "idx",    "v.data",
                                   "table[0]", "table[1]", "dynamic"};
  std::ostringstream Out;
  Out << "<<<(" << A.Grid[0] << ',' << A.Grid[1] << ',' << A.Grid[2] << "), ("
      << A.Block[0] << ',' << A.Block[1] << ',' << A.Block[2]
      << ")>>> n=" << A.N << " m=" << A.M << " u=" << A.U << " w=" << A.W
      << " s=" << A.S << " c=" << +A.C << " v.rows=" << A.Rows
      << " salt=" << A.Salt << "; bytes of";
  for (int B = 0; B != BufferCount; ++B)
    Out << ' ' << Names[B] << " [" << L.of(Buffer(B)).Begin << ','
        << L.of(Buffer(B)).End << ')';
  return Out.str() + (L.Aliased ? "; b aliases a" : "");
}

const Program &soundness::loadProgram(const char *Path) {
  void *Library = dlopen(Path, RTLD_NOW);
  if (!Library) {
    std::fprintf(stderr, "%s\n", dlerror());
    std::exit(2);
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  return *reinterpret_cast<const Program *(*)()>(
      dlsym(Library, "getProgram"))();
}
