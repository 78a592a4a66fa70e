//===- KernelTimer.cpp - Kernel durations from CUPTI ----------------------===//

#include "KernelTimer.h"

#include <cupti.h>

#include <cstdio>
#include <cstdlib>

static KernelTimes *Collected;

static void check(CUptiResult Result) {
  if (Result == CUPTI_SUCCESS)
    return;
  const char *Message = "unknown error";
  cuptiGetResultString(Result, &Message);
  std::fprintf(stderr, "CUPTI: %s\n", Message);
  std::exit(2);
}

static void provideBuffer(uint8_t **Buffer, size_t *Size, size_t *MaxRecords) {
  *Size = 1 << 20;
  *Buffer = new uint8_t[*Size];
  *MaxRecords = 0;
}

static void readBuffer(CUcontext, uint32_t, uint8_t *Buffer, size_t,
                       size_t Used) {
  CUpti_Activity *Record = nullptr;
  while (cuptiActivityGetNextRecord(Buffer, Used, &Record) == CUPTI_SUCCESS) {
    // Later versions of the record only add fields.
    const auto *Kernel = reinterpret_cast<CUpti_ActivityKernel9 *>(Record);
    KernelTime &Time = (*Collected)[Kernel->name];
    ++Time.Launches;
    Time.Microseconds += (Kernel->end - Kernel->start) / 1e3;
  }
  delete[] Buffer;
}

void timeKernels(const std::function<void()> &Work, KernelTimes &Times) {
  Collected = &Times;
  check(cuptiActivityRegisterCallbacks(provideBuffer, readBuffer));
  check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  Work();
  check(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  check(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}
