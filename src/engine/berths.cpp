#include "engine/berths.h"

#include <algorithm>

#include "api/topology_rules.h"

namespace muster::engine {
namespace {

using fit::topology::Tenure;

// A reason that names free GPUs goes out of date, and each new one costs a write.
constexpr std::size_t kReasonsRefreshedPerLine = 20;
constexpr Duration kShortestReasonLife = std::chrono::seconds(5);
constexpr Duration kPausePerReason = std::chrono::milliseconds(200);

const Key& keyOfWorkload(const State& state, WorkloadId id) {
  return state.workloads[id].identity.key;
}

api::PodSetAssignment& assignmentNamed(api::Admission& admission, const std::string& podSet) {
  return *std::ranges::find(admission.podSetAssignments, podSet, &api::PodSetAssignment::name);
}

bool placeGangs(State& state, const std::vector<fit::topology::Gang>& gangs, NodeView view,
                api::Admission& admission) {
  auto placed = Placer(state.site, gangs).place(view);
  for (std::size_t index = 0; placed && index < gangs.size(); ++index) {
    assignmentNamed(admission, gangs[index].name).topologyAssignment = std::move((*placed)[index]);
  }
  return placed.has_value();
}

}  // namespace

fit::topology::Pod steeredPod(const State& state, const PodSetDemand& podSet,
                              const api::PodSetAssignment& assignment) {
  fit::topology::Pod pod = podSet.siting->pod;
  std::set<std::string_view> seen;
  for (const auto& [resource, name] : assignment.flavors) {
    const auto flavor = state.flavors.find(name);
    if (flavor == state.flavors.end() || !seen.insert(name).second) continue;
    pod.steer(flavor->second->spec.nodeLabels, flavor->second->spec.tolerations);
  }
  return pod;
}

Berths berthsOf(const State& state, const Demand& demand, const api::Admission& admission) {
  std::vector<fit::topology::Berth> berths;
  for (const api::PodSetAssignment& assignment : admission.podSetAssignments) {
    if (!assignment.topologyAssignment) continue;
    const auto podSet = std::ranges::find(demand.podSets, assignment.name, &PodSetDemand::name);
    if (podSet == demand.podSets.end() || !podSet->siting) continue;
    berths.push_back(
        {assignment.name, steeredPod(state, *podSet, assignment), *assignment.topologyAssignment});
  }
  if (berths.empty()) return nullptr;
  return std::make_shared<const std::vector<fit::topology::Berth>>(std::move(berths));
}

Berths heldBerths(const State& state, const Demand& demand, const api::Admission& admission) {
  if (api::usesTopology(admission)) return berthsOf(state, demand, admission);
  if (state.topologies.empty()) return nullptr;
  for (const api::PodSetAssignment& assignment : admission.podSetAssignments) {
    for (const auto& [resource, name] : assignment.flavors) {
      const auto flavor = state.flavors.find(name);
      if (flavor != state.flavors.end() && !flavor->second->spec.topologyName.empty()) {
        return std::make_shared<const std::vector<fit::topology::Berth>>();
      }
    }
  }
  return nullptr;
}

bool sameBerths(const Berths& one, const Berths& other) {
  return one == other || (one && other && *one == *other);
}

Placer placerWith(State& state, const Need& need, Assignment soFar, std::uint16_t flavor) {
  soFar.flavors.push_back(flavor);
  return {state.site, gangsOf(need, soFar).now};
}

Berths placeAdmission(State& state, WorkloadId id, const Need& need, const Assignment& assignment,
                      api::Admission& admission) {
  Gangs gangs = gangsOf(need, assignment);
  const auto claim = state.claims.find(id);
  const bool claimed = claim != state.claims.end() && claim->second.berths;
  if (claimed && claim->second.assignment.flavors == assignment.flavors &&
      claim->second.assignment.dropped == assignment.dropped &&
      state.site.isSound(keyOfWorkload(state, id), NodeView::Now)) {
    for (const fit::topology::Berth& berth : *claim->second.berths) {
      assignmentNamed(admission, berth.podSet).topologyAssignment = berth.assignment;
    }
  } else if (const WithoutClaimedNodes aside(state, id);
             !placeGangs(state, gangs.now, NodeView::Now, admission)) {
    // The plan has found room, so this only keeps a fault from starting pods unplaced.
    for (const fit::topology::Gang& gang : gangs.now) gangs.delayed.push_back(gang.name);
  }
  for (const std::string& podSet : gangs.delayed) {
    assignmentNamed(admission, podSet).delayedTopologyRequest =
        api::DelayedTopologyRequest::Pending;
  }
  return berthsOf(state, *need.demand, admission);
}

bool claimNodes(State& state, WorkloadId id) {
  Claim& claim = state.claims.at(id);
  const Key& key = keyOfWorkload(state, id);
  if (claim.berths && state.site.isSound(key, NodeView::Soon)) return true;
  if (std::exchange(claim.berths, nullptr)) state.site.vacate(key);
  api::Admission admission = admissionOf(*claim.need, claim.assignment, {});
  if (!placeGangs(state, gangsOf(*claim.need, claim.assignment).now, NodeView::Soon, admission)) {
    return false;
  }
  claim.berths = berthsOf(state, *claim.need->demand, admission);
  if (claim.berths) state.site.place(key, claim.berths, Tenure::Claiming);
  return true;
}

bool hasFreeNodes(State& state, WorkloadId id) {
  const Claim& claim = state.claims.at(id);
  if (claim.berths && state.site.isSound(keyOfWorkload(state, id), NodeView::Now)) return true;
  const WithoutClaimedNodes aside(state, id);
  return Placer(state.site, gangsOf(*claim.need, claim.assignment).now).fits(NodeView::Now);
}

WithoutClaimedNodes::WithoutClaimedNodes(State& state, WorkloadId id)
    : site_(state.site), claimant_(nullptr) {
  const auto claim = state.claims.find(id);
  if (claim == state.claims.end() || !claim->second.berths) return;
  claimant_ = &keyOfWorkload(state, id);
  site_.pretend(*claimant_, Tenure::Withdrawn);
}

WithoutClaimedNodes::~WithoutClaimedNodes() {
  if (claimant_ != nullptr) site_.pretend(*claimant_, Tenure::Claiming);
}

void wakeForNodes(State& state, bool claimsToo, Time now) {
  const fit::topology::Site::Changes changes = state.site.takeChanges();
  if (!changes.any) return;
  const auto waits = [&](NodeId id) { return !state.queues[id].lines.empty(); };
  for (const auto& [root, queues] : state.placingTrees) {
    if (!changes.gain && state.reasonsStale) break;
    if (std::ranges::none_of(queues, waits)) continue;
    if (changes.gain) state.woken.insert(root);
    if (!std::exchange(state.reasonsStale, true)) {
      state.reasonsDue = std::max(state.reasonsDue, now + kShortestReasonLife);
    }
  }
  if (!changes.gain && !claimsToo) return;
  for (const Arena& arena : state.arenas) {
    const auto hasNodes = [](const Booked& booked) { return !booked.seats.empty(); };
    if (std::ranges::any_of(arena.booked, hasNodes)) state.woken.insert(arena.roots.front());
  }
  for (const auto& [id, claim] : state.claims) {
    if (claim.need->placed) state.woken.insert(claim.queue);
  }
}

void refreshNodeReasons(State& state, Time now) {
  if (!state.reasonsStale || now < state.reasonsDue) return;
  state.reasonsStale = false;
  Duration pause(0);
  for (const NodeId id : state.placingQueues) {
    for (const LocalId local : state.queues[id].locals) {
      std::size_t taken = 0;
      for (const Place& place : state.locals[local].waiting) {
        if (++taken > kReasonsRefreshedPerLine) break;
        state.unexplained.insert(place.workload);
        pause += kPausePerReason;
      }
    }
  }
  state.reasonsDue = now + pause;
}

}  // namespace muster::engine
