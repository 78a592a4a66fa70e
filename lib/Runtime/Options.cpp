//===- Options.cpp - KERNPROOF_OPTIONS ------------------------------------===//

#include "kernproof/Runtime/Options.h"
#include "kernproof/Runtime/Process.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <unistd.h>

using namespace kernproof;

namespace {

using Problem = std::optional<std::string>;

constexpr std::string_view Separators = ":, \t\r\n";

/// Removes and returns the text before the first of \p Ends.
std::string_view takeUntil(std::string_view &Text, std::string_view Ends) {
  std::string_view Taken = Text.substr(0, Text.find_first_of(Ends));
  Text.remove_prefix(Taken.size());
  return Taken;
}

template <typename T>
Problem parseNumber(std::string_view Text, uint64_t Max, T &Value,
                    uint64_t Scale = 1) {
  uint64_t Number = 0;
  auto [Stop, Error] = std::from_chars(Text.begin(), Text.end(), Number);
  if (Error != std::errc() || Stop != Text.end() || Number > Max)
    return "expected a number from 0 to " + std::to_string(Max);
  Value = static_cast<T>(Number * Scale);
  return std::nullopt;
}

template <typename T> Problem parseFlag(std::string_view Text, T &Value) {
  bool On = Text == "1" || Text == "true" || Text == "yes";
  if (!On && Text != "0" && Text != "false" && Text != "no")
    return "expected 0 or 1";
  Value = On;
  return std::nullopt;
}

/// Calls \p Take with each word of "a+b", or of "a,b", which needs quotes.
template <typename Function>
Problem parseList(std::string_view Text, Function Take) {
  for (;; Text.remove_prefix(1))
    if (Problem Wrong = Take(takeUntil(Text, "+,")); Wrong || Text.empty())
      return Wrong;
}

Problem parseChecks(std::string_view Text, uint8_t &Checks) {
  Checks = CheckMemory;
  return parseList(Text, [&](std::string_view Word) -> Problem {
    for (uint8_t Bit : {CheckMemory, CheckRace, CheckInit, CheckProfile})
      if (Word == namesOfChecks(Bit).front() ||
          (Word == "all" && Bit != CheckProfile))
        Checks |= Bit;
    if (Word == "all" || std::ranges::count(namesOfChecks(Checks), Word) != 0)
      return std::nullopt;
    return "expected memory, race, init, profile or all, joined by '+'";
  });
}

Problem addPath(std::string_view Text, std::vector<std::string> &Paths) {
  std::string Error;
  if (Text.empty())
    return "expected a file name";
  if (!expandPath(Text, Error))
    return Error;
  Paths.emplace_back(Text);
  return std::nullopt;
}

struct Option {
  std::string_view Name;
  Problem (*Set)(Options &O, std::string_view Value);
};

using Text = std::string_view;
constexpr Option Known[] = {
    {"report", [](Options &O, Text V) { return addPath(V, O.Reports); }},
    {"suppressions",
     [](Options &O, Text V) { return addPath(V, O.Suppressions); }},
    {"halt_on_error",
     [](Options &O, Text V) { return parseFlag(V, O.HaltOnError); }},
    {"exitcode",
     [](Options &O, Text V) { return parseNumber(V, 255, O.Exit.ErrorCode); }},
    {"fail_on",
     [](Options &O, Text V) {
       return parseList(V, [&](Text Word) { return O.Exit.failOn(Word); });
     }},
    {"checks", [](Options &O, Text V) { return parseChecks(V, O.Checks); }},
    {"leak", [](Options &O, Text V) { return parseFlag(V, O.Leak); }},
    {"summary", [](Options &O, Text V) { return parseFlag(V, O.Closing); }},
    {"reuse", [](Options &O, Text V) { return parseFlag(V, O.Reuse); }},
    {"sample", [](Options &O, Text V) { return parseFlag(V, O.Sample); }},
    {"quarantine_size_mb",
     [](Options &O, Text V) {
       return parseNumber(V, 1 << 20, O.QuarantineBytes, 1 << 20);
     }},
};

} // namespace

Problem Options::parse(std::string_view Text) {
  for (;;) {
    Text.remove_prefix(
        std::min(Text.find_first_not_of(Separators), Text.size()));
    if (Text.empty())
      return std::nullopt;
    std::string Name(takeUntil(Text, std::string(Separators) + '='));
    const Option *It = std::ranges::find(Known, Name, &Option::Name);
    if (It == std::end(Known)) {
      std::string Message = "there is no option '" + Name + "'; choose from";
      for (const Option &O : Known)
        Message.append(&O == Known ? " " : ", ").append(O.Name);
      return Message;
    }
    if (!Text.starts_with('='))
      return "'" + Name + "' needs '=' and a value";
    Text.remove_prefix(1);

    std::string_view Value;
    if (Text.starts_with('"') || Text.starts_with('\'')) {
      std::string_view Quote = Text.substr(0, 1);
      Text.remove_prefix(1);
      Value = takeUntil(Text, Quote);
      if (Text.empty())
        return "the quote after '" + Name + "=' is not closed";
      Text.remove_prefix(1);
    } else {
      Value = takeUntil(Text, Separators);
    }
    if (Problem Wrong = It->Set(*this, Value))
      return Name + '=' + std::string(Value) + ": " + *Wrong;
  }
}

std::optional<std::string> kernproof::expandPath(std::string_view Pattern,
                                                 std::string &Error) {
  std::string Path;
  for (;;) {
    Path += takeUntil(Pattern, "%");
    if (Pattern.empty())
      return Path;
    if (Pattern.starts_with("%p") || Pattern.starts_with("%%")) {
      Path += Pattern[1] == 'p' ? std::to_string(getpid()) : "%";
      Pattern.remove_prefix(2);
      continue;
    }
    size_t End = Pattern.find('}');
    if (!Pattern.starts_with("%q{") || End == std::string_view::npos) {
      Error = "'%' must start %p, %q{VARIABLE} or %%";
      return std::nullopt;
    }
    std::string Name(Pattern.substr(3, End - 3));
    const char *Value = std::getenv(Name.c_str());
    if (!Value) {
      Error = "the variable " + Name + " is not set";
      return std::nullopt;
    }
    Path += Value;
    Pattern.remove_prefix(End + 1);
  }
}

const Options &kernproof::options() {
  static const Options &Parsed = *[] {
    auto *O = new Options;
    const char *Text = std::getenv("KERNPROOF_OPTIONS");
    if (Problem Wrong = O->parse(Text ? Text : ""))
      refuse("KERNPROOF_OPTIONS: " + *Wrong);
    return O;
  }();
  return Parsed;
}
