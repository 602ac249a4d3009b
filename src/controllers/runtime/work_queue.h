#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <functional>
#include <set>
#include <unordered_map>
#include <vector>

#include "base/key.h"
#include "net/scheduler.h"

namespace muster::controllers {

// The keys that need another look, each once, in the order in which they were asked for.
class WorkQueue {
 public:
  WorkQueue(net::Scheduler& scheduler, std::function<void()> wake)
      : scheduler_(scheduler), wake_(std::move(wake)) {}

  void add(const Key& key);
  // Of several moments for one key the earliest holds.
  void addAt(const Key& key, Time moment);
  void addAfter(const Key& key, Duration delay) { addAt(key, scheduler_.now() + delay); }
  void cancelTimer(const Key& key);
  std::vector<Key> take();

 private:
  void arm();

  net::Scheduler& scheduler_;
  std::function<void()> wake_;
  std::vector<Key> order_;
  boost::unordered_flat_set<Key, std::hash<Key>> present_;
  std::unordered_map<Key, Time> momentOf_;
  std::set<std::pair<Time, Key>> moments_;
  net::Handle timer_;
};

}  // namespace muster::controllers
