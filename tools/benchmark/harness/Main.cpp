//===- Main.cpp - Runs benchmark programs ---------------------------------===//
//
// usage: benchmark REPEATS TIMER ITEM...
//
// TIMER is the kernel timer's library, or "-". An item is PROGRAM/small,
// PROGRAM/large or "overheads", and prints one line of JSON. With no repeats,
// each program does its work once, untimed.
//
//===----------------------------------------------------------------------===//

#include "Benchmark.h"
#include "KernelTimer.h"

#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

[[noreturn]] static void fail(const std::string &Message) {
  std::fprintf(stderr, "benchmark: %s\n", Message.c_str());
  std::exit(2);
}

void check(cudaError_t Status) {
  if (Status != cudaSuccess)
    fail(cudaGetErrorString(Status));
}

static auto &programs() {
  static std::map<std::string, void (*)(Trial &)> Programs;
  return Programs;
}

bool registerProgram(const char *Name, void (*Body)(Trial &)) {
  return programs().emplace(Name, Body).second;
}

std::vector<float> Trial::randomFloats(size_t Count) {
  std::vector<float> Values(Count);
  for (float &Value : Values)
    Value = random(2001) * 1e-3f - 1;
  return Values;
}

std::vector<int> Trial::randomInts(size_t Count, int Limit) {
  std::vector<int> Values(Count);
  for (int &Value : Values)
    Value = random(Limit);
  return Values;
}

namespace {

using KernelTimer = decltype(&timeKernels);

/// Keeps the best repeat, since noise only ever adds time.
class TimedTrial final : public Trial {
public:
  TimedTrial(bool Large, int Repeats, KernelTimer Timer)
      : Repeats(Repeats), Timer(Timer) {
    IsLarge = Large;
  }

  void measure(const std::function<void()> &Work) override {
    auto Finish = [&] {
      Work();
      check(cudaGetLastError());
      check(cudaDeviceSynchronize());
    };
    Finish(); // Loads the code.
    for (int I = 0; I < Repeats; ++I) {
      auto Start = std::chrono::steady_clock::now();
      Finish();
      std::chrono::duration<double, std::micro> Took =
          std::chrono::steady_clock::now() - Start;
      Elapsed = std::min(Elapsed, Took.count());
    }
    for (int I = 0; Timer && I < Repeats; ++I) {
      KernelTimes Times;
      Timer(Finish, Times);
      for (const auto &[Name, Time] : Times) {
        KernelTime &Best = Kernels.emplace(Name, Time).first->second;
        if (Time.Microseconds < Best.Microseconds)
          Best = Time;
      }
    }
  }

  void print(const std::string &Item) const {
    std::printf(
        R"({"item": "%s", "correct": %s, "elapsed": %.3f, "kernels": {)",
        Item.c_str(), Right && !Wrong ? "true" : "false", Elapsed);
    const char *Separator = "";
    for (const auto &[Name, Time] : Kernels) {
      std::printf(R"(%s"%s": [%ld, %.3f])", Separator, Name.c_str(),
                  Time.Launches, Time.Microseconds);
      Separator = ", ";
    }
    std::puts("}}");
  }

private:
  int Repeats;
  KernelTimer Timer;
  double Elapsed = INFINITY;
  KernelTimes Kernels;
};

} // namespace

static KernelTimer loadTimer(const std::string &Path) {
  if (Path == "-")
    return nullptr;
  void *Library = dlopen(Path.c_str(), RTLD_NOW);
  if (!Library)
    fail(dlerror());
  return reinterpret_cast<KernelTimer>(dlsym(Library, "timeKernels"));
}

int main(int Argc, char **Argv) {
  int Repeats = Argc > 3 ? std::strtol(Argv[1], nullptr, 10) : -1;
  if (Repeats < 0)
    fail("usage: benchmark REPEATS TIMER ITEM...");
  KernelTimer Timer = loadTimer(Argv[2]);
  // What was measured must survive a time-out.
  std::setvbuf(stdout, nullptr, _IOLBF, 1 << 20);

  for (const std::string &Item :
       std::vector<std::string>(Argv + 3, Argv + Argc)) {
    if (Item == "overheads") {
      measureOverheads();
      continue;
    }
    auto Program = programs().find(Item.substr(0, Item.find('/')));
    if (Program == programs().end())
      fail("no such program: " + Item);
    TimedTrial Timed(Item.ends_with("/large"), Repeats, Timer);
    Program->second(Timed);
    Timed.print(Item);
  }
}
