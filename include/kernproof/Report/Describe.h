//===- Describe.h - A summary in the programmer's terms ---------*- C++ -*-===//
//
// The runtime and the compile-time checks take their words from here, so that
// one fault reads the same whoever found it.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_REPORT_DESCRIBE_H
#define KERNPROOF_REPORT_DESCRIBE_H

#include "kernproof/Model/Launch.h"
#include "kernproof/Report/Report.h"

namespace kernproof {

/// Whether \p Path is a header of the system, the compiler or the toolkit.
bool isSystemHeader(std::string_view Path);

/// The innermost place on the way to \p Id that is in the user's own files.
/// \p Id may be NoId.
SourceLocation sourceLocation(const Summary &S, LocationId Id);

/// The user's calls that lead to sourceLocation(), innermost first.
std::vector<SourceLocation> callers(const Summary &S, LocationId Id);

/// A finding at the kind's highest severity, with a note for each caller. If
/// there are no line tables, a note names the flags that add them.
Finding makeFinding(const Summary &S, LocationId Id, FindingKind Kind,
                    std::string Message);

/// The record of an access that isCounted(). Its verdict is what the Coverage
/// alone says: Proved, Unchecked or else Checked.
AccessRecord makeAccessRecord(const Summary &S, AccessId Id);

KernelRecord makeKernelRecord(const Summary &S);

/// "in", or without names "argument 2", "a shared array".
std::string bufferName(const Summary &S, BufferId Id);
/// "'in'", but "argument 2".
std::string quotedBufferName(const Summary &S, BufferId Id);
/// "n", or "argument 3", for an entry of Summary::Scalars.
std::string scalarName(const Summary &S, uint32_t Index);

/// "1 element", "2 elements".
std::string countOf(uint64_t Count, std::string_view Noun);
/// \p Bytes as elements of \p A: "1000 floats", or "4002 bytes".
std::string describeSize(const Access &A, uint64_t Bytes);

/// The index of the element of \p A that holds the byte at \p Offset.
int64_t elementAt(const Access &A, int64_t Offset);
/// "in[1000]" or "tile[3][32]", for \p Offset bytes from the buffer's pointer.
std::string describeElement(const Summary &S, AccessId Id, int64_t Offset);
/// "read of ", "write to ", "atomic update of ".
std::string verbOf(Operation Kind);
/// "read of in[1000]", "write to out[3]", "atomic update of bins[7]".
std::string describeAccess(const Summary &S, AccessId Id, int64_t Offset);

/// "read of in[1000] is 1 element past the end of a buffer of 1000 floats".
/// \p Offset and the allowed bytes [Begin, End) count from the buffer's
/// pointer. \p Bytes is needed only if the access has no constant size.
std::string describeOutOfBounds(const Summary &S, AccessId Id, int64_t Offset,
                                int64_t Begin, int64_t End, uint64_t Bytes = 0);

/// "16-byte read of in at byte 4 is 4 bytes past a multiple of 16".
std::string describeMisaligned(const Summary &S, AccessId Id, int64_t Offset,
                               uint64_t Address);

/// "4 sectors", "~32 wavefronts (ideal 1)": the cost of a request.
std::string describeCost(const Traffic &T, Space Memory);

/// "thread (231,0,0) of block (3,0,0)".
std::string describeThread(Dim3 Thread, Dim3 Block);
/// "<<<4, 256>>>", "<<<(4,2), (16,16), 1024>>>".
std::string describeGeometry(Dim3 Grid, Dim3 Block, uint64_t DynamicShared);
/// "<<<4, 256>>> and n = 1000": the geometry, and the scalars that the offset
/// and the guard of \p Id depend on. With NoId, the first few scalars.
std::string describeLaunch(const Summary &S, const Launch &L,
                           AccessId Id = NoId);

} // namespace kernproof

#endif // KERNPROOF_REPORT_DESCRIBE_H
