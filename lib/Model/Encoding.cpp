//===- Encoding.cpp - A summary as bytes ----------------------------------===//

#include "kernproof/Model/Encoding.h"
#include "kernproof/Model/DeviceABI.h"

#include <concepts>
#include <limits>
#include <unordered_map>

using namespace kernproof;

namespace {

constexpr std::string_view Signature = "KPS\n";

/// Longer strings are not shared, so that few bytes cannot decode to many.
constexpr size_t LongestSharedString = 256;

/// Calls \p Visit with the fields of \p V, for both directions.
template <typename T, typename Visitor> void fields(T &V, Visitor &Visit) {
  using Plain = std::remove_const_t<T>;
  if constexpr (std::same_as<Plain, Location>)
    Visit(V.File, V.Line, V.Column, V.InlinedAt);
  else if constexpr (std::same_as<Plain, Expr>)
    Visit(V.Kind, V.Width, V.NoSignedWrap, V.NoUnsignedWrap, V.A, V.B, V.C,
          V.Value, V.Loc);
  else if constexpr (std::same_as<Plain, Parameter>)
    Visit(V.Name, V.Size);
  else if constexpr (std::same_as<Plain, Scalar>)
    Visit(V.Name, V.Param, V.Offset, V.Size);
  else if constexpr (std::same_as<Plain, Unknown>)
    Visit(V.Reason, V.Loop, V.From, V.Loc);
  else if constexpr (std::same_as<Plain, Loop>)
    Visit(V.Parent, V.Guard, V.Continue, V.Loc);
  else if constexpr (std::same_as<Plain, Recurrence>)
    Visit(V.Name, V.Loop, V.Init, V.Next, V.Step);
  else if constexpr (std::same_as<Plain, Buffer>)
    Visit(V.Kind, V.Memory, V.Name, V.Symbol, V.Param, V.Offset, V.Size,
          V.Align, V.Extents, V.Loc, V.Escapes);
  else if constexpr (std::same_as<Plain, Access>)
    Visit(V.Kind, V.Covered, V.Buffer, V.Offset, V.Bytes, V.Guard, V.Align,
          V.ElementSize, V.ElementType, V.Volatile, V.Role, V.Value, V.Loop,
          V.Order, V.Loc, V.Reason, V.Untracked);
  else if constexpr (std::same_as<Plain, Sync>)
    Visit(V.Kind, V.Guard, V.Mask, V.Loop, V.Order, V.Loc);
  else if constexpr (std::same_as<Plain, Assumption>)
    Visit(V.Guard, V.Holds, V.Loc);
  else if constexpr (std::same_as<Plain, CheckSite::Part>)
    Visit(V.Access, V.Delta);
  else if constexpr (std::same_as<Plain, CheckSite>)
    Visit(V.Parts, V.Witness, V.Indexed);
  else if constexpr (std::same_as<Plain, Subscript>)
    Visit(V.Scale, V.Width, V.Signed);
  else if constexpr (std::same_as<Plain, WindowShape>)
    Visit(V.Buffer, V.How, V.Begin, V.End, V.AlignedAt, V.Align);
  else if constexpr (std::same_as<Plain, Variant>)
    Visit(V.Kind, V.Symbol);
  else
    Visit(V.Symbol, V.Name, V.Loc, V.Checks, V.MaxThreads, V.Releases,
          V.UsesHeap, V.Files, V.Locations, V.Parameters, V.Scalars, V.Buffers,
          V.Exprs, V.Unknowns, V.Loops, V.Recurrences, V.Accesses, V.Syncs,
          V.Assumptions, V.Sites, V.Windows, V.Variants);
}

class Writer {
public:
  std::string Bytes{Signature};

  template <typename... Ts> void operator()(const Ts &...Values) {
    (write(Values), ...);
  }

private:
  void number(uint64_t Value) {
    for (; Value >= 0x80; Value >>= 7)
      Bytes.push_back(static_cast<char>(Value | 0x80));
    Bytes.push_back(static_cast<char>(Value));
  }

