#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "base/key.h"

namespace muster::controllers {

// Hands an immutable view from the thread that owns the state to those that serve requests.
template <class T>
class Published {
 public:
  // Null until the first view is published.
  std::shared_ptr<const T> get() const {
    const std::lock_guard lock(mutex_);
    return view_;
  }

  void publish(T view) {
    auto next = std::make_shared<const T>(std::move(view));
    const std::lock_guard lock(mutex_);
    view_.swap(next);
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const T> view_;
};

// The namespaces that have a LocalQueue named `default`.
using DefaultQueueNamespaces = std::set<std::string, std::less<>>;
// The LocalQueues whose jobs run in other clusters.
using DispatchingQueues = std::set<Key>;

}  // namespace muster::controllers
