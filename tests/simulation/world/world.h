#pragma once

#include <set>

#include "tests/simulation/server/model_server.h"
#include "tests/simulation/timeline.h"

namespace muster::simulation {

enum class Phase {
  // Faults strike, and people change things.
  Storm,
  // Nothing goes wrong and no Job ends, so that the cluster can come to rest while it is full.
  Calm,
  // There is quota for all, and every Job runs to its end.
  Finish,
};

// What all actors share.
struct World {
  Timeline& timeline;
  ModelServer& server;
  Phase phase = Phase::Storm;
  // Its flavors have a topology.
  bool racks = false;
  // Most queues have backfill, and most Jobs a limit.
  bool backfill = false;

  bool stormy() const { return phase == Phase::Storm; }
  // Never outside the storm.
  bool mishap(double probability) const { return stormy() && timeline.chance(probability); }
};

// A controller's work queue. It hands over the object as it is after a lag, if it still exists.
class SyncQueue {
 public:
  SyncQueue(World& world, std::function<void(const Object&)> sync)
      : world_(world), sync_(std::move(sync)) {}

  void add(const Uid& uid) {
    if (!queued_.insert(uid).second) return;
    const Duration lag = world_.timeline.between(1ms, world_.mishap(0.1) ? 6s : 100ms);
    world_.timeline.later(lag, [this, uid] {
      queued_.erase(uid);
      if (const ObjectPtr object = world_.server.find(uid)) sync_(*object);
    });
  }

 private:
  World& world_;
  std::function<void(const Object&)> sync_;
  std::set<Uid> queued_;
};

inline bool isTerminal(const Object& pod) {
  const std::string_view phase = asText(pod.status("phase"));
  return phase == "Succeeded" || phase == "Failed";
}

inline bool hasEnded(const Object& job) {
  return hasCondition(job.json, "Complete") || hasCondition(job.json, "Failed");
}

inline Json named(const Key& key) {
  Json object;
  ensure(object, "metadata", "name") = key.name;
  if (!key.ns.empty()) ensure(object, "metadata", "namespace") = key.ns;
  return object;
}

inline Json referenceTo(const Object& owner) {
  return JsonObject{{"apiVersion", owner.resource.apiVersion()},
                    {"kind", owner.resource.kind},
                    {"name", owner.meta.key.name},
                    {"uid", owner.meta.uid.text},
                    {"controller", true},
                    {"blockOwnerDeletion", true}};
}

}  // namespace muster::simulation