  /// A new string is its length, doubled; a known one is an odd number.
  void write(const std::string &Text) {
    if (Text.size() <= LongestSharedString) {
      auto [It, IsNew] = Shared.try_emplace(Text, Shared.size());
      if (!IsNew)
        return number(It->second * 2 + 1);
    }
    number(Text.size() * 2);
    Bytes += Text;
  }

  template <typename T> void write(const std::vector<T> &Table) {
    number(Table.size());
    for (const T &Entry : Table)
      write(Entry);
  }

  template <typename T> void write(const T &Value) {
    if constexpr (std::is_class_v<T>)
      fields(Value, *this);
    else if constexpr (std::same_as<T, uint32_t>)
      number(Value + 1); // NoId takes one byte.
    else if constexpr (std::is_signed_v<T>)
      number(static_cast<uint64_t>(Value) << 1 ^ (Value < 0 ? ~0ULL : 0));
    else
      number(static_cast<uint64_t>(Value));
  }

  std::unordered_map<std::string_view, uint64_t> Shared;
};

/// After a defect it reads only zeros, so callers need not test each step.
class Reader {
public:
  explicit Reader(std::string_view Bytes) : Rest(Bytes) {}

  template <typename... Ts> void operator()(Ts &...Values) {
    (read(Values), ...);
  }
  bool readEverything() const { return !Damaged && Rest.empty(); }

private:
  uint64_t fail() {
    Damaged = true;
    Rest = {};
    return 0;
  }

  uint64_t number(uint64_t Limit = UINT64_MAX) {
    uint64_t Value = 0;
    for (unsigned Shift = 0; Shift < 64 && !Rest.empty(); Shift += 7) {
      auto Byte = static_cast<uint8_t>(Rest.front());
      Rest.remove_prefix(1);
      Value |= uint64_t{Byte & 0x7FU} << Shift;
      if (Byte < 0x80)
        return Value <= Limit ? Value : fail();
    }
    return fail();
  }

  void read(std::string &Text) {
    uint64_t Code = number(), Half = Code / 2;
    if (Code % 2 == 1 && Half < Shared.size()) {
      Text = Shared[Half];
    } else if (Code % 2 == 0 && Half <= Rest.size()) {
      Text = Rest.substr(0, Half);
      if (Half <= LongestSharedString)
        Shared.push_back(Rest.substr(0, Half));
      Rest.remove_prefix(Half);
    } else {
      fail();
    }
  }

  template <typename T> void read(std::vector<T> &Table) {
    for (uint64_t Left = number(); Left != 0 && !Damaged; --Left)
      read(Table.emplace_back());
  }

  template <typename T> void read(T &Value) {
    if constexpr (std::is_class_v<T>) {
      fields(Value, *this);
    } else if constexpr (std::is_enum_v<T>) {
      Value = static_cast<T>(number(UINT8_MAX));
    } else if constexpr (std::same_as<T, uint32_t>) {
      Value = static_cast<uint32_t>(number(UINT32_MAX)) - 1;
    } else if constexpr (std::is_signed_v<T>) {
      uint64_t Code = number();
      Value = static_cast<T>(Code >> 1 ^ -(Code & 1));
    } else {
      Value = static_cast<T>(number(std::numeric_limits<T>::max()));
    }
  }

  std::string_view Rest;
  std::vector<std::string_view> Shared;
  bool Damaged = false;
};

} // namespace

std::string kernproof::encodeSummary(const Summary &S) {
  Writer Write;
  Write(ABIVersion, S);
  return std::move(Write.Bytes);
}

std::optional<Summary> kernproof::decodeSummary(std::string_view Bytes,
                                                std::string &Error) {
  if (!Bytes.starts_with(Signature) || Bytes.size() == Signature.size()) {
    Error = "it is not a Kernproof summary";
    return std::nullopt;
  }
  Reader Read(Bytes.substr(Signature.size()));
  uint32_t Version = 0;
  Read(Version);
  if (Version != ABIVersion) {
    Error = "it comes from another version of Kernproof (interface " +
            std::to_string(Version) + ", not " + std::to_string(ABIVersion) +
            "); rebuild the program";
    return std::nullopt;
  }
  Summary S;
  Read(S);
  Error = Read.readEverything() ? verifySummary(S) : "its bytes are damaged";
  if (!Error.empty())
    return std::nullopt;
  return S;
}
