#include "api/schema/leaves.h"

#include <fmt/core.h>

#include <limits>
#include <utility>

#include "base/key_order.h"

namespace muster::api::schema {
namespace {

template <class Text>
bool readText(const Json& json, Text& value, const Path& path, Reading& reading) {
  if (!json.is_string()) return reading.fail(path, "must be a string");
  value = asText(json);
  return true;
}

bool readBoolean(const Json& json, bool& value, const Path& path, Reading& reading) {
  if (!json.is_bool()) return reading.fail(path, "must be true or false");
  value = json.get_bool();
  return true;
}

template <class T>
bool readInteger(const Json& json, T& value, const Path& path, Reading& reading) {
  const auto number = asInteger(json);
  if (!number) return reading.fail(path, "must be a whole number");
  if (!std::in_range<T>(*number)) {
    return reading.fail(path, fmt::format("must be from {} to {}", std::numeric_limits<T>::min(),
                                          std::numeric_limits<T>::max()));
  }
  value = static_cast<T>(*number);
  return true;
}

bool readNumber(const Json& json, double& value, const Path& path, Reading& reading) {
  if (!json.is_number()) return reading.fail(path, "must be a number");
  value = json.to_number<double>();
  return true;
}

template <class T>
bool take(Result<T> parsed, T& value, const Path& path, Reading& reading) {
  if (!parsed) return reading.fail(path, parsed.error().message);
  value = *parsed;
  return true;
}

bool readQuantity(const Json& json, Quantity& value, const Path& path, Reading& reading) {
  return take(Quantity::fromJson(json), value, path, reading);
}

bool readTime(const Json& json, Time& value, const Path& path, Reading& reading) {
  return take(parseTime(asText(json)), value, path, reading);
}

bool readDuration(const Json& json, Duration& value, const Path& path, Reading& reading) {
  if (!json.is_string()) return reading.fail(path, "must be a duration with a unit, such as 90s");
  return take(parseDuration(asText(json)), value, path, reading);
}

template <class Map, auto ReadElement>
bool readMap(const Json& json, Map& map, const Path& path, Reading& reading) {
  if (!json.is_object()) return reading.fail(path, "must be a map");
  visitForFlatMap(json.get_object(), [&](const auto& entry) {
    typename Map::mapped_type element{};
    if (ReadElement(entry.value(), element, path.member(entry.key()), reading)) {
      map.emplace(std::string(entry.key()), std::move(element));
    }
  });
  return true;
}

template <class T>
Json writePlain(const T& value) {
  return Json(value);
}

Json writeQuantity(const Quantity& value) {
  return Json(value.text());
}

Json writeTime(const Time& value) {
  return Json(formatTime(value));
}

Json writeQuantityMap(const ResourceList& map) {
  JsonObject json;
  for (const auto& [name, amount] : map) json[name] = amount.text();
  return json;
}

Json formatted(const char* type, const char* format) {
  return JsonObject{{"type", type}, {"format", format}};
}

Json textOpenApi() {
  return JsonObject{{"type", "string"}};
}

// The pattern admits only what Go clients can decode, and do so quickly.
Json quantityOpenApi() {
  return JsonObject{{"x-kubernetes-int-or-string", true},
                    {"pattern", R"(^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))"
                                R"(([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,3})?$)"}};
}

template <auto DescribeElement>
Json mapOpenApi() {
  return JsonObject{{"type", "object"}, {"additionalProperties", DescribeElement()}};
}

}  // namespace

constinit const Leaf<std::string> kText{readText, writePlain, textOpenApi};
constinit const Leaf<Symbol> kSymbol{readText, writePlain, textOpenApi};
constinit const Leaf<bool> kBoolean{readBoolean, writePlain,
                                    []() -> Json { return JsonObject{{"type", "boolean"}}; }};
constinit const Leaf<std::int32_t> kInt32{readInteger, writePlain,
                                          [] { return formatted("integer", "int32"); }};
constinit const Leaf<std::int64_t> kInt64{readInteger, writePlain,
                                          [] { return formatted("integer", "int64"); }};
constinit const Leaf<Quantity> kQuantity{readQuantity, writeQuantity, quantityOpenApi};
constinit const Leaf<Time> kTime{readTime, writeTime,
                                 [] { return formatted("string", "date-time"); }};
constinit const Leaf<StringMap> kTextMap{readMap<StringMap, readText<Symbol>>, muster::toJson,
                                         mapOpenApi<textOpenApi>};
constinit const Leaf<ResourceList> kQuantityMap{readMap<ResourceList, readQuantity>,
                                                writeQuantityMap, mapOpenApi<quantityOpenApi>};
constinit const Leaf<double> kNumber{readNumber};
constinit const Leaf<Duration> kDuration{readDuration};
constinit const Leaf<NamedValues<bool>> kBooleanMap{readMap<NamedValues<bool>, readBoolean>};
constinit const Leaf<NamedValues<double>> kNumberMap{readMap<NamedValues<double>, readNumber>};

}  // namespace muster::api::schema
