#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/time.h"

namespace muster::simulate {

// How one file spells what could be read in two ways: 1,234 and 01/02/2025.
struct Habits {
  std::optional<bool> decimalComma;
  std::optional<bool> dayFirst;
  // While the decimal mark is unknown, a point is taken for it. A comma stays in doubt.
  bool trustsPoint = false;
};

// Reads numbers and times as people and spreadsheets write them. It learns the file's habits from
// the cells that can be read in only one way, and refuses a cell that goes against them.
class Spelling {
 public:
  explicit Spelling(Habits habits) : habits_(habits) {}

  Result<double> number(std::string_view text);
  // In seconds: a number, 1h30m, 2d, 1:30:00, or 2-01:30:00 as Slurm writes it.
  Result<double> length(std::string_view text);
  // A date, perhaps with a time of day and a zone. Without a zone it is in UTC.
  Result<Time> date(std::string_view text);

  const Habits& habits() const { return habits_; }
  // Whether the last error was only for want of a habit, which a later cell may yet show.
  bool takeDoubt() { return std::exchange(doubted_, false); }

 private:
  Result<bool> isDecimalMark(char mark, std::string_view text, bool certain);
  Result<bool> isDayFirst(int first, int second, std::string_view text);

  Habits habits_;
  bool doubted_ = false;
};

// As against a number or a length of time.
bool looksLikeDate(std::string_view text);
std::string lowerCase(std::string_view text);

}  // namespace muster::simulate
