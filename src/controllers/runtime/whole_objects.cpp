#include "controllers/runtime/whole_objects.h"

namespace muster::controllers {

void WholeObjects::expire() {
  const Instant oldest = context_.scheduler.monotonic() - std::chrono::seconds(10);
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.readAt < oldest; });
}

const Json* WholeObjects::get(const api::Resource& resource, const api::ObjectMeta& object,
                              std::function<void(const Json&)> observe, WorkQueue& queue,
                              const Key& waiter) {
  const auto known = entries_.find(object.uid);
  if (known != entries_.end() && asText(at(known->second.object, "metadata", "resourceVersion")) ==
                                     object.resourceVersion.text()) {
    return &known->second.object;
  }
  const auto done = [this, uid = object.uid, observe = std::move(observe), &queue,
                     waiter](const Result<Json>& read) {
    if (!read || asText(at(*read, "metadata", "uid")) != uid.text) {
      return queue.addAfter(waiter, std::chrono::seconds(1));
    }
    observe(*read);
    entries_[uid] = {*read, context_.scheduler.monotonic()};
    queue.add(waiter);
  };
  context_.reader.read("all of " + object.uid.text, {.resource = resource, .key = object.key}, done,
                       {&queue, waiter});
  return nullptr;
}

}  // namespace muster::controllers
