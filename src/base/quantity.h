#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/json.h"
#include "base/result.h"

namespace muster {

// A Kubernetes quantity, exact to a billionth. Arithmetic saturates at 10^27 and never wraps.
class Quantity {
 public:
  enum class Format : std::uint8_t { Decimal, Binary, Exponent };

  Quantity() = default;
  static Result<Quantity> parse(std::string_view text);
  // A JSON string or number.
  static Result<Quantity> fromJson(const Json& json);
  static Quantity whole(std::int64_t value, Format format = Format::Decimal);
  static Quantity milli(std::int64_t value, Format format = Format::Decimal);

  // Both round away from zero and saturate at the limits of int64.
  std::int64_t wholeValue() const;
  std::int64_t milliValue() const;
  double approximate() const;
  int sign() const { return nanos_ < 0 ? -1 : static_cast<int>(nanos_ > 0); }
  // The canonical form: 1.5Gi is "1536Mi".
  std::string text() const;

  // A result keeps the format of its left operand, unless that is zero.
  Quantity operator+(const Quantity& other) const;
  Quantity operator-(const Quantity& other) const;
  Quantity operator*(const Quantity& other) const;
  bool operator==(const Quantity& other) const { return nanos_ == other.nanos_; }
  std::strong_ordering operator<=>(const Quantity& other) const { return nanos_ <=> other.nanos_; }

 private:
  Quantity(__int128 nanos, Format format) : nanos_(nanos), format_(format) {}
  Format formatWith(const Quantity& other) const { return nanos_ == 0 ? other.format_ : format_; }

  __int128 nanos_ = 0;
  Format format_ = Format::Decimal;
};

// Quantities by resource name.
using ResourceList = CompactMap<std::string, Quantity>;

}  // namespace muster
