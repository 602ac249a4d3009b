#include "tests/simulation/world/administrator.h"

#include <fmt/format.h>

#include "api/well_known.h"
#include "tests/simulation/world/check_controller.h"
#include "tests/simulation/world/racks.h"

namespace muster::simulation {
namespace {

constexpr const char* kAdministrator = "admin";

// As the webhook would give it.
Json guarded(const std::string& name) {
  Json object = named({"", name});
  append(ensure(object, "metadata", "finalizers"), api::kResourceInUseFinalizer);
  return object;
}

Json quotaFor(const std::vector<std::string>& flavors, const std::function<Json()>& amounts) {
  Json group;
  ensure(group, "coveredResources") = JsonArray{"cpu", kGpu};
  for (const std::string& name : flavors) {
    Json flavor = JsonObject{{"name", name}};
    for (const char* resource : {"cpu", kGpu}) {
      Json quota = amounts();
      ensure(quota, "name") = resource;
      append(ensure(flavor, "resources"), std::move(quota));
    }
    append(ensure(group, "flavors"), std::move(flavor));
  }
  return JsonArray(1, group);
}

}  // namespace

api::Config randomConfig(Timeline& timeline) {
  api::Config config = api::defaultConfig();
  config.waitForPodsReady.reset();
  if (timeline.chance(0.6)) {
    config.waitForPodsReady = {
        .timeout = 25s,
        .recoveryTimeout = 15s,
        .blockAdmission = timeline.chance(0.25),
        .requeuingStrategy = {.backoffBaseSeconds = 4, .backoffMaxSeconds = 20}};
    if (timeline.chance(0.3)) config.waitForPodsReady->requeuingStrategy.backoffLimitCount = 1;
  }
  if (timeline.chance(0.35)) {
    config.fairSharing = {{api::PreemptionStrategy::LessThanOrEqualToFinalShare,
                           api::PreemptionStrategy::LessThanInitialShare}};
  }
  if (timeline.chance(0.2)) config.objectRetentionPolicies.workloads.afterFinished = 10s;
  return config;
}

Administrator::Administrator(World& world) : world_(world), timeline_(world.timeline) {
  for (const char* name : {"team-0", "team-1"}) define(api::kNamespaces, named({"", name}));
  for (const auto& [name, value] : {std::pair{"low", -10}, {"high", 10}, {"urgent", 20}}) {
    Json priority = named({"", name});
    ensure(priority, "value") = value;
    define(api::kWorkloadPriorityClasses, std::move(priority));
  }
  Json check = guarded(kCheckName);
  ensure(check, "spec", "controllerName") = "example.com/budget";
  define(api::kAdmissionChecks, std::move(check));

  for (int index = timeline_.pick({0, 0, 1}); index >= 0; --index) {
    const std::string& name = flavors_.emplace_back(fmt::format("flavor-{}", index));
    Json flavor = guarded(name);
    ensure(flavor, "spec", "nodeLabels", kPoolLabel) = name;
    if (world.racks) ensure(flavor, "spec", "topologyName") = kTopologyName;
    define(api::kResourceFlavors, std::move(flavor));
  }
  for (int index = timeline_.pick({0, 1, 1, 1, 2, 2, 3}); index > 0; --index) {
    Json cohort = named({"", fmt::format("cohort-{}", index)});
    const std::string parent = timeline_.chance(0.6) ? cohorts_.back() : timeline_.pick(cohorts_);
    setRandomPlace(ensure(cohort, "spec"), "parentName", parent, timeline_.pick({0, 0, 4}));
    cohorts_.emplace_back(asText(at(cohort, "metadata", "name")));
    define(api::kCohorts, std::move(cohort));
  }
  for (int index = timeline_.pick({0, 1, 1, 2, 2, 3}); index >= 0; --index) defineQueue(index);
}

void Administrator::define(const api::Resource& resource, Json object) {
  manifests_.emplace_back(resource, object);
  world_.server.create(resource, std::move(object), kAdministrator);
  if (resource != api::kAdmissionChecks) return;
  const ObjectPtr check = world_.server.all(resource).front();
  world_.server.editStatus(*check, kCheckController, [&](Json& status) {
    append(ensure(status, "conditions"),
           JsonObject{{"type", "Active"},
                      {"status", "True"},
                      {"reason", "Active"},
                      {"lastTransitionTime", formatTime(timeline_.now())}});
  });
}

void Administrator::defineQueue(int index) {
  const std::string name = fmt::format("cq-{}", index);
  Json queue = guarded(name);
  ensure(queue, "spec") = randomQueueSpec();
  if (world_.backfill) ensure(queue, "metadata", "annotations") = randomBackfillRules();
  define(api::kClusterQueues, std::move(queue));
  Json local = named(localQueues_.emplace_back(
      Key{fmt::format("team-{}", index % 2), fmt::format("lq-{}", index)}));
  ensure(local, "spec", "clusterQueue") = name;
  define(api::kLocalQueues, std::move(local));
}

Json Administrator::randomBackfillRules() {
  Json rules = JsonObject{{api::annotations::kBackfill, timeline_.chance(0.7) ? "true" : "false"}};
  if (timeline_.chance(0.7)) {
    ensure(rules, api::annotations::kDefaultRunTime) = timeline_.pick({"20h", "40h"});
  }
  return rules;
}

Json Administrator::randomQueueSpec() {
  Json spec;
  const std::string cohort = timeline_.chance(0.7) ? cohorts_.back() : timeline_.pick(cohorts_);
  setRandomPlace(spec, "cohortName", cohort, timeline_.pick({4, 4, 8}));
  ensure(spec, "namespaceSelector").emplace_object();
  ensure(spec, "queueingStrategy") = timeline_.chance(0.3) ? "StrictFIFO" : "BestEffortFIFO";
  ensure(spec, "preemption") = randomPreemption();
  for (const char* choice : {"whenCanBorrow", "whenCanPreempt"}) {
    ensure(spec, "flavorFungibility", choice) = timeline_.pick({"MayStopSearch", "TryNextFlavor"});
  }
  if (timeline_.chance(0.25)) {
    append(ensure(spec, "admissionChecksStrategy", "admissionChecks"),
           JsonObject{{"name", kCheckName}});
  }
  return spec;
}

void Administrator::setRandomPlace(Json& spec, std::string_view parentField,
                                   const std::string& parent, int most) {
  ensure(spec, parentField) = parent;
  const auto flavors = timeline_.chance(0.15) ? std::vector{timeline_.pick(flavors_)} : flavors_;
  ensure(spec, "resourceGroups") =
      quotaFor(flavors, [&] { return randomQuota(!parent.empty(), most); });
  ensure(spec, "fairSharing", "weight") = timeline_.pick({"1", "1", "1", "2", "500m", "0"});
}

Json Administrator::randomQuota(bool hasParent, int most) {
  const int nominal = timeline_.chance(0.1) ? 0 : timeline_.between(most / 4, most);
  Json quota = JsonObject{{"nominalQuota", nominal}};
  if (hasParent && timeline_.chance(0.2)) ensure(quota, "borrowingLimit") = timeline_.between(0, 4);
  if (hasParent && timeline_.chance(0.2)) {
    ensure(quota, "lendingLimit") = timeline_.between(0, nominal);
  }
  return quota;
}

Json Administrator::randomPreemption() {
  const std::string_view reclaim = timeline_.pick({"Never", "LowerPriority", "Any", "Any"});
  Json preemption = JsonObject{{"reclaimWithinCohort", reclaim}};
  ensure(preemption, "withinClusterQueue") =
      timeline_.pick({"Never", "LowerPriority", "LowerPriority", "LowerOrNewerEqualPriority"});
  if (reclaim != "Never" && timeline_.chance(0.3)) {
    ensure(preemption, "borrowWithinCohort", "policy") = "LowerPriority";
  }
  return preemption;
}

void Administrator::act() {
  const auto randomStop = [&](Json& spec) {
    ensure(spec, "stopPolicy") = timeline_.pick({"None", "Hold", "HoldAndDrain"});
  };
  if (world_.backfill && timeline_.chance(0.2)) {
    if (const ObjectPtr queue = timeline_.pick(world_.server.all(api::kClusterQueues))) {
      world_.server.edit(*queue, kAdministrator, [&](Json& json) {
        ensure(json, "metadata", "annotations") = randomBackfillRules();
      });
    }
    return;
  }
  switch (timeline_.between(0, 9)) {
    case 0:
    case 1: return editOne(api::kClusterQueues, [&](Json& spec) { spec = randomQueueSpec(); });
    case 2:
      return editOne(api::kClusterQueues, [&](Json& spec) {
        setRandomPlace(spec, "cohortName", std::string(asText(at(spec, "cohortName"))), 4);
      });
    case 3:
      // This can close a cycle.
      return editOne(api::kCohorts, [&](Json& spec) {
        setRandomPlace(spec, "parentName", timeline_.pick(cohorts_), 4);
      });
    case 4: return editOne(api::kClusterQueues, randomStop);
    case 5: return editOne(api::kLocalQueues, randomStop);
    case 6:
    case 7:
      return deleteOne(timeline_.pick(
          {api::kClusterQueues, api::kLocalQueues, api::kCohorts, api::kResourceFlavors}));
    default: return restoreDeleted();
  }
}

void Administrator::editOne(const api::Resource& resource,
                            const std::function<void(Json& spec)>& change) {
  if (const ObjectPtr object = timeline_.pick(world_.server.all(resource))) {
    world_.server.edit(*object, kAdministrator, [&](Json& json) { change(ensure(json, "spec")); });
  }
}

void Administrator::deleteOne(const api::Resource& resource) {
  if (const ObjectPtr object = timeline_.pick(world_.server.all(resource))) {
    world_.server.remove(*object, kAdministrator);
    if (!timeline_.chance(0.3)) return;
    // An impatient administrator does not wait for it to fall out of use.
    world_.server.edit(*object, kAdministrator,
                       [](Json& json) { eraseMember(ensure(json, "metadata"), "finalizers"); });
  }
}

void Administrator::restoreDeleted() {
  for (const auto& [resource, manifest] : manifests_) {
    world_.server.create(resource, manifest, kAdministrator);
  }
}

void Administrator::makeRoomForAll() {
  restoreDeleted();
  const Json plenty = quotaFor(flavors_, [] { return JsonObject{{"nominalQuota", 16}}; });
  for (const api::Resource& resource : {api::kCohorts, api::kClusterQueues, api::kLocalQueues}) {
    for (const ObjectPtr& object : world_.server.all(resource)) {
      world_.server.edit(*object, kAdministrator, [&](Json& json) {
        Json& spec = ensure(json, "spec");
        eraseMember(spec, "stopPolicy");
        eraseMember(spec, "parentName");
        if (resource != api::kLocalQueues) ensure(spec, "resourceGroups") = plenty;
      });
    }
  }
}

}  // namespace muster::simulation
