#pragma once

#include <string>
#include <vector>

#include "api/meta.h"
#include "api/pod_template.h"

namespace muster::api {

inline constexpr const char* kHostnameLabel = "kubernetes.io/hostname";

// What decides whether a node takes pods.
struct Node {
  ObjectMeta metadata;
  std::string providerId;
  bool unschedulable = false;
  std::vector<Taint> taints;
  ResourceList capacity;
  ResourceList allocatable;
  bool ready = false;
  // When `ready` last changed, or else when the node was created.
  Time readyChanged;
  // The condition GPUHealthy is False.
  bool sickGpus = false;
  std::string problem;
};

// Never fails: it skips what it cannot read, and names the first such field in `problem`.
Node readNode(const Json& object);

// False for a heartbeat, and for any other change that no decision depends on.
bool differsForScheduling(const Node& before, const Node& after);

}  // namespace muster::api
