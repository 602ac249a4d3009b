#include "controllers/pods/pod_controller.h"

#include <algorithm>

#include "api/well_known.h"
#include "controllers/pods/group_drafts.h"
#include "jobs/placement.h"
#include "lifecycle/dispatch.h"
#include "lifecycle/state.h"

namespace muster::controllers {
namespace {

using jobs::gated::Group;
using jobs::gated::Member;
using jobs::gated::Move;

// Enough to keep the writer busy. Each write that ends brings the group up again, so that wanting
// all of a large group's writes each time would cost its size squared.
constexpr std::size_t kWritesPerGroup = 64;

Intent deletion(api::Event event) {
  return {.verb = kube::Verb::Delete, .events = {std::move(event)}};
}

// The condition tells the pod's owner why it goes.
Intent stopPod(const Group& group, const Member& member) {
  const std::string why = lifecycle::whyStopped(group.workload.get());
  if (member.terminationTarget) return deletion({"Stopped", why});
  const api::Condition* evicted =
      group.stage.evicted
          ? lifecycle::trueCondition(group.workload->status, api::conditions::kEvicted)
          : nullptr;
  Intent intent{.verb = kube::Verb::Apply, .subresource = "status"};
  ensure(intent.body, "status", "conditions")
      .emplace_array()
      .push_back(JsonObject{
          {"type", jobs::gated::kTerminationTarget},
          {"status", "True"},
          {"reason", evicted != nullptr ? "WorkloadEvictedDueTo" + evicted->reason : "NotAdmitted"},
          {"message", why},
          {"lastTransitionTime", formatTime(group.now)}});
  return intent;
}

}  // namespace

PodController::PodController(Context& context, RunLog& runs, Ungater& ungater)
    : context_(context),
      gated_(*context.cluster.gated),
      runs_(runs),
      ungater_(ungater),
      groups_(context.scheduler, context.wake),
      pods_(context.scheduler, context.wake),
      writer_(context, gated_.members, pods_),
      creator_(context, groups_),
      whole_(context) {
  subscribe();
  std::vector<jobs::gated::MemberPtr> all;
  gated_.members.forEach([&](const jobs::gated::MemberPtr& member) { all.push_back(member); });
  std::ranges::stable_sort(all, {},
                           [](const auto& member) { return member->metadata.creationTimestamp; });
  for (const auto& member : all) groups_.add(member->group().packed());
}

void PodController::subscribe() {
  Cluster& cluster = context_.cluster;
  gated_.onChange([this](const jobs::gated::GroupId& id) { groups_.add(id.packed()); });
  gated_.members.onChange([this](const auto& before, const auto& after) {
    if (!after) warned_.erase(before->metadata.uid);
  });
  cluster.workloads.onChange([this](const WorkloadPtr& before, const WorkloadPtr& after) {
    if (before) revisitGroupOf(*before);
    // A group may have been waiting for the name.
    if (!after) {
      groups_.add(jobs::gated::GroupId{jobs::gated::Source::Group, before->metadata.key}.packed());
    }
  });
  cluster.namespaces.onChange([this](const auto& before, const auto& after) {
    if (!after || (before && before->metadata.labels == after->metadata.labels)) return;
    gated_.members.forEachIn(after->metadata.key.name, [this](const Member& member) {
      groups_.add(member.group().packed());
    });
  });
  const auto retry = [this](const auto&, const auto&) { creator_.retryBlocked(); };
  cluster.priorityClasses.onChange(retry);
  cluster.workloadPriorityClasses.onChange(retry);
}

void PodController::revisitGroupOf(const api::Workload& workload) {
  if (const auto id = GatedPods::groupOf(workload)) groups_.add(id->packed());
}

void PodController::reconcileWaiting() {
  for (const Key& pod : pods_.take()) {
    if (const auto member = gated_.members.find(pod)) groups_.add(member->group().packed());
    if (!gated_.members.find(pod)) writer_.forget(pod);
  }
  for (const Key& packed : groups_.take()) reconcile(packed);
  whole_.expire();
}

void PodController::reconcile(const Key& packed) {
  const Group group = gated_.group(jobs::gated::GroupId::unpack(packed), context_.scheduler.now());
  if (group.workload || !createWorkload(packed, group)) creator_.settle(packed);
  for (const auto& member : group.members) {
    if (member->deleting() && member->live(group.now)) {
      groups_.addAt(packed, *member->metadata.deletionTimestamp);
    }
  }

  // Pods that run in another cluster keep their gate here.
  const bool cleared =
      group.workload && runs_.clears(*group.workload) && !group.workload->status.clusterName;
  std::unordered_set<Key> wanted;
  std::vector<Move> moves = jobs::gated::movesOf(group, cleared);
  pins_.clear();
  if (cleared) pin(packed, group, moves);
  for (const Move& move : moves) {
    if (wanted.size() == kWritesPerGroup) break;
    if (auto intent = intentFor(group, move)) {
      wanted.insert(move.member->metadata.key);
      writer_.write(move.member->metadata, *std::move(intent));
    }
  }
  if (const auto before = writing_.extract(packed)) {
    for (const Key& pod : before.mapped()) {
      if (wanted.contains(pod)) continue;
      writer_.settle(pod);
      // Its state is dropped when the write has ended.
      if (context_.writer.inFlight(api::kPods, pod)) writing_[packed].insert(pod);
    }
  }
  if (!wanted.empty()) writing_[packed].merge(wanted);
}

void PodController::pin(const Key& packed, const Group& group, std::vector<Move>& moves) {
  for (const api::PodSetAssignment& assignment :
       group.workload->status.admission->podSetAssignments) {
    if (!assignment.topologyAssignment) continue;
    const auto needsPin = [&](const Move& move) {
      return move.kind == Move::Kind::Ungate && move.podSet->name == assignment.name;
    };
    std::vector<Key> pods;
    for (const Move& move : moves) {
      if (needsPin(move)) pods.push_back(move.member->metadata.key);
    }
    if (pods.empty()) continue;
    pins_.merge(ungater_.pinsFor(*group.workload, assignment.name, pods));
    const auto unpinned = std::erase_if(moves, [&](const Move& move) {
      return needsPin(move) && !pins_.contains(move.member->metadata.key);
    });
    // The cache of all pods may lag behind that of the gated ones.
    if (unpinned > 0) groups_.addAfter(packed, std::chrono::milliseconds(250));
  }
}

bool PodController::createWorkload(const Key& packed, const Group& group) {
  const auto waiting = std::ranges::find_if(
      group.members, [](const auto& member) { return member->gated && member->active(); });
  const auto blueprint = waiting == group.members.end() ? std::nullopt : blueprintOf(group);
  if (!blueprint || blueprint->job.metadata.deletionTimestamp) return false;
  if (lifecycle::isFromAManager(blueprint->job.metadata)) return false;
  const Key name{packed.ns, group.workloadName()};
  if (context_.cluster.workloads.find(name)) {
    for (const auto& member : blueprint->waiting) {
      warnOnce(*member,
               "Workload " + name.name + " belongs to something else than this pod's group");
    }
    return false;
  }
  const jobs::gated::Kind* parent = group.id.parentKind();
  creator_.create(packed, parent != nullptr ? parent->resource : api::kPods, blueprint->job,
                  [&](const jobs::Priority& priority) {
                    return draftGroupWorkload(context_, whole_, group, *blueprint, priority,
                                              groups_, packed);
                  });
  return true;
}

std::optional<Intent> PodController::intentFor(const Group& group, const Move& move) {
  const Member& member = *move.member;
  switch (move.kind) {
    case Move::Kind::Ungate: return ungate(group, move);
    case Move::Kind::Stop: return stopPod(group, member);
    case Move::Kind::Discard:
      return deletion({"Stopped", lifecycle::whyStopped(group.workload.get())});
    case Move::Kind::DeleteExcess:
      return deletion({"ExcessPodDeleted", "Its Workload has no room for this pod"});
    case Move::Kind::Report:
      warnOnce(member, "It asks for something else than Workload " +
                           group.workload->metadata.key.name + " does");
      return std::nullopt;
    case Move::Kind::ReportStranger:
      warnOnce(member, "It claims a place of " + group.id.parentKind()->resource.kind + " " +
                           group.id.key.name +
                           ", which does not control it. To queue it by itself, " +
                           "create it without the annotation " + jobs::gated::kSuspendingParent);
      return std::nullopt;
    case Move::Kind::Fence: {
      Intent intent;
      ensure(intent.body, "metadata", "annotations", api::annotations::kStopping) = group.fence();
      return intent;
    }
    case Move::Kind::LiftFinalizer: return Intent{.body = jobs::gated::liftFinalizerPatch(member)};
    case Move::Kind::Release: return Intent{.body = jobs::gated::releasePatch(member)};
  }
  return std::nullopt;
}

std::optional<Intent> PodController::ungate(const Group& group, const Move& move) {
  const Member& member = *move.member;
  jobs::Placement placement = jobs::placementOf({.shape = member.traits->shape});
  // An elastic job's pods have the admission from their template.
  if (group.id.source != jobs::gated::Source::ElasticJob) {
    const auto added = jobs::addAdmission(placement, move.podSet->name, *group.workload,
                                          context_.cluster.flavorLookup(), context_.config);
    if (!added) {
      warnOnce(member, added.error().message);
      return std::nullopt;
    }
  }
  if (const auto domain = pins_.find(member.metadata.key); domain != pins_.end()) {
    placement.nodeSelector.insert(domain->second.begin(), domain->second.end());
  }
  Intent intent{.body = jobs::gated::ungatePatch(member, placement)};
  // An event for each pod would double the cost of starting a group.
  if (group.id.source == jobs::gated::Source::Pod) {
    intent.events.push_back(
        {"Started", "Admitted by ClusterQueue " + group.workload->status.admission->clusterQueue});
  }
  return intent;
}

void PodController::warnOnce(const Member& member, std::string message) {
  if (!warned_.insert(member.metadata.uid).second) return;
  context_.events.record(api::kPods, member.metadata, {"NotQueued", std::move(message), true});
}

}  // namespace muster::controllers
