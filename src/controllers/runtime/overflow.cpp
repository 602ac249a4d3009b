#include "controllers/runtime/overflow.h"

namespace muster::controllers {

Overflow::Place Overflow::enter(const Key& key) {
  Lane& lane = laneOf(key);
  if (lane.room() > 0) return lane.places;
  if (lane.waiting.insert(key.name).second) lane.order.push_back(key.name);
  return nullptr;
}

Overflow::Place Overflow::force(const Key& key) {
  return laneOf(key).places;
}

Overflow::Lane& Overflow::laneOf(const Key& key) {
  if (lanes_.empty()) refillSoon();
  return lanes_[key.ns];
}

void Overflow::refillSoon() {
  timer_ = scheduler_.after(std::chrono::milliseconds(100), [this] { refill(); });
}

void Overflow::refill() {
  std::erase_if(lanes_, [](const auto& named) {
    return named.second.order.empty() && named.second.room() == kPlaces;
  });
  for (auto& [ns, lane] : lanes_) {
    for (long room = lane.room(); room > 0 && !lane.order.empty(); --room) {
      const Key key{ns, lane.order.front()};
      lane.order.pop_front();
      lane.waiting.erase(key.name);
      queue_.add(key);
    }
  }
  if (!lanes_.empty()) refillSoon();
}

}  // namespace muster::controllers
