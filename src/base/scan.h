#pragma once

#include <algorithm>
#include <string>
#include <string_view>

// Steps that the parsers of this folder share. Each `take` removes what it reads from the text.
namespace muster {

inline bool isDigit(char letter) {
  return letter >= '0' && letter <= '9';
}

inline bool takePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// True for a minus.
inline bool takeSign(std::string_view& text) {
  return !takePrefix(text, "+") && takePrefix(text, "-");
}

inline std::string_view takeDigits(std::string_view& text) {
  std::size_t length = 0;
  while (length < text.size() && isDigit(text[length])) ++length;
  const std::string_view digits = text.substr(0, length);
  text.remove_prefix(length);
  return digits;
}

// The two sides of a decimal point. Either may be empty.
struct DecimalDigits {
  std::string_view whole;
  std::string_view fraction;

  bool empty() const { return whole.empty() && fraction.empty(); }
};

inline DecimalDigits takeDecimal(std::string_view& text) {
  DecimalDigits number{.whole = takeDigits(text)};
  if (takePrefix(text, ".")) number.fraction = takeDigits(text);
  return number;
}

// `number` with `digits` written after it, or `limit` if that is less.
inline __int128 appendDigits(__int128 number, std::string_view digits, __int128 limit) {
  for (const char digit : digits) number = std::min(limit, number * 10 + (digit - '0'));
  return number;
}

// A user's text for an error message: quoted, and cut between characters if it is long.
inline std::string quoteExcerpt(std::string_view text) {
  std::size_t length = 64;
  if (text.size() <= length) return '"' + std::string(text) + '"';
  while (length > 0 && (text[length] & 0xC0) == 0x80) --length;
  return '"' + std::string(text.substr(0, length)) + "...\"";
}

}  // namespace muster
