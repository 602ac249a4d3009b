#include "api/pod_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <tuple>

#include "api/shared_pool.h"
#include "api/tables/tables.h"
#include "base/names.h"

namespace muster::api {
namespace schema {
namespace {

constexpr Field kPodAffinityTermFields[] = {
    field<&PodAffinityTerm::labelSelector>("labelSelector", kLabelSelector),
    field<&PodAffinityTerm::namespaces>("namespaces"),
    field<&PodAffinityTerm::namespaceSelector>("namespaceSelector", kLabelSelector),
    field<&PodAffinityTerm::topologyKey>("topologyKey"),
    field<&PodAffinityTerm::matchLabelKeys>("matchLabelKeys"),
    field<&PodAffinityTerm::mismatchLabelKeys>("mismatchLabelKeys"),
};
constexpr Object<PodAffinityTerm> kPodAffinityTerm{kPodAffinityTermFields};

constexpr Field kSpreadConstraintFields[] = {
    field<&SpreadConstraint::maxSkew>("maxSkew"),
    field<&SpreadConstraint::topologyKey>("topologyKey"),
    field<&SpreadConstraint::whenUnsatisfiable>("whenUnsatisfiable"),
    field<&SpreadConstraint::labelSelector>("labelSelector", kLabelSelector),
    field<&SpreadConstraint::minDomains>("minDomains"),
    field<&SpreadConstraint::nodeAffinityPolicy>("nodeAffinityPolicy"),
    field<&SpreadConstraint::nodeTaintsPolicy>("nodeTaintsPolicy"),
    field<&SpreadConstraint::matchLabelKeys>("matchLabelKeys"),
};
constexpr Object<SpreadConstraint> kSpreadConstraint{kSpreadConstraintFields};

}  // namespace
}  // namespace schema

namespace {

constexpr const char* kHardTerms = "requiredDuringSchedulingIgnoredDuringExecution";

std::vector<PodAffinityTerm> readAffinityTerms(const Json& spec, const char* kind,
                                               std::string& problem) {
  std::vector<PodAffinityTerm> terms;
  for (const Json& term : items(at(spec, "affinity", kind, kHardTerms))) {
    schema::readPart(schema::kPodAffinityTerm, term, kind, terms.emplace_back(), problem);
  }
  return terms;
}

std::vector<SpreadConstraint> readHardSpread(const Json& spec, std::string& problem) {
  std::vector<SpreadConstraint> spread;
  for (const Json& json : items(at(spec, "topologySpreadConstraints"))) {
    SpreadConstraint constraint;
    schema::readPart(schema::kSpreadConstraint, json, "topologySpreadConstraints", constraint,
                     problem);
    if (constraint.whenUnsatisfiable != "ScheduleAnyway") spread.push_back(std::move(constraint));
  }
  return spread;
}

void addHostPorts(const Json& container, bool hostNetwork, std::vector<HostPort>& ports) {
  for (const Json& json : items(at(container, "ports"))) {
    std::int64_t port = asInteger(at(json, "hostPort")).value_or(0);
    // The API server does this for a pod, but not for a template.
    if (port == 0 && hostNetwork) port = asInteger(at(json, "containerPort")).value_or(0);
    if (port <= 0) continue;
    const std::string_view ip = asText(at(json, "hostIP"));
    const std::string_view protocol = asText(at(json, "protocol"));
    ports.push_back({std::string(ip == "0.0.0.0" ? "" : ip),
                     std::string(protocol.empty() ? "TCP" : protocol),
                     static_cast<std::int32_t>(port)});
  }
}

std::vector<HostPort> readHostPorts(const Json& spec) {
  std::vector<HostPort> ports;
  const bool hostNetwork = isTrue(at(spec, "hostNetwork"));
  for (const Json& container : items(at(spec, "initContainers"))) {
    if (asText(at(container, "restartPolicy")) == "Always") {
      addHostPorts(container, hostNetwork, ports);
    }
  }
  for (const Json& container : items(at(spec, "containers"))) {
    addHostPorts(container, hostNetwork, ports);
  }
  return ports;
}

// `podName` is empty for a template.
std::string unknownConstraint(const Json& spec, std::string_view podName) {
  const std::string_view scheduler = asText(at(spec, "schedulerName"));
  if (!scheduler.empty() && scheduler != "default-scheduler") {
    return fmt::format("uses the scheduler {}", scheduler);
  }
  if (!items(at(spec, "resourceClaims")).empty()) return "uses resource claims";
  if (podName.empty() && !asText(at(spec, "nodeName")).empty()) return "sets nodeName";
  for (const Json& volume : items(at(spec, "volumes"))) {
    const std::string_view name = asText(at(volume, "name"));
    if (podName.empty() && !at(volume, "ephemeral").is_null()) {
      return fmt::format("has the ephemeral volume {}, whose claims do not exist yet", name);
    }
    for (const char* disk : {"awsElasticBlockStore", "azureDisk", "cinder", "gcePersistentDisk",
                             "iscsi", "portworxVolume", "rbd", "vsphereVolume"}) {
      if (!at(volume, disk).is_null())
        return fmt::format("has the inline {} volume {}", disk, name);
    }
  }
  return {};
}

std::vector<std::string> readClaimNames(const Json& spec, std::string_view podName) {
  std::vector<std::string> claims;
  for (const Json& volume : items(at(spec, "volumes"))) {
    if (const Json& claim = at(volume, "persistentVolumeClaim"); !claim.is_null()) {
      claims.emplace_back(asText(at(claim, "claimName")));
    } else if (!podName.empty() && !at(volume, "ephemeral").is_null()) {
      claims.push_back(fmt::format("{}-{}", podName, asText(at(volume, "name"))));
    }
  }
  return claims;
}

void hashSelectorInto(std::size_t& hash, const std::optional<LabelSelector>& selector) {
  if (!selector) return;
  for (const auto& entry : selector->matchLabels) boost::hash_combine(hash, entry.second);
  for (const Requirement& each : selector->matchExpressions) boost::hash_combine(hash, each.values);
}

std::shared_ptr<const PodConstraints> sharedConstraints(PodConstraints constraints) {
  thread_local SharedPool<PodConstraints> pool;
  std::size_t hash = boost::hash_value(constraints.unknown);
  for (const auto& term : constraints.affinity) hashSelectorInto(hash, term.labelSelector);
  for (const auto& term : constraints.antiAffinity) hashSelectorInto(hash, term.labelSelector);
  for (const auto& rule : constraints.spread) hashSelectorInto(hash, rule.labelSelector);
  for (const HostPort& port : constraints.hostPorts) boost::hash_combine(hash, port.port);
  return pool.share(std::move(constraints), hash);
}

PodViewPtr sharedView(PodView view) {
  thread_local SharedPool<PodView> pool;
  std::size_t hash = boost::hash_value(view.ns);
  for (const auto& entry : view.labels) boost::hash_combine(hash, entry.second);
  boost::hash_combine(hash, view.shape.get());
  boost::hash_combine(hash, view.constraints.get());
  boost::hash_combine(hash, view.claims);
  return pool.share(std::move(view), hash);
}

PodViewPtr viewOf(const Json& json, const std::string& ns, std::string_view podName) {
  std::string problem;
  PodTemplate podTemplate = readPodTemplate(json, problem);
  const Json& spec = at(json, "spec");
  PodConstraints constraints{.affinity = readAffinityTerms(spec, "podAffinity", problem),
                             .antiAffinity = readAffinityTerms(spec, "podAntiAffinity", problem),
                             .spread = readHardSpread(spec, problem),
                             .hostPorts = readHostPorts(spec),
                             .unknown = unknownConstraint(spec, podName)};
  if (!problem.empty()) constraints.unknown = "cannot be read: " + problem;
  return sharedView({ns, std::move(podTemplate.labels), std::move(podTemplate.shape),
                     sharedConstraints(std::move(constraints)), readClaimNames(spec, podName)});
}

// While a container is being made smaller it keeps what it had, and kube-scheduler counts that.
void keepResizedRequests(const Json& pod, const char* list, const char* statuses,
                         std::optional<Json>& copy) {
  const JsonArray& containers = items(at(pod, "spec", list));
  for (const Json& status : items(at(pod, "status", statuses))) {
    const auto container = std::ranges::find_if(
        containers, [&](const Json& each) { return at(each, "name") == at(status, "name"); });
    if (container == containers.end()) continue;
    for (const auto& entry : members(at(status, "resources", "requests"))) {
      const auto has = Quantity::fromJson(entry.value());
      const auto wants = Quantity::fromJson(at(*container, "resources", "requests", entry.key()));
      if (!has || !wants || *has <= *wants) continue;
      if (!copy) copy = pod;
      Json& changed = ensure(*copy, "spec", list).get_array()[container - containers.begin()];
      ensure(changed, "resources", "requests", entry.key()) = entry.value();
    }
  }
}

PodViewPtr viewOfPod(const Json& object, const ClusterPod& pod) {
  std::optional<Json> copy;
  keepResizedRequests(object, "containers", "containerStatuses", copy);
  keepResizedRequests(object, "initContainers", "initContainerStatuses", copy);
  if (pod.owner == ClusterPod::Owner::DaemonSet) {
    // It names the pod's node, so no two shapes would be equal, and such a pod never moves.
    if (!copy) copy = object;
    ensure(*copy, "spec", "affinity", "nodeAffinity") = nullptr;
  }
  return viewOf(copy ? *copy : object, pod.metadata.key.ns, pod.metadata.key.name);
}

ClusterPod::Owner ownerKindOf(const ObjectMeta& metadata) {
  if (metadata.annotations.contains("kubernetes.io/config.mirror"))
    return ClusterPod::Owner::Mirror;
  const OwnerReference* controller = metadata.controller();
  if (controller == nullptr) return ClusterPod::Owner::None;
  if (controller->kind == "DaemonSet") return ClusterPod::Owner::DaemonSet;
  for (const char* kind : {"Job", "ReplicaSet", "ReplicationController", "StatefulSet"}) {
    if (controller->kind == kind) return ClusterPod::Owner::Replicating;
  }
  return ClusterPod::Owner::Other;
}

SafeToEvict safeToEvictOf(const StringMap& annotations) {
  const auto value = lookup(annotations, "cluster-autoscaler.kubernetes.io/safe-to-evict");
  if (value == "true") return SafeToEvict::Yes;
  if (value == "false") return SafeToEvict::No;
  return value == "on-completion" ? SafeToEvict::OnCompletion : SafeToEvict::Unsaid;
}

std::string_view firstLocalVolume(const Json& spec, const StringMap& annotations) {
  const std::vector<std::string_view> safe = splitList(
      lookup(annotations, "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"));
  for (const Json& volume : items(at(spec, "volumes"))) {
    const Json& emptyDir = at(volume, "emptyDir");
    const bool onDisk = !at(volume, "hostPath").is_null() ||
                        (!emptyDir.is_null() && asText(at(emptyDir, "medium")) != "Memory");
    const std::string_view name = asText(at(volume, "name"));
    if (onDisk && std::ranges::find(safe, name) == safe.end()) return name;
  }
  return {};
}

std::string_view consumedRequest(const StringMap& annotations) {
  const auto request = lookup(annotations, "autoscaling.x-k8s.io/consume-provisioning-request");
  if (!request.empty()) return request;
  return lookup(annotations, "cluster-autoscaler.kubernetes.io/consume-provisioning-request");
}

bool foundUnschedulable(const Json& status) {
  return std::ranges::any_of(items(at(status, "conditions")), [](const Json& condition) {
    return asText(at(condition, "type")) == "PodScheduled" &&
           asText(at(condition, "status")) == "False" &&
           asText(at(condition, "reason")) == "Unschedulable";
  });
}

}  // namespace

PodViewPtr readPodView(const Json& podTemplate, const std::string& ns) {
  return viewOf(podTemplate, ns, {});
}

std::shared_ptr<const PodConstraints> readExclusions(const Json& spec) {
  std::string ignored;
  PodConstraints found{.antiAffinity = readAffinityTerms(spec, "podAntiAffinity", ignored),
                       .hostPorts = readHostPorts(spec)};
  if (found.antiAffinity.empty() && found.hostPorts.empty()) return nullptr;
  return sharedConstraints(std::move(found));
}

ClusterPod readClusterPod(const Json& object) {
  const Json& spec = at(object, "spec");
  const Json& status = at(object, "status");
  const std::string_view phase = asText(at(status, "phase"));
  ClusterPod pod{.metadata = readMetadata(object)};
  pod.nodeName = asText(at(spec, "nodeName"));
  pod.nominatedNodeName = asText(at(status, "nominatedNodeName"));
  pod.request = consumedRequest(pod.metadata.annotations);
  pod.localVolume = firstLocalVolume(spec, pod.metadata.annotations);
  pod.priority = static_cast<std::int32_t>(asInteger(at(spec, "priority")).value_or(0));
  pod.owner = ownerKindOf(pod.metadata);
  pod.safeToEvict = safeToEvictOf(pod.metadata.annotations);
  pod.succeeded = phase == "Succeeded";
  pod.running = phase == "Running";
  pod.terminal = pod.succeeded || phase == "Failed";
  pod.unschedulable = pod.nodeName.empty() && foundUnschedulable(status);
  pod.view = viewOfPod(object, pod);
  StringMap().swap(pod.metadata.labels);
  StringMap().swap(pod.metadata.annotations);
  std::vector<Symbol>().swap(pod.metadata.finalizers);
  std::erase_if(pod.metadata.ownerReferences, [](const auto& owner) { return !owner.controller; });
  return pod;
}

bool differsForScheduling(const ClusterPod& before, const ClusterPod& after) {
  const auto facts = [](const ClusterPod& pod) {
    return std::tie(pod.view, pod.nodeName, pod.nominatedNodeName, pod.request, pod.localVolume,
                    pod.owner, pod.safeToEvict, pod.terminal, pod.unschedulable,
                    pod.metadata.deletionTimestamp);
  };
  return facts(before) != facts(after);
}

DaemonSet readDaemonSet(const Json& object) {
  DaemonSet daemonSet{.metadata = readMetadata(object)};
  const Json& podTemplate = at(object, "spec", "template");
  PodView view = *readPodView(podTemplate, daemonSet.metadata.key.ns);
  PodShape shape = *view.shape;
  const auto tolerate = [&](const char* name, const char* effect) {
    shape.tolerations.push_back({std::string("node.kubernetes.io/") + name, "Exists", "", effect});
  };
  for (const char* name : {"not-ready", "unreachable"}) tolerate(name, "NoExecute");
  for (const char* name : {"disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"}) {
    tolerate(name, "NoSchedule");
  }
  if (isTrue(at(podTemplate, "spec", "hostNetwork"))) tolerate("network-unavailable", "NoSchedule");
  view.shape = std::make_shared<const PodShape>(std::move(shape));
  daemonSet.view = std::make_shared<const PodView>(std::move(view));
  return daemonSet;
}

}  // namespace muster::api
