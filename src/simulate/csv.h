#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace muster::simulate {

// Reads RFC 4180 with any line ends, one row at a time. Cells lose the space around them.
class CsvReader {
 public:
  CsvReader(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  // Gives false at the end. It skips rows in which every cell is empty.
  Result<bool> next();
  // Without the empty cells at the end of the row.
  const std::vector<std::string>& cells() const { return cells_; }
  // From 1, as a spreadsheet counts.
  std::size_t row() const { return row_; }

 private:
  Result<> readCell(std::string& cell);

  std::string_view rest_;
  char delimiter_;
  std::size_t row_ = 0;
  std::vector<std::string> cells_;
};

// Also takes away the no-break spaces of spreadsheets.
std::string_view withoutPadding(std::string_view text);

}  // namespace muster::simulate
