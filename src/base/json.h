#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/compact_map.h"
#include "base/result.h"
#include "base/symbol.h"

namespace muster {

// Beware: `Json copy{other}` makes an array of one. Copy with `=` or parentheses.
using Json = boost::json::value;
using JsonObject = boost::json::object;
using JsonArray = boost::json::array;

// Labels, annotations and node selectors.
using StringMap = CompactMap<Symbol, Symbol>;

// Refuses nesting deeper than 256.
Result<Json> parseJson(std::string_view text);
std::string serialize(const Json& json);

// The member at a path, or null where the path leads nowhere.
const Json& at(const Json& json, std::string_view name);
template <class... Rest>
const Json& at(const Json& json, std::string_view first, std::string_view second, Rest... rest) {
  return at(at(json, first), second, rest...);
}

// The member at a path, for writing. Whatever is not an object on the way becomes one.
Json& ensure(Json& json, std::string_view name);
template <class... Rest>
Json& ensure(Json& json, std::string_view first, std::string_view second, Rest... rest) {
  return ensure(ensure(json, first), second, rest...);
}

// Lenient views: a value of another type reads as empty.
std::string_view asText(const Json& json);
std::optional<std::int64_t> asInteger(const Json& json);
bool isTrue(const Json& json);
const JsonArray& items(const Json& json);
const JsonObject& members(const Json& json);
StringMap asStringMap(const Json& json);

Json toJson(const StringMap& map);
// The value under `key`, or empty.
std::string_view lookup(const StringMap& map, std::string_view key);

}  // namespace muster
