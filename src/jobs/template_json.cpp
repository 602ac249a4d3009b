#include "jobs/template_json.h"

#include <algorithm>
#include <unordered_map>

#include "base/patch.h"
#include "jobs/placement.h"

namespace muster::jobs {
namespace {

// A name keeps its first place, and gets its last value.
void dropRepeatedEnv(JsonArray& env) {
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t index = 0; index < env.size(); ++index) {
    const std::size_t place =
        places.try_emplace(std::string(asText(at(env[index], "name"))), places.size())
            .first->second;
    if (place != index) env[place] = std::move(env[index]);
  }
  env.resize(places.size());
}

// Each member of a placement, under the part of a template that holds it.
constexpr std::pair<const char*, const char*> kPlacementMembers[] = {{"metadata", "labels"},
                                                                     {"metadata", "annotations"},
                                                                     {"spec", "nodeSelector"},
                                                                     {"spec", "tolerations"},
                                                                     {"spec", "schedulingGates"}};

bool holdsNothing(const Json& json) {
  return members(json).empty() && items(json).empty();
}

// Maps are always present, so that a patch removes single keys and never a whole map, which may
// hold keys that the job's view leaves out.
Json placementJson(const Placement& placement) {
  Json json;
  ensure(json, "metadata", "labels") = toJson(placement.labels);
  ensure(json, "metadata", "annotations") = toJson(placement.annotations);
  ensure(json, "spec", "nodeSelector") = toJson(placement.nodeSelector);
  ensure(json, "spec", "tolerations") = api::toJson(placement.tolerations);
  JsonArray& gates = ensure(json, "spec", "schedulingGates").emplace_array();
  for (const std::string& name : placement.schedulingGates) {
    ensure(gates.emplace_back(nullptr), "name") = name;
  }
  return json;
}

}  // namespace

void editContainers(Json& podTemplate, const std::function<void(Json& container)>& edit) {
  for (const char* list : {"containers", "initContainers"}) {
    if (!at(podTemplate, "spec", list).is_array()) continue;
    for (Json& container : ensure(podTemplate, "spec", list).get_array()) edit(container);
  }
}

Json workloadTemplate(const Json& podTemplate) {
  Json copy(podTemplate, boost::json::storage_ptr());
  editContainers(copy, [](Json& container) {
    if (at(container, "env").is_array()) dropRepeatedEnv(ensure(container, "env").get_array());
  });
  return copy;
}

Json templatePatch(const api::PodTemplate& current, const Placement& wanted) {
  return mergePatchBetween(placementJson(placementOf(current)), placementJson(wanted));
}

void dropEmptyPlacement(Json& podTemplate) {
  for (const auto& [part, name] : kPlacementMembers) {
    if (at(podTemplate, part).is_object() && holdsNothing(at(podTemplate, part, name))) {
      ensure(podTemplate, part).get_object().erase(name);
    }
  }
  if (podTemplate.is_object() && holdsNothing(at(podTemplate, "metadata"))) {
    podTemplate.get_object().erase("metadata");
  }
}

JsonObject flatPlacement(const Placement& placement) {
  const Json nested = placementJson(placement);
  JsonObject flat;
  for (const auto& [part, name] : kPlacementMembers) {
    if (!holdsNothing(at(nested, part, name))) flat[name] = at(nested, part, name);
  }
  return flat;
}

Placement beyond(Placement wanted, const Placement& base) {
  for (const auto map : {&Placement::labels, &Placement::annotations, &Placement::nodeSelector}) {
    for (const auto& [key, value] : base.*map) {
      if (lookup(wanted.*map, key) == value) (wanted.*map).erase(key);
    }
  }
  for (const api::Toleration& had : base.tolerations) std::erase(wanted.tolerations, had);
  for (const std::string& had : base.schedulingGates) std::erase(wanted.schedulingGates, had);
  return wanted;
}

void addFlatPlacement(Json& podTemplate, const Json& flat) {
  for (const auto& [part, name] : kPlacementMembers) {
    const Json& added = at(flat, name);
    if (holdsNothing(added)) continue;
    Json& into = ensure(podTemplate, part, name);
    if (added.is_array() && into.is_array()) {
      for (const Json& item : added.get_array()) into.get_array().push_back(item);
    } else {
      applyMergePatch(into, added);
    }
  }
}

}  // namespace muster::jobs
