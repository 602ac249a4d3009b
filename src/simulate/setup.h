#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"

namespace muster::simulate {

// The queues and the configuration under which a trace is played.
struct Setup {
  std::string name;
  api::Config config;
  std::map<std::string, api::ResourceFlavor> flavors;
  std::map<std::string, api::Topology> topologies;
  std::map<std::string, api::AdmissionCheck> checks;
  std::map<std::string, api::Cohort> cohorts;
  std::map<std::string, api::ClusterQueue> clusterQueues;
  std::map<Key, api::LocalQueue> localQueues;
  std::map<std::string, StringMap> namespaces;
  std::map<std::string, std::int32_t> priorities;
  std::map<std::string, std::shared_ptr<const api::Node>> nodes;
};

// As `kubectl apply` would: an object replaces one of its name, and what the webhook would refuse
// is an error. Returns a note on each kind that has no bearing on admission.
Result<std::vector<std::string>> applyManifests(Setup& setup, std::string_view text,
                                                const std::string& fileName);

// Adds what a cluster would have and manifests may leave out: a LocalQueue for a ClusterQueue that
// has none, the label that names a namespace, and controllers for the admission checks.
void complete(Setup& setup);

engine::Engine engineOf(const Setup& setup);

// The GPUs that a ClusterQueue can call its own: its nominal quota, and its part, by weight, of
// what the Cohort objects above it hold.
struct Endowment {
  double gpus = 0;
  // In one flavor, which is all that one pod set can use.
  double largest = 0;
  // What `gpus` stands for in a trace.
  std::string resource = "nvidia.com/gpu";
};

std::map<std::string, Endowment> endowmentsOf(const Setup& setup);

}  // namespace muster::simulate
