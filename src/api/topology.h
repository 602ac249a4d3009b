#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Where a pod set asks to be placed, and where it was.
namespace muster::api {

struct SliceConstraint {
  std::string topology;
  std::int32_t size = 0;

  bool operator==(const SliceConstraint&) const = default;
};

struct TopologyRequest {
  std::optional<std::string> required;
  std::optional<std::string> preferred;
  std::optional<bool> unconstrained;
  std::optional<std::string> podIndexLabel;
  std::optional<std::string> subGroupIndexLabel;
  std::optional<std::int32_t> subGroupCount;
  std::optional<std::string> podSetGroupName;
  std::optional<std::string> podSetSliceRequiredTopology;
  std::optional<std::int32_t> podSetSliceSize;
  std::vector<SliceConstraint> podsetSliceRequiredTopologyConstraints;

  bool operator==(const TopologyRequest&) const = default;
};

struct IndividualValues {
  std::optional<std::string> prefix;
  std::optional<std::string> suffix;
  std::vector<std::string> roots;

  bool operator==(const IndividualValues&) const = default;
};

struct LevelValues {
  std::optional<std::string> universal;
  std::optional<IndividualValues> individual;

  bool operator==(const LevelValues&) const = default;
};

struct PodCounts {
  std::optional<std::int32_t> universal;
  std::vector<std::int32_t> individual;

  bool operator==(const PodCounts&) const = default;
};

struct TopologySlice {
  std::int32_t domainCount = 0;
  std::vector<LevelValues> valuesPerLevel;
  PodCounts podCounts;

  bool operator==(const TopologySlice&) const = default;
};

struct TopologyAssignment {
  std::vector<std::string> levels;
  std::vector<TopologySlice> slices;

  bool operator==(const TopologyAssignment&) const = default;
};

enum class DelayedTopologyRequest { Pending, Ready };

}  // namespace muster::api
