#include "tests/capacity/autoscale/bed.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "api/codec.h"
#include "base/patch.h"
#include "capacity/autoscale/records.h"
#include "capacity/node_template.h"
#include "tests/support/json_literal.h"

namespace muster::test {

namespace autoscale = capacity::autoscale;

ScalingBed::ScalingBed(api::AutoscalerMode mode) : now_(*parseTime("2030-01-01T00:00:00Z")) {
  settings.mode = mode;
  add(templateObject());
}

void ScalingBed::add(Json object) {
  Json& metadata = ensure(object, "metadata");
  ensure(metadata, "uid") = fmt::format("uid-{}", ++version_);
  ensure(metadata, "resourceVersion") = std::to_string(version_);
  ensure(metadata, "creationTimestamp") = formatTime(now_);
  const std::string name(asText(at(metadata, "name")));
  const std::string kind(asText(at(object, "kind")));
  objects_[kind][name] = std::move(object);
}

void ScalingBed::addGroup(Json group) {
  add(std::move(group));
  runController();
  bootAll();
  now_ += std::chrono::hours(1);
}

void ScalingBed::patch(const std::string& kind, const std::string& name, const Json& patch) {
  Json& object = objects_[kind].at(name);
  applyMergePatch(object, patch);
  ensure(object, "metadata", "resourceVersion") = std::to_string(++version_);
}

const Json& ScalingBed::get(const std::string& kind, const std::string& name) {
  static const Json kNone;
  return objects_[kind].contains(name) ? objects_[kind][name] : kNone;
}

std::vector<std::string> ScalingBed::names(const std::string& kind) {
  std::vector<std::string> all;
  for (const auto& entry : objects_[kind]) all.push_back(entry.first);
  return all;
}

void ScalingBed::boot(const std::string& machine, bool withGpu) {
  add(nodeObject(machine, withGpu));
  patch("Machine", machine, json(R"({"status": {"nodeRef": {"name": ")" + machine + R"("}}})"));
}

void ScalingBed::bootAll() {
  for (const std::string& name : names("Machine")) {
    if (at(get("Machine", name), "status").is_null()) boot(name);
  }
}

void ScalingBed::fail(const std::string& machine) {
  patch("Machine", machine, json(R"({"status": {"phase": "Failed", "errorMessage": "no stock"}})"));
}

void ScalingBed::addPod(Json pod, const std::string& node) {
  node.empty() ? turnDown(ensure(pod, "status")) : void(ensure(pod, "spec", "nodeName") = node);
  add(std::move(pod));
}

void ScalingBed::addConsumer(const std::string& request, int number, const std::string& node) {
  addPod(consumerObject(get("ProvisioningRequest", request), number), node);
}

autoscale::Snapshot ScalingBed::snapshot() {
  const auto fill = [this]<class T>(capacity::Shared<T>& list, const char* kind, auto read) {
    for (const auto& entry : objects_[kind])
      list.push_back(std::make_shared<T>(read(entry.second)));
  };
  autoscale::Snapshot snapshot{.settings = settings, .leases = leases, .fresh = fresh};
  snapshot.inventory.now = now_;
  snapshot.admittedAt = admittedAt;
  snapshot.refusedPlaceholders = refusedPlaceholders;
  fill(snapshot.inventory.nodes, "Node", api::readNode);
  fill(snapshot.inventory.pods, "Pod", api::readClusterPod);
  fill(snapshot.requests, "ProvisioningRequest", api::read<api::ProvisioningRequest>);
  fill(snapshot.templates, "PodTemplate", autoscale::readStoredTemplate);
  fill(snapshot.groups, "MachineDeployment", api::readMachineGroup);
  fill(snapshot.groups, "MachineSet", api::readMachineGroup);
  fill(snapshot.machines, "Machine", api::readMachine);
  fill(snapshot.clusterAutoscalers, "ClusterAutoscaler", api::readClusterAutoscaler);
  fill(snapshot.machineAutoscalers, "MachineAutoscaler", api::readMachineAutoscaler);
  fill(snapshot.priorities, "ConfigMap", api::readGroupPriorities);
  const auto unreadable = [this](const auto& each) { return each->apiGroup == unreadableApi; };
  std::erase_if(snapshot.groups, unreadable);
  std::erase_if(snapshot.machines, unreadable);
  snapshot.allGroupsKnown = unreadableApi.empty();
  return snapshot;
}

void ScalingBed::note(const autoscale::Subject& subject, const api::Event& event) {
  events.insert(fmt::format("{} {} {}: {}", subject.kind, subject.metadata->key.name, event.reason,
                            event.message));
}

bool ScalingBed::step() {
  const autoscale::Snapshot seen = snapshot();
  autoscale::Actions actions = autoscale::step(seen, memory);
  std::erase_if(actions.writes,
                [this](const auto& write) { return write.subject.kind == slowKind; });
  lookAgain_ = actions.lookAgain;
  for (const autoscale::Notice& notice : actions.notices) note(notice.subject, notice.event);
  for (const autoscale::Write& write : actions.writes) {
    const std::string& name = write.subject.metadata->key.name;
    writes.push_back(write.subject.kind + " " + name);
    for (const api::Event& event : write.events) note(write.subject, event);
    if (write.verb != autoscale::Write::Verb::Delete) {
      patch(write.subject.kind, name, write.body);
      continue;
    }
    remove(write.subject.kind, name);
    if (write.subject.kind == "Machine") remove("Node", name);
  }
  bool creates = false;
  for (const autoscale::Creation& creation : actions.creations) {
    if (refusedPlaceholders.contains(creation.request)) continue;
    for (const Key& key : creation.keys) {
      Json pod = creation.pod;
      ensure(pod, "metadata", "name") = key.name;
      addPod(std::move(pod));
      creates = true;
    }
  }
  for (const std::string& node : actions.readPodsOf) memory.podsReadAt[node] = now_;
  const bool evicts = evictionsWork && !actions.evictions.empty();
  for (const autoscale::Eviction& eviction : actions.evictions) {
    if (evicts) remove("Pod", eviction.pod->key.name);
  }
  const int before = version_;
  if (controllerRuns) runController();
  return !actions.writes.empty() || !actions.readPodsOf.empty() || evicts || creates ||
         version_ != before;
}

void ScalingBed::run(Duration span) {
  const Time end = now_ + span;
  for (int steps = 0; steps < 1000; ++steps) {
    if (step()) continue;
    if (now_ == end) return;
    now_ = std::min(end, lookAgain_.value_or(end));
  }
  FAIL() << "it does not come to rest";
}

// Without a mark the oldest machine goes, so that a missing mark shows.
void ScalingBed::runController() {
  for (const auto& [name, set] : objects_["MachineSet"]) {
    std::vector<std::string> members = names("Machine");
    std::erase_if(members, [&](const std::string& each) { return !each.starts_with(name + "-"); });
    std::ranges::stable_partition(members, [this](const std::string& each) {
      return autoscale::readMark(api::readMachine(get("Machine", each))).has_value();
    });
    const api::Resource kind =
        api::machineResources(api::readMachineGroup(set).apiGroup, "Machine").front();
    for (auto size = std::ssize(members); size < replicas(name); ++size, ++machinesMade) {
      add(machineObject(set, ++madeBySet_[name], kind));
    }
    for (int i = 0; i < std::ssize(members) - replicas(name); ++i, ++version_) {
      remove("Machine", members[i]);
      remove("Node", members[i]);
    }
  }
}

int ScalingBed::replicas(const std::string& group, const std::string& kind) {
  return api::readMachineGroup(get(kind, group)).replicas;
}

std::string ScalingBed::condition(const std::string& request, const char* type) {
  const auto read = api::read<api::ProvisioningRequest>(get("ProvisioningRequest", request));
  const api::Condition* found = api::findCondition(read.status.conditions, type);
  return found == nullptr ? "" : found->status + " " + found->reason + ": " + found->message;
}

std::vector<std::string> ScalingBed::steered() {
  std::vector<std::string> nodes = names("Node");
  std::erase_if(nodes, [this](const std::string& name) {
    return serialize(at(get("Node", name), "metadata", "labels"))
               .find(capacity::kBookingLabelPrefix) == std::string::npos;
  });
  return nodes;
}

std::vector<std::string> ScalingBed::shielded() {
  std::vector<std::string> nodes = names("Node");
  std::erase_if(nodes, [this](const std::string& name) {
    return at(get("Node", name), "metadata", "annotations", autoscale::kShieldAnnotation) != "true";
  });
  return nodes;
}

}  // namespace muster::test
