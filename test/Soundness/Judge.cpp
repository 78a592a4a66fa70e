//===- Judge.cpp - Compares verdicts with the oracle ----------------------===//
//
// soundness-judge LIBRARY SEED LAUNCHES
//
// Makes at least LAUNCHES launches of each kernel where it can, and prints one
// line for each wrong verdict and a tally for each kernel. A verdict is wrong
// if
//  - the oracle saw a fault, and no error was reported,
//  - an error was reported, and the oracle saw no fault or none on that line,
//  - the kernel that ran touched memory that it was not given, or
//  - it went on looping after the oracle had ended.
//
//===----------------------------------------------------------------------===//

#include "Launches.h"

#include "kernproof/Runtime/Faults.h"
#include "kernproof/Runtime/Findings.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <set>
#include <tuple>
#include <utility>

using namespace soundness;

namespace {

/// The allocations of one Layout.
class Memory {
public:
  Memory(const Program &P, const Layout &L, unsigned Salt) : P(P) {
    for (int B = 0; B != DynamicShared; ++B) {
      auto [Begin, End] = L.Extents[B];
      Starts[B] = P.Allocate(End - Begin);
      Pointers[B] = Starts[B] - Begin;
      Bounds.Begin[B] = Starts[B];
      Bounds.End[B] = Pointers[B] + End;
    }
    if (L.Aliased)
      Pointers[Second] = Pointers[First] + L.Distance;
    auto [Begin, End] = L.Extents[Indices];
    for (int64_t I = Begin / 4; I < End / 4; ++I)
      reinterpret_cast<int *>(Pointers[Indices])[I] = indexAt(I, Salt);
  }
  Memory(const Memory &) = delete;
  ~Memory() { std::ranges::for_each(Starts, P.Release); }

  std::array<char *, BufferCount> Pointers{};
  Watch Bounds{};

private:
  const Program &P;
  std::array<char *, DynamicShared> Starts{};
};

/// What the runtime has reported since it was last asked.
class NewErrors {
public:
  /// Returns whether there were any, and lists the findings that are first
  /// seen.
  bool take(std::vector<kernproof::Finding> &Fresh) {
    kernproof::takeFaults();
    kernproof::reportFaults();
    uint64_t Before = std::exchange(Total, 0);
    for (kernproof::Finding &F : kernproof::findingsSoFar().Findings) {
      if (F.Level != kernproof::Severity::Error)
        continue;
      Total += F.Count;
      if (Seen.emplace(F.Loc.Line, F.Loc.Column, F.Kind).second)
        Fresh.push_back(std::move(F));
    }
    return Total != Before;
  }

private:
  uint64_t Total = 0;
  std::set<std::tuple<unsigned, unsigned, kernproof::FindingKind>> Seen;
};

class KernelJudge {
public:
  KernelJudge(const Program &P, unsigned Kernel, uint64_t Seed,
              NewErrors &Errors)
      : P(P), Kernel(Kernel), Source(Seed), Errors(Errors) {}

  void run(unsigned Wanted) {
    for (unsigned Try = 0; Try != 4 * Wanted && Launches < Wanted && !Wrong;
         ++Try) {
      Arguments A = Source.arguments();
      if (!P.Enumerate(Kernel, A, Expected))
        continue;
      if (Source.below(40) == 0) {
        drift(A);
        continue;
      }
      for (const Layout &L : Source.boundaries(Expected.Accesses))
        judge(A, L, Memory(P, L, A.Salt));
    }
    std::printf("tally k%u %u %u %u\n", Kernel, Launches, Correct, Proved);
  }

private:
  /// Keeps the buffers while a value creeps towards their ends, so that the
  /// decider comes to rely on what it remembers.
  void drift(Arguments A) {
    unsigned Which = Source.below(16), Faulty = 0;
    std::vector<Arguments> Steps(48, A);
    for (size_t I = 1; I != Steps.size(); ++I)
      Source.drift(Steps[I] = Steps[I - 1], Which);
    if (!P.Enumerate(Kernel, Steps[20 + Source.below(20)], Expected))
      return;
    std::vector<Access> Late = Expected.Accesses;
    P.Enumerate(Kernel, A, Expected);
    Late.insert(Late.end(), Expected.Accesses.begin(), Expected.Accesses.end());
    Layout L = Source.fit(Late, 0);
    Memory M(P, L, A.Salt);
    for (size_t I = 0; I != Steps.size() && Faulty < 4; ++I)
      if (P.Enumerate(Kernel, Steps[I], Expected))
        Faulty += judge(Steps[I], L, M);
  }

