#include "controllers/runtime/work_queue.h"

#include <algorithm>

namespace muster::controllers {

void WorkQueue::add(const Key& key) {
  if (present_.insert(key).second) order_.push_back(key);
  wake_();
}

void WorkQueue::addAt(const Key& key, Time moment) {
  const auto known = momentOf_.find(key);
  if (known != momentOf_.end() && known->second <= moment) return;
  cancelTimer(key);
  momentOf_[key] = moment;
  const auto added = moments_.emplace(moment, key).first;
  if (added == moments_.begin()) arm();
}

void WorkQueue::cancelTimer(const Key& key) {
  if (const auto known = momentOf_.extract(key)) moments_.erase({known.mapped(), key});
}

std::vector<Key> WorkQueue::take() {
  for (const Key& key : order_) present_.erase(key);
  return std::exchange(order_, {});
}

void WorkQueue::arm() {
  if (moments_.empty()) return;
  // Moments are in wall time, which can jump, so no sleep is long.
  const Duration sleep = std::clamp<Duration>(moments_.begin()->first - scheduler_.now(),
                                              Duration(0), std::chrono::minutes(1));
  timer_ = scheduler_.after(sleep, [this] {
    while (!moments_.empty() && moments_.begin()->first <= scheduler_.now()) {
      const Key due = moments_.begin()->second;
      cancelTimer(due);
      add(due);
    }
    arm();
  });
}

}  // namespace muster::controllers
