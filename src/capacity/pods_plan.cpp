#include "capacity/pods_plan.h"

#include <algorithm>
#include <tuple>

#include "capacity/explanation.h"
#include "capacity/part_seating.h"

namespace muster::capacity {
namespace {

// Pods that can stand in for each other.
struct Peers {
  const api::ClusterPod* first = nullptr;
  std::vector<Key> pods;
};

bool needsRoom(const api::ClusterPod& pod, const Policy& policy) {
  return pod.unschedulable && !pod.terminal && !pod.metadata.deletionTimestamp &&
         pod.request.empty() && pod.nominatedNodeName.empty() && !belongsToNode(pod) &&
         pod.priority >= policy.podPriorityThreshold;
}

// The pods of a StatefulSet or an indexed Job differ only in these, which selectors seldom name.
StringMap commonLabels(StringMap labels) {
  for (const char* key : {"apps.kubernetes.io/pod-index", "statefulset.kubernetes.io/pod-name",
                          "batch.kubernetes.io/job-completion-index"}) {
    labels.erase(key);
  }
  return labels;
}

// The highest priority first and then the largest, so that small pods fill the gaps.
std::vector<Peers> peersAmong(const Layout& layout, const Shared<api::ClusterPod>& pods) {
  using Likeness = std::tuple<std::int32_t, const void*, const void*, std::string, StringMap,
                              std::vector<std::string>>;
  std::map<Likeness, std::size_t> known;
  std::vector<Peers> all;
  for (const auto& pod : pods) {
    if (!needsRoom(*pod, layout.inventory.policy)) continue;
    const api::PodView& view = *pod->view;
    const Likeness likeness{pod->priority, view.shape.get(),          view.constraints.get(),
                            view.ns,       commonLabels(view.labels), view.claims};
    const auto [entry, added] = known.try_emplace(likeness, all.size());
    if (added) all.push_back({pod.get()});
    all[entry->second].pods.push_back(pod->metadata.key);
  }
  fit::Catalog& catalog = layout.state.snapshot.catalog();
  const auto rank = [&](const Peers& peers) {
    const fit::NodeFilter filter(peers.first->view, catalog);
    int perMachine = 0;
    for (const Model& model : layout.models) {
      if (model.blank) perMachine = std::max(perMachine, filter.room(*model.blank));
    }
    return std::pair(-std::int64_t{peers.first->priority}, perMachine);
  };
  std::ranges::stable_sort(all, {}, rank);
  return all;
}

void planPeers(Layout& layout, Peers peers, HostId firstNew, PodsPlan& plan) {
  State& state = layout.state;
  const Part part{{peers.first->view, state.snapshot.catalog()},
                  static_cast<int>(peers.pods.size())};
  if (!part.filter.unknown().empty()) {
    plan.unhelped.push_back(
        {std::move(peers.pods),
         {Refusal::Cause::Unknown,
          "muster cannot tell where the pod would fit: it " + part.filter.unknown(),
          part.filter.awaitsClaim()}});
    return;
  }
  const fit::Holder holder = layout.holderFor({});
  const std::vector<HostId> candidates = candidatesFor(layout, part, state, holder);
  const HostId firstBought = state.snapshot.size();
  const auto anywhere = [](const fit::Host&, HostId) { return true; };
  auto next = peers.pods.begin();
  for (const auto& [id, pods] :
       seatPart(layout, state, part, {candidates, firstBought, true, kNoGroup, anywhere})) {
    reserve(state.snapshot.edit(id), part, holder, pods);
    if (id >= firstNew) plan.helped.insert(plan.helped.end(), next, next + pods);
    next += pods;
  }
  cancelUnused(layout, state, firstBought);
  if (next == peers.pods.end()) return;
  Refusal refusal = whyNoMore(layout, state, holder, part, true);
  refusal.waitingCouldHelp = refusal.cause != Refusal::Cause::NoRoom;
  plan.unhelped.push_back({{next, peers.pods.end()}, std::move(refusal)});
}

}  // namespace

PodsPlan planPendingPods(Layout& layout, const Shared<api::ClusterPod>& pods) {
  const State before = layout.state;
  PodsPlan plan;
  for (Peers& peers : peersAmong(layout, pods)) {
    planPeers(layout, std::move(peers), before.snapshot.size(), plan);
  }
  plan.purchase = purchaseBetween(layout, before, layout.state);
  return plan;
}

}  // namespace muster::capacity
