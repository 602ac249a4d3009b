#pragma once

#include <boost/container/flat_map.hpp>
#include <memory>
#include <string>

#include "api/node.h"
#include "fit/requests.h"

// Placing gangs in the domains of a topology, such as racks.
namespace muster::fit::topology {

// What one pod takes of its node, by resource. A host port, or keeping away from its like, takes a
// resource of which every node has one.
using Footprint = boost::container::flat_map<std::string, Amount>;

bool isExclusive(std::string_view resource);
// For a pod that exists.
Footprint footprintOf(const api::PodTemplate& pod, const std::string& ns);

// A pod that is yet to be placed.
struct Pod {
  // Only its node selector, affinity and tolerations.
  api::PodShape filter;
  Footprint footprint;

  // Adds what a flavor or an admission check will. A clash leaves it no node.
  void steer(const StringMap& nodeSelector, const std::vector<api::Toleration>& tolerations);
  bool mayStartOn(const api::Node& node) const;
  // Why not, such as "cordoned". Empty if it may.
  std::string obstacleOn(const api::Node& node) const;

  bool operator==(const Pod&) const = default;
};

Pod podOf(const api::PodTemplate& podTemplate, const std::string& ns, const PodDefaults& defaults);

}  // namespace muster::fit::topology
