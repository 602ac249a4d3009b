#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/key.h"
#include "base/time.h"

namespace muster::api {

struct OwnerReference {
  Symbol apiVersion;
  Symbol kind;
  Symbol name;
  Uid uid;
  bool controller = false;

  bool operator==(const OwnerReference&) const = default;
};

struct ObjectMeta {
  Key key;
  Uid uid;
  ResourceVersion resourceVersion;
  std::int64_t generation = 0;
  Time creationTimestamp;
  std::optional<Time> deletionTimestamp;
  StringMap labels;
  // Without kubectl's last-applied-configuration, which repeats the whole object.
  StringMap annotations;
  std::vector<Symbol> finalizers;
  std::vector<OwnerReference> ownerReferences;

  bool hasFinalizer(std::string_view name) const;
  // Null if no owner is the controller.
  const OwnerReference* controller() const;
};

// Reads the `metadata` of a whole object.
ObjectMeta readMetadata(const Json& object);

struct Condition {
  Symbol type;
  // "True", "False" or "Unknown".
  Symbol status;
  Symbol reason;
  Symbol message;
  Time lastTransitionTime;
  std::int64_t observedGeneration = 0;

  bool isTrue() const { return status == "True"; }
  bool operator==(const Condition&) const = default;
};

using Conditions = std::vector<Condition>;

const Condition* findCondition(const Conditions& conditions, std::string_view type);
bool isConditionTrue(const Conditions& conditions, std::string_view type);
// Adds or replaces by type. The transition time is kept unless the status changes.
void setCondition(Conditions& conditions, Condition condition);
void removeCondition(Conditions& conditions, std::string_view type);

// Something to tell the people who watch an object.
struct Event {
  std::string reason;
  std::string message;
  bool warning = false;

  bool operator==(const Event&) const = default;
};

}  // namespace muster::api
