// One program holds many scenarios, because a CUDA compile is slow. With a
// scenario's name it runs that one. Without, it runs each in a process of its
// own and prints "== NAME", what the process wrote, and its exit status.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

struct Scenario {
  const char *Name, *Options;
  void (*Run)();
};
static Scenario Scenarios[64];
static int ScenarioCount;

// Options go into KERNPROOF_OPTIONS.
#define SCENARIO(Name, ...)                                                    \
  static void run_##Name();                                                    \
  static Scenario &entry_##Name =                                              \
      Scenarios[ScenarioCount++] = {#Name, "" __VA_ARGS__, run_##Name};        \
  static void run_##Name()

#define EXPECT(Condition)                                                      \
  ((Condition)                                                                 \
       ? (void)0                                                               \
       : (printf("line %d: expected %s\n", __LINE__, #Condition), exit(99)))
#define OK(Call) EXPECT((Call) == cudaSuccess)

#define DRIVER(Name)                                                           \
  [] {                                                                         \
    void *found;                                                               \
    OK(cudaGetDriverEntryPointByVersion(#Name, &found, 12050, 0));             \
    return (decltype(&Name))found;                                             \
  }()

// A function as code that was built without Kernproof calls it.
#define UNPATCHED(Name, ...)                                                   \
  ((cudaError_t (*)(__VA_ARGS__))dlsym(RTLD_DEFAULT, #Name))

// A macro, so that reports name the scenario's line.
#define ZEROED(Type, Name, Count)                                              \
  Type *Name;                                                                  \
  OK(cudaMalloc(&Name, (Count) * sizeof(Type)));                               \
  OK(cudaMemset(Name, 0, (Count) * sizeof(Type)))

template <typename T> T fetch(const T *Pointer) {
  T Value;
  OK(cudaMemcpy(&Value, Pointer, sizeof Value, cudaMemcpyDeviceToHost));
  return Value;
}

inline cudaStream_t newStream(unsigned Flags = cudaStreamNonBlocking) {
  cudaStream_t Stream;
  OK(cudaStreamCreateWithFlags(&Stream, Flags));
  return Stream;
}

static FILE *start(const char *Program, const Scenario &S) {
  setenv("PROGRAM", Program, 1);
  setenv("SCENARIO", S.Name, 1);
  setenv("KERNPROOF_OPTIONS", S.Options, 1);
  return popen("exec \"$PROGRAM\" $SCENARIO 2>&1", "r");
}

static bool isAlone(int Index) {
  return strncmp(Scenarios[Index].Name, "alone_", 6) == 0;
}

int main(int Count, char **Arguments) {
  if (Count > 1) {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    for (int I = 0; I < ScenarioCount; ++I)
      if (strcmp(Scenarios[I].Name, Arguments[1]) == 0)
        return Scenarios[I].Run(), 0;
    return 98;
  }
  // CUDA is slow to start on a GPU, so several start at once.
  const int Ahead = sysconf(_SC_NPROCESSORS_ONLN) / 4 + 1;
  FILE *Output[64];
  for (int I = 0, Started = 0; I < ScenarioCount; ++I) {
    // One that is called alone_... runs beside no other.
    for (; Started < std::min(I + Ahead, ScenarioCount) &&
           (Started == I || (!isAlone(Started) && !isAlone(I)));
         ++Started)
      Output[Started] = start(Arguments[0], Scenarios[Started]);
    printf("== %s\n", Scenarios[I].Name);
    for (int C; (C = fgetc(Output[I])) != EOF;)
      putchar(C);
    int Status = pclose(Output[I]);
    printf(WIFEXITED(Status) ? "status %d\n" : "signal %d\n",
           WIFEXITED(Status) ? WEXITSTATUS(Status) : WTERMSIG(Status));
    fflush(stdout);
  }
}
