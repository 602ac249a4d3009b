#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/quantity.h"
#include "base/selector.h"

namespace muster::api {

struct PodConstraints;

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
  std::optional<std::string> timeAdded;

  bool operator==(const Taint&) const = default;
};

struct Toleration {
  std::string key;
  // Empty means Equal.
  std::string op;
  std::string value;
  std::string effect;
  std::optional<std::int64_t> tolerationSeconds;

  bool operator==(const Toleration&) const = default;
};

struct NodeSelectorTerm {
  std::vector<Requirement> matchExpressions;
  std::vector<Requirement> matchFields;

  bool operator==(const NodeSelectorTerm&) const = default;
};

struct ResourceRequirements {
  ResourceList requests;
  ResourceList limits;

  bool operator==(const ResourceRequirements&) const = default;
};

struct ContainerShape {
  ResourceRequirements resources;
  // An init container with restartPolicy Always.
  bool sidecar = false;

  bool operator==(const ContainerShape&) const = default;
};

// What decides where a pod can run and what it costs. Equal shapes are shared.
struct PodShape {
  std::vector<ContainerShape> containers;
  std::vector<ContainerShape> initContainers;
  // Pod-level resources.
  ResourceRequirements resources;
  ResourceList overhead;
  std::string runtimeClassName;
  std::string priorityClassName;
  StringMap nodeSelector;
  // Absent without a required node affinity.
  std::optional<std::vector<NodeSelectorTerm>> requiredNodeAffinity;
  std::vector<Toleration> tolerations;
  // The ResourceClaimTemplate of each resource claim; empty for one that names a ResourceClaim.
  std::vector<std::string> claimTemplates;

  bool operator==(const PodShape&) const = default;
};

// The little of a PodTemplateSpec that muster keeps. It cannot be written back whole.
struct PodTemplate {
  // Never null in a template that was read.
  std::shared_ptr<const PodShape> shape;
  // Covers each container's and init container's name, image, command and arguments.
  std::uint64_t containersHash = 0;
  // With the shape's node selector and tolerations, what stopping a job restores.
  StringMap labels;
  StringMap annotations;
  std::vector<std::string> schedulingGates;
  // Its host ports and required anti-affinity, or null if it has neither.
  std::shared_ptr<const PodConstraints> exclusions;
  // Zero if it has none.
  std::int64_t activeDeadlineSeconds = 0;

  bool operator==(const PodTemplate&) const = default;
};

// Reads `{metadata, spec}`, so a Pod will do too. It skips what it cannot read, and then names the
// first such field in `problem`, if that is empty. Safe on any thread.
PodTemplate readPodTemplate(const Json& json, std::string& problem);

Json toJson(const std::vector<Toleration>& tolerations);

}  // namespace muster::api
