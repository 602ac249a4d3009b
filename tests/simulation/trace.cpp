#include "tests/simulation/trace.h"

#include <fmt/core.h>

#include "base/patch.h"

namespace muster::simulation {
namespace {

// The object without noise, and with conditions by type so that a difference names only one.
Json essenceOf(const Object& object) {
  Json json = object.json;
  for (const char* field : {"apiVersion", "kind"}) eraseMember(json, field);
  for (const char* field : {"name", "namespace", "uid", "resourceVersion", "generation",
                            "creationTimestamp", "deletionGracePeriodSeconds"}) {
    eraseMember(ensure(json, "metadata"), field);
  }
  for (const Json& condition : items(object.status("conditions"))) {
    std::string state(asText(at(condition, "status")));
    for (const char* field : {"reason", "message"}) {
      if (!asText(at(condition, field)).empty())
        state += fmt::format(" / {}", asText(at(condition, field)));
    }
    ensure(json, "status", "conditions", asText(at(condition, "type"))) = state;
  }
  return json;
}

}  // namespace

std::string describe(const Change& change) {
  const Object& object = *change.after;
  const std::string heading = fmt::format("#{} {}", object.revision, object.title());
  if (change.removed) return heading + " is gone";
  if (!change.before && object.is(api::kPods)) return heading + " is created";
  const Json before = change.before ? essenceOf(*change.before) : Json();
  std::string difference = muster::serialize(mergePatchBetween(before, essenceOf(object)));
  std::erase(difference, '"');
  return heading + (change.before ? " " : " is created ") + difference;
}

}  // namespace muster::simulation
