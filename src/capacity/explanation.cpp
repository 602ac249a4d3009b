#include "capacity/explanation.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/plural.h"
#include "capacity/node_template.h"
#include "fit/matching.h"
#include "fit/neighbours.h"

namespace muster::capacity {
namespace {

constexpr std::size_t kReasonsShown = 4;

std::string firstFew(std::vector<std::string> reasons, std::string_view separator) {
  if (reasons.size() > kReasonsShown) {
    const std::size_t more = reasons.size() - kReasonsShown;
    reasons.resize(kReasonsShown);
    reasons.push_back(fmt::format("and {} more", more));
  }
  return fmt::to_string(fmt::join(reasons, separator));
}

// So that a node which the gang itself fills is reported as full, and not as booked.
void bindReservations(fit::Snapshot& snapshot, fit::Holder holder) {
  for (HostId id = 0; id < snapshot.size(); ++id) {
    if (!snapshot[id].isHeldBy(holder)) continue;
    const std::vector<fit::Resident> residents = snapshot[id].residents();
    snapshot.edit(id).release(holder, snapshot.catalog());
    for (const fit::Resident& each : residents) {
      if (each.holder == holder) snapshot.addPod(id, {each.pod, each.count});
    }
  }
}

std::string obstacleOn(const fit::Snapshot& snapshot, HostId id, const Part& part,
                       fit::Neighbours& neighbours) {
  constexpr std::string_view kShortOf = "too little ";
  std::string obstacle = part.filter.obstacle(snapshot[id]);
  if (snapshot[id].node().sickGpus && obstacle.starts_with(kShortOf) &&
      isGpu(std::string_view(obstacle).substr(kShortOf.size()))) {
    return "sick GPUs";
  }
  return obstacle.empty() ? neighbours.obstacle(id) : obstacle;
}

std::string nodeObstacles(const fit::Snapshot& snapshot, const Part& part,
                          fit::Neighbours& neighbours) {
  std::map<std::string, int> counts;
  for (HostId id = 0; id < snapshot.size(); ++id) {
    if (!snapshot[id].present) continue;
    std::string obstacle = obstacleOn(snapshot, id, part, neighbours);
    if (obstacle.empty()) {
      obstacle = snapshot[id].hasReservations() ? "booked for other pods"
                                                : "pod affinity or topology spread";
    }
    ++counts[obstacle];
  }
  std::vector<std::pair<std::string, int>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater<>(), &std::pair<std::string, int>::second);
  std::vector<std::string> reasons;
  reasons.reserve(ranked.size());
  for (const auto& [obstacle, nodes] : ranked) {
    reasons.push_back(fmt::format("{} on {}", obstacle, counted(nodes, "node")));
  }
  return reasons.empty() ? "there are no nodes" : firstFew(std::move(reasons), ", ");
}

std::string newNodeObstacle(State& state, const fit::Host& blank, const Part& part,
                            fit::Neighbours& neighbours) {
  const HostId id = state.snapshot.add(blank);
  neighbours.include(id);
  std::string obstacle = obstacleOn(state.snapshot, id, part, neighbours);
  neighbours.exclude(id);
  state.snapshot.removeLast();
  return obstacle;
}

// Empty if the group may grow.
std::string limitOn(const Layout& layout, const State& state, GroupId id) {
  const NodeGroup& group = layout.inventory.groups[id];
  if (state.targetSizes[id] >= group.maxSize) {
    return fmt::format("node group {} would pass its maximum of {}", group.name,
                       counted(group.maxSize, "node"));
  }
  const Footprint& footprint = layout.models[id].footprint;
  for (std::size_t i = 0; i < footprint.size(); ++i) {
    if (footprint[i] > 0 && footprint[i] > state.headroom[i]) {
      return "the cluster would pass its limit of " + layout.ceilings[i].text;
    }
  }
  return {};
}

// With one spread, and no other rule that spans nodes, every order of binding ends the same.
bool dependsOnOrder(const Gang& gang, const Part& part, const fit::Catalog& catalog) {
  const api::PodView& pod = *part.filter.pod();
  const api::PodConstraints& rules = part.constraints();
  auto spanning = std::ssize(rules.spread);
  for (const api::PodAffinityTerm& term : rules.antiAffinity) {
    if (term.topologyKey != api::kHostnameLabel && fit::selectsPod(term, pod, pod, catalog)) {
      ++spanning;
    }
  }
  for (const api::SpreadConstraint& rule : rules.spread) {
    for (const Part& other : gang.parts) {
      if (&other != &part && fit::selectsPod(rule, pod, *other.filter.pod())) return true;
    }
  }
  return spanning > 1 || (!part.steered && isDrawnTo(part, part, catalog));
}

}  // namespace

Refusal whyNoMore(const Layout& layout, State state, fit::Holder holder, const Part& part,
                  bool mayBuy) {
  bindReservations(state.snapshot, holder);
  fit::Neighbours neighbours(state.snapshot, part.filter.pod());
  Refusal refusal;
  std::vector<std::string> stopped;
  std::vector<std::string> unsuited;
  for (GroupId id = 0; mayBuy && id < layout.models.size(); ++id) {
    const NodeGroup& group = layout.inventory.groups[id];
    const auto& blank = layout.models[id].blank;
    const std::string obstacle =
        blank ? newNodeObstacle(state, *blank, part, neighbours) : "unknown capacity";
    if (!obstacle.empty()) {
      unsuited.push_back(fmt::format("{} in node group {}", obstacle, group.name));
    } else if (std::string limit = limitOn(layout, state, id); !limit.empty()) {
      refusal.cause = std::max(refusal.cause, Refusal::Cause::Limit);
      if (std::ranges::find(stopped, limit) == stopped.end()) stopped.push_back(std::move(limit));
    } else if (group.backedOff) {
      refusal.cause = Refusal::Cause::BackedOff;
      stopped.push_back(fmt::format("node group {} is backed off after a failure", group.name));
    }
  }
  if (!stopped.empty()) {
    refusal.message = firstFew(std::move(stopped), "; ");
    return refusal;
  }
  refusal.message = nodeObstacles(state.snapshot, part, neighbours);
  if (!unsuited.empty()) {
    refusal.message += "; a new node would not help: " + firstFew(std::move(unsuited), ", ");
  } else if (mayBuy && layout.models.empty()) {
    refusal.message += "; there is no node group to grow";
  }
  return refusal;
}

std::vector<std::string> caveatsOf(const Gang& gang, const Attempt& attempt) {
  std::vector<std::string> caveats;
  if (!attempt.firm) {
    caveats.emplace_back(
        "Pod sets share nodes, and kube-scheduler may give the room of one to another");
  }
  for (const std::size_t i : attempt.unsteered) {
    caveats.push_back(fmt::format(
        "Pod set {} is not steered to its nodes, since that would change its topology spread", i));
  }
  for (std::size_t i = 0; i < gang.parts.size(); ++i) {
    if (dependsOnOrder(gang, gang.parts[i], attempt.state.snapshot.catalog())) {
      caveats.push_back(fmt::format(
          "Pod set {} fits, but its affinity or spread also lets kube-scheduler begin in a way "
          "that it cannot finish",
          i));
    }
    if (gang.parts[i].filter.usesCsiVolumes()) {
      caveats.push_back(
          fmt::format("Pod set {} has CSI volumes, whose limits per node were not checked", i));
    }
  }
  return caveats;
}

}  // namespace muster::capacity
