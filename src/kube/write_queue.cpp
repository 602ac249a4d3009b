#include "kube/write_queue.h"

namespace muster::kube {
namespace {

// How many turns in a row each class leaves to the others.
constexpr std::array<int, kWriteClasses> kPatience{4, 4, 8, 16, 32};

}  // namespace

void WriteQueue::add(QueuedWrite& queued) {
  Class& owner = classes_[static_cast<std::size_t>(queued.write.writeClass)];
  owner.lanes[queued.write.lane][queued.place] = &queued;
}

void WriteQueue::remove(const QueuedWrite& queued) {
  Class& owner = classes_[static_cast<std::size_t>(queued.write.writeClass)];
  const auto lane = owner.lanes.find(queued.write.lane);
  if (lane == owner.lanes.end()) return;
  lane->second.erase(queued.place);
  if (lane->second.empty()) owner.lanes.erase(lane);
}

bool WriteQueue::hasNext(OpenClasses open) const {
  for (std::size_t rank = 0; rank < kWriteClasses; ++rank) {
    if (open[rank] && !classes_[rank].lanes.empty()) return true;
  }
  return false;
}

QueuedWrite& WriteQueue::takeNext(OpenClasses open) {
  Class& chosen = nextClass(open);
  auto lane = chosen.lanes.upper_bound(chosen.lastLane);
  if (lane == chosen.lanes.end()) lane = chosen.lanes.begin();
  chosen.lastLane = lane->first;
  QueuedWrite& next = *lane->second.begin()->second;
  remove(next);
  return next;
}

WriteQueue::Class& WriteQueue::nextClass(OpenClasses open) {
  Class* mostUrgent = nullptr;
  Class* overdue = nullptr;
  for (std::size_t rank = 0; rank < kWriteClasses; ++rank) {
    Class& candidate = classes_[rank];
    if (!open[rank] || candidate.lanes.empty()) continue;
    if (mostUrgent == nullptr) mostUrgent = &candidate;
    if (candidate.passedOver++ >= kPatience[rank] && overdue == nullptr) overdue = &candidate;
  }
  Class& chosen = overdue != nullptr ? *overdue : *mostUrgent;
  chosen.passedOver = 0;
  return chosen;
}

}  // namespace muster::kube
