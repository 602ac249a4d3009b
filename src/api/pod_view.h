#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "api/pod_template.h"
#include "api/resource.h"

// Pods as a scheduler sees them. The readers never fail: they skip what they cannot read.
namespace muster::api {

inline const Resource kDaemonSets{"apps", "v1", "DaemonSet", "daemonsets", true};

struct PodAffinityTerm {
  std::optional<LabelSelector> labelSelector;
  std::vector<std::string> namespaces;
  std::optional<LabelSelector> namespaceSelector;
  std::string topologyKey;
  std::vector<std::string> matchLabelKeys;
  std::vector<std::string> mismatchLabelKeys;

  bool operator==(const PodAffinityTerm&) const = default;
};

struct SpreadConstraint {
  std::int32_t maxSkew = 1;
  std::string topologyKey;
  std::string whenUnsatisfiable;
  std::optional<LabelSelector> labelSelector;
  std::int32_t minDomains = 1;
  std::string nodeAffinityPolicy = "Honor";
  std::string nodeTaintsPolicy = "Ignore";
  std::vector<std::string> matchLabelKeys;

  bool operator==(const SpreadConstraint&) const = default;
};

struct HostPort {
  // Empty means every address.
  std::string ip;
  std::string protocol;
  std::int32_t port = 0;

  bool operator==(const HostPort&) const = default;
};

// The hard constraints that a PodShape leaves out.
struct PodConstraints {
  std::vector<PodAffinityTerm> affinity;
  std::vector<PodAffinityTerm> antiAffinity;
  std::vector<SpreadConstraint> spread;
  std::vector<HostPort> hostPorts;
  // Something that decides where the pod goes and that this view cannot express, such as "uses the
  // scheduler volcano". Empty if there is nothing.
  std::string unknown;

  bool operator==(const PodConstraints&) const = default;
};

// All that decides where a pod can run. Equal views are shared, and so are their parts.
struct PodView {
  std::string ns;
  StringMap labels;
  // Neither is null.
  std::shared_ptr<const PodShape> shape;
  std::shared_ptr<const PodConstraints> constraints;
  // The names of its PersistentVolumeClaims.
  std::vector<std::string> claims;

  bool operator==(const PodView&) const = default;
};

using PodViewPtr = std::shared_ptr<const PodView>;

// Reads a PodTemplateSpec, `{metadata, spec}`, for pods of that namespace. Never null.
PodViewPtr readPodView(const Json& podTemplate, const std::string& ns);

// Reads the host ports and required anti-affinity of a PodSpec. Null if it has neither.
std::shared_ptr<const PodConstraints> readExclusions(const Json& spec);

// The annotation cluster-autoscaler.kubernetes.io/safe-to-evict.
enum class SafeToEvict : std::uint8_t { Unsaid, Yes, No, OnCompletion };

// A Pod, for placing it, counting it on its node and deciding whether it may be evicted.
struct ClusterPod {
  enum class Owner : std::uint8_t { None, DaemonSet, Mirror, Replicating, Other };

  // Without labels, annotations, finalizers and any owner but the controller.
  ObjectMeta metadata;
  PodViewPtr view;
  // Empty until it is bound.
  std::string nodeName;
  // Where kube-scheduler is preempting others for it.
  std::string nominatedNodeName;
  // The ProvisioningRequest of its namespace that it consumes, or empty.
  std::string request;
  // A hostPath or disk emptyDir that it has not declared safe to lose, or empty.
  std::string localVolume;
  std::int32_t priority = 0;
  Owner owner = Owner::None;
  SafeToEvict safeToEvict = SafeToEvict::Unsaid;
  // The phase is Succeeded or Failed.
  bool terminal = false;
  bool succeeded = false;
  bool running = false;
  // kube-scheduler has tried it and found no node.
  bool unschedulable = false;
};

ClusterPod readClusterPod(const Json& object);

// False for a change that no decision depends on, such as a container that starts.
bool differsForScheduling(const ClusterPod& before, const ClusterPod& after);

struct DaemonSet {
  ObjectMeta metadata;
  // With the tolerations that the DaemonSet controller adds.
  PodViewPtr view;
};

DaemonSet readDaemonSet(const Json& object);

}  // namespace muster::api
