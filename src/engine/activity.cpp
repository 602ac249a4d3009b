#include "engine/activity.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/multikueue.h"
#include "api/provisioning.h"
#include "api/validation/checker.h"

namespace muster::engine {
namespace {

// Gathers every fault for the message. The first one gives the reason.
class Faults {
 public:
  void add(const char* reason, const std::string& text) {
    if (activity_.reason.empty())
      activity_ = {reason, "Can't admit new workloads: " + text};
    else
      activity_.message += "; " + text;
  }
  void addIfAny(const char* reason, const char* text, const std::vector<std::string>& names) {
    if (!names.empty()) add(reason, fmt::format("{}: {}", text, fmt::join(names, ", ")));
  }
  Activity activity() const {
    return activity_.reason.empty() ? Activity{"Ready", "Can admit new workloads"} : activity_;
  }

 private:
  Activity activity_;
};

void findCheckFaults(const State& state, const api::ClusterQueueSpec& spec, Faults& faults) {
  std::vector<std::string> missing, inactive, multiKueue, perFlavor, provisioning;
  for (const api::AdmissionCheckRule& rule : spec.admissionChecksStrategy.admissionChecks) {
    const auto known = state.checks.find(rule.name);
    if (known == state.checks.end()) {
      missing.push_back(rule.name);
      continue;
    }
    const Check& check = known->second;
    if (!check.active) inactive.push_back(rule.name);
    if (check.controller == api::provisioning::kController) provisioning.push_back(rule.name);
    if (check.controller != api::multikueue::kController) continue;
    multiKueue.push_back(rule.name);
    if (!rule.onFlavors.empty()) perFlavor.push_back(rule.name);
  }
  faults.addIfAny("AdmissionCheckNotFound", "references missing AdmissionCheck(s)", missing);
  faults.addIfAny("AdmissionCheckInactive", "references inactive AdmissionCheck(s)", inactive);
  if (multiKueue.size() > 1) {
    faults.addIfAny("MultipleMultiKueueAdmissionChecks", "has more than one MultiKueue check",
                    multiKueue);
  }
  faults.addIfAny("MultiKueueAdmissionCheckAppliedPerFlavor",
                  "a MultiKueue check cannot have onFlavors", perFlavor);
  if (!multiKueue.empty()) {
    faults.addIfAny("MultiKueueWithProvisioningRequest",
                    "a MultiKueue check cannot be combined with provisioning checks", provisioning);
  }
}

struct FlavorFaults {
  std::vector<std::string> missing, missingTopologies, unreadable;
};

FlavorFaults findFlavorFaults(const State& state, const api::ClusterQueueSpec& spec) {
  FlavorFaults found;
  for (const api::ResourceGroup& group : spec.resourceGroups) {
    for (const api::FlavorQuotas& quotas : group.flavors) {
      const auto known = state.flavors.find(quotas.name);
      if (known == state.flavors.end()) {
        found.missing.push_back(quotas.name);
        continue;
      }
      const api::ResourceFlavor& flavor = *known->second;
      if (!flavor.problem.empty()) {
        found.unreadable.push_back(fmt::format("{} ({})", quotas.name, flavor.problem));
      }
      const std::string& topology = flavor.spec.topologyName;
      if (topology.empty()) continue;
      if (!state.topologies.contains(topology)) found.missingTopologies.push_back(topology);
    }
  }
  return found;
}

void findCohortFaults(const State& state, NodeId queue, Faults& faults) {
  const Ledger::Node& node = state.ledger.node(queue);
  if (node.underCycle) {
    faults.add("Unknown", fmt::format("the parents of cohort {} form a cycle; change a parentName",
                                      state.ledger.node(node.declaredParent).name));
  }
  for (NodeId id = node.parent; id != kNone; id = state.ledger.node(id).parent) {
    const std::string& name = state.ledger.node(id).name;
    const std::string& problem = state.cohorts.at(name).problem;
    if (!problem.empty())
      faults.add("Unknown", fmt::format("Cohort {} is invalid: {}", name, problem));
  }
}

WaitingReason inadmissible(std::string message) {
  return {"Inadmissible", std::move(message)};
}

std::optional<WaitingReason> queueRefusal(const State& state, const Local& local) {
  const std::string& name = local.key.name;
  if (name.empty()) return inadmissible("The Workload names no LocalQueue; set spec.queueName");
  if (!local.spec) {
    return inadmissible(
        fmt::format("LocalQueue {} doesn't exist in namespace {}", name, local.key.ns));
  }
  if (!local.problem.empty()) {
    return inadmissible(fmt::format("LocalQueue {} is invalid: {}", name, local.problem));
  }
  if (local.spec->stopPolicy != api::StopPolicy::None) {
    return inadmissible(fmt::format("LocalQueue {} is inactive: its stopPolicy holds it", name));
  }
  const Queue& queue = state.queues[local.queue];
  const std::string& queueName = local.spec->clusterQueue;
  if (!queue.object) return inadmissible(fmt::format("ClusterQueue {} doesn't exist", queueName));
  if (queue.groups) return std::nullopt;
  return inadmissible(
      fmt::format("ClusterQueue {} is inactive. {}", queueName, queue.activity.message));
}

std::optional<WaitingReason> ruleRefusal(const Workload& workload, const api::QueueRules& rules,
                                         const std::string& queueName) {
  // A Workload without a class has the default priority, which no list is meant to keep out.
  const auto& allowed = rules.allowedPriorityClasses;
  const bool hasClass = !workload.priorityClass.empty() || workload.place.priority > 0;
  if (allowed && hasClass &&
      std::ranges::find(*allowed, workload.priorityClass) == allowed->end()) {
    const std::string what =
        workload.priorityClass.empty()
            ? fmt::format("priority {} without a class", workload.place.priority)
            : "priority class " + workload.priorityClass;
    return inadmissible(fmt::format("ClusterQueue {} does not allow {}; use one of: {}", queueName,
                                    what, fmt::join(*allowed, ", ")));
  }
  const Duration asked = std::chrono::seconds(workload.maximumExecutionTimeSeconds.value_or(0));
  if (rules.longestRunTime && asked > *rules.longestRunTime) {
    return inadmissible(fmt::format(
        "The Workload asks to run for {}, and ClusterQueue {} allows at most {}; lower its maximum "
        "execution time",
        formatDuration(asked), queueName, formatDuration(*rules.longestRunTime)));
  }
  return std::nullopt;
}

bool isHeldBy(const Hold& hold, const Demand& demand) {
  return std::ranges::any_of(hold.resources, [&](const std::string& resource) {
    return std::ranges::any_of(demand.podSets, [&](const PodSetDemand& podSet) {
      const auto asked = podSet.perPod.find(resource);
      return podSet.count > 0 && asked != podSet.perPod.end() && asked->second > Quantity();
    });
  });
}

bool selectsNamespace(const State& state, const api::ClusterQueueSpec& spec,
                      const std::string& ns) {
  static const StringMap kNoLabels;
  const auto known = state.namespaces.find(ns);
  return spec.namespaceSelector && spec.namespaceSelector->matches(
                                       known == state.namespaces.end() ? kNoLabels : known->second);
}

template <class Object>
std::string firstProblem(const Object& object) {
  if (!object.problem.empty()) return object.problem;
  api::FieldErrors errors;
  api::validation::check(object, api::validation::Place(errors));
  return errors.empty() ? std::string() : errors.front().text();
}

}  // namespace

QueueObject objectOf(const api::ClusterQueue& queue) {
  QueueObject object{.spec = queue.spec,
                     .terminating = queue.metadata.deletionTimestamp.has_value(),
                     .problem = firstProblem(queue)};
  if (Result<api::QueueRules> rules = api::readQueueRules(queue.metadata)) {
    object.rules = std::move(*rules);
  } else if (object.problem.empty()) {
    object.problem = rules.error().message;
  }
  return object;
}

std::string problemOf(const api::Cohort& cohort) {
  return firstProblem(cohort);
}

std::string problemOf(const api::LocalQueue& queue) {
  return firstProblem(queue);
}

Activity activityOf(const State& state, NodeId queue) {
  const std::shared_ptr<const QueueObject>& object = state.queues[queue].object;
  if (!object) return {};
  const api::ClusterQueueSpec& spec = object->spec;
  const FlavorFaults flavors = findFlavorFaults(state, spec);
  Faults faults;
  if (object->terminating) faults.add("Terminating", "is being deleted");
  if (spec.stopPolicy != api::StopPolicy::None) faults.add("Stopped", "is stopped");
  faults.addIfAny("FlavorNotFound", "references missing ResourceFlavor(s)", flavors.missing);
  findCheckFaults(state, spec, faults);
  faults.addIfAny("TopologyNotFound", "references missing Topology(s)", flavors.missingTopologies);
  faults.addIfAny("Unknown", "references invalid ResourceFlavor(s)", flavors.unreadable);
  if (spec.concurrentAdmissionPolicy) {
    faults.add("Unknown", "concurrent admission is unsupported; remove concurrentAdmissionPolicy");
  }
  if (!object->problem.empty()) faults.add("Unknown", "is invalid: " + object->problem);
  findCohortFaults(state, queue, faults);
  return faults.activity();
}

bool findsNodesLater(const State& state, const api::ClusterQueueSpec& spec,
                     const std::string& flavor) {
  return std::ranges::any_of(
      spec.admissionChecksStrategy.admissionChecks, [&](const api::AdmissionCheckRule& rule) {
        const std::string& controller = state.checks.at(rule.name).controller;
        if (controller == api::multikueue::kController) return true;
        return controller == api::provisioning::kController &&
               (rule.onFlavors.empty() || std::ranges::count(rule.onFlavors, flavor) > 0);
      });
}

Activity localActivityOf(const State& state, const Local& local) {
  const std::optional<WaitingReason> refusal = queueRefusal(state, local);
  if (!refusal) return {"Ready", "Can submit new workloads to localQueue"};
  const char* reason = "ClusterQueueIsInactive";
  if (!state.queues[local.queue].object) reason = "ClusterQueueDoesNotExist";
  if (!local.problem.empty()) reason = "Unknown";
  if (local.spec->stopPolicy != api::StopPolicy::None) reason = "Stopped";
  return {reason, refusal->message};
}

std::optional<WaitingReason> refusalOf(const State& state, const Workload& workload) {
  const Local& local = state.locals[workload.local];
  if (auto refusal = queueRefusal(state, local)) return refusal;
  const Demand& demand = *state.shapes[workload.shape].demand;
  if (demand.unsupported) return inadmissible(demand.problem);
  const QueueObject& queue = *state.queues[local.queue].object;
  const std::string& queueName = local.spec->clusterQueue;
  if (!selectsNamespace(state, queue.spec, local.key.ns)) {
    return WaitingReason{
        "Pending",
        fmt::format("workload namespace doesn't match ClusterQueue selector: the namespaceSelector "
                    "of {} {}",
                    queueName,
                    queue.spec.namespaceSelector ? "does not select " + local.key.ns
                                                 : "is unset; set it to {} to select all")};
  }
  if (auto refusal = ruleRefusal(workload, queue.rules, queueName)) return refusal;
  if (isHeldBy(local.hold, demand)) return inadmissible(local.hold.message);
  return std::nullopt;
}

}  // namespace muster::engine
