#include "capacity/autoscale/step.h"

#include <fmt/core.h>

#include <algorithm>

#include "capacity/autoscale/accounts.h"
#include "capacity/autoscale/node_marks.h"
#include "capacity/autoscale/pending_pods.h"
#include "capacity/autoscale/placeholder_requests.h"
#include "capacity/autoscale/removal.h"
#include "capacity/autoscale/requests.h"
#include "capacity/autoscale/stock.h"
#include "capacity/autoscale/surplus.h"
#include "capacity/autoscale/survey.h"
#include "capacity/autoscale/templates.h"
#include "capacity/placeholders/pod.h"

namespace muster::capacity::autoscale {
namespace {

void chooseMode(Round& round) {
  round.actions.mode = round.snapshot.settings.mode;
  if (!round.full()) return;
  for (const auto& lease : round.snapshot.leases) {
    if (round.reached(lease->heldUntil)) continue;
    round.actions.mode = api::AutoscalerMode::Beside;
    round.warn(subjectOf(api::kLeases, lease->metadata), "AutoscalerFellBack",
               fmt::format("a Cluster Autoscaler holds the Lease {}, so muster works in mode "
                           "Beside, not Full, until that has stopped; if it is no autoscaler of "
                           "this cluster, set autoscaler.otherAutoscalerLease",
                           lease->metadata.key.text()));
  }
}

void readPolicy(Round& round) {
  round.policy = round.snapshot.settings.policy;
  for (const auto& autoscaler : round.snapshot.clusterAutoscalers) {
    const Subject subject = subjectOf(api::kClusterAutoscalers, autoscaler->metadata);
    if (autoscaler->metadata.key.name != "default") {
      round.warn(subject, "Ignored", "only the ClusterAutoscaler named default counts");
      continue;
    }
    for (const api::FieldError& error : api::overlay(round.policy, *autoscaler)) {
      round.warn(subject, "InvalidField", error.text());
    }
  }
  for (const auto& priorities : round.snapshot.priorities) {
    if (priorities->problem.empty()) continue;
    round.warn(subjectOf(api::kConfigMaps, priorities->metadata), "InvalidPriorities",
               priorities->problem);
  }
}

void indexWork(Round& round) {
  using Owner = api::ClusterPod::Owner;
  for (const auto& pod : round.snapshot.inventory.pods) {
    if (pod->terminal || pod->nodeName.empty()) continue;
    if (pod->owner == Owner::DaemonSet || pod->owner == Owner::Mirror) continue;
    round.workByNode[pod->nodeName].push_back(pod.get());
  }
}

struct Planning {
  Planning(Round& round, const std::vector<OpenRequest>& open, const PendingPods& pending,
           bool desperate)
      : board(takeStock(round, desperate)),
        requests(answerRequests(round, board, open)),
        pods(answerPods(board, pending)) {}

  bool heldUpByBackOff() const {
    return pods.backedOff || std::ranges::any_of(requests, [](const Answer& answer) {
             return answer.refusal && answer.refusal->cause == Refusal::Cause::BackedOff;
           });
  }

  // A request that was refused may fit, in the next step, where another has just made way.
  bool mayPassRoomOn() const {
    return std::ranges::any_of(requests, &Answer::releases) &&
           std::ranges::any_of(requests,
                               [](const Answer& each) { return each.refusal.has_value(); });
  }

  Board board;
  std::vector<Answer> requests;
  PodsAnswer pods;
};

// Beside another autoscaler there is mostly nothing to plan, and a board is dear.
bool needsBoard(const Round& round, const std::vector<OpenRequest>& open,
                const PendingPods& pending) {
  if (!open.empty() || !pending.stragglers.empty() || !pending.plain.empty()) return true;
  return std::ranges::any_of(round.groups, [&](const Group& group) {
    return group.managed && (round.full() || group.purchases.owed() > 0);
  });
}

void countRequests(Round& round, const std::vector<OpenRequest>& open) {
  for (const OpenRequest& request : open) {
    const api::ProvisioningRequest& object = *request.object;
    Figures::OfClass& counts = round.actions.figures.classes[object.spec.provisioningClassName];
    ++(isProvisioned(object) ? counts.provisioned : counts.waiting);
    if (isProvisioned(object)) continue;
    const Time made = object.metadata.creationTimestamp;
    counts.oldestWaiting = std::min(made, counts.oldestWaiting.value_or(made));
  }
}

void countGroups(Round& round) {
  for (const Group& group : round.groups) {
    if (!group.managed) continue;
    round.actions.figures.groups.push_back(
        {group.name, group.replicas, group.maxSize, trustIn(round, group) == Trust::BackedOff});
  }
}

void serveDemand(Round& round) {
  std::vector<OpenRequest> open = openRequests(round);
  countRequests(round, open);
  const PendingPods pending = pendingPods(round);
  std::set<Uid> uids;
  for (const OpenRequest& request : open) uids.insert(request.object->metadata.uid);
  std::erase_if(round.memory.requests,
                [&](const auto& seen) { return !uids.contains(seen.first); });
  servePlaceholders(round, open);
  std::erase_if(open, [](const OpenRequest& each) { return wantsPlaceholders(*each.object); });
  if (!needsBoard(round, open, pending)) return round.memory.unneededSince.clear();

  Planning planning(round, open, pending, false);
  const auto lastResort = [&](const Group& group) {
    return group.managed && trustIn(round, group) == Trust::LastResort;
  };
  if (planning.heldUpByBackOff() && std::ranges::any_of(round.groups, lastResort)) {
    planning = Planning(round, open, pending, true);
  }
  for (std::size_t i = 0; i < open.size(); ++i) carryOut(round, open[i], planning.requests[i]);
  carryOut(round, pending, planning.pods);
  if (!open.empty()) round.stayAlert();
  if (!planning.mayPassRoomOn()) chooseSurplus(round, planning.board);
}

}  // namespace

StoredTemplate readStoredTemplate(const Json& object) {
  StoredTemplate stored{api::readMetadata(object)};
  stored.view = api::readPodView(at(object, "template"), stored.metadata.key.ns);
  stored.schedulingFields = placeholders::schedulingFields(at(object, "template", "spec"));
  return stored;
}

Actions step(const Snapshot& snapshot, Memory& memory) {
  Round round{snapshot, memory, snapshot.inventory.now};
  chooseMode(round);
  readPolicy(round);
  indexWork(round);
  surveyGroups(round);
  learnTemplates(round);
  for (Group& group : round.groups) {
    resumeRemovals(round, group);
    audit(round, group);
  }
  raiseToMinimums(round);
  serveDemand(round);
  advanceRemovals(round);
  for (Group& group : round.groups) writeGroup(round, group);
  writeNodes(round);
  countGroups(round);
  return std::move(round.actions);
}

}  // namespace muster::capacity::autoscale
