#pragma once

#include "engine/need.h"
#include "fit/topology/placer.h"

// How a demand is read for flavors that have a topology.
namespace muster::engine {

using fit::topology::Berths;
using fit::topology::Placer;
using NodeView = fit::topology::View;

// A pod set as nodes see it: with its requests before exclusions and transformations.
struct Siting {
  fit::topology::Pod pod;
  // Without the labels that give ranks.
  api::TopologyRequest request;
  bool elastic = false;

  bool operator==(const Siting&) const = default;
};

bool hasTopology(const Groups& groups);
// Why the topology, or the lack of one, keeps the pods from the flavor. Empty if it does not.
std::string topologyMismatch(const PodSetDemand& podSet, const Group::Flavor& flavor,
                             const Group& group, const Groups& groups);
// Why no flavor of the queue could place a pod set that asks for it, or empty.
std::string placementProblem(const Need& need, const std::string& queueName);

// Whether both are one pod set of the same pods, and the first can do with no fewer of them.
bool isNoSmallerGang(const Need& need, const Need& other);

// The pod set's gang on these levels. Its pod has yet to be steered to its flavors.
Result<fit::topology::Gang> gangFor(const PodSetDemand& podSet, std::int32_t count,
                                    const fit::topology::Levels& levels);

struct Gangs {
  std::vector<fit::topology::Gang> now;
  // The pod sets that are placed once an admission check has found their nodes.
  std::vector<std::string> delayed;
};

// For the parts that have their flavors so far.
Gangs gangsOf(const Need& need, const Assignment& assignment);

}  // namespace muster::engine
