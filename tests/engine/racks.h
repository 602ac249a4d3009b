#pragma once

#include <gtest/gtest.h>

#include "engine/siting.h"
#include "tests/engine/world.h"
#include "tests/support/racks.h"

namespace muster::engine::test {

inline const api::TopologyRequest kInOneRack{.required = "rack"};

// Two racks of two nodes with 8 GPUs each, under the flavors f and g.
class Racks : public World {
 public:
  explicit Racks(const api::Config& config = api::defaultConfig())
      : World(config), config_(config) {
    hasNodes = true;
    for (const char* name : {"f", "g"}) flavor(name, {.topologyName = "racks"});
    for (const char* path : {"b1-r1-n1", "b1-r1-n2", "b1-r2-n1", "b1-r2-n2"}) {
      nodes[path] = muster::test::nodeInRack(path, 8);
    }
    describe();
  }

  void gang(const std::string& name, const std::string& queue, int pods, int gpus,
            const api::TopologyRequest& request = kInOneRack, std::int32_t priority = 0) {
    submit(name, queue, fmt::format("gpu={}", gpus), priority);
    edit(name, [&](WorkloadEntry& entry) {
      entry.demand.podSets[0].count = pods;
      entry.demand.podSets[0].siting =
          std::make_shared<const Siting>(Siting{muster::test::podWithGpus(gpus), request});
    });
  }

  // One pod that runs on this node.
  void occupy(const std::string& name, const std::string& queue, const std::string& node, int gpus,
              std::int32_t priority = 0) {
    gang(name, queue, 1, gpus, {}, priority);
    edit(name, [&](WorkloadEntry& entry) {
      Siting pinned = *entry.demand.podSets[0].siting;
      pinned.pod.steer({{api::kHostnameLabel, node}}, {});
      entry.demand.podSets[0].siting = std::make_shared<const Siting>(pinned);
    });
    EXPECT_EQ(run(), "+" + name);
  }

  void reboot() {
    restart(config_);
    describe();
  }

  std::vector<api::Domain> domains(const std::string& name) const {
    const auto& assignment = entries.at(name).reservation->admission.podSetAssignments[0];
    return api::domainsOf(assignment.topologyAssignment.value());
  }
  std::string where(const std::string& name) const {
    return muster::test::textOfDomains(domains(name));
  }

  std::map<std::string, api::Node> nodes;

 private:
  void describe() {
    engine.setTopology({{.key = {"", "racks"}}, {{{"block"}, {"rack"}, {api::kHostnameLabel}}}});
    for (const auto& [name, node] : nodes) engine.setNode(std::make_shared<const api::Node>(node));
  }

  api::Config config_;
};

}  // namespace muster::engine::test