  /// Returns whether the launch is faulty.
  bool judge(const Arguments &A, const Layout &L, const Memory &M) {
    std::set<unsigned> FaultyLines;
    for (const Access &Each : Expected.Accesses)
      if (L.refuses(Each))
        FaultyLines.insert(Each.Line);
    bool Faulty = !FaultyLines.empty();
    auto Complain = [&](const std::string &What) {
      if (!std::exchange(Wrong, true))
        std::printf("wrong k%u %s: %s\n", Kernel, What.c_str(),
                    describe(A, L).c_str());
    };

    Watch Seen = M.Bounds;
    Seen.StepsLeft = 1 << 24;
    // The last of these lines tells which launch hung or crashed.
    std::fprintf(stderr, "launch k%u %s\n", Kernel, describe(A, L).c_str());
    alarm(60);
    if (!P.Launch(Kernel, A, M.Pointers, L.Extents[DynamicShared].End, Seen)) {
      Complain("the kernel failed");
      std::fflush(stdout);
      _exit(1);
    }
    std::vector<kernproof::Finding> Fresh;
    bool Reported = Errors.take(Fresh);
    auto IsOnFaultyLine = [&](const kernproof::Finding &F) {
      return FaultyLines.contains(F.Loc.Line) ||
             std::ranges::any_of(F.Notes, [&](const auto &Note) {
               return FaultyLines.contains(Note.Loc.Line);
             });
    };

    // Checks guard the accesses that optimised code makes. After an overflow
    // those may not be the oracle's, but a proof has to rule that out.
    bool Wrapped = Expected.Overflowed ||
                   (Expected.ComparedBelow &&
                    std::count(M.Pointers.begin(),
                               M.Pointers.begin() + DynamicShared, nullptr));
    bool Comparable = !Wrapped || Seen.OriginalRan;
    // A refused load changes what follows it, which the oracle does not model.
    bool Diverged = refusesIndex(L);
    if (Diverged && Seen.StepsLeft == 0 && !Seen.Faulted)
      return Faulty;
    if (Seen.Faulted)
      Complain(Seen.OriginalRan ? "proved, but the optimised original faults"
                                : "a variant made a faulty access");
    else if (Comparable && Faulty && !Reported)
      Complain((Seen.OriginalRan ? "proved, but faults on line "
                                 : "checks missed line ") +
               std::to_string(*FaultyLines.begin()));
    else if (Comparable && Reported && !Faulty)
      Complain("a correct launch was reported");
    else if (!Wrapped && Seen.StepsLeft == 0)
      Complain("the kernel did not end");
    else if (Comparable && !std::ranges::all_of(Fresh, IsOnFaultyLine) &&
             !Diverged)
      Complain("reported on a line that has no fault");

    ++Launches;
    bool IsCorrect = !Faulty && !Expected.Overflowed;
    Correct += IsCorrect;
    Proved += IsCorrect && Seen.OriginalRan;
    return Faulty;
  }

  bool refusesIndex(const Layout &L) const {
    return std::ranges::any_of(Expected.Accesses, [&](const Access &A) {
      return A.In == Indices && L.refuses(A);
    });
  }

  const Program &P;
  unsigned Kernel;
  LaunchSource Source;
  NewErrors &Errors;
  Trace Expected;
  unsigned Launches = 0, Correct = 0, Proved = 0;
  bool Wrong = false;
};

} // namespace

int main(int, char **Arguments) {
  const Program &P = loadProgram(Arguments[1]);
  NewErrors Errors;
  for (unsigned Kernel = 0; Kernel != P.Kernels; ++Kernel)
    KernelJudge(P, Kernel, std::stoull(Arguments[2]) << 16 | Kernel, Errors)
        .run(std::stoul(Arguments[3]));
  // The runtime's exit handler would take the faults for a failure.
  _exit(0);
}
