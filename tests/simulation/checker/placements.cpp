#include "tests/simulation/checker/placements.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/codec.h"
#include "api/domains.h"
#include "api/well_known.h"
#include "api/workload.h"
#include "tests/simulation/checker/workloads.h"
#include "tests/simulation/world/administrator.h"
#include "tests/simulation/world/racks.h"

namespace muster::simulation {
namespace {

using Tallies = std::map<std::string, std::int64_t, std::less<>>;

std::int64_t gpusOfPod(const Json& pod) {
  const Json& container = items(at(pod, "spec", "containers")).at(0);
  return millisIn(at(container, "resources", "limits", kGpu)) / 1000;
}

const Json& templateOfPods(const Object& workload) {
  return at(items(workload.spec("podSets")).at(0), "template");
}

Tallies placesOf(const Object& workload) {
  Tallies places;
  if (admissionOf(workload).is_null()) return places;
  const auto typed = api::read<api::Workload>(workload.json);
  const auto& assignment = typed.status.admission->podSetAssignments.at(0).topologyAssignment;
  if (!assignment) return places;
  for (const api::Domain& each : api::domainsOf(*assignment)) places[each.values[0]] += each.count;
  return places;
}

// Null unless it is on a Ready Node.
ObjectPtr readyNodeOf(const ModelServer& server, const Object& pod) {
  ObjectPtr node = server.find(api::kNodes, {"", std::string(asText(pod.spec("nodeName")))});
  return node && hasCondition(node->json, "Ready") ? node : nullptr;
}

Violation misplaced(const Object& pod, std::string_view how) {
  return {Invariant::PodsAreInTheirPlaces, fmt::format("{} {}", pod.title(), how)};
}

}  // namespace

Finding checkBinding(const ModelServer& server, const Change& change, Time now) {
  const Object& pod = *change.after;
  if (!pod.is(api::kPods) || !change.before ||
      change.before->spec("nodeName") == pod.spec("nodeName")) {
    return {};
  }
  const ObjectPtr node = readyNodeOf(server, pod);
  if (!node) return {};
  Tallies lasting;
  Tallies stopping;
  for (const ObjectPtr& other : server.all(api::kPods)) {
    const ObjectPtr host = readyNodeOf(server, *other);
    if (!host || isTerminal(*other) || other->meta.deletionTimestamp.value_or(Time::max()) <= now) {
      continue;
    }
    if (host == node) {
      Tallies& gpus = other->deleting() ? stopping : lasting;
      gpus[std::string(lookup(other->meta.annotations, api::annotations::kWorkload))] +=
          gpusOfPod(other->json);
    }
    const bool peer = !other->deleting() && !pod.meta.ownerReferences.empty() &&
                      other->meta.ownerReferences == pod.meta.ownerReferences;
    if (peer && pod.meta.annotations.contains(kRequiredLevel) &&
        host->meta.labels.at(kRackLabel) != node->meta.labels.at(kRackLabel)) {
      return misplaced(pod, "is pinned to another rack than " + other->title());
    }
  }
  // kube-scheduler would have a pod wait for the one of its Workload whose place it takes.
  for (const auto& [workload, gpus] : stopping) {
    lasting[workload] = std::max(lasting[workload], gpus);
  }
  std::int64_t taken = 0;
  for (const auto& [workload, gpus] : lasting) taken += gpus;
  if (taken <= numberIn(node->status("allocatable", kGpu))) return {};
  return misplaced(pod, fmt::format("is pinned to {}, which has no room", node->title()));
}

Finding checkPlacedJobs(const ModelServer& server, Time now) {
  for (const ObjectPtr& workload : server.all(api::kWorkloads)) {
    Tallies places = placesOf(*workload);
    if (places.empty()) continue;
    for (const ObjectPtr& pod : livePodsOf(server, jobUidOf(*workload), now)) {
      // Somebody started its Job past the webhook.
      if (!pod->meta.annotations.contains(api::annotations::kWorkload)) continue;
      const ObjectPtr node = readyNodeOf(server, *pod);
      if (!node) return misplaced(*pod, "never gets a node");
      if (--places[node->meta.key.name] < 0) return misplaced(*pod, "runs where it has no place");
    }
  }
  return {};
}

bool nodesHaveRoom(const ModelServer& server, const Object& workload, const std::string& flavor,
                   std::int64_t count) {
  if (server.find(api::kResourceFlavors, {"", flavor})->spec("topologyName").is_null()) return true;
  Tallies taken;
  for (const ObjectPtr& holder : server.all(api::kWorkloads)) {
    if (!holdsQuota(*holder)) continue;
    for (const auto& [node, pods] : placesOf(*holder)) {
      taken[node] += pods * gpusOfPod(templateOfPods(*holder));
    }
  }
  const Json& pod = templateOfPods(workload);
  const bool oneRack = !at(pod, "metadata", "annotations", kRequiredLevel).is_null();
  Tallies room;
  for (const ObjectPtr& node : server.all(api::kNodes)) {
    if (node->meta.labels.at(kPoolLabel) != flavor || !hasCondition(node->json, "Ready")) continue;
    const std::int64_t free =
        numberIn(node->status("allocatable", kGpu)) - taken[node->meta.key.name];
    room[oneRack ? node->meta.labels.at(kRackLabel) : ""] += free / gpusOfPod(pod);
  }
  return std::ranges::any_of(room, [&](const auto& domain) { return domain.second >= count; });
}

bool isRelocation(Json before, Json after) {
  if (before.is_null()) return false;
  for (Json* admission : {&before, &after}) {
    eraseMember(ensure(*admission, "podSetAssignments").as_array().at(0), "topologyAssignment");
  }
  return before == after;
}

}  // namespace muster::simulation
