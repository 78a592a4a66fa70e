//===- Terminal.h - Colours, widths and tables ------------------*- C++ -*-===//

#ifndef KERNPROOF_LIB_REPORT_TERMINAL_H
#define KERNPROOF_LIB_REPORT_TERMINAL_H

#include "kernproof/Report/Report.h"

namespace kernproof {

enum class Style : uint8_t { Plain, Bold, Faint, Red, Green, Magenta, Cyan };

/// \p Text with its tabs expanded, and without the control characters that a
/// terminal would obey.
std::string printable(std::string_view Text);

/// The columns that printable text fills.
size_t widthOf(std::string_view Text);

/// printable(), and in \p Look if \p Color is set.
std::string paint(std::string_view Text, Style Look, bool Color);

/// "blur.cu:14:12", or as much of it as is known.
std::string placeOf(const SourceLocation &Loc);

/// "4", "3.25": at most two decimals.
std::string decimal(double Value);

/// "950", "1.05M": about three digits.
std::string abbreviated(uint64_t Count);

/// Rows whose cells line up. Columns with nothing but a title are left out.
class Table {
public:
  struct Column {
    std::string Title;
    bool AlignRight = false;
  };
  struct Cell {
    std::string Text;
    Style Look = Style::Plain;
  };

  explicit Table(std::vector<Column> Columns) : Columns(std::move(Columns)) {}
  void add(std::vector<Cell> Row) { Rows.push_back(std::move(Row)); }
  std::string render(bool Color) const;

private:
  std::vector<Column> Columns;
  std::vector<std::vector<Cell>> Rows;
};

} // namespace kernproof

#endif // KERNPROOF_LIB_REPORT_TERMINAL_H
