// What the engine is told of nodes and their pods, and the placements that it makes or mends for
// Workloads that hold their quota already.

#include <fmt/format.h>

#include <algorithm>

#include "engine/berths.h"
#include "engine/engine.h"
#include "fit/topology/repair.h"

namespace muster::engine {
namespace {

using fit::topology::Gang;
using fit::topology::Outage;
using fit::topology::Tenure;

// Null unless it holds quota.
const Demand* heldDemand(const State& state, const Key& key) {
  const auto known = state.workloadIds.find(key);
  if (known == state.workloadIds.end()) return nullptr;
  const Workload& workload = state.workloads[known->second];
  return workload.holding == kNone ? nullptr : state.shapes[workload.shape].demand.get();
}

Result<Gang> admittedGang(const State& state, const Key& key,
                          const api::PodSetAssignment& assignment) {
  const Demand* demand = heldDemand(state, key);
  if (demand == nullptr) return Error{"the Workload holds no quota"};
  const auto podSet = std::ranges::find(demand->podSets, assignment.name, &PodSetDemand::name);
  for (const auto& [resource, name] : assignment.flavors) {
    const auto flavor = state.flavors.find(name);
    if (podSet == demand->podSets.end() || !podSet->siting || flavor == state.flavors.end())
      continue;
    const auto levels = state.topologies.find(flavor->second->spec.topologyName);
    if (levels == state.topologies.end()) continue;
    Result<Gang> gang = gangFor(*podSet, assignment.count.value_or(podSet->count), *levels->second);
    if (!gang) return Error{fmt::format("pod set {} {}", assignment.name, gang.error().message)};
    gang->pod = steeredPod(state, *podSet, assignment);
    return gang;
  }
  return Error{fmt::format("no flavor of pod set {} has a Topology", assignment.name)};
}

// Those of the other pod set of the gang's group.
std::vector<api::Domain> partnerDomains(const Demand& demand, const api::Admission& admission,
                                        const Gang& gang) {
  for (const api::PodSetAssignment& other : admission.podSetAssignments) {
    const auto podSet = std::ranges::find(demand.podSets, other.name, &PodSetDemand::name);
    if (other.name != gang.name && other.topologyAssignment && podSet != demand.podSets.end() &&
        podSet->siting && podSet->siting->request.podSetGroupName == gang.group) {
      return api::domainsOf(*other.topologyAssignment);
    }
  }
  return {};
}

}  // namespace

void Engine::setNode(std::shared_ptr<const api::Node> node) {
  state_->site.setNode(std::move(node));
}

void Engine::removeNode(const std::string& name) {
  state_->site.removeNode(name);
  // A booking may name the node's host.
  for (Arena& arena : state_->arenas) arena.stale = true;
}

void Engine::countPod(const fit::topology::BoundPod& pod, int sign) {
  state_->site.countPod(pod, sign);
}

std::vector<Key> Engine::placedOn(const std::string& node) const {
  state_->site.settle();
  return state_->site.placedOn(node);
}

bool Engine::wouldOverfill(const Key& key, const Demand& demand, const api::Admission& admission) {
  Berths berths = berthsOf(*state_, demand, admission);
  if (!berths) return false;
  state_->site.place(key, std::move(berths), Tenure::Staying);
  const bool overfills = state_->site.isOverfull(key, NodeView::Now);
  state_->site.vacate(key);
  return overfills;
}

Result<api::Admission> Engine::placeDelayed(const Key& key, api::Admission admission) const {
  State& state = *state_;
  std::vector<Gang> gangs;
  std::vector<api::PodSetAssignment*> delayed;
  bool placedBefore = false;
  for (api::PodSetAssignment& assignment : admission.podSetAssignments) {
    placedBefore |= assignment.topologyAssignment.has_value();
    if (assignment.delayedTopologyRequest != api::DelayedTopologyRequest::Pending) continue;
    assignment.delayedTopologyRequest = api::DelayedTopologyRequest::Ready;
    Result<Gang> gang = admittedGang(state, key, assignment);
    if (!gang) return gang.error();
    if (gang->count <= 0) continue;
    gangs.push_back(*std::move(gang));
    delayed.push_back(&assignment);
  }
  Placer placer(state.site, std::move(gangs));
  // Pods that it has by now only keep the nodes that are about to be its own.
  if (!placedBefore) state.site.pretend(key, Tenure::Hidden);
  auto placed = placer.place(NodeView::Now);
  const std::string shortage = placed ? "" : placer.shortage();
  if (!placedBefore) state.site.pretend(key, Tenure::Staying);
  if (!placed) return Error{"Its admission checks are Ready, but " + shortage};
  for (std::size_t index = 0; index < delayed.size(); ++index) {
    delayed[index]->topologyAssignment = std::move((*placed)[index]);
  }
  return admission;
}

std::vector<Outage> Engine::outagesOf(const Key& key, const api::Admission& admission) const {
  std::vector<Outage> outages;
  const Demand* demand = heldDemand(*state_, key);
  const Berths berths = demand != nullptr ? berthsOf(*state_, *demand, admission) : nullptr;
  if (!berths) return outages;
  for (const fit::topology::Berth& berth : *berths) {
    std::ranges::move(fit::topology::outagesOf(state_->site, berth), std::back_inserter(outages));
  }
  return outages;
}

Result<api::Admission> Engine::replaceNodes(const Key& key, api::Admission admission,
                                            const std::vector<Outage>& losses) const {
  State& state = *state_;
  state.site.settle();
  fit::topology::Site::Trial trial(state.site);
  for (api::PodSetAssignment& assignment : admission.podSetAssignments) {
    if (std::ranges::count(losses, assignment.name, &Outage::podSet) == 0) continue;
    const Result<Gang> gang = admittedGang(state, key, assignment);
    if (!gang) return gang.error();
    api::TopologyAssignment& placed = *assignment.topologyAssignment;
    if (placed.levels.size() != 1 || gang->levels.back() != api::kHostnameLabel) {
      return Error{
          fmt::format("pod set {} is not placed by the levels of its Topology", gang->name)};
    }
    const std::vector<api::Domain> partner =
        partnerDomains(*heldDemand(state, key), admission, *gang);
    std::vector<api::Domain> domains = api::domainsOf(placed);
    for (const Outage& loss : losses) {
      if (loss.podSet != assignment.name) continue;
      auto mended = repair(state.site, trial, *gang, std::move(domains), loss, partner);
      if (!mended) return mended.error();
      domains = *std::move(mended);
    }
    placed = api::assignmentOf(placed.levels, domains);
  }
  return admission;
}

}  // namespace muster::engine
