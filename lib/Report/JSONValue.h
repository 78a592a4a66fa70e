//===- JSONValue.h - JSON for the report writers ----------------*- C++ -*-===//

#ifndef KERNPROOF_LIB_REPORT_JSONVALUE_H
#define KERNPROOF_LIB_REPORT_JSONVALUE_H

#include "kernproof/Report/Report.h"

#include <nlohmann/json.hpp>

namespace kernproof {

using JSON = nlohmann::json;

/// What toJSON() writes.
JSON valueOf(const Report &R);

/// Names and paths need not be UTF-8; a stray byte becomes U+FFFD.
inline std::string textOf(const JSON &Value, int Indent = 2) {
  return Value.dump(Indent, ' ', false, JSON::error_handler_t::replace) + '\n';
}

} // namespace kernproof

#endif // KERNPROOF_LIB_REPORT_JSONVALUE_H
