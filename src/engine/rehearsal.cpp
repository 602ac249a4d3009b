#include "engine/rehearsal.h"

#include <algorithm>

#include "engine/arena.h"
#include "engine/entries.h"
#include "engine/objects.h"
#include "engine/workloads.h"

namespace muster::engine {
namespace {

WorkloadId holderNamed(const State& state, const Key& key) {
  const auto known = state.workloadIds.find(key);
  if (known == state.workloadIds.end()) return kNone;
  return state.workloads[known->second].holding == kNone ? kNone : known->second;
}

// Trees that place pods may all want the same nodes.
std::uint32_t rivalsOf(const State& state, NodeId queue) {
  if (queue == kNone) return kNone;
  const NodeId root = state.ledger.node(queue).root;
  return state.placingTrees.contains(root) ? state.placingTrees.begin()->first : root;
}

Rehearsal::Member memberOf(const State& state, const Workload& workload) {
  using enum Rehearsal::Stage;
  const Key& key = workload.identity.key;
  if (workload.holding == kNone) {
    return {.key = key,
            .stage = workload.held ? Held : Waiting,
            .rivals = rivalsOf(state, state.locals[workload.local].queue)};
  }
  const engine::Holding& holding = state.holdings[workload.holding];
  return {.key = key,
          .stage = holding.leaving ? Leaving : Holding,
          .admittedAt = holding.admittedAt,
          .preempted = !holding.preemptor.empty(),
          .rivals = rivalsOf(state, holding.queue)};
}

}  // namespace

Rehearsal::Rehearsal(Engine engine) : engine_(std::move(engine)) {
  engine_.keepQuiet();
}

std::vector<Rehearsal::Member> Rehearsal::members() {
  State& state = *engine_.state_;
  catchUp(state);
  std::vector<const Workload*> known;
  known.reserve(state.workloadIds.size());
  for (const auto& [key, id] : state.workloadIds) known.push_back(&state.workloads[id]);
  std::ranges::sort(known, {}, &Workload::serial);
  std::vector<Member> members;
  members.reserve(known.size());
  for (const Workload* workload : known) members.push_back(memberOf(state, *workload));
  return members;
}

std::optional<std::uint32_t> Rehearsal::rivalsOf(const Key& key) {
  State& state = *engine_.state_;
  catchUp(state);
  const auto known = state.workloadIds.find(key);
  if (known == state.workloadIds.end()) return std::nullopt;
  return memberOf(state, state.workloads[known->second]).rivals;
}

bool Rehearsal::anyWaits() const {
  const State& state = *engine_.state_;
  return std::ranges::any_of(
      state.localIds, [&](const auto& entry) { return state.locals[entry.second].inLine > 0; });
}

std::optional<Time> Rehearsal::start(const Key& key, Time now) {
  State& state = *engine_.state_;
  const WorkloadId id = holderNamed(state, key);
  if (id == kNone) return std::nullopt;
  Holding next = state.holdings[state.workloads[id].holding];
  const Time admittedAt = next.admittedAt.value_or(wholeSeconds(now));
  const std::optional<Duration> left = limitLeft(state.queues[next.queue], state.workloads[id]);
  next.admittedAt = admittedAt;
  next.podsReady = true;
  updateHolding(state, id, std::move(next));
  return left ? std::optional(admittedAt + *left) : std::nullopt;
}

void Rehearsal::requeue(const Key& key, Time now) {
  State& state = *engine_.state_;
  const WorkloadId id = holderNamed(state, key);
  if (id == kNone) return;
  Workload& workload = state.workloads[id];
  const Duration ran = now - state.holdings[workload.holding].admittedAt.value_or(now);
  workload.pastExecutionTimeSeconds = static_cast<std::int32_t>(std::clamp<std::int64_t>(
      workload.pastExecutionTimeSeconds + std::chrono::floor<std::chrono::seconds>(ran).count(), 0,
      INT32_MAX));
  state.site.dropPods(key);
  sendBack(state, id);
}

void Rehearsal::letGo(const Key& key) {
  State& state = *engine_.state_;
  const auto known = state.workloadIds.find(key);
  if (known == state.workloadIds.end()) return;
  if (std::exchange(state.workloads[known->second].held, false)) refile(state, known->second);
}

void Rehearsal::end(const Key& key) {
  engine_.state_->site.dropPods(key);
  engine_.removeWorkload(key);
}

}  // namespace muster::engine
