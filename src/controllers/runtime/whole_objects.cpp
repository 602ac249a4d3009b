#include "controllers/runtime/whole_objects.h"

namespace muster::controllers {

void WholeObjects::expire() {
  const Instant oldest = context_.scheduler.monotonic() - std::chrono::seconds(10);
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.readAt < oldest; });
}

const Json* WholeObjects::get(const api::Resource& resource, const api::ObjectMeta& object,
                              std::function<void(const Json&)> observe,
                              std::function<void(Duration)> later) {
  const auto known = entries_.find(object.uid);
  if (known != entries_.end() && asText(at(known->second.object, "metadata", "resourceVersion")) ==
                                     object.resourceVersion.text) {
    return &known->second.object;
  }
  // A read that is under way wakes only the one who first asked for it.
  later(std::chrono::seconds(1));
  context_.reader.read("all of " + object.uid.text, {.resource = resource, .key = object.key},
                       [this, uid = object.uid, observe = std::move(observe),
                        later = std::move(later)](const Result<Json>& read) {
                         if (!read || asText(at(*read, "metadata", "uid")) != uid.text) {
                           return later(std::chrono::seconds(1));
                         }
                         observe(*read);
                         entries_[uid] = {*read, context_.scheduler.monotonic()};
                         later(Duration(0));
                       });
  return nullptr;
}

}  // namespace muster::controllers
