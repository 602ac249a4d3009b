#include "tests/simulation/autoscaler/cloud.h"

#include <algorithm>

#include "tests/support/machine_objects.h"

namespace muster::simulation {

Cloud::Cloud(World& world)
    : world_(world), sets_(world, [this](const Object& set) { resize(set); }) {
  world.server.onChange([this](const Change& change) {
    const Object& object = *change.after;
    if (object.is(test::kMachineSets)) sets_.add(object.meta.uid);
    if (!object.is(test::kMachines) || !change.removed) return;
    sets_.add(object.meta.controller()->uid);
    world_.timeline.later(world_.timeline.between(1ms, 3s), [this, name = object.meta.key.name] {
      const ObjectPtr node = world_.server.find(api::kNodes, {"", name});
      if (node) world_.server.remove(*node, "cloud");
    });
  });
}

// Without a mark the oldest machine goes, so that a missing mark shows.
void Cloud::resize(const Object& set) {
  std::vector<ObjectPtr> machines = world_.server.dependentsOf(set.meta.uid);
  std::ranges::sort(machines, {}, [](const ObjectPtr& machine) {
    return std::pair(!machine->meta.annotations.contains("machine.openshift.io/delete-machine"),
                     machine->created);
  });
  const std::int64_t surplus = std::ssize(machines) - numberIn(set.spec("replicas"));
  for (std::int64_t i = 0; i < surplus; ++i) world_.server.remove(*machines[i], "cloud");
  for (std::int64_t i = surplus; i < 0; ++i) {
    const Json machine = test::machineObject(set.json, ++made_);
    world_.server.create(test::kMachines, machine, "cloud");
    world_.timeline.later(world_.timeline.between(1s, 20s),
                          [this, key = api::readMetadata(machine).key] { boot(key); });
  }
}

void Cloud::boot(const Key& key) {
  ModelServer& server = world_.server;
  const ObjectPtr machine = server.find(test::kMachines, key);
  if (!machine) return;
  if (failuresLeft_ > 0 && world_.timeline.chance(0.3)) {
    --failuresLeft_;
    ++failed_;
    server.editStatus(*machine, "cloud", [](Json& status) { ensure(status, "phase") = "Failed"; });
    return;
  }
  server.create(api::kNodes, test::nodeObject(key.name), "cloud");
  server.editStatus(*machine, "cloud",
                    [&](Json& status) { ensure(status, "nodeRef", "name") = key.name; });
  for (const bool withGpu : {false, true}) {
    const Duration delay = withGpu ? world_.timeline.between(1s, 5s) : 500ms;
    world_.timeline.later(delay, [&server, withGpu, name = key.name] {
      const ObjectPtr node = server.find(api::kNodes, {"", name});
      if (!node) return;
      server.editStatus(*node, "cloud", [&](Json& status) { status = test::nodeStatus(withGpu); });
    });
  }
}

}  // namespace muster::simulation
