//===- VerdictTest.cpp - Verdicts against running every thread ------------===//

#include "RandomKernel.h"
#include "kernproof/Check/KernelCheck.h"
#include "kernproof/Check/Witness.h"

#include <algorithm>
#include <cstdlib>
#include <gtest/gtest.h>

using namespace kernproof;

namespace {

constexpr int64_t Threads = 4, Blocks = 2, LargestSize = 12;

/// KERNPROOF_SEEDS asks for a longer run.
uint32_t seeds() {
  const char *Given = std::getenv("KERNPROOF_SEEDS");
  return Given ? std::strtoul(Given, nullptr, 10) : 400;
}

/// `kernel<<<2, 4>>>(allocate(n + 4), n)`, for each n from 1 to LargestSize.
LaunchSite siteWithOpenSize() {
  LaunchSite Site;
  const auto Add = [&](Op Kind, uint8_t Width, ExprId A, ExprId B = NoId) {
    Site.Values.Exprs.push_back({Kind, Width, false, false, A, B});
    return static_cast<ExprId>(Site.Values.Exprs.size() - 1);
  };
  const ExprId N = Site.addInput("n", 32, InputKind::Free);
  const ExprId One = Site.addConstant(1, 32);
  Site.Grid = {Site.addConstant(Blocks, 32), One, One};
  Site.Block = {Site.addConstant(Threads, 32), One, One};
  Site.DynamicShared = Site.addConstant(0, 32);
  Site.Scalars = {N};
  Site.Conditions = {Add(Op::SLE, 1, One, N),
                     Add(Op::SLE, 1, N, Site.addConstant(LargestSize, 32))};
  Site.Buffers = {{Target::Device, Site.addConstant(1, 64),
                   Site.addConstant(0, 64),
                   Add(Op::SExt, 64, Add(Op::Add, 32, N, Site.Block[0]))}};
  return Site;
}

TEST(Verdict, ProofsAndErrorsAreRight) {
  std::vector<RandomKernel> Kernels;
  std::vector<CheckedKernel> Checked;
  for (uint32_t Seed = 0; Seed != seeds(); ++Seed)
    Kernels.emplace_back(Seed);
  for (const RandomKernel &K : Kernels)
    Checked.push_back({&K.S, {{siteWithOpenSize()}}});
  const std::vector<Report> Reports = checkKernels(Checked, CheckMemory);

  unsigned Correct = 0, Proved = 0, Faulty = 0, Found = 0;
  for (uint32_t Seed = 0; Seed != seeds(); ++Seed) {
    int64_t FaultySizes = 0;
    bool Finished = true;
    for (int64_t N = 1; N <= LargestSize; ++N) {
      bool Faults = false;
      for (int64_t Id = 0; Id != Threads * Blocks; ++Id) {
        const auto Offsets = Kernels[Seed].run(N, Id % Threads, Id / Threads);
        Finished &= Offsets.has_value();
        for (int64_t Offset : Offsets.value_or(std::vector<int64_t>()))
          Faults |= Offset < 0 || Offset >= N + Threads;
      }
      FaultySizes += Faults;
    }

    const Verdict Bounds = Reports[Seed].Accesses.at(0).Bounds;
    const bool Reported =
        std::ranges::any_of(Reports[Seed].Findings, [](const Finding &F) {
          return F.Kind != FindingKind::Uncoalesced;
        });
    EXPECT_FALSE(Bounds == Verdict::Proved && FaultySizes != 0) << Seed;
    if (!Finished)
      continue;
    EXPECT_FALSE(Bounds == Verdict::Violated && FaultySizes != LargestSize)
        << Seed;
    EXPECT_FALSE(Reported && FaultySizes == 0) << Seed;
    ++(FaultySizes ? Faulty : Correct);
    Proved += Bounds == Verdict::Proved;
    Found += Reported;
  }
  std::printf("proved %u of %u, found %u of %u\n", Proved, Correct, Found,
              Faulty);
  EXPECT_GT(Proved, Correct / 2);
  EXPECT_GT(Found, Faulty / 2);
}

TEST(Replay, JumpsFindTheFirstFault) {
  unsigned Faults = 0;
  for (uint32_t Seed = 0; Seed != 10 * seeds(); ++Seed) {
    const RandomKernel K(Seed);
    const int64_t N = 1 + Seed % 40;
    const auto Offsets = K.run(N, 3, 1);
    if (!Offsets)
      continue;
    const auto Wanted = std::ranges::find_if(
        *Offsets, [](int64_t Offset) { return Offset < 0 || Offset >= 20; });

    const Launch L = {{Blocks}, {Threads}, 0, {N}, {{0, 0, 20}}};
    Replay Thread(K.S, L);
    Thread.setThread({{3, 0, 0}, {1, 0, 0}});
    const std::optional<Violation> V = firstViolation(Thread, 0);
    ASSERT_EQ(V.has_value(), Wanted != Offsets->end()) << Seed;
    if (V) {
      EXPECT_EQ(V->Offset, *Wanted) << Seed;
      ++Faults;
    }
  }
  EXPECT_GT(Faults, seeds() / 4);
}

} // namespace
