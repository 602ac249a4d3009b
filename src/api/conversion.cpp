#include "api/conversion.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "api/kinds.h"
#include "api/tables/tables.h"

// The tables rename and drop fields. What changes shape is here, and runs first.
namespace muster::api {
namespace {

constexpr std::string_view kWorkloadClassSource = "kueue.x-k8s.io/workloadpriorityclass";
constexpr std::string_view kPodClassSource = "scheduling.k8s.io/priorityclass";

// Null where the path leads nowhere.
template <class... Names>
Json* existing(Json& json, Names... names) {
  const Json& found = at(json, names...);
  return found.is_null() ? nullptr : const_cast<Json*>(&found);
}

template <class... Names>
std::span<Json> existingItems(Json& json, Names... names) {
  Json* list = existing(json, names...);
  if (list == nullptr || !list->is_array()) return {};
  return {list->get_array().data(), list->get_array().size()};
}

// `{universal: v}` if all are v, and otherwise the list at `path`.
template <class... Names>
Json packValues(JsonArray values, Names... path) {
  Json packed;
  if (std::ranges::count(values, values.front()) == std::ssize(values)) {
    ensure(packed, "universal") = values.front();
  } else {
    ensure(packed, path...) = std::move(values);
  }
  return packed;
}

Json packSlice(std::span<const Json> domains, std::size_t levels) {
  JsonArray perLevel;
  for (std::size_t level = 0; level < levels; ++level) {
    JsonArray values;
    for (const Json& domain : domains) {
      const JsonArray& own = items(at(domain, "values"));
      values.push_back(level < own.size() ? own[level] : Json(""));
    }
    perLevel.push_back(packValues(std::move(values), "individual", "roots"));
  }
  JsonArray counts;
  for (const Json& domain : domains) counts.push_back(at(domain, "count"));
  return JsonObject{{"domainCount", domains.size()},
                    {"valuesPerLevel", perLevel},
                    {"podCounts", packValues(std::move(counts), "individual")}};
}

JsonArray packDomains(const Json& assignment) {
  constexpr std::size_t kMostPerSlice = 100000;
  // One more than the schema allows, so that an excess is still refused.
  constexpr std::size_t kMostLevels = 17;
  const JsonArray& domains = items(at(assignment, "domains"));
  const std::size_t levels = std::min(items(at(assignment, "levels")).size(), kMostLevels);
  JsonArray slices;
  for (std::span rest(domains.data(), domains.size()); !rest.empty();) {
    const std::size_t size = std::min(rest.size(), kMostPerSlice);
    slices.push_back(packSlice(rest.first(size), levels));
    rest = rest.subspan(size);
  }
  return slices;
}

Json unpackDomain(const Json& slice, std::size_t index) {
  JsonArray values;
  for (const Json& level : items(at(slice, "valuesPerLevel"))) {
    const Json& each = at(level, "individual");
    const JsonArray& roots = items(at(each, "roots"));
    values.emplace_back(index < roots.size()
                            ? fmt::format("{}{}{}", asText(at(each, "prefix")),
                                          asText(roots[index]), asText(at(each, "suffix")))
                            : std::string(asText(at(level, "universal"))));
  }
  const JsonArray& counts = items(at(slice, "podCounts", "individual"));
  return JsonObject{
      {"values", values},
      {"count", index < counts.size() ? counts[index] : at(slice, "podCounts", "universal")}};
}

JsonArray unpackSlices(const Json& assignment) {
  JsonArray domains;
  for (const Json& slice : items(at(assignment, "slices"))) {
    // Domains differ in some level, so the roots count them. A wild domainCount costs nothing.
    std::size_t count = 1;
    for (const Json& level : items(at(slice, "valuesPerLevel"))) {
      count = std::max(count, items(at(level, "individual", "roots")).size());
    }
    for (std::size_t i = 0; i < count; ++i) domains.push_back(unpackDomain(slice, i));
  }
  return domains;
}

void reshapePriority(Json& spec, bool up) {
  if (up) {
    const std::string_view source = asText(at(spec, "priorityClassSource"));
    const std::string name(asText(at(spec, "priorityClassName")));
    if (name.empty() || (source != kWorkloadClassSource && source != kPodClassSource)) return;
    const auto ref = source == kPodClassSource ? PriorityClassRef::forPods(name)
                                               : PriorityClassRef::forWorkloads(name);
    ensure(spec, "priorityClassRef") = {{"group", ref.group}, {"kind", ref.kind}, {"name", name}};
  } else if (const Json ref = at(spec, "priorityClassRef"); ref.is_object()) {
    ensure(spec, "priorityClassName") = at(ref, "name");
    ensure(spec, "priorityClassSource") =
        asText(at(ref, "kind")) == "PriorityClass" ? kPodClassSource : kWorkloadClassSource;
  }
}

void reshapeWorkload(Json& object, bool up) {
  if (Json* spec = existing(object, "spec")) reshapePriority(*spec, up);
  // Kueue's conversion adds this, and clients compare what they read.
  for (Json& podSet : existingItems(object, "spec", "podSets")) {
    if (at(podSet, "template").is_object() && at(podSet, "template", "metadata").is_null()) {
      ensure(podSet, "template", "metadata").emplace_object();
    }
  }
  for (Json& podSet : existingItems(object, "status", "admission", "podSetAssignments")) {
    if (Json* assignment = existing(podSet, "topologyAssignment")) {
      JsonArray converted = up ? packDomains(*assignment) : unpackSlices(*assignment);
      ensure(*assignment, up ? "slices" : "domains") = std::move(converted);
    }
  }
}

void upgradeClusterQueue(Json& spec) {
  JsonArray rules;
  for (const Json& name : items(at(spec, "admissionChecks"))) {
    rules.push_back(JsonObject{{"name", name}});
  }
  if (!rules.empty()) ensure(spec, "admissionChecksStrategy", "admissionChecks") = std::move(rules);
  // v1beta2 has no empty strategy.
  if (spec.is_object() && items(at(spec, "admissionChecksStrategy", "admissionChecks")).empty()) {
    spec.get_object().erase("admissionChecksStrategy");
  }
  for (const auto& [name, old] :
       {std::pair("whenCanBorrow", "Borrow"), {"whenCanPreempt", "Preempt"}}) {
    if (asText(at(spec, "flavorFungibility", name)) == old) {
      ensure(spec, "flavorFungibility", name) = "MayStopSearch";
    }
  }
}

// v1beta1 demands a kubeConfig, so there an empty one stands for none.
void reshapeWorker(Json& spec, bool up) {
  const Json source = up ? spec : at(spec, "clusterSource");
  Json& target = up ? ensure(spec, "clusterSource") = JsonObject() : spec;
  if (!asText(at(source, "kubeConfig", "location")).empty()) {
    ensure(target, "kubeConfig") = at(source, "kubeConfig");
  } else if (!up) {
    ensure(target, "kubeConfig") = {{"location", ""}, {"locationType", "Secret"}};
  }
  if (!at(source, "clusterProfileRef").is_null()) {
    ensure(target, "clusterProfileRef") = at(source, "clusterProfileRef");
  }
}

void reshape(const Resource& resource, Json& object, bool up) {
  if (resource == kWorkloads) reshapeWorkload(object, up);
  Json* spec = existing(object, "spec");
  if (spec == nullptr) return;
  if (resource == kClusterQueues && up) upgradeClusterQueue(*spec);
  if (resource == kMultiKueueClusters) reshapeWorker(*spec, up);
}

}  // namespace

Result<> convert(Json& object, std::string_view apiVersion) {
  const std::string_view from = asText(at(object, "apiVersion"));
  const Kind* kind = findKind(asText(at(object, "kind")));
  const auto isServed = [](std::string_view name) { return name == kV1beta1 || name == kV1beta2; };
  if (kind == nullptr || !isServed(from) || !isServed(apiVersion)) {
    return Error{fmt::format("cannot convert the kind \"{}\" from \"{}\" to \"{}\"",
                             asText(at(object, "kind")), from, apiVersion)};
  }
  if (from == apiVersion) return {};
  const bool up = apiVersion == kV1beta2;
  using enum schema::Version;
  reshape(kind->resource, object, up);
  schema::convertFields(*kind->type, object, up ? V1beta1 : V1beta2, up ? V1beta2 : V1beta1);
  ensure(object, "apiVersion") = apiVersion;
  return {};
}

}  // namespace muster::api
