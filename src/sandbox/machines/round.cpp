#include "sandbox/machines/round.h"

#include <algorithm>
#include <cstdlib>

#include "base/patch.h"

namespace muster::sandbox::machines {
namespace {

constexpr const char* kManager = "machine-provider";

}  // namespace

bool Round::reached(Time moment) {
  if (now >= moment) return true;
  lookAgain = std::min(lookAgain.value_or(moment), moment);
  return false;
}

void Round::create(const api::Resource& resource, const Key& key, Json object,
                   const api::Resource* ownerKind, const WholeObject* owner) {
  ensure(object, "apiVersion") = resource.apiVersion();
  ensure(object, "kind") = resource.kind;
  ensure(object, "metadata", "name") = key.name;
  ensure(object, "metadata", "annotations", marks::kCreated) = formatMicroTime(now);
  if (owner != nullptr) {
    ensure(object, "metadata", "ownerReferences")
        .emplace_array()
        .emplace_back(JsonObject{{"apiVersion", ownerKind->apiVersion()},
                                 {"kind", ownerKind->kind},
                                 {"name", owner->meta.key.name},
                                 {"uid", owner->meta.uid.text},
                                 {"controller", true}});
  }
  writes.push_back({.verb = kube::Verb::Create,
                    .resource = resource,
                    .key = key,
                    .body = serialize(object),
                    .fieldManager = kManager});
}

bool Round::patch(const api::Resource& resource, const WholeObject& object, const Json& patch) {
  const bool changes = std::ranges::any_of(members(patch), [&](const auto& member) {
    const Json& stored = at(object.json, member.key());
    Json patched = stored;
    applyMergePatch(patched, member.value());
    return patched != stored;
  });
  if (!changes) return false;
  writes.push_back({.verb = kube::Verb::MergePatch,
                    .resource = resource,
                    .key = object.meta.key,
                    .subresource = at(patch, "status").is_null() ? "" : "status",
                    .body = serialize(patch),
                    .fieldManager = kManager});
  return true;
}

bool Round::patchStatus(const api::Resource& resource, const WholeObject& object,
                        JsonObject status) {
  Json body;
  ensure(body, "status") = std::move(status);
  return patch(resource, object, body);
}

void Round::remove(const api::Resource& resource, const WholeObject& object) {
  Json options = JsonObject{{"gracePeriodSeconds", 0}};
  ensure(options, "preconditions", "uid") = object.meta.uid.text;
  writes.push_back({.verb = kube::Verb::Delete,
                    .resource = resource,
                    .key = object.meta.key,
                    .body = serialize(options)});
}

std::int64_t countAt(const WholeObject& object, std::string_view part, std::string_view field) {
  return asInteger(at(object.json, part, field)).value_or(0);
}

std::int64_t numberOf(const WholeObject& machine) {
  const std::string text(lookup(machine.meta.annotations, marks::kNumber));
  return std::strtoll(text.c_str(), nullptr, 10);
}

}  // namespace muster::sandbox::machines
