#pragma once

#include "engine/search.h"
#include "engine/state.h"

namespace muster::engine {

// A plan for a later moment. The promised book and the nodes are as they will be by then.
struct Foresight {
  Time at;
  // What has been taken off the promised book to that end.
  const Lifts* lifted = nullptr;
};

// Whether plans in the queue have bookings to heed.
inline bool hasBookings(const State& state, NodeId queue) {
  const ArenaId id = state.queues[queue].arena;
  return id != kNone && !state.arenas[id].stale && !state.arenas[id].booked.empty();
}

Precedence precedenceOf(const State& state, int borrowLevel, const Share& share, WorkloadId id);

// A waiting Workload with one usage, and the bookings ahead of it that it would still be running
// at. For as long as it lives their nodes count as taken, so that it is placed on others.
class Overtaking {
 public:
  // `foresight` is null for a start now.
  Overtaking(State& state, NodeId queue, WorkloadId id, const Usage& usage, bool placed,
             const Foresight* foresight);

  // The first booking whose quota it would take.
  const Booked* delayed(int borrowLevel, const std::vector<Victim>& victims);
  // The first whose nodes it is kept from.
  const Booked* keeper() const { return keeper_; }

 private:
  void findAhead(WorkloadId id);
  // Charges the bookings that are running at that time.
  void chargeBooked(Time at, const Booked* except, int sign);
  void moveTo(const Booked& booked, int sign);
  void chargeItself(const Booked& booked, const std::vector<Victim>& victims, int sign);
  bool takesFrom(const Booked& booked, const std::vector<Victim>& victims);

  State& state_;
  NodeId queue_;
  const Usage& usage_;
  const Foresight* foresight_;
  Time start_;
  boost::container::small_vector<const Booked*, 4> ahead_;
  const Booked* keeper_ = nullptr;
  fit::topology::Site::Trial keptNodes_;
};

}  // namespace muster::engine
