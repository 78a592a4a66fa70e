// Seeded programs in which threads pass news on by fences, flags and barriers.
// An oracle follows what each thread knows. It leaves out the reads that would
// race or, given a seed, keeps one of those and no other.
//
// RUN: %{build-cuda} --kernproof-checks=race -O1 %s -o %t
// RUN: env KERNPROOF_OPTIONS=summary=1 %t 2>&1 | FileCheck %s --check-prefix=CORRECT
// CORRECT: kernproof: no errors; {{.*}} 300 launches
//
// Each race is reported, or its access is unchecked.
// RUN: sh -c 'for seed in $(seq 40); do KERNPROOF_OPTIONS=summary=1 "$0" $seed; done; true' %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=RACY
// RACY-COUNT-40: kernproof: {{1 error|no errors.* [1-9] unchecked; 1 launch}}

#include <bitset>
#include <random>
#include <vector>

enum Kind { Write, Read, Fence, Set, Await, Barrier, WarpBarrier, PairBarrier, Kinds };
struct Step {
  Kind kind;
  int actor, place;
};

constexpr int Blocks = 3, Actors = 3 * Blocks, MaxSteps = 256;

// Each block has two actors in one warp and one in another.
__global__ void perform(const Step *steps, int count, int *data, volatile int *flags) {
  const int role = threadIdx.x < 2 ? threadIdx.x : threadIdx.x == 32 ? 2 : -1;
  int sum = 0;
  for (int i = 0; i < count; ++i) {
    const Step step = steps[i];
    if (step.actor / 3 != blockIdx.x)
      continue;
    if (step.kind == Barrier)
      __syncthreads();
    if (step.kind == WarpBarrier)
      __syncwarp();
    if (step.kind == PairBarrier && threadIdx.x < 2)
      __syncwarp(0b11);
    if (step.actor % 3 != role)
      continue;
    if (step.kind == Write)
      data[step.place] = i + 1;
    if (step.kind == Read)
      sum += data[step.place];
    if (step.kind == Fence)
      __threadfence();
    if (step.kind == Set)
      flags[step.place] = 1;
    while (step.kind == Await && flags[step.place] == 0) {
    }
  }
  data[MaxSteps + blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

/// Each element is written once and read at most once. A flag is awaited only
/// after the step that sets it, so nothing waits for ever.
static std::vector<Step> generate(std::mt19937 &random, int maxFlags, bool racy) {
  using Writes = std::bitset<MaxSteps>;
  Writes knows[Actors], released[Actors], unread;
  std::vector<Writes> carried;
  std::vector<Step> steps;
  int written = 0;
  bool hasRead = false;
  while (steps.size() < 150) {
    const int actor = random() % Actors;
    const Kind kind = Kind(random() % Kinds);
    int place = 0;
    if (kind == Write) {
      place = written++;
      knows[actor][place] = unread[place] = true;
    } else if (kind == Read) {
      place = random() % (written + 1);
      if (!unread[place] || knows[actor][place] == racy || (racy && (hasRead || steps.size() < 100)))
        continue;
      hasRead = true;
      unread[place] = false;
    } else if (kind == Fence) {
      released[actor] |= knows[actor];
    } else if (kind == Set) {
      if (place = carried.size(); place == maxFlags)
        continue;
      carried.push_back(released[actor]);
    } else if (kind == Await) {
      if (carried.empty())
        continue;
      place = random() % carried.size();
      knows[actor] |= carried[place];
      released[actor] |= carried[place];
    } else {
      for (Writes *of : {knows + actor / 3 * 3, released + actor / 3 * 3}) {
        of[0] = of[1] = of[0] | of[1];
        if (kind == Barrier)
          of[0] = of[1] = of[2] = of[0] | of[2];
      }
    }
    steps.push_back({kind, actor, place});
  }
  return hasRead ? steps : generate(random, maxFlags, racy);
}

int main(int argc, char **argv) {
  Step *onDevice;
  int *data, *flags;
  cudaMalloc(&onDevice, MaxSteps * sizeof(Step));
  cudaMalloc(&data, (MaxSteps + Blocks * 64) * sizeof(int));
  cudaMalloc(&flags, MaxSteps * sizeof(int));
  const bool racy = argc > 1;
  std::mt19937 random(racy ? atoi(argv[1]) : 0);
  for (int round = 0; round < (racy ? 1 : 300); ++round) {
    const std::vector<Step> steps = generate(random, 1 + random() % 40, racy);
    cudaMemcpy(onDevice, steps.data(), steps.size() * sizeof(Step), cudaMemcpyHostToDevice);
    cudaMemset(flags, 0, MaxSteps * sizeof(int));
    int count = steps.size();
    void *arguments[] = {&onDevice, &count, &data, &flags};
    cudaLaunchCooperativeKernel((void *)perform, Blocks, 64, arguments);
  }
  return cudaDeviceSynchronize();
}
