//===- IndexWindow.h - The indices that a check lets pass -------*- C++ -*-===//
//
// Most checks are of buffer[index]. Working out once for each launch which
// indices are valid leaves the GPU two comparisons with constants, mostly of 32
// bits, and takes none of its registers.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_INDEXWINDOW_H
#define KERNPROOF_MODEL_INDEXWINDOW_H

#include "kernproof/Model/DeviceABI.h"
#include "kernproof/Model/Launch.h"
#include "kernproof/Model/Summary.h"

namespace kernproof {

IndexWindow getWindow(const WindowShape &Shape, const BufferExtent &Extent);

/// Appends the words of an IndexWindow for each of Summary::Windows.
void appendWindows(const Summary &S, const Launch &L,
                   std::vector<uint64_t> &Words);

/// The bytes from the buffer's pointer that a recorded index stands for.
int64_t getIndexedOffset(const Subscript &How, uint64_t Index);

} // namespace kernproof

#endif // KERNPROOF_MODEL_INDEXWINDOW_H
