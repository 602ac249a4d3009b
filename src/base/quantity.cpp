#include "base/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/scan.h"

namespace muster {
namespace {

using Nanos = __int128;

constexpr Nanos kNanosPerUnit = 1'000'000'000;
// Low enough that ten times as much still fits.
constexpr Nanos kMostNanos = kNanosPerUnit * kNanosPerUnit * kNanosPerUnit * kNanosPerUnit;
// From 10^-9 to 10^18, and from 2^10 to 2^60.
constexpr std::string_view kDecimalPrefixes = "num kMGTPE";
constexpr std::string_view kBinaryPrefixes = "KMGTPE";

struct Suffix {
  Quantity::Format format = Quantity::Format::Decimal;
  std::int64_t powerOfTen = 0;
  std::size_t powerOfTwo = 0;
};

std::optional<Suffix> readSuffix(std::string_view text) {
  if (text.empty()) return Suffix{};
  if (text.size() == 1) {
    const std::size_t index = kDecimalPrefixes.find(text[0]);
    if (index == std::string_view::npos || text == " ") return {};
    return Suffix{.powerOfTen = static_cast<std::int64_t>(index) * 3 - 9};
  }
  if (text.substr(1) == "i") {
    const std::size_t index = kBinaryPrefixes.find(text[0]);
    if (index == std::string_view::npos) return {};
    return Suffix{.format = Quantity::Format::Binary, .powerOfTwo = (index + 1) * 10};
  }
  if (!takePrefix(text, "e") && !takePrefix(text, "E")) return {};
  const bool negative = takeSign(text);
  const std::string_view digits = takeDigits(text);
  if (digits.empty() || !text.empty()) return {};
  const auto power = static_cast<std::int64_t>(appendDigits(0, digits, INT32_MAX));
  return Suffix{.format = Quantity::Format::Exponent, .powerOfTen = negative ? -power : power};
}

Nanos saturate(Nanos nanos) {
  return std::clamp(nanos, -kMostNanos, kMostNanos);
}

Nanos saturatedProduct(Nanos left, Nanos right) {
  Nanos product = 0;
  if (!__builtin_mul_overflow(left, right, &product)) return saturate(product);
  return (left < 0) == (right < 0) ? kMostNanos : -kMostNanos;
}

Nanos divideAwayFromZero(Nanos value, Nanos divisor) {
  return (value + (value < 0 ? 1 - divisor : divisor - 1)) / divisor;
}

std::int64_t clampToInt64(Nanos value) {
  return static_cast<std::int64_t>(std::clamp<Nanos>(value, INT64_MIN, INT64_MAX));
}

// Exact for any number of digits, and rounded up.
Nanos toNanos(const DecimalDigits& number, const Suffix& suffix) {
  const std::int64_t wholeLength = std::ssize(number.whole);
  const std::int64_t length = wholeLength + std::ssize(number.fraction);
  const auto digitAt = [&](std::int64_t index) {
    return (index < wholeLength ? number.whole[index] : number.fraction[index - wholeLength]) - '0';
  };
  // This many digits count whole nanos.
  const std::int64_t point = std::max<std::int64_t>(0, wholeLength + suffix.powerOfTen + 9);
  const Nanos factor = Nanos{1} << suffix.powerOfTwo;

  Nanos head = 0;
  for (std::int64_t index = 0; index < point && head < kMostNanos; ++index) {
    if (index >= length && head == 0) break;
    head = head * 10 + (index < length ? digitAt(index) : 0);
  }
  Nanos tail = 0;
  for (std::int64_t index = length - 1; index >= point; --index) {
    tail = divideAwayFromZero(tail + digitAt(index) * factor, 10);
  }
  return saturate(saturatedProduct(head, factor) + tail);
}

std::string binaryText(Nanos units) {
  std::size_t steps = 0;
  for (; steps < kBinaryPrefixes.size() && units % 1024 == 0; ++steps) units /= 1024;
  if (steps == 0) return fmt::to_string(units);
  return fmt::format("{}{}i", units, kBinaryPrefixes[steps - 1]);
}

std::string decimalText(Nanos count, bool asExponent) {
  int steps = 0;
  const int mostSteps = asExponent ? INT32_MAX : static_cast<int>(kDecimalPrefixes.size()) - 1;
  for (; steps < mostSteps && count % 1000 == 0; ++steps) count /= 1000;
  const int power = steps * 3 - 9;
  if (power == 0) return fmt::to_string(count);
  if (asExponent) return fmt::format("{}e{}", count, power);
  return fmt::format("{}{}", count, kDecimalPrefixes[steps]);
}

}  // namespace

Result<Quantity> Quantity::parse(std::string_view text) {
  std::string_view rest = text;
  const bool negative = takeSign(rest);
  const DecimalDigits number = takeDecimal(rest);
  const auto suffix = readSuffix(rest);
  if (number.empty() || !suffix) {
    return Error{quoteExcerpt(text) + " is not a quantity; write it like 2, 500m, 1.5Gi or 4G"};
  }
  Nanos nanos = toNanos(number, *suffix);
  if (suffix->format == Format::Binary) nanos = std::min(nanos, INT64_MAX * kNanosPerUnit);
  return Quantity(negative ? -nanos : nanos, suffix->format);
}

Result<Quantity> Quantity::fromJson(const Json& json) {
  if (json.is_string()) return parse(asText(json));
  if (const auto integer = asInteger(json)) return whole(*integer);
  if (json.is_uint64()) return Quantity(json.get_uint64() * kNanosPerUnit, Format::Decimal);
  // The shortest text that reads back as this double is what the user wrote.
  if (json.is_double()) return parse(fmt::to_string(json.get_double()));
  return Error{"a quantity must be a number or a string such as \"500m\""};
}

Quantity Quantity::whole(std::int64_t value, Format format) {
  return {value * kNanosPerUnit, format};
}

Quantity Quantity::milli(std::int64_t value, Format format) {
  return {value * (kNanosPerUnit / 1000), format};
}

std::int64_t Quantity::wholeValue() const {
  return clampToInt64(divideAwayFromZero(nanos_, kNanosPerUnit));
}

std::int64_t Quantity::milliValue() const {
  return clampToInt64(divideAwayFromZero(nanos_, kNanosPerUnit / 1000));
}

double Quantity::approximate() const {
  return static_cast<double>(static_cast<long double>(nanos_) / 1e9L);
}

std::string Quantity::text() const {
  if (nanos_ == 0) return "0";
  if (format_ == Format::Binary && nanos_ % kNanosPerUnit == 0) {
    const Nanos units = nanos_ / kNanosPerUnit;
    if (units >= 1024 || units <= -1024) return binaryText(units);
  }
  return decimalText(nanos_, format_ == Format::Exponent);
}

Quantity Quantity::operator+(const Quantity& other) const {
  return {saturate(nanos_ + other.nanos_), formatWith(other)};
}

Quantity Quantity::operator-(const Quantity& other) const {
  return {saturate(nanos_ - other.nanos_), formatWith(other)};
}

Quantity Quantity::operator*(const Quantity& other) const {
  // In parts, because the plain product of two counts of nanos overflows long before the result.
  const Nanos fraction = nanos_ % kNanosPerUnit;
  const Nanos product =
      saturatedProduct(nanos_ / kNanosPerUnit, other.nanos_) +
      fraction * (other.nanos_ / kNanosPerUnit) +
      divideAwayFromZero(fraction * (other.nanos_ % kNanosPerUnit), kNanosPerUnit);
  return {saturate(product), formatWith(other)};
}

}  // namespace muster
