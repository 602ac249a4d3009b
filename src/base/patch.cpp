#include "base/patch.h"

#include <algorithm>

namespace muster {
namespace {

// Boost 1.81's own comparison copies each member, at every level.
bool isSameJson(const Json& a, const Json& b) {
  if (a.is_array() && b.is_array()) return std::ranges::equal(items(a), items(b), isSameJson);
  if (!a.is_object() || !b.is_object()) return a == b;
  return members(a).size() == members(b).size() &&
         std::ranges::all_of(members(a), [&](const auto& member) {
           const Json* other = members(b).if_contains(member.key());
           return other != nullptr && isSameJson(member.value(), *other);
         });
}

std::string pointerTo(const std::string& parent, std::string_view name) {
  std::string pointer = parent + '/';
  for (const char letter : name) {
    switch (letter) {
      case '~': pointer += "~0"; break;
      case '/': pointer += "~1"; break;
      default: pointer += letter;
    }
  }
  return pointer;
}

void addOperation(JsonArray& operations, std::string_view op, const std::string& path,
                  const Json* value = nullptr) {
  JsonObject operation;
  operation["op"] = op;
  operation["path"] = path;
  if (value != nullptr) operation["value"] = *value;
  operations.emplace_back(std::move(operation));
}

void addOperations(JsonArray& operations, const std::string& path, const Json& before,
                   const Json& after) {
  if (isSameJson(before, after)) return;
  if (!before.is_object() || !after.is_object()) {
    addOperation(operations, "replace", path, &after);
    return;
  }
  for (const auto& member : members(before)) {
    if (!members(after).contains(member.key())) {
      addOperation(operations, "remove", pointerTo(path, member.key()));
    }
  }
  for (const auto& member : members(after)) {
    const std::string pointer = pointerTo(path, member.key());
    if (const Json* old = members(before).if_contains(member.key())) {
      addOperations(operations, pointer, *old, member.value());
    } else {
      addOperation(operations, "add", pointer, &member.value());
    }
  }
}

}  // namespace

void applyMergePatch(Json& target, const Json& patch) {
  if (!patch.is_object()) {
    target = patch;
    return;
  }
  JsonObject& object = target.is_object() ? target.get_object() : target.emplace_object();
  for (const auto& member : members(patch)) {
    if (member.value().is_null()) {
      object.erase(member.key());
    } else {
      applyMergePatch(object[member.key()], member.value());
    }
  }
}

Json mergePatchBetween(const Json& before, const Json& after) {
  if (isSameJson(before, after)) return JsonObject();
  if (!before.is_object() || !after.is_object()) return after;
  JsonObject patch;
  for (const auto& member : members(before)) {
    if (!members(after).contains(member.key())) patch[member.key()] = nullptr;
  }
  for (const auto& member : members(after)) {
    const Json& old = at(before, member.key());
    if (isSameJson(old, member.value())) continue;
    patch[member.key()] = mergePatchBetween(old, member.value());
  }
  return patch;
}

JsonArray jsonPatchBetween(const Json& before, const Json& after) {
  JsonArray operations;
  addOperations(operations, "", before, after);
  return operations;
}

}  // namespace muster
