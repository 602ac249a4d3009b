#include "tests/simulation/server/ownership.h"

#include <algorithm>
#include <boost/container/flat_map.hpp>
#include <boost/container_hash/hash.hpp>
#include <vector>

namespace muster::simulation {
namespace {

using Fields = Ownership::Fields;

std::uint64_t pathBelow(std::uint64_t parent, std::string_view step) {
  boost::hash_combine(parent, std::hash<std::string_view>{}(step));
  return parent;
}

// Lists that are not named here are atomic.
bool isKeyedList(std::string_view name, const Json& value) {
  static const boost::container::flat_set<std::string_view> kKeyed{
      "admissionChecks",   "conditions",    "evictions",       "flavorsReservation", "flavorsUsage",
      "podSetAssignments", "podSetUpdates", "reclaimablePods", "resourceRequests",   "resources"};
  return value.is_array() && kKeyed.contains(name);
}

std::uint64_t pathOfItem(std::uint64_t list, const Json& item) {
  for (const char* key : {"type", "name"}) {
    if (at(item, key).is_string()) return pathBelow(list, asText(at(item, key)));
  }
  return pathBelow(pathBelow(list, asText(at(item, "reason"))),
                   asText(at(item, "underlyingCause")));
}

struct Field {
  // Null for a field that holds others.
  const Json* value = nullptr;
  // An applier owns values and list items, but not the objects and lists that lead to them.
  bool ownedByApplier = true;
};

using FieldList = std::vector<std::pair<std::uint64_t, Field>>;

void listFields(const Json& object, std::uint64_t parent, FieldList& fields) {
  for (const auto& member : members(object)) {
    const std::uint64_t path = pathBelow(parent, member.key());
    const Json& value = member.value();
    if (value.is_object()) {
      fields.emplace_back(path, Field{.ownedByApplier = members(value).empty()});
      listFields(value, path, fields);
    } else if (isKeyedList(member.key(), value)) {
      fields.emplace_back(path, Field{.ownedByApplier = false});
      for (const Json& item : items(value)) {
        fields.emplace_back(pathOfItem(path, item), Field{});
        listFields(item, pathOfItem(path, item), fields);
      }
    } else {
      fields.emplace_back(path, Field{.value = &value});
    }
  }
}

boost::container::flat_map<std::uint64_t, Field> fieldsOf(const Json& status) {
  FieldList fields;
  listFields(status, 0, fields);
  return {fields.begin(), fields.end()};
}

void mergeApplied(Json& target, const Json& applied) {
  if (!target.is_object()) target.emplace_object();
  for (const auto& member : members(applied)) {
    Json& field = ensure(target, member.key());
    if (member.value().is_object()) {
      mergeApplied(field, member.value());
    } else if (isKeyedList(member.key(), member.value())) {
      JsonArray& list = field.is_array() ? field.get_array() : field.emplace_array();
      for (const Json& item : items(member.value())) {
        const auto same = std::find_if(list.begin(), list.end(), [&](const Json& other) {
          return pathOfItem(0, other) == pathOfItem(0, item);
        });
        mergeApplied(same != list.end() ? *same : list.emplace_back(nullptr), item);
      }
    } else {
      field = member.value();
    }
  }
}

// Removes what the applier gave up and nobody keeps.
struct Pruner {
  const Fields& formerlyApplied;
  const Fields& owned;

  struct Claim {
    bool former = false;
    bool current = false;

    bool abandoned() const { return former && !current; }
    void operator|=(Claim other) {
      former |= other.former;
      current |= other.current;
    }
  };

  Claim claimOn(std::uint64_t path) const {
    return {formerlyApplied.contains(path), owned.contains(path)};
  }

  // A named field stays while anything below it is owned.
  Claim pruneObject(JsonObject& object, std::uint64_t parent) const {
    Claim all;
    for (auto member = object.begin(); member != object.end();) {
      const std::uint64_t path = pathBelow(parent, member->key());
      Claim claim = claimOn(path);
      Json& value = member->value();
      if (value.is_object()) claim |= pruneObject(value.get_object(), path);
      if (isKeyedList(member->key(), value) && !value.get_array().empty()) {
        claim |= pruneList(value.get_array(), path);
        if (value.get_array().empty()) value = nullptr;
      }
      all |= claim;
      member = claim.abandoned() ? object.erase(member) : member + 1;
    }
    return all;
  }

  // A list item goes with its last owner, even if another manager owns a field of it.
  Claim pruneList(JsonArray& list, std::uint64_t parent) const {
    Claim all;
    for (auto item = list.begin(); item != list.end();) {
      const std::uint64_t path = pathOfItem(parent, *item);
      const Claim claim = claimOn(path);
      all |= claim;
      all |= pruneObject(item->as_object(), path);
      item = claim.abandoned() ? list.erase(item) : item + 1;
    }
    return all;
  }
};

}  // namespace

void Ownership::apply(const std::string& manager, Json& status, const Json& applied) {
  const std::string owner = manager + " (apply)";
  const Json before = status;
  mergeApplied(status, applied);

  Fields mine;
  for (const auto& [path, field] : fieldsOf(applied)) {
    if (field.ownedByApplier) mine.insert(mine.end(), path);
  }
  const Fields former = std::exchange(managers_[owner], mine);
  Fields owned;
  for (const auto& [name, fields] : managers_) {
    owned.insert(boost::container::ordered_unique_range, fields.begin(), fields.end());
  }
  Pruner{former, owned}.pruneObject(status.get_object(), 0);

  disownChanges(before, status);
  managers_[owner] = std::move(mine);
  std::erase_if(managers_, [](const auto& entry) { return entry.second.empty(); });
}

void Ownership::update(const std::string& manager, const Json& before, const Json& after) {
  const Fields changed = disownChanges(before, after);
  managers_[manager].insert(changed.begin(), changed.end());
  std::erase_if(managers_, [](const auto& entry) { return entry.second.empty(); });
}

Fields Ownership::disownChanges(const Json& before, const Json& after) {
  const auto old = fieldsOf(before);
  const auto now = fieldsOf(after);
  Fields changed;
  for (const auto& [path, field] : now) {
    const auto was = old.find(path);
    const bool differs =
        was == old.end() || (field.value != nullptr && was->second.value != nullptr &&
                             *field.value != *was->second.value);
    if (differs) changed.insert(changed.end(), path);
  }
  for (auto& [name, fields] : managers_) {
    const auto lost = [&](std::uint64_t path) {
      return changed.contains(path) || !now.contains(path);
    };
    fields.erase(std::remove_if(fields.begin(), fields.end(), lost), fields.end());
  }
  return changed;
}

}  // namespace muster::simulation
