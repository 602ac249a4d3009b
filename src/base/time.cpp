#include "base/time.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/scan.h"

namespace muster {
namespace {

namespace chrono = std::chrono;

// Whether `text` starts in the given form, where 0 stands for any digit.
bool hasForm(std::string_view text, std::string_view form) {
  return text.size() >= form.size() &&
         std::equal(form.begin(), form.end(), text.begin(),
                    [](char want, char got) { return want == '0' ? isDigit(got) : want == got; });
}

int numberAt(std::string_view text, std::size_t start, std::size_t length = 2) {
  int number = 0;
  for (const char digit : text.substr(start, length)) number = number * 10 + (digit - '0');
  return number;
}

// What a decimal fraction of `unit` comes to, rounded down.
std::int64_t fractionOf(std::int64_t unit, std::string_view digits) {
  std::int64_t part = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    part = (part + (*digit - '0') * unit) / 10;
  }
  return part;
}

std::optional<chrono::minutes> readOffset(std::string_view text) {
  if (text == "Z") return chrono::minutes(0);
  if (text.size() != 6 || !(hasForm(text, "+00:00") || hasForm(text, "-00:00"))) return {};
  if (numberAt(text, 1) > 23 || numberAt(text, 4) > 59) return {};
  const chrono::minutes offset(numberAt(text, 1) * 60 + numberAt(text, 4));
  return text[0] == '-' ? -offset : offset;
}

std::optional<Time> readTime(std::string_view text) {
  constexpr std::string_view kForm = "0000-00-00T00:00:00";
  if (!hasForm(text, kForm)) return {};
  const auto date = chrono::year(numberAt(text, 0, 4)) / numberAt(text, 5) / numberAt(text, 8);
  const int hour = numberAt(text, 11);
  const int minute = numberAt(text, 14);
  const int second = numberAt(text, 17);
  if (!date.ok() || hour > 23 || minute > 59 || second > 59) return {};

  text.remove_prefix(kForm.size());
  Duration fraction{0};
  if (takePrefix(text, ".")) {
    const std::string_view digits = takeDigits(text);
    if (digits.empty()) return {};
    fraction = Duration(fractionOf(1'000'000, digits));
  }
  const auto offset = readOffset(text);
  if (!offset) return {};
  return chrono::sys_days(date) + chrono::seconds(hour * 3600 + minute * 60 + second) + fraction -
         *offset;
}

// RFC 3339 has four digits for the year, and a Go client fails a whole list over a fifth.
Time clampToFourDigitYears(Time time) {
  constexpr Time kFirst = chrono::sys_days(chrono::year(0) / 1 / 1);
  constexpr Time kEnd = chrono::sys_days(chrono::year(10000) / 1 / 1);
  return std::clamp(time, kFirst, kEnd - Duration(1));
}

std::string dateAndClock(Time time) {
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const auto second = chrono::floor<chrono::seconds>(time - day).count();
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     second / 3600, second / 60 % 60, second % 60);
}

std::optional<std::int64_t> takeUnitNanos(std::string_view& text) {
  static constexpr std::array<std::pair<std::string_view, std::int64_t>, 8> kUnits{{
      {"ns", 1},
      {"us", 1'000},
      {"\u00b5s", 1'000},
      {"\u03bcs", 1'000},
      {"ms", 1'000'000},
      {"s", 1'000'000'000},
      {"m", 60'000'000'000},
      {"h", 3'600'000'000'000},
  }};
  for (const auto& [name, nanos] : kUnits) {
    if (takePrefix(text, name)) return nanos;
  }
  return {};
}

// `count` over ten to the power `places`, with no trailing zeros.
std::string withFraction(std::uint64_t count, int places) {
  std::string text = fmt::format("{:0{}}", count, places + 1);
  text.insert(text.size() - places, ".");
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text;
}

}  // namespace

Result<Time> parseTime(std::string_view text) {
  if (const auto time = readTime(text)) return *time;
  return Error{quoteExcerpt(text) + " is not a time; write it like 2025-01-31T09:30:00Z"};
}

std::string formatTime(Time time) {
  return dateAndClock(clampToFourDigitYears(time)) + "Z";
}

std::string formatMicroTime(Time time) {
  time = clampToFourDigitYears(time);
  return fmt::format("{}.{:06}Z", dateAndClock(time), (time - wholeSeconds(time)).count());
}

Result<Duration> parseDuration(std::string_view text) {
  std::string_view rest = text;
  const bool negative = takeSign(rest);
  if (rest == "0") return Duration(0);

  __int128 nanos = 0;
  do {
    const DecimalDigits number = takeDecimal(rest);
    const auto unit = takeUnitNanos(rest);
    if (number.empty() || !unit) {
      return Error{quoteExcerpt(text) + " is not a duration; write it like 90s, 5m or 1h30m"};
    }
    nanos += appendDigits(0, number.whole, __int128{1} << 63) * *unit;
    nanos += fractionOf(*unit, number.fraction);
    if (nanos > INT64_MAX) {
      return Error{quoteExcerpt(text) + " is too long; a duration can be at most 292 years"};
    }
  } while (!rest.empty());
  return Duration(static_cast<std::int64_t>((negative ? -nanos : nanos) / 1000));
}

std::string formatDuration(Duration duration) {
  if (duration.count() == 0) return "0s";
  const bool negative = duration.count() < 0;
  const auto bits = static_cast<std::uint64_t>(duration.count());
  const std::uint64_t micros = negative ? -bits : bits;
  std::string text = negative ? "-" : "";
  if (micros < 1'000) return text + std::to_string(micros) + "\u00b5s";
  if (micros < 1'000'000) return text + withFraction(micros, 3) + "ms";

  const std::uint64_t minutes = micros / 60'000'000;
  if (minutes >= 60) text += std::to_string(minutes / 60) + "h";
  if (minutes > 0) text += std::to_string(minutes % 60) + "m";
  return text + withFraction(micros % 60'000'000, 6) + "s";
}

}  // namespace muster
