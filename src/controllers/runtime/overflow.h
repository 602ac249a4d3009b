#pragma once

#include <deque>
#include <map>
#include <memory>
#include <unordered_set>

#include "controllers/runtime/work_queue.h"

namespace muster::controllers {

// Bounds the writes that a namespace has queued. Further objects wait as names, which are far
// smaller, and go back on their work queue in order once there is room.
class Overflow {
 public:
  static constexpr long kPlaces = 128;
  // A place is taken for as long as this is held.
  using Place = std::shared_ptr<const void>;

  Overflow(net::Scheduler& scheduler, WorkQueue& queue) : scheduler_(scheduler), queue_(queue) {}

  // Null if the object has to wait.
  Place enter(const Key& key);
  // For a write that replaces another.
  Place force(const Key& key);

 private:
  struct Lane {
    Place places = std::make_shared<char>();
    std::unordered_set<Symbol> waiting;
    std::deque<Symbol> order;

    long room() const { return kPlaces - (places.use_count() - 1); }
  };

  Lane& laneOf(const Key& key);
  void refillSoon();
  void refill();

  net::Scheduler& scheduler_;
  WorkQueue& queue_;
  std::map<Symbol, Lane> lanes_;
  net::Handle timer_;
};

}  // namespace muster::controllers
