#include "jobs/devices/objects.h"

#include <re2/re2.h>

#include <algorithm>

namespace muster::jobs::devices {
namespace {

std::vector<std::string> selectorsOf(const Json& holder) {
  std::vector<std::string> expressions;
  for (const Json& selector : items(at(holder, "selectors"))) {
    expressions.emplace_back(asText(at(selector, "cel", "expression")));
  }
  return expressions;
}

Device readDevice(const Json& json, const std::string& driver) {
  Device device;
  for (const Json& consumed : items(at(json, "consumesCounters"))) {
    for (const auto& counter : members(at(consumed, "counters"))) {
      const auto amount = Quantity::fromJson(at(counter.value(), "value"));
      Quantity& total = device.counters[std::string(counter.key())];
      if (amount) total = total + *amount;
    }
  }
  for (const auto& attribute : members(at(json, "attributes"))) {
    std::string name(attribute.key());
    if (name.find('/') == std::string::npos) name.insert(0, driver + "/");
    for (const char* type : {"string", "int", "bool"}) {
      const Json& value = at(attribute.value(), type);
      if (value.is_null()) continue;
      device.attributes[name] = value.is_string() ? std::string(asText(value)) : serialize(value);
    }
  }
  return device;
}

// The terms that must all hold. None if the expression is no plain conjunction.
std::vector<std::string_view> conjunctsOf(std::string_view expression) {
  std::vector<std::string_view> terms;
  std::size_t start = 0;
  int depth = 0;
  char quote = 0;
  for (std::size_t index = 0; index < expression.size(); ++index) {
    const char letter = expression[index];
    if (letter == '\\') return {};
    if (quote != 0) {
      if (letter == quote) quote = 0;
    } else if (letter == '\'' || letter == '"') {
      quote = letter;
    } else if (letter == '(' || letter == ')') {
      depth += letter == '(' ? 1 : -1;
    } else if (letter == '/' || (depth == 0 && (letter == '|' || letter == '?'))) {
      return {};
    } else if (depth == 0 && expression.substr(index).starts_with("&&")) {
      terms.push_back(expression.substr(start, index - start));
      start = ++index + 1;
    }
  }
  terms.push_back(expression.substr(start));
  return terms;
}

}  // namespace

ClaimTemplate readClaimTemplate(const Json& object) {
  ClaimTemplate claim{std::string(asText(at(object, "metadata", "namespace")))};
  for (const Json& request : items(at(object, "spec", "spec", "devices", "requests"))) {
    const Json& exactly = at(request, "exactly");
    if (exactly.is_null()) claim.uncountable = "firstAvailable";
    if (asText(at(exactly, "allocationMode")) == "All") claim.uncountable = "allocationMode All";
    if (isTrue(at(exactly, "adminAccess"))) claim.uncountable = "adminAccess";
    claim.requests.push_back(
        {std::string(asText(at(exactly, "deviceClassName"))),
         std::max<std::int64_t>(asInteger(at(exactly, "count")).value_or(1), 1),
         selectorsOf(exactly)});
  }
  return claim;
}

DeviceClass readDeviceClass(const Json& object) {
  return {std::string(asText(at(object, "metadata", "name"))),
          std::string(asText(at(object, "spec", "extendedResourceName"))),
          selectorsOf(at(object, "spec"))};
}

Slice readSlice(const Json& object) {
  Slice slice{std::string(asText(at(object, "spec", "driver")))};
  for (const Json& device : items(at(object, "spec", "devices"))) {
    if (!items(at(device, "consumesCounters")).empty()) {
      slice.devices.push_back(readDevice(device, slice.driver));
    }
  }
  return slice;
}

bool maySelect(std::string_view expression, std::string_view driver, const Device& device) {
  static const RE2 kDriver(R"(\s*device\.driver\s*==\s*['"]([^'"]*)['"]\s*)");
  static const RE2 kAttribute(
      R"(\s*device\.attributes\[['"]([^'"]+)['"]\](?:\.(\w+)|\[['"](\w+)['"]\])\s*==\s*)"
      R"((?:['"]([^'"]*)['"]|(0|-?[1-9]\d*|true|false))\s*)");
  return std::ranges::all_of(conjunctsOf(expression), [&](std::string_view term) {
    const re2::StringPiece piece(term.data(), term.size());
    std::string domain;
    std::string member;
    std::string key;
    std::string text;
    std::string bare;
    if (RE2::FullMatch(piece, kDriver, &text)) return text == driver;
    if (!RE2::FullMatch(piece, kAttribute, &domain, &member, &key, &text, &bare)) return true;
    const auto found = device.attributes.find(domain + "/" + member + key);
    return found != device.attributes.end() && found->second == text + bare;
  });
}

}  // namespace muster::jobs::devices
