#include "tests/simulation/world/garbage_collector.h"

#include <algorithm>

namespace muster::simulation {
namespace {

constexpr const char* kCollector = "collector";
constexpr const char* kForeground = "foregroundDeletion";

template <class Test>
void eraseFromMetadata(Json& object, std::string_view field, Test unwanted) {
  JsonArray& list = ensure(object, "metadata", field).as_array();
  list.erase(std::remove_if(list.begin(), list.end(), unwanted), list.end());
}

}  // namespace

GarbageCollector::GarbageCollector(World& world)
    : server_(world.server), queue_(world, [this](const Object& object) { sync(object); }) {
  server_.onChange([this](const Change& change) {
    const Object& object = *change.after;
    if (change.removed || object.deleting()) {
      queue_.add(object.meta.uid);
      for (const auto& owner : object.meta.ownerReferences) queue_.add(owner.uid);
      for (const auto& child : server_.dependentsOf(object.meta.uid)) queue_.add(child->meta.uid);
    } else if (isAbandoned(object)) {
      queue_.add(object.meta.uid);
    }
  });
}

void GarbageCollector::sync(const Object& object) {
  if (!object.deleting()) {
    if (isAbandoned(object)) server_.remove(object, kCollector);
  } else if (object.meta.hasFinalizer("orphan")) {
    orphanDependents(object);
    dropFinalizer(object, "orphan");
  } else if (object.meta.hasFinalizer(kForeground) &&
             server_.dependentsOf(object.meta.uid).empty()) {
    dropFinalizer(object, kForeground);
  }
}

void GarbageCollector::orphanDependents(const Object& owner) {
  for (const ObjectPtr& child : server_.dependentsOf(owner.meta.uid)) {
    server_.edit(*child, kCollector, [&](Json& json) {
      eraseFromMetadata(json, "ownerReferences", [&](const Json& reference) {
        return asText(at(reference, "uid")) == owner.meta.uid.text;
      });
    });
  }
}

bool GarbageCollector::isAbandoned(const Object& object) const {
  const auto& owners = object.meta.ownerReferences;
  return !owners.empty() && std::all_of(owners.begin(), owners.end(), [&](const auto& reference) {
    const ObjectPtr owner = server_.find(reference.uid);
    return !owner || (owner->deleting() && owner->meta.hasFinalizer(kForeground));
  });
}

void GarbageCollector::dropFinalizer(const Object& object, std::string_view name) {
  server_.edit(object, kCollector, [&](Json& json) {
    eraseFromMetadata(json, "finalizers", [&](const Json& item) { return asText(item) == name; });
  });
}

}  // namespace muster::simulation
