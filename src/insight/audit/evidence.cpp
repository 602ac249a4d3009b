#include "insight/audit/evidence.h"

#include <fmt/format.h>

#include "api/codec.h"
#include "api/conversion.h"
#include "api/kinds.h"
#include "api/node.h"

namespace muster::insight {
namespace {

void addWorkload(Evidence& evidence, const Json& object, const gpu::Accelerators& accelerators) {
  const auto workload = api::read<api::Workload>(object);
  if (!workload.problem.empty()) {
    evidence.problems.push_back(fmt::format("Workload {} was read only in part: {}",
                                            workload.metadata.key.text(), workload.problem));
  }
  if (auto record = recordOf(workload, accelerators, evidence.everyWorkload)) {
    evidence.workloads.push_back(*std::move(record));
  }
}

void addKueueObject(Evidence& evidence, Json& object, const std::string& kind,
                    const gpu::Accelerators& accelerators) {
  // What cannot be converted, such as a Cohort in v1alpha1, is close enough to read as it is.
  (void)api::convert(object, api::kV1beta2);
  const Key key{std::string(asText(at(object, "metadata", "namespace"))),
                std::string(asText(at(object, "metadata", "name")))};
  if (kind == api::kWorkloads.kind) {
    addWorkload(evidence, object, accelerators);
  } else if (kind == api::kLocalQueues.kind) {
    evidence.localQueues[key] = api::read<api::LocalQueue>(object);
  } else if (kind == api::kClusterQueues.kind) {
    evidence.clusterQueues[key.name] = api::read<api::ClusterQueue>(object);
  } else if (kind == api::kCohorts.kind) {
    evidence.cohorts[key.name] = api::read<api::Cohort>(object);
  } else if (kind == api::kMultiKueueClusters.kind) {
    evidence.workers[key.name] = api::read<api::MultiKueueCluster>(object);
  }
}

void addNode(Evidence& evidence, const Json& object, const gpu::Accelerators& accelerators) {
  const api::Node node = api::readNode(object);
  NodeRecord& record = evidence.nodes[node.metadata.key.name];
  record = {node.ready, node.readyChanged, devicesIn(node.capacity, accelerators),
            devicesIn(node.allocatable, accelerators)};
  for (const Json& condition : items(at(object, "status", "conditions"))) {
    if (asText(at(condition, "type")) != "GPUHealthy") continue;
    const std::string_view status = asText(at(condition, "status"));
    if (status == "True") record.sickness = "";
    if (status == "False") record.sickness = asText(at(condition, "message"));
  }
}

// A claim that several pods share counts for the first.
void addClaim(Evidence& evidence, const Json& object, const gpu::Accelerators& accelerators) {
  const JsonArray& users = items(at(object, "status", "reservedFor"));
  if (users.empty()) return;
  for (const Json& device : items(at(object, "status", "allocation", "devices", "results"))) {
    const std::string_view driver = asText(at(device, "driver"));
    if (!accelerators.matches(driver) || isTrue(at(device, "adminAccess"))) continue;
    add(evidence.claimed[{std::string(asText(at(users.front(), "uid")))}], driver, 1);
  }
}

void addOwner(Evidence& evidence, const Json& object) {
  const api::ObjectMeta meta = api::readMetadata(object);
  OwnerRecord& owner = evidence.owners[meta.uid] = ownerRecordOf(meta);
  owner.failures = asInteger(at(object, "status", "failed")).value_or(0);
  if (owner.failures <= 0) return;
  for (const Json& manager : items(at(object, "metadata", "managedFields"))) {
    const auto time = parseTime(asText(at(manager, "time")));
    if (time && asText(at(manager, "subresource")) == "status") {
      owner.changed = std::max(owner.changed, *time);
    }
  }
}

}  // namespace

GroupKind GroupKind::of(std::string_view apiVersion, std::string_view kind) {
  const std::size_t slash = apiVersion.find('/');
  return {std::string(apiVersion.substr(0, slash == std::string_view::npos ? 0 : slash)),
          std::string(kind)};
}

OwnerRecord ownerRecordOf(const api::ObjectMeta& object) {
  if (object.ownerReferences.empty()) return {};
  return {object.controller() ? *object.controller() : object.ownerReferences.front()};
}

bool Evidence::ignores(std::string_view member) {
  using namespace std::string_view_literals;
  return member == "env"sv || member == "args"sv || member == "ports"sv || member == "images"sv ||
         member == "command"sv || member == "volumes"sv || member == "affinity"sv ||
         member == "fieldsV1"sv || member == "tolerations"sv || member == "volumeMounts"sv ||
         member == "securityContext"sv;
}

void Evidence::add(Json& object, const gpu::Accelerators& accelerators) {
  const auto kind = GroupKind::of(asText(at(object, "apiVersion")), asText(at(object, "kind")));
  if (kind == GroupKind::of(api::kPods)) {
    pods.push_back(std::make_shared<const PodRecord>(readPodRecord(object, accelerators)));
  } else if (kind.group == api::kWorkloads.group) {
    addKueueObject(*this, object, kind.kind, accelerators);
  } else if (kind == GroupKind::of(api::kNodes)) {
    addNode(*this, object, accelerators);
  } else if (kind == GroupKind::of(kResourceClaims)) {
    addClaim(*this, object, accelerators);
  } else {
    addOwner(*this, object);
  }
}

// Owners stay, since each was there a moment ago.
void Evidence::forget(const GroupKind& kind) {
  complete.erase(kind);
  if (kind == GroupKind::of(api::kPods)) pods.clear();
  if (kind == GroupKind::of(api::kWorkloads)) workloads.clear();
  if (kind == GroupKind::of(api::kLocalQueues)) localQueues.clear();
  if (kind == GroupKind::of(api::kClusterQueues)) clusterQueues.clear();
  if (kind == GroupKind::of(api::kCohorts)) cohorts.clear();
  if (kind == GroupKind::of(api::kMultiKueueClusters)) workers.clear();
  if (kind == GroupKind::of(api::kNodes)) nodes.clear();
  if (kind == GroupKind::of(kResourceClaims)) claimed.clear();
}

bool Evidence::hasPodsOf(const std::string& ns) const {
  return has(api::kPods) && (!podNamespaces || podNamespaces->contains(ns));
}

const NodeRecord* Evidence::deadNode(const std::string& name) const {
  const auto found = nodes.find(name);
  return found == nodes.end() || found->second.ready ? nullptr : &found->second;
}

Devices Evidence::devicesOf(const PodRecord& pod) const {
  Devices devices = pod.role->devices;
  const auto claims = pod.role->hasClaims ? claimed.find(pod.uid) : claimed.end();
  if (claims != claimed.end()) insight::add(devices, claims->second);
  return devices;
}

}  // namespace muster::insight
