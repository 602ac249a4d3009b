#pragma once

#include <fmt/format.h>

#include "fit/topology/site.h"

// Nodes in blocks and racks. A node's name is its path, such as b1-r2-n1.
namespace muster::test {

inline constexpr const char* kGpus = "nvidia.com/gpu";
inline const fit::topology::Levels kRackLevels{"block", "rack", api::kHostnameLabel};

inline api::Node nodeInRack(const std::string& path, std::int64_t gpus) {
  const std::size_t block = path.find('-');
  const std::size_t rack = path.rfind('-');
  return {.metadata = {.key = {"", path},
                       .labels = {{"block", path.substr(0, block)},
                                  {"rack", path.substr(block + 1, rack - block - 1)},
                                  {api::kHostnameLabel, path}}},
          .allocatable = {{kGpus, Quantity::whole(gpus)}, {"pods", Quantity::whole(110)}},
          .ready = true};
}

inline fit::topology::Pod podWithGpus(int gpus) {
  return {.footprint = {{kGpus, gpus}, {"pods", 1}}};
}

inline fit::topology::BoundPod podOnNode(const std::string& node, int gpus, Key workload = {}) {
  return {node, std::move(workload), "main",
          std::make_shared<const fit::topology::Footprint>(podWithGpus(gpus).footprint)};
}

// "b1-r1-n1=2 b1-r1-n2=1"
inline std::string textOfDomains(const std::vector<api::Domain>& domains) {
  std::vector<std::string> words;
  words.reserve(domains.size());
  for (const api::Domain& domain : domains) {
    words.push_back(fmt::format("{}={}", fmt::join(domain.values, "-"), domain.count));
  }
  return fmt::to_string(fmt::join(words, " "));
}

}  // namespace muster::test
