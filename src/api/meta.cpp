#include "api/meta.h"

#include <algorithm>

namespace muster::api {

bool ObjectMeta::hasFinalizer(std::string_view name) const {
  return std::ranges::find(finalizers, name) != finalizers.end();
}

const OwnerReference* ObjectMeta::controller() const {
  const auto found = std::ranges::find(ownerReferences, true, &OwnerReference::controller);
  return found == ownerReferences.end() ? nullptr : &*found;
}

ObjectMeta readMetadata(const Json& object) {
  const Json& json = at(object, "metadata");
  const auto text = [](const Json& from, std::string_view name) { return asText(at(from, name)); };
  ObjectMeta meta{
      .key = {text(json, "namespace"), text(json, "name")},
      .uid = {text(json, "uid")},
      .resourceVersion = {text(json, "resourceVersion")},
      .generation = asInteger(at(json, "generation")).value_or(0),
      .labels = asStringMap(at(json, "labels")),
      .annotations = asStringMap(at(json, "annotations")),
  };
  meta.annotations.erase("kubectl.kubernetes.io/last-applied-configuration");
  if (const auto time = parseTime(asText(at(json, "creationTimestamp")))) {
    meta.creationTimestamp = *time;
  }
  if (const Json& deletion = at(json, "deletionTimestamp"); deletion.is_string()) {
    if (const auto time = parseTime(asText(deletion))) meta.deletionTimestamp = *time;
  }
  for (const Json& name : items(at(json, "finalizers"))) meta.finalizers.emplace_back(asText(name));
  for (const Json& owner : items(at(json, "ownerReferences"))) {
    meta.ownerReferences.push_back({text(owner, "apiVersion"), text(owner, "kind"),
                                    text(owner, "name"), Uid{text(owner, "uid")},
                                    isTrue(at(owner, "controller"))});
  }
  return meta;
}

const Condition* findCondition(const Conditions& conditions, std::string_view type) {
  const auto found = std::ranges::find(conditions, type, &Condition::type);
  return found == conditions.end() ? nullptr : &*found;
}

bool isConditionTrue(const Conditions& conditions, std::string_view type) {
  const Condition* condition = findCondition(conditions, type);
  return condition != nullptr && condition->isTrue();
}

void setCondition(Conditions& conditions, Condition condition) {
  const auto found = std::ranges::find(conditions, condition.type, &Condition::type);
  if (found == conditions.end()) {
    conditions.push_back(std::move(condition));
    return;
  }
  if (found->status == condition.status) condition.lastTransitionTime = found->lastTransitionTime;
  *found = std::move(condition);
}

void removeCondition(Conditions& conditions, std::string_view type) {
  std::erase_if(conditions, [&](const Condition& condition) { return condition.type == type; });
}

}  // namespace muster::api
