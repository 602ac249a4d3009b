#include "base/json.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <cmath>

#include "base/key_order.h"

namespace muster {

Result<Json> parseJson(std::string_view text) {
  boost::json::parse_options options;
  options.max_depth = 256;
  boost::json::error_code failure;
  Json json = boost::json::parse(text, failure, {}, options);
  if (failure) return Error{"invalid JSON: " + failure.message()};
  return json;
}

std::string serialize(const Json& json) {
  return boost::json::serialize(json);
}

const Json& at(const Json& json, std::string_view name) {
  static const Json kNull;
  constexpr std::size_t kMostScanned = 16;
  const JsonObject* object = json.if_object();
  if (object == nullptr) return kNull;
  if (object->size() > kMostScanned || name.empty()) {
    const Json* found = object->if_contains(name);
    return found != nullptr ? *found : kNull;
  }
  // Most objects are small, and this spares nearly all the calls that Boost's own scan makes.
  for (const auto& member : *object) {
    const std::string_view key = member.key();
    if (key.size() == name.size() && key.front() == name.front() && key == name) {
      return member.value();
    }
  }
  return kNull;
}

Json& ensure(Json& json, std::string_view name) {
  if (!json.is_object()) json.emplace_object();
  return json.get_object()[name];
}

std::string_view asText(const Json& json) {
  if (!json.is_string()) return {};
  return {json.get_string().data(), json.get_string().size()};
}

std::optional<std::int64_t> asInteger(const Json& json) {
  if (json.is_int64()) return json.get_int64();
  if (json.is_uint64() && json.get_uint64() <= INT64_MAX) return json.get_uint64();
  if (!json.is_double()) return std::nullopt;
  const double number = json.get_double();
  if (number != std::trunc(number) || std::abs(number) >= 0x1p63) return std::nullopt;
  return static_cast<std::int64_t>(number);
}

bool isTrue(const Json& json) {
  return json.is_bool() && json.get_bool();
}

const JsonArray& items(const Json& json) {
  static const JsonArray kNone;
  return json.is_array() ? json.get_array() : kNone;
}

const JsonObject& members(const Json& json) {
  static const JsonObject kNone;
  return json.is_object() ? json.get_object() : kNone;
}

StringMap asStringMap(const Json& json) {
  StringMap map;
  map.reserve(members(json).size());
  visitForFlatMap(members(json), [&map](const auto& member) {
    if (member.value().is_string()) {
      map.emplace(Symbol(member.key()), Symbol(asText(member.value())));
    }
  });
  return map;
}

Json toJson(const StringMap& map) {
  JsonObject object;
  for (const auto& [key, value] : map) object[key] = value;
  return object;
}

std::string_view lookup(const StringMap& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? std::string_view() : found->second.str();
}

}  // namespace muster
