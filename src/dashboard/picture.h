#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "api/flavors.h"
#include "api/machines.h"
#include "api/provisioning.h"
#include "gpu/attribution.h"
#include "gpu/health.h"
#include "insight/audit/evidence.h"

namespace muster::dashboard {

struct SeenWorkload {
  insight::WorkloadRecord record;
  Time created;
  std::int32_t priority = 0;
};

struct SeenNode {
  std::string name;
  insight::NodeRecord record;
  StringMap labels;
  bool cordoned = false;
};

// What Prometheus last said of every GPU, whoever holds it.
struct Loads {
  std::unordered_map<std::string, std::vector<gpu::Reading>> byHost;
  std::unordered_map<Key, std::vector<gpu::Reading>> byPod;
};

// What one viewer may see of a cluster at one moment: an audit's evidence, and more for the eye.
struct Picture {
  insight::Evidence evidence;
  // Both in the order of the evidence's.
  std::vector<std::shared_ptr<const SeenWorkload>> workloads;
  std::vector<std::shared_ptr<const SeenNode>> nodes;
  std::vector<std::shared_ptr<const api::Topology>> topologies;
  std::vector<std::shared_ptr<const api::Machine>> machines;
  std::vector<std::shared_ptr<const api::ProvisioningRequest>> requests;
  // These two are not narrowed to the viewer, so rows take from them only what joins with the rest.
  std::shared_ptr<const Loads> loads = std::make_shared<Loads>();
  std::vector<gpu::Fault> faults;
};

}  // namespace muster::dashboard
