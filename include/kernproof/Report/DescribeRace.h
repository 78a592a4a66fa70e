//===- DescribeRace.h - Races and unwritten memory, in words ----*- C++ -*-===//

#ifndef KERNPROOF_REPORT_DESCRIBERACE_H
#define KERNPROOF_REPORT_DESCRIBERACE_H

#include "kernproof/Model/Replay.h"
#include "kernproof/Report/Report.h"

namespace kernproof {

/// One thread's access. Offset counts from the buffer's pointer.
struct MadeAccess {
  AccessId Id = NoId;
  int64_t Offset = 0;
  ThreadId By;
};

uint32_t warpOf(Dim3 Thread, Dim3 Shape);

/// A finding at \p Own with a note at \p Other, in blocks of \p Shape. If
/// \p SameValue, both store one value, and it is a warning.
Finding describeRace(const Summary &S, const MadeAccess &Own,
                     const MadeAccess &Other, Dim3 Shape, bool SameValue);

Finding describeUnwrittenRead(const Summary &S, const MadeAccess &Read);

} // namespace kernproof

#endif // KERNPROOF_REPORT_DESCRIBERACE_H
