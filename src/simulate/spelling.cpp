#include "simulate/spelling.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/erase.hpp>
#include <charconv>
#include <cmath>

#include "base/scan.h"

namespace muster::simulate {
namespace {

namespace chrono = std::chrono;

Error isNot(std::string_view text, std::string_view what) {
  return {fmt::format("{} is not {}", quoteExcerpt(text), what)};
}

std::optional<double> plainNumber(std::string_view text) {
  double value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc() || end != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::string withoutSpaces(std::string_view text) {
  std::string bare(text);
  for (const char* space : {" ", "\u00a0", "\u202f"}) boost::erase_all(bare, space);
  return bare;
}

bool matches(std::string_view text, const RE2& pattern, auto*... groups) {
  return RE2::FullMatch(re2::StringPiece(text.data(), text.size()), pattern, groups...);
}

int wholeOr(const std::string& digits, int otherwise = 0) {
  std::from_chars(digits.data(), digits.data() + digits.size(), otherwise);
  return otherwise;
}

// Zero if it is none.
int monthNamed(const std::string& word) {
  static constexpr std::array<std::string_view, 12> kMonths{
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  const auto* month =
      std::ranges::find_if(kMonths, [&](std::string_view name) { return name.starts_with(word); });
  return month == kMonths.end() ? 0 : static_cast<int>(month - kMonths.begin()) + 1;
}

// The time since midnight in UTC, from what follows a date.
std::optional<Duration> clockOf(std::string_view text) {
  static const RE2 kClock(
      R"((?:(?:t|,? +(?:at +)?)(\d{1,2})[:.](\d\d)(?:[:.](\d\d)(?:[.,]\d+)?)?(?: *([ap])\.?m\.?)?)"
      R"( *(?:z|utc|gmt)? *(?:([+-]\d\d):?(\d\d)?)?(?: utc)?)?)");
  std::string hours, minutes, seconds, half, zoneHours, zoneMinutes;
  if (!matches(text, kClock, &hours, &minutes, &seconds, &half, &zoneHours, &zoneMinutes))
    return {};
  int hour = wholeOr(hours);
  if (hour > (half.empty() ? 23 : 12) || wholeOr(minutes) > 59 || wholeOr(seconds) > 59) return {};
  if (!half.empty()) hour = hour % 12 + (half == "p" ? 12 : 0);
  int zone = zoneHours.empty() ? 0 : wholeOr(zoneHours.substr(1)) * 60 + wholeOr(zoneMinutes);
  if (zoneHours.starts_with('-')) zone = -zone;
  return chrono::seconds((hour * 60 + wholeOr(minutes) - zone) * 60 + wholeOr(seconds));
}

}  // namespace

bool looksLikeDate(std::string_view text) {
  static const RE2 kDate(
      R"((?i)\d[-/.] ?\d\d?[-/.] ?\d|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)");
  return RE2::PartialMatch(re2::StringPiece(text.data(), text.size()), kDate);
}

std::string lowerCase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

// For a mark that stands once in a number. It is certain unless it could also part thousands.
Result<bool> Spelling::isDecimalMark(char mark, std::string_view text, bool certain) {
  const bool comma = mark == ',';
  if (certain && !habits_.decimalComma) habits_.decimalComma = comma;
  if (!habits_.decimalComma) {
    if (!comma && habits_.trustsPoint) return true;
    doubted_ = true;
    return Error{fmt::format("{} could be a fraction or thousands; give --decimal point or comma",
                             quoteExcerpt(text))};
  }
  if (!certain || *habits_.decimalComma == comma) return *habits_.decimalComma == comma;
  return Error{fmt::format("{} has a decimal {}, unlike the numbers before it", quoteExcerpt(text),
                           comma ? "comma" : "point")};
}

Result<double> Spelling::number(std::string_view text) {
  if (text.find_first_not_of("0123456789") == std::string_view::npos) {
    if (const auto value = plainNumber(text)) return *value;
  }
  static const RE2 kNumber(
      R"(\+?(-?(?:[1-9]\d{0,2}(?:(,)\d{3})+|[1-9]\d{0,2}(?:(\.)\d{3})+|\d*))(?:([.,])(\d+))?(e[+-]?\d+)?)");
  std::string bare = lowerCase(withoutSpaces(text));
  for (const char* mark : {"'", "\u2019"}) boost::erase_all(bare, mark);
  std::string whole, commas, points, mark, fraction, exponent;
  if (!matches(bare, kNumber, &whole, &commas, &points, &mark, &fraction, &exponent) ||
      (!mark.empty() && mark == commas + points)) {
    return isNot(text, "a number");
  }
  const std::string grouping = commas + points;
  if (!mark.empty()) {
    if (const auto fits = isDecimalMark(mark[0], text, true); !fits) return fits.error();
  } else if (!grouping.empty() && std::ranges::count(whole, grouping[0]) == 1) {
    const auto decimal = isDecimalMark(grouping[0], text, !exponent.empty());
    if (!decimal) return decimal.error();
    if (*decimal) {
      fraction = whole.substr(whole.size() - 3);
      whole.resize(whole.size() - 4);
    }
  }
  std::erase_if(whole, [](char letter) { return letter == ',' || letter == '.'; });
  const auto value = plainNumber(whole + (fraction.empty() ? "" : "." + fraction) + exponent);
  if (!value) return isNot(text, "a number");
  return *value;
}

Result<double> Spelling::length(std::string_view text) {
  if (text.find_first_of(":dhmsDHMS") == std::string_view::npos) return number(text);
  static const RE2 kClock(R"((?:(\d{1,5})-)?(\d{1,6}):([0-5]\d):([0-5]\d)(?:[.,]\d+)?)");
  static const RE2 kPart(R"(([\d.,]+)(days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s))");
  const std::string bare = lowerCase(withoutSpaces(text));
  std::string days, hours, minutes, seconds;
  if (matches(bare, kClock, &days, &hours, &minutes, &seconds)) {
    return ((wholeOr(days) * 24.0 + wholeOr(hours)) * 60 + wholeOr(minutes)) * 60 +
           wholeOr(seconds);
  }
  double total = 0;
  re2::StringPiece rest(bare);
  for (std::string amount, unit; RE2::Consume(&rest, kPart, &amount, &unit);) {
    const Result<double> count = number(amount);
    if (!count) return count;
    total += *count * (unit[0] == 'd' ? 86400 : unit[0] == 'h' ? 3600 : unit[0] == 'm' ? 60 : 1);
  }
  if (rest.empty()) return total;
  return isNot(text, "a length of time; write seconds, or 1h30m, or 1:30:00");
}

Result<bool> Spelling::isDayFirst(int first, int second, std::string_view text) {
  if (first == second) return true;
  const bool certain = first > 12 || second > 12;
  if (certain && !habits_.dayFirst) habits_.dayFirst = first > 12;
  if (!habits_.dayFirst) {
    doubted_ = true;
    return Error{fmt::format("{} could have its day or its month first; give --dates dmy or mdy",
                             quoteExcerpt(text))};
  }
  if (!certain || *habits_.dayFirst == (first > 12)) return *habits_.dayFirst;
  return Error{fmt::format("{} has its {} first, unlike the dates before it", quoteExcerpt(text),
                           first > 12 ? "day" : "month")};
}

Result<Time> Spelling::date(std::string_view text) {
  if (const auto time = parseTime(text)) return wholeSeconds(*time);
  static const RE2 kYearFirst(R"((\d{4})[-/.](\d\d?)[-/.](\d\d?)(\D.*|))");
  static const RE2 kYearLast(R"((\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)(\D.*|))");
  static const RE2 kDayAndWord(
      R"((?:[a-z]+,? )?(\d\d?)(?:st|nd|rd|th|\.)?[- ]([a-z]{3,})[.,]?[- ](\d{4}|\d\d)(\D.*|))");
  static const RE2 kWordAndDay(
      R"((?:[a-z]+,? )?([a-z]{3,})\.? +(\d\d?)(?:st|nd|rd|th)?,? (\d{4})(\D.*|))");
  std::string lower = lowerCase(text);
  // Before AM and PM.
  for (const char* space : {"\u00a0", "\u202f"}) boost::erase_all(lower, space);
  std::string year, month, day, mark, rest;
  if (matches(lower, kYearLast, &day, &mark, &month, &year, &rest)) {
    // Nobody puts the month first between dots.
    const Result<bool> dayFirst =
        mark == "." ? true : isDayFirst(wholeOr(day), wholeOr(month), text);
    if (!dayFirst) return dayFirst.error();
    if (!*dayFirst) std::swap(day, month);
  } else if (matches(lower, kDayAndWord, &day, &month, &year, &rest) ||
             matches(lower, kWordAndDay, &month, &day, &year, &rest)) {
    month = std::to_string(monthNamed(month));
  } else {
    matches(lower, kYearFirst, &year, &month, &day, &rest);
  }
  const auto date =
      chrono::year(wholeOr(year) + (year.size() == 2 ? 2000 : 0)) / wholeOr(month) / wholeOr(day);
  const std::optional<Duration> clock = clockOf(rest);
  if (!date.ok() || !clock) return isNot(text, "a time; write it like 2025-01-31 09:30:00");
  return chrono::sys_days(date) + *clock;
}

}  // namespace muster::simulate
