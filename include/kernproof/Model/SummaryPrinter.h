//===- SummaryPrinter.h - A summary as text ---------------------*- C++ -*-===//

#ifndef KERNPROOF_MODEL_SUMMARYPRINTER_H
#define KERNPROOF_MODEL_SUMMARYPRINTER_H

#include "kernproof/Model/Summary.h"

namespace kernproof {

/// Lists the loops, accesses and assumptions of \p S. Long expressions get a
/// name such as %12 and a line of their own, so the text is linear in \p S.
std::string printSummary(const Summary &S);

} // namespace kernproof

#endif // KERNPROOF_MODEL_SUMMARYPRINTER_H
