#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

// What a table can say about a field, besides its name, type and description.
namespace muster::api::schema {

enum class Version { V1beta1, V1beta2 };

struct Rule {
  enum class Kind {
    None,
    Required,
    Defaulted,
    OmitZero,
    Missing,
    Renamed,
    Unsupported,
    // The rest set a keyword of the OpenAPI schema.
    Number,
    Text,
    Words,
    Literal,
    Erase,
  };

  Kind kind = Kind::None;
  const char* keyword = "";
  const char* text = "";
  std::int32_t number = 0;
  // The keyword bounds each element of a list or map, not the whole.
  bool onElement = false;
  std::optional<Version> onlyIn;

  constexpr bool holdsIn(Version version) const { return !onlyIn || *onlyIn == version; }
};

using Rules = std::array<Rule, 6>;

constexpr Rule inVersion(Version version, Rule rule) {
  rule.onlyIn = std::optional(version);
  return rule;
}
constexpr Rule v1(Rule rule) {
  return inVersion(Version::V1beta1, rule);
}
constexpr Rule v2(Rule rule) {
  return inVersion(Version::V1beta2, rule);
}

inline constexpr Rule kRequired{Rule::Kind::Required};
// The default is the member's initializer.
inline constexpr Rule kDefaulted{Rule::Kind::Defaulted};
inline constexpr Rule kOmitZero{Rule::Kind::OmitZero};
inline constexpr Rule kOnlyV1 = v2({Rule::Kind::Missing});
inline constexpr Rule kOnlyV2 = v1({Rule::Kind::Missing});

constexpr Rule v1Name(const char* name) {
  return v1({Rule::Kind::Renamed, "", name});
}
// muster accepts the field and does not act on it. Whoever sets it is told why.
constexpr Rule unsupported(const char* why) {
  return {Rule::Kind::Unsupported, "", why};
}

constexpr Rule byDefault(const char* json) {
  return {Rule::Kind::Literal, "default", json};
}
constexpr Rule minItems(std::int32_t count) {
  return {Rule::Kind::Number, "minItems", "", count};
}
constexpr Rule maxItems(std::int32_t count) {
  return {Rule::Kind::Number, "maxItems", "", count};
}
constexpr Rule maxKeys(std::int32_t count) {
  return {Rule::Kind::Number, "maxProperties", "", count};
}
// Words are separated by "|".
constexpr Rule keyedBy(const char* words) {
  return {Rule::Kind::Words, "x-kubernetes-list-map-keys", words};
}
inline constexpr Rule kSet{Rule::Kind::Text, "x-kubernetes-list-type", "set"};
inline constexpr Rule kAtomic{Rule::Kind::Text, "x-kubernetes-map-type", "atomic"};

constexpr Rule minimum(std::int32_t value) {
  return {Rule::Kind::Number, "minimum", "", value, true};
}
constexpr Rule maxLength(std::int32_t length) {
  return {Rule::Kind::Number, "maxLength", "", length, true};
}
constexpr Rule pattern(const char* expression) {
  return {Rule::Kind::Text, "pattern", expression, 0, true};
}
constexpr Rule oneOf(const char* words) {
  return {Rule::Kind::Words, "enum", words, 0, true};
}
inline constexpr Rule kNotEmpty{Rule::Kind::Number, "minLength", "", 1, true};
inline constexpr Rule kAnyText{Rule::Kind::Erase, "enum", "", 0, true};
inline constexpr Rule kTimestamp{Rule::Kind::Text, "format", "date-time", 0, true};

inline constexpr Rule kDnsLabel = pattern("^[a-z0-9]([-a-z0-9]*[a-z0-9])?$");
inline constexpr Rule kSubdomain =
    pattern(R"(^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$)");
inline constexpr Rule kQualifiedName =
    pattern(R"(^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?)"
            R"(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$)");

}  // namespace muster::api::schema
