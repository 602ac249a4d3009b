#include "capacity/autoscale/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace muster::capacity::autoscale {
namespace {

class NodeFinder {
 public:
  explicit NodeFinder(const Shared<api::Node>& nodes) {
    for (const auto& node : nodes) {
      byName_[node->metadata.key.name] = node.get();
      if (!node->providerId.empty()) byProvider_[node->providerId] = node.get();
    }
  }

  const api::Node* of(const api::Machine& machine) const {
    if (const auto found = byProvider_.find(machine.providerId); found != byProvider_.end()) {
      return found->second;
    }
    const auto named = byName_.find(machine.nodeName);
    if (named == byName_.end()) return nullptr;
    // Providers spell the rest in more than one way. A name alone may since have been reused.
    const std::string_view ours = lastSegment(machine.providerId);
    const std::string_view theirs = lastSegment(named->second->providerId);
    return ours.empty() || theirs.empty() || ours == theirs ? named->second : nullptr;
  }

 private:
  static std::string_view lastSegment(std::string_view id) { return id.substr(id.rfind('/') + 1); }

  std::unordered_map<std::string_view, const api::Node*> byName_;
  std::unordered_map<std::string_view, const api::Node*> byProvider_;
};

Uid deploymentOf(const api::MachineGroup& set) {
  const auto& owners = set.metadata.ownerReferences;
  const auto found = std::ranges::find(owners, "MachineDeployment", &api::OwnerReference::kind);
  return found == owners.end() ? Uid() : found->uid;
}

void listGroups(Round& round) {
  const std::string& cluster = round.snapshot.settings.clusterApi.clusterName;
  for (const auto& object : round.snapshot.groups) {
    const bool foreign =
        object->apiGroup == api::kClusterApi && !cluster.empty() && object->clusterName != cluster;
    if (foreign || !deploymentOf(*object).empty()) continue;
    // Cluster Autoscaler's form, which the Priority expander's patterns expect.
    std::string name = object->kind + "/" + object->metadata.key.text();
    if (round.group(name) != nullptr) name += "/" + object->apiGroup;
    round.groups.push_back({.object = object.get(),
                            .name = std::move(name),
                            .rollingOut = object->rollingOut,
                            .minSize = object->minSize,
                            .maxSize = object->maxSize,
                            .provisionTime = object->options.maxNodeProvisionTime.value_or(
                                round.policy.maxNodeProvisionTime),
                            .replicas = object->replicas,
                            .purchases = readPurchases(*object)});
  }
}

// The group of each MachineSet.
std::unordered_map<Uid, Group*> groupsBySet(Round& round) {
  std::unordered_map<Uid, Group*> bySet;
  for (Group& group : round.groups) bySet[group.object->metadata.uid] = &group;
  for (const auto& set : round.snapshot.groups) {
    const auto owner = bySet.find(deploymentOf(*set));
    if (owner != bySet.end()) bySet.emplace(set->metadata.uid, owner->second);
  }
  return bySet;
}

void listMembers(Round& round) {
  const auto bySet = groupsBySet(round);
  std::map<Group*, std::set<Uid>> setsInUse;
  for (const auto& set : round.snapshot.groups) {
    const auto found = bySet.find(set->metadata.uid);
    if (found == bySet.end() || set->kind != "MachineSet" || set->replicas == 0) continue;
    setsInUse[found->second].insert(set->metadata.uid);
  }
  const NodeFinder nodes(round.snapshot.inventory.nodes);
  for (const auto& machine : round.snapshot.machines) {
    const api::OwnerReference* owner = machine->metadata.controller();
    const auto found = owner == nullptr ? bySet.end() : bySet.find(owner->uid);
    if (found == bySet.end()) continue;
    Group& group = *found->second;
    Member member{.machine = machine.get(), .node = nodes.of(*machine), .mark = readMark(*machine)};
    if (member.node != nullptr) member.removal = readRemoval(*member.node);
    const bool deleting = machine->metadata.deletionTimestamp.has_value();
    if (!deleting) setsInUse[&group].insert(owner->uid);
    const bool departs = deleting || group.purchases.removing.contains(member.name());
    (departs ? group.departing : group.members).push_back(std::move(member));
  }
  for (const auto& [group, sets] : setsInUse) group->rollingOut |= sets.size() > 1;
  for (Group& group : round.groups) {
    std::ranges::sort(group.members, std::greater(), [](const Member& member) {
      return std::tuple(member.machine->metadata.creationTimestamp, member.name().size(),
                        std::string_view(member.name()));
    });
  }
}

Group* targetOf(Round& round, const api::MachineAutoscaler& autoscaler) {
  const api::ScaleTargetRef& target = autoscaler.spec.scaleTargetRef;
  const std::string version = std::string(api::kOpenShiftMachines) + "/";
  if (!target.apiVersion.empty() && !target.apiVersion.starts_with(version)) return nullptr;
  const auto found = std::ranges::find_if(round.groups, [&](const Group& group) {
    return group.object->apiGroup == api::kOpenShiftMachines && group.object->kind == target.kind &&
           group.object->metadata.key == Key{autoscaler.metadata.key.ns, target.name};
  });
  return found == round.groups.end() ? nullptr : &*found;
}

void applyMachineAutoscalers(Round& round) {
  Shared<api::MachineAutoscaler> autoscalers = round.snapshot.machineAutoscalers;
  std::ranges::stable_sort(autoscalers, {},
                           [](const auto& each) { return each->metadata.creationTimestamp; });
  std::map<const Group*, std::string> owners;
  for (const auto& autoscaler : autoscalers) {
    if (autoscaler->metadata.deletionTimestamp) continue;
    const Subject subject = subjectOf(api::kMachineAutoscalers, autoscaler->metadata);
    const api::MachineAutoscalerSpec& spec = autoscaler->spec;
    const bool valid = autoscaler->problem.empty();
    if (!valid) round.warn(subject, "InvalidLimits", autoscaler->problem);
    Group* group = targetOf(round, *autoscaler);
    if (group == nullptr) {
      if (!round.snapshot.allGroupsKnown) continue;
      round.warn(
          subject, "TargetNotFound",
          fmt::format("there is no {} {} of {} in this namespace: create it, or correct "
                      "spec.scaleTargetRef",
                      spec.scaleTargetRef.kind, spec.scaleTargetRef.name, api::kOpenShiftMachines));
    } else if (!owners.emplace(group, autoscaler->metadata.key.name).second) {
      round.warn(subject, "TargetTaken",
                 fmt::format("the older MachineAutoscaler {} already sets the bounds of {}: delete "
                             "one of the two",
                             owners[group], group->name));
    } else {
      group->minSize = valid ? spec.minReplicas : 0;
      group->maxSize = valid ? spec.maxReplicas : 0;
    }
  }
}

bool joinsAnotherCluster(const Round& round, const Group& group) {
  bool absent = false;
  for (const Member& member : group.members) {
    if (member.node != nullptr) return false;
    absent |= !member.machine->nodeName.empty() &&
              member.machine->metadata.creationTimestamp + group.provisionTime <= round.now;
  }
  return absent;
}

// Empty if muster may scale it.
std::string faultOf(const Round& round, const Group& group, bool severalClusters) {
  if (!group.object->problem.empty()) return group.object->problem;
  if (group.minSize > group.maxSize) {
    return fmt::format("its minimum size, {}, is above its maximum, {}", group.minSize,
                       group.maxSize);
  }
  if (group.object->apiGroup != api::kClusterApi) return {};
  if (severalClusters) {
    return "there are groups of several clusters: name this one in "
           "autoscaler.clusterApi.clusterName";
  }
  if (joinsAnotherCluster(round, group)) {
    return "none of its Machines' nodes is in this cluster: check "
           "autoscaler.clusterApi.clusterName, or delete the Machines whose nodes are gone";
  }
  return {};
}

void chooseManaged(Round& round) {
  std::set<std::string_view> clusters;
  for (const Group& group : round.groups) {
    if (group.object->apiGroup == api::kClusterApi) clusters.insert(group.object->clusterName);
  }
  for (Group& group : round.groups) {
    const api::MachineGroup& object = *group.object;
    const bool annotated = object.metadata.annotations.contains(
        object.apiGroup + "/cluster-api-autoscaler-node-group-max-size");
    const bool bounded = group.maxSize > 0 || (annotated && !object.problem.empty());
    if (!bounded || object.excluded || object.metadata.deletionTimestamp) continue;
    const std::string fault = faultOf(round, group, clusters.size() > 1);
    group.managed = fault.empty();
    if (!group.managed) round.warn(group.subject(), "NotScaled", "it is not scaled: " + fault);
  }
}

}  // namespace

void surveyGroups(Round& round) {
  listGroups(round);
  listMembers(round);
  applyMachineAutoscalers(round);
  chooseManaged(round);
}

}  // namespace muster::capacity::autoscale
