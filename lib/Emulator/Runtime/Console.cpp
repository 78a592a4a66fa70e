//===- Console.cpp - What device code prints ------------------------------===//

#include "Console.h"
#include "API.h"

#include <cstdio>
#include <cstring>
#include <mutex>
#include <string>

using namespace kernproof::cpu;

namespace {

struct Console {
  std::mutex Lock;
  std::string Pending;
};

class PackedArguments {
public:
  explicit PackedArguments(const char *Data) : Data(Data) {}

  template <typename T> T next() {
    Offset = (Offset + sizeof(T) - 1) / sizeof(T) * sizeof(T);
    T Value{};
    if (Data)
      std::memcpy(static_cast<void *>(&Value), Data + Offset, sizeof(T));
    Offset += sizeof(T);
    ++Count;
    return Value;
  }
  int count() const { return Count; }

private:
  const char *Data;
  size_t Offset = 0;
  int Count = 0;
};

} // namespace

/// More than this is written out at once, so that memory stays bounded.
static constexpr size_t MaxPending = 1 << 20;

template <typename T>
static void append(std::string &Text, const std::string &Conversion, T Value) {
  int Length = std::snprintf(nullptr, 0, Conversion.c_str(), Value);
  if (Length <= 0)
    return;
  size_t Start = Text.size();
  Text.resize(Start + Length);
  std::snprintf(&Text[Start], Length + 1, Conversion.c_str(), Value);
}

/// Formats the conversion after the '%' at \p Format, and returns its end.
static const char *convert(std::string &Text, const char *Format,
                           PackedArguments &Arguments) {
  std::string Conversion = "%";
  for (++Format; *Format && std::strchr("-+ #0123456789.*hljzt", *Format);
       ++Format)
    Conversion += *Format == '*' ? std::to_string(Arguments.next<int>())
                                 : std::string(1, *Format);
  if (!*Format) {
    Text += Conversion;
    return Format;
  }
  bool Wide = Conversion.find_first_of("ljzt") != std::string::npos;
  Conversion += *Format;
  if (*Format == '%')
    Text += '%';
  else if (std::strchr("diouxXc", *Format) && Wide)
    append(Text, Conversion, Arguments.next<long long>());
  else if (std::strchr("diouxXc", *Format))
    append(Text, Conversion, Arguments.next<int>());
  else if (std::strchr("fFeEgGaA", *Format))
    append(Text, Conversion, Arguments.next<double>());
  else if (std::strchr("sp", *Format))
    append(Text, Conversion, Arguments.next<const char *>());
  else
    Text += Conversion;
  return Format + 1;
}

static void writePending(Console &Out) {
  std::fwrite(Out.Pending.data(), 1, Out.Pending.size(), stdout);
  Out.Pending.clear();
}

int kernproof::cpu::printFromDevice(const char *Format, const char *Arguments) {
  if (!Format)
    return -1;
  std::string Text;
  PackedArguments Packed(Arguments);
  while (*Format) {
    if (*Format == '%')
      Format = convert(Text, Format, Packed);
    else
      Text += *Format++;
  }

  auto &Out = immortal<Console>();
  std::scoped_lock Guard(Out.Lock);
  Out.Pending += Text;
  if (Out.Pending.size() > MaxPending)
    writePending(Out);
  return Packed.count();
}

void kernproof::cpu::flushConsole() {
  auto &Out = immortal<Console>();
  std::scoped_lock Guard(Out.Lock);
  if (!Out.Pending.empty())
    writePending(Out);
}
