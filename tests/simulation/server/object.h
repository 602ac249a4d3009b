#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "api/meta.h"
#include "api/resource.h"
#include "tests/simulation/server/ownership.h"

namespace muster::simulation {

// The server's count of changes, from which resourceVersions are made.
using Revision = std::uint64_t;

// One stored version of an object.
struct Object {
  api::Resource resource;
  Json json;
  api::ObjectMeta meta;
  Revision revision = 0;
  Revision created = 0;
  Ownership statusOwners;
  // `json`, serialized.
  std::string text;

  bool is(const api::Resource& kind) const { return resource.plural == kind.plural; }
  bool deleting() const { return meta.deletionTimestamp.has_value(); }
  std::string title() const { return resource.kind + " " + meta.key.text(); }
  template <class... Path>
  const Json& spec(Path... path) const {
    return at(json, "spec", path...);
  }
  template <class... Path>
  const Json& status(Path... path) const {
    return at(json, "status", path...);
  }
};

using ObjectPtr = std::shared_ptr<const Object>;

struct Change {
  // Null for a create.
  ObjectPtr before;
  // For a removal, the last state under the removal's revision.
  ObjectPtr after;
  bool removed = false;
  std::string user;
};

// The item of a list whose `key` is `value`, or null.
inline const Json& itemWith(const Json& list, std::string_view key, std::string_view value) {
  static const Json kNone;
  for (const Json& item : items(list)) {
    if (asText(at(item, key)) == value) return item;
  }
  return kNone;
}

inline const Json& conditionOf(const Json& object, std::string_view type) {
  return itemWith(at(object, "status", "conditions"), "type", type);
}

inline bool hasCondition(const Json& object, std::string_view type) {
  return asText(at(conditionOf(object, type), "status")) == "True";
}

inline std::int64_t numberIn(const Json& json) {
  return asInteger(json).value_or(0);
}

inline void append(Json& list, Json item) {
  (list.is_array() ? list.get_array() : list.emplace_array()).push_back(std::move(item));
}

inline void eraseMember(Json& object, std::string_view name) {
  if (object.is_object()) object.get_object().erase(name);
}

}  // namespace muster::simulation
