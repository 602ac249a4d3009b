#include "dashboard/watched_cluster.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/codec.h"
#include "api/conversion.h"
#include "api/kinds.h"
#include "insight/audit/links.h"
#include "kube/status.h"
#include "survey/discovery.h"

namespace muster::dashboard {
namespace {

using insight::GroupKind;

// Tenants choose the kinds of their pods' owners, and each costs a connection.
constexpr std::size_t kMostOwnerKinds = 32;
const GroupKind kMachineKinds[] = {{api::kOpenShiftMachines, "Machine"},
                                   {api::kClusterApi, "Machine"}};

Json ownCopy(const Json& object) {
  return Json(object, boost::json::storage_ptr());
}

template <class T>
T readInAnyVersion(const Json& object) {
  if (asText(at(object, "apiVersion")) == api::kV1beta2) return api::read<T>(object);
  Json converted = ownCopy(object);
  // What cannot be converted is close enough to read as it is.
  (void)api::convert(converted, api::kV1beta2);
  return api::read<T>(converted);
}

insight::Evidence evidenceOf(const Json& object, const gpu::Accelerators& accelerators) {
  insight::Evidence evidence;
  Json copy = ownCopy(object);
  evidence.add(copy, accelerators);
  return evidence;
}

SeenNode readSeenNode(const Json& object, const gpu::Accelerators& accelerators) {
  auto [name, record] = *evidenceOf(object, accelerators).nodes.begin();
  SeenNode node{name, std::move(record), {}, isTrue(at(object, "spec", "unschedulable"))};
  for (const auto& label : members(at(object, "metadata", "labels"))) {
    // Node Feature Discovery adds a hundred.
    if (!label.key().starts_with("feature.node.kubernetes.io/"))
      node.labels.emplace(label.key(), asText(label.value()));
  }
  return node;
}

using SeenOwners = std::vector<std::pair<Uid, insight::OwnerRecord>>;
using SeenClaims = std::vector<std::pair<Uid, insight::Devices>>;

}  // namespace

WatchedCluster::WatchedCluster(net::Scheduler& scheduler, kube::ApiServer& server, Get get,
                               std::string ns, const gpu::Accelerators& accelerators)
    : scheduler_(scheduler),
      server_(server),
      get_(std::move(get)),
      ns_(std::move(ns)),
      accelerators_(accelerators) {
  discover();
}

template <class Read>
void WatchedCluster::watch(api::Resource resource, const std::string& ns, Read read) {
  std::unique_ptr<Source>& source = sources_[GroupKind::of(resource)];
  if (source && source->resource() == resource) return;
  source = std::make_unique<Source>(
      scheduler_, server_, std::move(resource), ns,
      [read](const Json& json) { return std::make_shared<decltype(read(json))>(read(json)); },
      [this] { changed_ = true; });
}

template <class T, class Visit>
void WatchedCluster::forEach(const GroupKind& kind, Visit visit) const {
  if (const auto found = sources_.find(kind); found != sources_.end())
    found->second->forEach<T>(visit);
}

void WatchedCluster::discover() {
  discovery_ = get_("/apis", [this](const kube::Reply& reply) {
    const auto groups = parseJson(reply.body);
    const bool answered = reply.ok() && groups && !items(at(*groups, "groups")).empty();
    discoveryFailure_ = answered ? "" : kube::describe(reply);
    if (answered) {
      served_.clear();
      for (const Json& group : items(at(*groups, "groups"))) {
        for (const Json& version : items(at(group, "versions")))
          served_.emplace(asText(at(version, "groupVersion")));
      }
      watchKnownKinds();
    }
    discovery_ = scheduler_.after(std::chrono::seconds(answered ? 30 : 2), [this] { discover(); });
  });
}

const char* WatchedCluster::servedVersion(const std::string& group,
                                          std::initializer_list<const char*> versions) const {
  const auto* found = std::ranges::find_if(
      versions, [&](const char* version) { return served_.contains(group + "/" + version); });
  return found == versions.end() ? nullptr : *found;
}

void WatchedCluster::watchKnownKinds() {
  const char* version = servedVersion(api::kWorkloads.group, {"v1beta2", "v1beta1"});
  if (version == nullptr) return;
  const auto served = [&](api::Resource resource) {
    resource.version = version;
    return resource;
  };
  watch(api::kPods, ns_,
        [this](const Json& pod) { return insight::readPodRecord(pod, accelerators_); });
  watch(served(api::kWorkloads), ns_, [this](const Json& object) {
    const auto workload = readInAnyVersion<api::Workload>(object);
    return SeenWorkload{*insight::recordOf(workload, accelerators_, true),
                        workload.metadata.creationTimestamp, workload.spec.priority.value_or(0)};
  });
  watch(served(api::kLocalQueues), ns_, readInAnyVersion<api::LocalQueue>);
  watch(served(api::kClusterQueues), "", readInAnyVersion<api::ClusterQueue>);
  watch(served(api::kCohorts), "", readInAnyVersion<api::Cohort>);
  watch(served(api::kMultiKueueClusters), "", readInAnyVersion<api::MultiKueueCluster>);
  watch(served(api::kTopologies), "", readInAnyVersion<api::Topology>);
  watch(api::kNodes, "", [this](const Json& node) { return readSeenNode(node, accelerators_); });
  if (served_.contains(api::kProvisioningRequests.apiVersion()))
    watch(api::kProvisioningRequests, ns_, api::read<api::ProvisioningRequest>);
  for (const GroupKind& kind : kMachineKinds) {
    for (const api::Resource& machines : api::machineResources(kind.group, kind.kind)) {
      if (!served_.contains(machines.apiVersion())) continue;
      watch(machines, "", api::readMachine);
      break;
    }
  }
}

void WatchedCluster::watchMissingKinds(const insight::Evidence& evidence) {
  if (std::ranges::any_of(evidence.pods, [](const auto& pod) { return pod->role->hasClaims; })) {
    watch(insight::kResourceClaims, ns_, [this](const Json& claim) {
      const auto claimed = evidenceOf(claim, accelerators_).claimed;
      return SeenClaims(claimed.begin(), claimed.end());
    });
  }
  for (const auto& [kind, apiVersion] : insight::unreadOwnerKinds(evidence)) {
    // Whatever a pod names as its owner, the dashboard keeps no watch on Secrets.
    const bool ownsPods = !kind.group.empty() || kind.kind == "ReplicationController";
    if (ownsPods && !sources_.contains(kind) && !lookups_.contains(kind) &&
        lookups_.size() < kMostOwnerKinds) {
      watchOwners(kind, apiVersion);
    }
  }
}

void WatchedCluster::watchOwners(const GroupKind& kind, const std::string& apiVersion) {
  const auto found = [this, kind, apiVersion](const kube::Reply& reply) {
    const auto resource = survey::resourceIn(reply, apiVersion, kind.kind);
    if (!resource || sources_.contains(kind)) {
      lookups_[kind] =
          scheduler_.after(std::chrono::seconds(30), [this, kind] { lookups_.erase(kind); });
      return;
    }
    ownerKinds_.insert(kind);
    watch(*resource, ns_, [this](const Json& owner) {
      const auto owners = evidenceOf(owner, accelerators_).owners;
      return SeenOwners(owners.begin(), owners.end());
    });
  };
  lookups_[kind] = get_(survey::discoveryPath(apiVersion), found);
}

Picture WatchedCluster::picture() {
  changed_ = false;
  Picture picture;
  insight::Evidence& evidence = picture.evidence;
  evidence.now = scheduler_.now();
  for (const auto& [kind, source] : sources_) {
    // Nothing may follow from what a watch that is behind lacks.
    if (source->standing() == Standing::Live) evidence.complete.insert(kind);
  }
  forEach<SeenWorkload>(GroupKind::of(api::kWorkloads), [&](auto workload) {
    evidence.workloads.push_back(workload->record);
    picture.workloads.push_back(std::move(workload));
  });
  forEach<insight::PodRecord>(GroupKind::of(api::kPods),
                              [&](auto pod) { evidence.pods.push_back(std::move(pod)); });
  forEach<SeenNode>(GroupKind::of(api::kNodes), [&](auto node) {
    evidence.nodes.emplace_hint(evidence.nodes.end(), node->name, node->record);
    picture.nodes.push_back(std::move(node));
  });
  forEach<api::LocalQueue>(GroupKind::of(api::kLocalQueues), [&](const auto& queue) {
    evidence.localQueues.emplace(queue->metadata.key, *queue);
  });
  forEach<api::ClusterQueue>(GroupKind::of(api::kClusterQueues), [&](const auto& queue) {
    evidence.clusterQueues.emplace(queue->metadata.key.name, *queue);
  });
  forEach<api::Cohort>(GroupKind::of(api::kCohorts), [&](const auto& cohort) {
    evidence.cohorts.emplace(cohort->metadata.key.name, *cohort);
  });
  forEach<api::MultiKueueCluster>(GroupKind::of(api::kMultiKueueClusters), [&](const auto& worker) {
    evidence.workers.emplace(worker->metadata.key.name, *worker);
  });
  forEach<api::Topology>(GroupKind::of(api::kTopologies),
                         [&](const auto& topology) { picture.topologies.push_back(topology); });
  forEach<api::ProvisioningRequest>(GroupKind::of(api::kProvisioningRequests),
                                    [&](const auto& each) { picture.requests.push_back(each); });
  for (const GroupKind& kind : kMachineKinds)
    forEach<api::Machine>(kind, [&](const auto& machine) { picture.machines.push_back(machine); });
  forEach<SeenClaims>(GroupKind::of(insight::kResourceClaims), [&](const auto& claims) {
    for (const auto& [pod, devices] : *claims) insight::add(evidence.claimed[pod], devices);
  });
  for (const GroupKind& kind : ownerKinds_) {
    forEach<SeenOwners>(
        kind, [&](const auto& owners) { evidence.owners.insert(owners->begin(), owners->end()); });
  }
  if (evidence.has(api::kPods)) watchMissingKinds(evidence);
  return picture;
}

Standing WatchedCluster::standingOf(const api::Resource& kind) const {
  if (const auto found = sources_.find(GroupKind::of(kind)); found != sources_.end())
    return found->second->standing();
  if (!served_.empty()) return Standing::Absent;
  return discoveryFailure_.empty() ? Standing::Loading : Standing::Failing;
}

Json WatchedCluster::standings() const {
  JsonObject all;
  for (const auto& [kind, source] : sources_) {
    // A tenant's pod can name an owner whose plural is that of another kind.
    all[source->resource().plural + (ownerKinds_.contains(kind) ? "." + kind.group : "")] =
        JsonObject{{"standing", nameOf(source->standing())}, {"message", source->failure()}};
  }
  all.emplace(api::kWorkloads.plural, JsonObject{{"standing", nameOf(standingOf(api::kWorkloads))},
                                                 {"message", discoveryFailure_}});
  return all;
}

}  // namespace muster::dashboard
