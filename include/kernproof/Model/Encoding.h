//===- Encoding.h - A summary as bytes --------------------------*- C++ -*-===//
//
// A summary travels from the compiler to the runtime inside the device code.
// Its bytes are a signature, the ABIVersion, and then the fields of Summary in
// order: integers in LEB128, tables with their length first, and short strings
// once each.
//
//===----------------------------------------------------------------------===//

#ifndef KERNPROOF_MODEL_ENCODING_H
#define KERNPROOF_MODEL_ENCODING_H

#include "kernproof/Model/Summary.h"

#include <optional>
#include <string>
#include <string_view>

namespace kernproof {

std::string encodeSummary(const Summary &S);

/// Reads any bytes safely. A summary that comes back has passed verifySummary;
/// otherwise \p Error says what is wrong.
std::optional<Summary> decodeSummary(std::string_view Bytes,
                                     std::string &Error);

/// Checks what users of a summary rely on: that each index is in its table,
/// that operands precede their users, and that widths agree. Returns the first
/// defect, or an empty string.
std::string verifySummary(const Summary &S);

} // namespace kernproof

#endif // KERNPROOF_MODEL_ENCODING_H
