//===- Terminal.cpp - Colours, widths and tables --------------------------===//

#include "Terminal.h"

#include "kernproof/Report/Describe.h"
#include "kernproof/Report/SourceFiles.h"

#include <algorithm>
#include <array>
#include <clocale>
#include <cmath>
#include <cwchar>

using namespace kernproof;

constexpr size_t TabStop = 8;

size_t kernproof::widthOf(std::string_view Text) {
  // The locale of the program under test is not ours to change.
  static const locale_t UTF8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t Previous = uselocale(UTF8);
  size_t Width = 0;
  while (!Text.empty()) {
    wchar_t Wide = 0;
    std::mbstate_t State{};
    size_t Length = std::mbrtowc(&Wide, Text.data(), Text.size(), &State);
    bool Valid = Length != 0 && Length <= Text.size();
    int Columns = Valid ? wcwidth(Wide) : 1;
    Width += Columns < 0 ? 1 : Columns;
    Text.remove_prefix(Valid ? Length : 1);
  }
  uselocale(Previous);
  return Width;
}

std::string kernproof::printable(std::string_view Text) {
  std::string Out;
  size_t LastStop = 0;
  for (char C : Text) {
    if (C == '\t') {
      size_t Width = widthOf(std::string_view(Out).substr(LastStop));
      LastStop = Out.append(TabStop - Width % TabStop, ' ').size();
    } else {
      bool Control = static_cast<unsigned char>(C) < ' ' || C == '\x7f';
      Out += Control ? '?' : C;
    }
  }
  return Out;
}

std::string kernproof::paint(std::string_view Text, Style Look, bool Color) {
  if (!Color || Look == Style::Plain || Text.empty())
    return printable(Text);
  constexpr std::array Codes{"", "1", "2", "1;31", "1;32", "1;35", "1;36"};
  return std::string("\x1b[") + Codes[static_cast<size_t>(Look)] + 'm' +
         printable(Text) + "\x1b[0m";
}

std::string kernproof::placeOf(const SourceLocation &Loc) {
  std::string Text = shortPath(Loc.File);
  if (Loc.Line)
    Text += ':' + std::to_string(Loc.Line);
  if (Loc.Line && Loc.Column)
    Text += ':' + std::to_string(Loc.Column);
  return Text;
}

std::string kernproof::decimal(double Value) {
  long long Hundredths = std::llround(std::abs(Value) * 100);
  std::string Fraction = std::to_string(100 + Hundredths % 100).substr(1);
  Fraction.erase(Fraction.find_last_not_of('0') + 1);
  return (Value < 0 && Hundredths ? "-" : "") +
         std::to_string(Hundredths / 100) + (Fraction.empty() ? "" : ".") +
         Fraction;
}

std::string kernproof::abbreviated(uint64_t Count) {
  if (Count < 10000)
    return std::to_string(Count);
  const char *Suffix = "kMGTPE";
  double Scaled = static_cast<double>(Count) / 1000;
  while (Scaled >= 999.5) {
    Scaled /= 1000;
    ++Suffix;
  }
  double Step = std::pow(10, std::floor(std::log10(Scaled)) - 2);
  return decimal(std::round(Scaled / Step) * Step) + *Suffix;
}

std::string kernproof::describeCost(const Traffic &T, Space Memory) {
  std::string Cost = decimal(T.perRequest(T.Cost));
  std::string Ideal = decimal(T.perRequest(T.Ideal));
  return (T.Approximate.empty() ? "" : "~") + Cost + ' ' +
         std::string(costUnit(Memory)) + (Cost == "1" ? "" : "s") +
         (Cost == Ideal ? "" : " (ideal " + Ideal + ')');
}

std::string Table::render(bool Color) const {
  std::vector<size_t> Widths(Columns.size());
  std::vector<Cell> Titles;
  for (size_t I = 0; I < Columns.size(); ++I) {
    for (const std::vector<Cell> &Row : Rows)
      Widths[I] = std::max(Widths[I], widthOf(printable(Row[I].Text)));
    if (Widths[I] != 0)
      Widths[I] = std::max(Widths[I], Columns[I].Title.size());
    Titles.push_back({Columns[I].Title, Style::Faint});
  }

  std::string Out;
  auto Write = [&](const std::vector<Cell> &Row) {
    for (size_t I = 0; I < Columns.size(); ++I) {
      if (Widths[I] == 0)
        continue;
      std::string Gap(Widths[I] - widthOf(printable(Row[I].Text)), ' ');
      std::string Text = paint(Row[I].Text, Row[I].Look, Color);
      Out += "  " + (Columns[I].AlignRight ? Gap + Text : Text + Gap);
    }
    Out.erase(Out.find_last_not_of(' ') + 1) += '\n';
  };
  if (!Rows.empty())
    Write(Titles);
  for (const std::vector<Cell> &Row : Rows)
    Write(Row);
  return Out;
}
