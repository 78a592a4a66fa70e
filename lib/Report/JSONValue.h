//===- JSONValue.h - JSON for the report writers ----------------*- C++ -*-===//

#ifndef KERNPROOF_LIB_REPORT_JSONVALUE_H
#define KERNPROOF_LIB_REPORT_JSONVALUE_H

#include <nlohmann/json.hpp>

namespace kernproof {

using JSON = nlohmann::json;

/// Names and paths need not be UTF-8; a stray byte becomes U+FFFD.
inline std::string textOf(const JSON &Value) {
  return Value.dump(2, ' ', false, JSON::error_handler_t::replace) + '\n';
}

} // namespace kernproof

#endif // KERNPROOF_LIB_REPORT_JSONVALUE_H
