#include "capacity/autoscale/removal.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/plural.h"
#include "capacity/autoscale/accounts.h"
#include "capacity/node_template.h"

namespace muster::capacity::autoscale {
namespace {

// For a pod that kube-scheduler was binding as the taint went on.
constexpr Duration kTaintTime = std::chrono::seconds(2);
// A pod that outlasts its grace by this much is on a dead node.
constexpr Duration kGraceOvertime = std::chrono::seconds(30);

// Why a drain cannot go on. Empty if it can.
std::string obstacleTo(Round& round, const Member& member) {
  const Removal& removal = *member.removal;
  if (isPinned(*member.node)) return "its scale-down has been disabled";
  for (const api::ClusterPod* pod : round.workOn(member)) {
    if (pod->metadata.deletionTimestamp) continue;
    const std::string name = "pod " + pod->metadata.key.text();
    const bool expendable = pod->priority < round.policy.podPriorityThreshold;
    if (!round.full() || removal.motive != Motive::Unneeded) return name + " runs on it";
    if (!expendable && !removal.pods.contains(pod->metadata.uid.text)) {
      return name + " has arrived";
    }
    if (pod->safeToEvict == api::SafeToEvict::No && !expendable) {
      return name + " is not safe to evict";
    }
    const Duration patience = round.snapshot.settings.drainTime;
    if (round.reached(removal.since + patience)) {
      return fmt::format("{} could not be evicted within {}", name, formatDuration(patience));
    }
  }
  return {};
}

std::string obstacleIn(const Round& round, const Group& group, Motive motive) {
  if (!group.managed) return "its group is no longer scaled";
  if (group.rollingOut) return "its group is rolling out";
  if (group.removable() == 0) return "its group is at its minimum size";
  if (motive == Motive::Unneeded && !round.policy.scaleDown.enabled) return "scale-down is off";
  return {};
}

JsonArray taintsBesideOwn(const api::Node& node) {
  JsonArray taints;
  for (const api::Taint& taint : node.taints) {
    if (taint.key == kToBeDeletedTaint) continue;
    JsonObject json{{"key", taint.key}, {"effect", taint.effect}};
    if (!taint.value.empty()) json["value"] = taint.value;
    if (taint.timeAdded) json["timeAdded"] = *taint.timeAdded;
    taints.push_back(std::move(json));
  }
  return taints;
}

void closeNode(Round& round, const Member& member) {
  const api::Node& node = *member.node;
  const bool cordon = round.policy.scaleDown.cordonNodeBeforeTerminating == api::Switch::Enabled;
  Removal removal{*member.leaving, round.now, cordon && !node.unschedulable};
  for (const auto& pod : member.evict) removal.pods.insert(pod->metadata.uid.text);
  JsonArray taints = taintsBesideOwn(node);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(round.now.time_since_epoch());
  taints.push_back(JsonObject{{"key", kToBeDeletedTaint},
                              {"value", std::to_string(seconds.count())},
                              {"effect", "NoSchedule"}});
  NodeChange& change = round.nodeChanges[node.metadata.key.name];
  ensure(change.patch, "metadata", "annotations", kRemovalAnnotation) = textOf(removal);
  ensure(change.patch, "spec", "taints") = std::move(taints);
  if (removal.cordoned) ensure(change.patch, "spec", "unschedulable") = true;
  change.events.push_back(
      {"ScaleDown", fmt::format("removing the node, with {} to evict",
                                counted(static_cast<int>(member.evict.size()), "pod"))});
}

void reopenNode(Round& round, const api::Node& node) {
  const std::optional<Removal> removal = readRemoval(node);
  Json& patch = round.nodeChanges[node.metadata.key.name].patch;
  ensure(patch, "metadata", "annotations", kRemovalAnnotation) = nullptr;
  ensure(patch, "spec", "taints") = taintsBesideOwn(node);
  if (removal && removal->cordoned) ensure(patch, "spec", "unschedulable") = nullptr;
}

// Returns whether the node is known to be empty.
bool drain(Round& round, const Member& member) {
  const std::chrono::seconds longest(round.policy.maxPodGracePeriod);
  bool empty = true;
  for (const api::ClusterPod* pod : round.workOn(member)) {
    const std::optional<Time>& graceEnd = pod->metadata.deletionTimestamp;
    if (!graceEnd) {
      round.actions.evictions.push_back({&pod->metadata});
    } else if (*graceEnd > round.now + longest + kTaintTime) {
      round.actions.evictions.push_back({&pod->metadata, round.policy.maxPodGracePeriod});
    }
    empty &= graceEnd && round.reached(*graceEnd + kGraceOvertime);
  }
  const Time closed = member.removal->since + kTaintTime;
  if (!empty || !round.reached(closed)) return false;
  // A cache that lags could hide a pod.
  const std::string& name = member.node->metadata.key.name;
  const auto read = round.memory.podsReadAt.find(name);
  if (read != round.memory.podsReadAt.end() && read->second >= closed) return true;
  round.actions.readPodsOf.push_back(name);
  return false;
}

void setMark(Round& round, const api::Machine& machine, std::optional<Motive> motive) {
  Write write{{machine.apiGroup, "Machine", &machine.metadata}};
  for (const std::string& key : api::deleteMarks(machine.apiGroup)) {
    ensure(write.body, "metadata", "annotations", key) = motive ? Json(markFor(*motive)) : Json();
  }
  round.actions.writes.push_back(std::move(write));
}

// The group's controller takes any marked machine for any cut. So all that are marked go in one
// cut, and marks and cuts take turns.
void advance(Round& round, Group& group) {
  std::vector<Member*> due;
  std::vector<Member*> unmarked;
  bool marksSettled = true;
  for (Member& member : group.members) {
    if (!member.leaving) {
      if (member.mark) setMark(round, *member.machine, std::nullopt);
      marksSettled &= !member.mark;
    } else if (member.node != nullptr && !member.removal) {
      closeNode(round, member);
      marksSettled &= !member.mark;
    } else if (member.node != nullptr && !drain(round, member)) {
      marksSettled &= !member.mark;
    } else {
      (member.mark ? due : unmarked).push_back(&member);
    }
  }
  if (!group.purchases.removing.empty()) return;
  const api::ObjectMeta& meta = group.object->metadata;
  std::optional<ResourceVersion>& cutFrom = round.memory.groups[meta.uid].cutFrom;
  // A group is not written until its failed machines are cut, so those cannot wait for a cut.
  const auto failed = [](const Member* member) { return member->leaving == Motive::Failed; };
  const bool cutUnderWay =
      !due.empty() && cutFrom == meta.resourceVersion && std::ranges::none_of(unmarked, failed);
  if (!cutUnderWay && !unmarked.empty()) {
    for (const Member* member : unmarked) setMark(round, *member->machine, member->leaving);
    return;
  }
  // Someone else's cut may be under way too.
  if (!marksSettled || std::ssize(group.members) > group.object->replicas) return;
  if (!due.empty()) cutFrom = meta.resourceVersion;
  for (Member* member : due) drop(round, group, *member);
}

// A Node can outlast its Machine for a moment, and must take no pods then.
bool hasMachine(const Round& round, const api::Node& node) {
  return std::ranges::any_of(round.snapshot.machines, [&](const auto& machine) {
    return machine->nodeName == node.metadata.key.name ||
           (!node.providerId.empty() && machine->providerId == node.providerId);
  });
}

}  // namespace

void resumeRemovals(Round& round, Group& group) {
  for (Member& member : group.members) {
    // A machine that got its node after its mark may have pods, and is judged anew.
    if (member.node == nullptr ? !member.mark : !member.removal) continue;
    const Motive motive = member.removal ? member.removal->motive : *member.mark;
    std::string obstacle = obstacleIn(round, group, motive);
    if (obstacle.empty() && member.removal) {
      obstacle = obstacleTo(round, member);
      if (!obstacle.empty()) round.memory.lastFailedDrain = round.now;
    }
    if (obstacle.empty()) {
      member.leaving = motive;
    } else if (member.node != nullptr && !member.mark) {
      round.nodeChanges[member.node->metadata.key.name].events.push_back(
          {"ScaleDownFailed", "the node stays: " + obstacle, true});
    }
  }
}

void advanceRemovals(Round& round) {
  if (!round.snapshot.fresh) return;
  std::set<const api::Node*> closed;
  for (Group& group : round.groups) {
    for (const Member& member : group.departing) closed.insert(member.node);
    for (const Member& member : group.members) {
      if (!member.leaving && !member.mark && !member.removal) continue;
      round.stayAlert();
      // The mark comes off before the taint, so that a marked machine never takes pods.
      if (member.leaving || member.mark) closed.insert(member.node);
    }
    advance(round, group);
  }
  std::set<std::string_view> recorded;
  for (const auto& node : round.snapshot.inventory.nodes) {
    if (!node->metadata.annotations.contains(kRemovalAnnotation)) continue;
    recorded.insert(node->metadata.key.name);
    if (!round.snapshot.allGroupsKnown || closed.contains(node.get())) continue;
    if (hasMachine(round, *node)) reopenNode(round, *node);
  }
  std::erase_if(round.memory.podsReadAt,
                [&](const auto& read) { return !recorded.contains(read.first); });
}

}  // namespace muster::capacity::autoscale
