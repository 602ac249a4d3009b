#pragma once

#include <set>
#include <vector>

#include "engine/ledger.h"
#include "engine/line.h"
#include "engine/types.h"
#include "fit/topology/site.h"

// The records of backfill.
namespace muster::engine {

// The end of a run that has no limit, and the start of a booking that waits for one.
inline constexpr Time kNever = Time::max();
// The limit of such a run, in seconds.
inline constexpr std::int32_t kEndless = INT32_MAX;

struct Ending {
  Time at;
  Time since;
  std::uint64_t arrival = 0;
  WorkloadId workload = kNone;

  auto operator<=>(const Ending&) const = default;
};

// Usage by queue.
using Lifts = boost::container::flat_map<NodeId, Usage>;

inline void chargeLifts(Ledger& ledger, const Lifts& lifts, int sign) {
  for (const auto& [queue, usage] : lifts) ledger.charge(queue, usage, Promised, sign);
}

// The order in which a cohort admits the Workloads of different queues.
struct Precedence {
  int borrowLevel = 0;
  // Of the queue, under fair sharing.
  Share share;
  Place place;

  bool operator<(const Precedence& other) const {
    if (borrowLevel != other.borrowLevel) return borrowLevel < other.borrowLevel;
    return share != other.share ? share < other.share : place < other.place;
  }
};

// A booking, with what it takes to tell whether another Workload would delay it.
struct Booked {
  WorkloadId workload = kNone;
  NodeId queue = kNone;
  Precedence precedence;
  Time start;
  Time end;
  Usage usage;
  // What will have ended by its start.
  Lifts gone;
  std::vector<std::pair<fit::Demand, fit::topology::Seats>> seats;
};

// A tree that has a queue with backfill. If such a queue places pods, all the trees that do are one
// arena, since they may share nodes. Other trees are in none, and pay nothing for any of this.
struct Arena {
  std::vector<NodeId> roots;
  std::vector<NodeId> backfillers;
  // Of those that hold quota and are not leaving.
  std::set<Ending> endings;
  // In order of precedence. While they are stale, only their ids may be read.
  std::vector<Booked> booked;
  bool stale = true;
  std::vector<Booking> announced;
  // The last call of `schedule` that gave it a turn.
  std::uint64_t pass = 0;
};

}  // namespace muster::engine
