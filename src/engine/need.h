#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/flavors.h"
#include "engine/ledger.h"
#include "engine/line.h"
#include "engine/types.h"

namespace muster::engine {

// A resource group of an active ClusterQueue, with its names resolved.
struct Group {
  struct Flavor {
    std::shared_ptr<const api::ResourceFlavor> object;
    // By resource, with no amounts.
    std::vector<Charge> cells;
    // Those of its Topology, or null.
    std::shared_ptr<const std::vector<std::string>> levels;
    // An admission check finds its nodes, so pods are placed only after that.
    bool delays = false;
  };

  std::vector<std::string> resources;
  std::vector<Flavor> flavors;
  // The lane of its first resource.
  std::size_t firstLane = 0;
};

using Groups = std::vector<Group>;

// A demand as one ClusterQueue sees it.
struct Need {
  struct Ask {
    // An index into the group's resources.
    std::size_t resource = 0;
    Amount perPod = 0;
  };

  // What one pod set asks of one group. It gets one flavor.
  struct Part {
    std::size_t podSet = 0;
    const Group* group = nullptr;
    std::int32_t count = 0;
    // The flavors whose taints and labels suit the pods, by index.
    boost::container::small_vector<std::uint16_t, 4> eligible;
    boost::container::small_vector<Ask, 4> asks;
  };

  // By pod set, then by group.
  boost::container::small_vector<Part, 1> parts;
  // The pod set that may be admitted with fewer pods, and how many fewer.
  std::size_t reducible = 0;
  std::int32_t spare = 0;
  // It may get a flavor with a topology, and so needs room on nodes as well as quota.
  bool placed = false;
  // Why no amount of free quota would admit it. Empty if there is no reason.
  std::string problem;
  // Of its smallest size in any one flavor, and of its full size in all.
  Lanes least{};
  Lanes most{};
  std::shared_ptr<const Demand> demand;
  std::shared_ptr<const Groups> groups;

  std::int32_t countOf(const Part& part, std::int32_t dropped) const {
    return part.count - (part.podSet == reducible ? dropped : 0);
  }
};

struct NeedRules {
  bool partialAdmission = true;
  bool ignoreUndeclared = false;
};

Need needOf(std::shared_ptr<const Demand> demand, std::shared_ptr<const Groups> groups,
            const std::string& queueName, const NeedRules& rules);

// Why the pods cannot use the flavor. Empty if they can.
std::string mismatch(const PodSetDemand& podSet, const Group::Flavor& flavor, const Group& group,
                     const Groups& groups);

// A choice of flavors and size.
struct Assignment {
  // For each part.
  boost::container::small_vector<std::uint16_t, 4> flavors;
  // Pods left out of the reducible pod set.
  std::int32_t dropped = 0;
  Usage usage;

  // The next part's charges in a flavor, together with what earlier parts put on the same pairs.
  Usage wanted(const Need& need, std::uint16_t flavor) const;
  void choose(const Need& need, std::uint16_t flavor);
};

api::Admission admissionOf(const Need& need, const Assignment& assignment,
                           const std::string& queueName);

}  // namespace muster::engine
