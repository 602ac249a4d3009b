#include "api/validation/checker.h"

#include <fmt/core.h>

#include "base/names.h"

namespace muster::api::validation {
namespace {

void checkLabelValue(std::string_view value, const Place& place) {
  place.require(isLabelValue(value),
                "must be at most 63 letters, digits, '-', '_' and '.', with a letter or digit at "
                "each end");
}

void checkEffect(std::string_view effect, const Place& place) {
  place.require(effect == "NoSchedule" || effect == "PreferNoSchedule" || effect == "NoExecute",
                "must be NoSchedule, PreferNoSchedule or NoExecute");
}

void checkRequirement(const Requirement& requirement, const Place& place) {
  checkQualifiedName(requirement.key, place.member("key"));
  const Place values = place.member("values");
  if (requirement.op == "In" || requirement.op == "NotIn") {
    values.require(!requirement.values.empty(), "must not be empty for In and NotIn");
  } else if (requirement.op == "Exists" || requirement.op == "DoesNotExist") {
    values.require(requirement.values.empty(), "must be empty for Exists and DoesNotExist");
  } else {
    place.member("operator").refuse("must be In, NotIn, Exists or DoesNotExist");
  }
  checkEach(requirement.values, values, checkLabelValue);
}

}  // namespace

Place Place::member(std::string_view name) const {
  return Place(*errors_, fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", name));
}

Place Place::item(std::size_t index) const {
  return key(std::to_string(index));
}

Place Place::key(std::string_view name) const {
  return Place(*errors_, fmt::format("{}[{}]", path_, name));
}

void checkQualifiedName(std::string_view name, const Place& place) {
  place.require(isQualifiedName(name),
                "must be a name such as cpu or example.com/name: at most 63 letters, digits, '-', "
                "'_' and '.', after an optional domain");
}

void checkLabels(const StringMap& labels, const Place& place) {
  for (const auto& [key, value] : labels) {
    checkQualifiedName(key, place.key(key));
    checkLabelValue(value, place.key(key));
  }
}

void checkAnnotations(const StringMap& annotations, const Place& place) {
  constexpr std::size_t kMaxBytes = std::size_t{256} << 10;
  std::size_t bytes = 0;
  for (const auto& [key, value] : annotations) {
    // Unlike a label's, the domain of an annotation's key may have capitals.
    std::string lower = key;
    for (char& letter : lower) {
      if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    checkQualifiedName(lower, place.key(key));
    bytes += key.size() + value.size();
  }
  place.require(bytes <= kMaxBytes, "must hold at most 256 KiB");
}

void checkSelector(const LabelSelector& selector, const Place& place) {
  checkLabels(selector.matchLabels, place.member("matchLabels"));
  checkEach(selector.matchExpressions, place.member("matchExpressions"), checkRequirement);
}

void checkTaint(const Taint& taint, const Place& place) {
  checkQualifiedName(taint.key, place.member("key"));
  checkLabelValue(taint.value, place.member("value"));
  checkEffect(taint.effect, place.member("effect"));
}

void checkToleration(const Toleration& toleration, const Place& place) {
  if (!toleration.key.empty()) checkQualifiedName(toleration.key, place.member("key"));
  if (!toleration.effect.empty()) checkEffect(toleration.effect, place.member("effect"));
  if (toleration.op == "Exists") {
    place.member("value").require(toleration.value.empty(), "must be empty with Exists");
  } else if (toleration.op.empty() || toleration.op == "Equal") {
    place.member("operator").require(!toleration.key.empty(), "must be Exists if there is no key");
    checkLabelValue(toleration.value, place.member("value"));
  } else {
    place.member("operator").refuse("must be Equal or Exists");
  }
  place.member("effect").require(!toleration.tolerationSeconds || toleration.effect == "NoExecute",
                                 "must be NoExecute if tolerationSeconds is set");
}

}  // namespace muster::api::validation
