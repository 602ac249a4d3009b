#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace muster::engine {

// A resource of a flavor that a Workload cannot get enough of.
struct Shortfall {
  std::string flavor;
  std::string resource;
  Quantity requested;
  Quantity free;
  // More than the difference of those two, where the quota is overcommitted.
  Quantity lacking;
  // Its ClusterQueue's own, and the most that it could have with borrowing.
  Quantity quota;
  Quantity reach;
};

struct Tenancy {
  Key workload;
  std::string clusterQueue;
  ResourceList holds;
  bool leaving = false;
};

// What holds one Workload back at this moment, with live amounts.
struct Diagnosis {
  enum class Constraint : std::uint8_t {
    // It holds quota.
    None,
    // It is not considered, or the engine has not heard of it.
    Held,
    // Its queues are missing, inactive, or do not take it.
    Queue,
    Stopped,
    Budget,
    // No amount of free quota would admit it.
    Request,
    Flavor,
    Quota,
    Topology,
    // Its room is kept for it while others leave.
    Preempting,
    // The last three have room.
    Order,
    Reservation,
    PodsReady,
  };

  Constraint constraint = Constraint::Held;
  // The waiting reason that would be stored now.
  std::string message;
  // By flavor, in the queue's order.
  std::vector<Shortfall> shortfalls;
  // Why each of its other flavors fails it.
  std::vector<std::string> otherFlavors;
  // Empty if its ClusterQueue is in none.
  std::string cohort;
  // The Workload that must start first.
  std::optional<Key> behind;
  // Its own, or else the one that holds it back.
  std::optional<Booking> booking;
  // Of what it lacks, or of what the Workload that it is behind lacks.
  std::vector<Tenancy> holders;
  // Those that are leaving for it.
  std::vector<Tenancy> victims;
};

// Questions about single Workloads. They change no decision, but may cost the engine some of its
// bookkeeping, so they are for a copy. `schedule` must have run since its last change.
class Inquiry {
 public:
  explicit Inquiry(Engine& engine) : state_(*engine.state_) {}

  std::size_t workloads() const;
  // What it holds, or else asks for. Empty if the engine does not know it.
  ResourceList resourcesOf(const Key& key) const;
  // Whether it holds quota, or quota is kept for it.
  bool hasRoom(const Key& key) const;
  std::vector<Tenancy> victimsOf(const Key& key) const;
  Diagnosis diagnose(const Key& key);

  // These two are for a Workload that waits.
  WorkloadEntry entryOf(const Key& key) const;
  // How many pods that pod set could have, were nobody else waiting.
  std::int32_t mostPods(const Key& key, std::size_t podSet, Time now);

 private:
  State& state_;
};

}  // namespace muster::engine
