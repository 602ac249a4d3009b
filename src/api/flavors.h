#pragma once

#include <string>
#include <vector>

#include "api/meta.h"
#include "api/pod_template.h"

namespace muster::api {

struct ResourceFlavorSpec {
  StringMap nodeLabels;
  std::vector<Taint> nodeTaints;
  std::vector<Toleration> tolerations;
  std::string topologyName;

  bool operator==(const ResourceFlavorSpec&) const = default;
};

struct ResourceFlavor {
  ObjectMeta metadata;
  ResourceFlavorSpec spec;
  std::string problem;
};

struct TopologyLevel {
  std::string nodeLabel;

  bool operator==(const TopologyLevel&) const = default;
};

struct TopologySpec {
  std::vector<TopologyLevel> levels;

  bool operator==(const TopologySpec&) const = default;
};

struct Topology {
  ObjectMeta metadata;
  TopologySpec spec;
  std::string problem;
};

}  // namespace muster::api
