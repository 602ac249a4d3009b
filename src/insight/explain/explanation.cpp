#include "insight/explain/explanation.h"

#include "api/insight.h"
#include "jobs/gated/marks.h"

namespace muster::insight::explain {
namespace {

Json textOrNull(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json timeOrNull(const std::optional<Time>& time) {
  return time ? Json(formatTime(*time)) : Json();
}

Json positionOrNull(const std::optional<std::size_t>& position) {
  return position ? Json(*position) : Json();
}

Json quantitiesJson(const ResourceList& resources) {
  JsonObject json;
  for (const auto& [resource, quantity] : resources) json[resource] = quantity.text();
  return json;
}

Json ownerOrNull(const Party& party) {
  if (party.ownerKind.empty()) return {};
  return JsonObject{{"kind", party.ownerKind}, {"name", party.ownerName}};
}

// What one caller may be told.
struct Discretion {
  const Namespaces& readable;
  // A ClusterQueue often bears its team's name, so a hidden party shows no other than this one.
  const std::string& knownQueue;
};

JsonObject partyJson(const Party& party, const Discretion& discretion) {
  const bool open = discretion.readable.contains(party.workload.ns);
  Party shown = open ? party : Party();
  if (party.clusterQueue == discretion.knownQueue) shown.clusterQueue = party.clusterQueue;
  JsonObject json;
  json["namespace"] = textOrNull(shown.workload.ns);
  json["name"] = textOrNull(shown.workload.name);
  json["owner"] = ownerOrNull(shown);
  json["clusterQueue"] = textOrNull(shown.clusterQueue);
  json["hidden"] = !open && !party.workload.ns.empty();
  return json;
}

Json partyOrNull(const std::optional<Party>& party, const Discretion& discretion) {
  return party ? Json(partyJson(*party, discretion)) : Json();
}

JsonArray holdersJson(const Holders& holders, const Discretion& discretion) {
  JsonArray list;
  for (const Holder& holder : holders.first) {
    JsonObject json = partyJson(holder.party, discretion);
    json["holds"] = quantitiesJson(holder.holds);
    json["estimatedEnd"] = timeOrNull(holder.end);
    json["leaving"] = holder.leaving;
    list.emplace_back(std::move(json));
  }
  return list;
}

JsonArray shortfallsJson(const std::vector<engine::Shortfall>& shortfalls) {
  JsonArray list;
  for (const engine::Shortfall& each : shortfalls) {
    list.emplace_back(JsonObject{{"flavor", each.flavor},
                                 {"resource", each.resource},
                                 {"requested", each.requested.text()},
                                 {"free", each.free.text()},
                                 {"quota", each.quota.text()},
                                 {"reach", each.reach.text()}});
  }
  return list;
}

JsonArray changesJson(const std::vector<Change>& changes) {
  JsonArray list;
  for (const Change& change : changes) {
    list.emplace_back(JsonObject{{"who", change.by == Change::By::User ? "User" : "Administrator"},
                                 {"type", change.type},
                                 {"message", change.message}});
  }
  return list;
}

Json evictionOrNull(const std::optional<Eviction>& eviction, const Namespaces& readable) {
  if (!eviction) return {};
  JsonObject json;
  json["time"] = timeOrNull(eviction->time);
  json["reason"] = eviction->reason;
  json["message"] = eviction->message;
  // The victim's own conditions name the preemptor's ClusterQueue.
  const std::optional<Party>& by = eviction->preemptor;
  json["for"] = by ? Json(partyJson(*by, {readable, by->clusterQueue})) : Json();
  json["count"] = eviction->count;
  return json;
}

void addEstimate(JsonObject& json, const Estimate& estimate) {
  json["estimatedStart"] = timeOrNull(estimate.start);
  json["estimatedEnd"] = timeOrNull(estimate.end);
  json["basis"] = textOrNull(estimate.basis);
}

}  // namespace

Party partyOf(const api::Workload& workload, std::string clusterQueue) {
  const api::ObjectMeta& meta = workload.metadata;
  Party party{.workload = meta.key, .clusterQueue = std::move(clusterQueue)};
  // The Workload of a group of pods with no parent goes by the group's name.
  if (meta.annotations.contains(jobs::gated::kIsGroupWorkload) &&
      !meta.annotations.contains(jobs::gated::kOwnerKind)) {
    return party;
  }
  const api::OwnerReference* owner = meta.controller();
  if (owner == nullptr && !meta.ownerReferences.empty()) owner = &meta.ownerReferences.front();
  if (owner == nullptr) return party;
  party.ownerKind = owner->kind;
  party.ownerName = owner->name;
  return party;
}

Namespaces namespacesNamedIn(const Explanation& explanation) {
  Namespaces named;
  for (const Holders* list : {&explanation.holders, &explanation.victims}) {
    for (const Holder& holder : list->first) named.insert(holder.party.workload.ns);
  }
  if (explanation.behind) named.insert(explanation.behind->workload.ns);
  if (explanation.eviction && explanation.eviction->preemptor) {
    named.insert(explanation.eviction->preemptor->workload.ns);
  }
  named.erase("");
  return named;
}

Json toJson(const Explanation& explanation, const Namespaces& readable) {
  const Subject& subject = explanation.subject;
  const api::Workload* workload = subject.workload.get();
  const Discretion discretion{readable, explanation.clusterQueue};
  JsonObject json{{"apiVersion", api::insight::kExplanations.apiVersion()},
                  {"kind", api::insight::kExplanations.kind}};
  json["metadata"] = JsonObject{{"namespace", subject.key.ns}, {"name", subject.key.name}};
  json["subject"] = JsonObject{{"kind", subject.kind}, {"name", subject.key.name}};
  json["asOf"] = formatTime(explanation.asOf);
  json["workload"] =
      textOrNull(workload != nullptr && subject.submitted ? workload->metadata.key.name : "");
  json["otherWorkloads"] = JsonArray(subject.otherWorkloads.begin(), subject.otherWorkloads.end());
  json["state"] = explanation.state;
  json["reason"] = explanation.reason;
  json["message"] = explanation.message;
  json["since"] = timeOrNull(explanation.since);
  json["localQueue"] = textOrNull(workload != nullptr ? workload->spec.queueName : "");
  json["clusterQueue"] = textOrNull(explanation.clusterQueue);
  json["priority"] = workload != nullptr ? Json(workload->spec.priority.value_or(0)) : Json();
  json["requests"] = quantitiesJson(explanation.requests);
  json["position"] = positionOrNull(explanation.position);
  json["waiting"] = explanation.waiting;
  addEstimate(json, explanation.estimate);
  json["restsOn"] = textOrNull(explanation.estimate.restsOn);
  json["shortfalls"] = shortfallsJson(explanation.shortfalls);
  json["behind"] = partyOrNull(explanation.behind, discretion);
  json["holders"] = holdersJson(explanation.holders, discretion);
  json["moreHolders"] = explanation.holders.more;
  json["preempts"] = holdersJson(explanation.victims, discretion);
  json["morePreempted"] = explanation.victims.more;
  json["changes"] = changesJson(explanation.changes);
  json["eviction"] = evictionOrNull(explanation.eviction, readable);
  json["podSelector"] = textOrNull(explanation.state == "Starting" ? subject.podSelector : "");
  return json;
}

Json toJson(const Row& row) {
  const api::ObjectMeta& meta = row.workload->metadata;
  JsonObject json;
  json["metadata"] = JsonObject{{"namespace", meta.key.ns},
                                {"name", meta.key.name},
                                {"uid", meta.uid.text},
                                {"creationTimestamp", formatTime(meta.creationTimestamp)}};
  json["owner"] = ownerOrNull(partyOf(*row.workload, {}));
  json["localQueue"] = row.workload->spec.queueName;
  json["clusterQueue"] = textOrNull(row.clusterQueue);
  json["state"] = row.state;
  json["position"] = positionOrNull(row.position);
  addEstimate(json, row.estimate);
  return json;
}

}  // namespace muster::insight::explain
