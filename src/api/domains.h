#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "api/topology.h"

// A topology assignment as a plain list, and its compact stored form.
namespace muster::api {

struct Domain {
  // One for each level of the assignment.
  std::vector<std::string> values;
  std::int32_t count = 0;

  bool operator==(const Domain&) const = default;
};

// In the order of the pods' ranks. It skips the slices that are malformed.
std::vector<Domain> domainsOf(const TopologyAssignment& assignment);
TopologyAssignment assignmentOf(std::vector<std::string> levels, std::span<const Domain> domains);
// Whether each of its domains is one node.
bool namesNodes(const TopologyAssignment& assignment);

}  // namespace muster::api
