#pragma once

#include <functional>
#include <unordered_map>

#include "controllers/runtime/context.h"
#include "controllers/runtime/work_queue.h"

namespace muster::controllers {

// Objects as the server holds them, for a write that needs more than the caches keep.
class WholeObjects {
 public:
  explicit WholeObjects(Context& context) : context_(context) {}

  // This very version. Without it, it returns null, reads the object and then queues `waiter`.
  template <class T>
  const Json* get(kube::Cache<T>& cache, const api::ObjectMeta& object, WorkQueue& queue,
                  const Key& waiter) {
    return get(
        cache.resource(), object, [&cache](const Json& read) { cache.observe(read); }, queue,
        waiter);
  }
  void drop(const Uid& object) { entries_.erase(object); }
  // Drops what was read a while ago and has not been needed after all.
  void expire();

 private:
  struct Entry {
    Json object;
    Instant readAt;
  };

  const Json* get(const api::Resource& resource, const api::ObjectMeta& object,
                  std::function<void(const Json&)> observe, WorkQueue& queue, const Key& waiter);

  Context& context_;
  std::unordered_map<Uid, Entry> entries_;
};

}  // namespace muster::controllers
