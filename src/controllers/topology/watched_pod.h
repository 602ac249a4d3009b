#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/core.h"
#include "fit/topology/pod.h"

namespace muster::controllers {

// What placing by topology needs to know of a pod.
struct PodDetails {
  // Empty until it is bound.
  std::string node;
  std::shared_ptr<const fit::topology::Footprint> footprint;
  // The Workload for which it keeps a node, if it only stands in for that one's pods.
  std::string standsInFor;
  // The rest is read only for a pod of a Workload, and one that is gated.
  std::string podSet;
  StringMap nodeSelector;
  std::vector<std::string> gates;
  // What jobs::rankOf reads.
  StringMap numbers;

  bool hasGate(std::string_view name) const;
  bool operator==(const PodDetails&) const = default;
};

// Without finalizers and owner references, since there is one for each pod of the cluster.
struct WatchedPod : api::Pod {
  // Empty if it has none.
  Uid controller;
  // Null unless the cluster has a Topology.
  std::shared_ptr<const PodDetails> details;
};

using WatchedPodPtr = std::shared_ptr<const WatchedPod>;

WatchedPod readWatchedPod(const Json& object, bool detailed);

}  // namespace muster::controllers
