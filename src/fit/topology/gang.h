#pragma once

#include "api/topology.h"
#include "base/result.h"
#include "fit/topology/tree.h"

namespace muster::fit::topology {

// Every `size` pods in a row share a domain of this depth.
struct Slicing {
  std::size_t depth = 0;
  int size = 1;

  bool operator==(const Slicing&) const = default;
};

// Widest first. Each size divides the one before.
using Slicings = std::vector<Slicing>;

// A pod set, with its request read against the levels of one topology.
struct Gang {
  enum class Mode : std::uint8_t { Required, Preferred, Unconstrained };

  std::string name;
  Pod pod;
  int count = 0;
  Levels levels;
  Mode mode = Mode::Unconstrained;
  // Of the level that it requires or prefers.
  std::size_t depth = 0;
  Slicings slicings;
  // It shares its domain with the other gang of this group, if there is one.
  std::string group;

  // The widest domain that may hold all its pods.
  std::size_t widestDepth() const { return mode == Mode::Required ? depth : 0; }
};

// The request must have no faults of its own. It fails if the levels do not suit it.
Result<Gang> gangOf(Gang podSet, const api::TopologyRequest& request);
// A short last slice needs the room of a whole one.
std::int64_t inWholeSlices(int count, const Slicings& slicings);

}  // namespace muster::fit::topology
