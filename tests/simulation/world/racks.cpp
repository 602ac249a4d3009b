#include "tests/simulation/world/racks.h"

#include <fmt/format.h>

#include "api/node.h"
#include "tests/simulation/world/administrator.h"

namespace muster::simulation {
namespace {

constexpr const char* kNodeController = "node-ctrl";

void setReady(Json& status, bool ready) {
  ensure(status, "conditions") =
      JsonArray(1, JsonObject{{"type", "Ready"}, {"status", ready ? "True" : "Unknown"}});
}

}  // namespace

Racks::Racks(World& world, const std::vector<std::string>& flavors) : world_(world) {
  Json topology = named({"", kTopologyName});
  for (const char* level : {kRackLabel, api::kHostnameLabel}) {
    append(ensure(topology, "spec", "levels"), JsonObject{{"nodeLabel", level}});
  }
  world.server.create(api::kTopologies, std::move(topology), "admin");
  for (const std::string& flavor : flavors) {
    for (const int gpus : {4, 4}) addNode(flavor, flavor + "-a", gpus);
    for (const int gpus : {2, 2, 3}) addNode(flavor, flavor + "-b", gpus);
  }
}

void Racks::addNode(const std::string& flavor, const std::string& rack, std::int64_t gpus) {
  const Key key{"", fmt::format("{}{}", rack, ++nodesMade_)};
  Json node = named(key);
  ensure(node, "metadata", "labels") =
      JsonObject{{kPoolLabel, flavor}, {kRackLabel, rack}, {api::kHostnameLabel, key.name}};
  world_.server.create(api::kNodes, std::move(node), kNodeController);
  world_.server.editStatus(
      *world_.server.find(api::kNodes, key), kNodeController, [&](Json& status) {
        ensure(status, "allocatable") = JsonObject{{kGpu, gpus}, {"cpu", 64}, {"pods", 110}};
        setReady(status, true);
      });
}

std::string Racks::failOne() {
  std::vector<ObjectPtr> ready = world_.server.all(api::kNodes);
  std::erase_if(ready, [](const ObjectPtr& node) { return !hasCondition(node->json, "Ready"); });
  const ObjectPtr node = world_.timeline.pick(ready);
  if (!node) return {};
  if (world_.timeline.chance(0.5)) {
    world_.server.remove(*node, kNodeController);
  } else {
    world_.server.editStatus(*node, kNodeController, [](Json& status) { setReady(status, false); });
  }
  world_.timeline.later(world_.timeline.between(1s, 30s), [this, node] {
    addNode(node->meta.labels.at(kPoolLabel), node->meta.labels.at(kRackLabel),
            numberIn(node->status("allocatable", kGpu)));
  });
  return node->meta.key.name;
}

}  // namespace muster::simulation
