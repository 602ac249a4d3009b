#include "base/yaml/scalar.h"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <string>

#include "base/scan.h"

namespace muster::yaml {
namespace {

bool isOneOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), text) != words.end();
}

int takeRadix(std::string_view& text) {
  if (takePrefix(text, "0x") || takePrefix(text, "0X")) return 16;
  if (takePrefix(text, "0b") || takePrefix(text, "0B")) return 2;
  if (takePrefix(text, "0o") || takePrefix(text, "0O")) return 8;
  return text.starts_with('0') ? 8 : 10;
}

std::optional<Json> readInteger(std::string_view text) {
  const bool negative = takeSign(text);
  const int radix = takeRadix(text);
  std::uint64_t size = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), size, radix);
  if (failure != std::errc() || end != text.end()) return std::nullopt;
  if (!negative) return size <= INT64_MAX ? Json(static_cast<std::int64_t>(size)) : Json(size);
  if (size > std::uint64_t{1} << 63) return std::nullopt;
  return Json(static_cast<std::int64_t>(-size));
}

std::optional<Json> readFloat(std::string_view text) {
  const bool negative = takeSign(text);
  if (text.empty() || !(isDigit(text.front()) || text.front() == '.')) return std::nullopt;
  double size = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), size);
  if (failure != std::errc() || end != text.end()) return std::nullopt;
  const Json number = negative ? -size : size;
  // kubectl sends 1e3 as 1000, which an integer field accepts.
  const auto integer = asInteger(number);
  return integer ? Json(*integer) : number;
}

}  // namespace

std::optional<Json> resolveScalar(std::string_view text) {
  if (isOneOf(text, {"", "~", "null", "Null", "NULL"})) return Json(nullptr);
  if (isOneOf(text, {"y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"})) {
    return Json(true);
  }
  if (isOneOf(text, {"n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"})) {
    return Json(false);
  }
  std::string_view magnitude = text;
  takeSign(magnitude);
  if (isOneOf(magnitude, {".inf", ".Inf", ".INF"}) || isOneOf(text, {".nan", ".NaN", ".NAN"})) {
    return std::nullopt;
  }
  if (isDigit(text.front()) || magnitude != text || text.front() == '.') {
    std::string digits(text);
    std::erase(digits, '_');
    if (auto integer = readInteger(digits)) return integer;
    if (auto number = readFloat(digits)) return number;
  }
  return Json(text);
}

}  // namespace muster::yaml
