//===- Faults.h - From fault records to findings ----------------*- C++ -*-===//

#ifndef KERNPROOF_RUNTIME_FAULTS_H
#define KERNPROOF_RUNTIME_FAULTS_H

#include "kernproof/Runtime/Kernel.h"

namespace kernproof {

/// Explains a refused access. \p Record is null if its launch is forgotten.
Finding explainFault(Kernel &K, const LaunchRecord *Record,
                     const FaultRecord &Posted, const Device &Where);

/// What is wrong with the free of an InvalidFreeSite, if anything is.
std::optional<Finding> explainInvalidFree(const Summary &S,
                                          const LaunchRecord *Record,
                                          const FaultRecord &Posted);

/// What is wrong with a loaded pointer that had no known bounds, if anything
/// is.
std::optional<Finding> explainSuspect(const Suspect &Noted,
                                      const Device &Where);

/// "launched here with <<<4, 256>>> and n = 1000"
Note launchNote(const Summary &S, const LaunchRecord &Record,
                AccessId Id = NoId);

/// Whether a kernel has posted something that takeFaults has not seen. Cheap.
bool faultsArrived();

/// Takes the records that have arrived. Returns whether a fatal one is waiting
/// to be reported.
bool takeFaults();

/// Reports what has been taken, with the counts so far.
void reportFaults();

/// Reports that the GPU itself stopped a kernel with \p Status, if it is the
/// kind of error that Kernproof looks for.
void reportHardwareFault(int Status, const SourceLocation &NoticedAt);

} // namespace kernproof

#endif // KERNPROOF_RUNTIME_FAULTS_H
