#include "engine/engine.h"

#include <algorithm>

#include "engine/activity.h"
#include "engine/backfill.h"
#include "engine/berths.h"
#include "engine/explain.h"
#include "engine/history.h"
#include "engine/objects.h"
#include "engine/rounds.h"
#include "engine/workloads.h"

namespace muster::engine {
namespace {

Options optionsOf(const api::Config& config) {
  Options options{
      .needs = {.partialAdmission = config.gate("PartialAdmission"),
                .ignoreUndeclared = config.resources.quotaCheckStrategy ==
                                    api::QuotaCheckStrategy::IgnoreUndeclared},
      .blockAdmission = config.waitForPodsReady && config.waitForPodsReady->blockAdmission,
      .fungibility = config.gate("FlavorFungibility"),
      .cohortObjects = config.gate("HierarchicalCohorts"),
      .reclaimablePods = config.gate("ReclaimablePods"),
      .headsByPriority = config.gate("PrioritySortingWithinCohort"),
      .nonBorrowersFirst = config.gate("FairSharingPrioritizeNonBorrowing"),
      .reclaimWithinNominal = config.gate("FairSharingPreemptWithinNominal")};
  if (config.gate("AdmissionFairSharing")) options.history = config.admissionFairSharing;
  if (config.fairSharing) options.strategies = config.fairSharing->preemptionStrategies;
  if (config.fairSharing && options.strategies.empty()) {
    options.strategies = {api::PreemptionStrategy::LessThanOrEqualToFinalShare,
                          api::PreemptionStrategy::LessThanInitialShare};
  }
  return options;
}

std::set<NodeId> rootsOf(const State& state, const std::set<NodeId>& nodes) {
  std::set<NodeId> roots;
  for (const NodeId id : nodes) roots.insert(state.ledger.node(id).root);
  return roots;
}

bool isInLine(const State& state, WorkloadId id) {
  return state.workloads[id].bucket != kNone || state.claims.contains(id);
}

// An edit to a tree changes the numbers in its waiting reasons, and who may preempt whom.
void reviewTree(State& state, NodeId root) {
  for (const NodeId queueId : state.ledger.node(root).queues) {
    const Queue& queue = state.queues[queueId];
    for (const Seat& seat : queue.seats) state.workloads[seat.workload].evicted.clear();
    for (const WorkloadId leaver : queue.leavers) state.workloads[leaver].evicted.clear();
    for (const LocalId local : queue.locals) {
      for (const Place& place : state.locals[local].waiting) {
        state.workloads[place.workload].evicted.clear();
        if (!state.quiet && isInLine(state, place.workload))
          state.unexplained.insert(place.workload);
      }
    }
  }
  state.woken.insert(root);
}

// Returns those that joined a line.
std::vector<WorkloadId> fileNewcomers(State& state, Decisions& decisions) {
  std::vector<WorkloadId> joined;
  for (const WorkloadId id : std::exchange(state.unfiled, {})) {
    std::optional<WaitingReason> refusal = refusalOf(state, state.workloads[id]);
    if (!refusal) {
      enterLine(state, id);
      if (!state.quiet) state.unexplained.insert(id);
      joined.push_back(id);
      continue;
    }
    auto& shared = state.locals[state.workloads[id].local].refusal;
    if (!shared || *shared != *refusal)
      shared = std::make_shared<const WaitingReason>(std::move(*refusal));
    tell(state, id, shared, decisions);
  }
  return joined;
}

bool mayTakeBooking(const State& state, NodeId queue, const Place& place) {
  const std::vector<Booked>& all = state.arenas[state.queues[queue].arena].booked;
  const auto booked = std::ranges::find(all, queue, &Booked::queue);
  return booked == all.end() || state.ordersByUsage(queue) || place < booked->precedence.place;
}

// In a tree where nothing else has changed, only a newcomer can have anything to do.
bool disturbs(State& state, WorkloadId id, Time now) {
  const Workload& workload = state.workloads[id];
  const Bucket& bucket = state.buckets[workload.bucket];
  const Queue& queue = state.queues[bucket.key.queue];
  if (state.victimsLeaving.contains(workload.identity.uid)) return true;
  if (queue.arena != kNone && state.arenas[queue.arena].stale) return true;
  if (queue.backfills() && mayTakeBooking(state, bucket.key.queue, workload.place)) return true;
  if (queue.strict) return queue.lines.at(bucket.key.line).front().place.workload == id;
  return bucket.members.begin()->workload == id &&
         planFor(state, bucket.key.queue, id, *bucket.need, now).acts();
}

std::vector<NodeId> treesToVisit(State& state, const std::vector<WorkloadId>& newcomers, Time now) {
  std::erase_if(state.alarms, [&](const auto& alarm) {
    if (alarm.second <= now) state.woken.insert(alarm.first);
    return alarm.second <= now;
  });
  if (!state.blocked()) state.woken.merge(std::exchange(state.parked, {}));
  std::set<NodeId> roots = rootsOf(state, std::exchange(state.woken, {}));
  for (const WorkloadId id : newcomers) {
    const NodeId root = state.ledger.node(state.locals[state.workloads[id].local].queue).root;
    if (!roots.contains(root) && disturbs(state, id, now)) roots.insert(root);
  }
  // Under blockAdmission only one tree can admit, so they take turns.
  std::vector<NodeId> order(roots.begin(), roots.end());
  std::ranges::sort(order, {}, [&](NodeId root) {
    const Ledger::Node& node = state.ledger.node(root);
    return std::tie(state.queues[root].lastAdmission, node.name, node.isQueue);
  });
  return order;
}

// A move in one tree can give up nodes that were kept from another.
void playArena(State& state, Arena& arena, Actions& actions, Time now) {
  if (std::exchange(arena.pass, state.pass) == state.pass) return;
  arena.stale = true;
  for (bool again = true; std::exchange(again, false);) {
    for (const NodeId root : arena.roots) again |= playRounds(state, root, actions, now);
    again &= arena.roots.size() > 1;
  }
}

void explainWaits(State& state, Decisions& decisions, Time now) {
  if (!state.blocked()) state.unexplained.merge(std::exchange(state.toldBlocked, {}));
  if (state.quiet) {
    state.reasonsStale = false;
    return state.unexplained.clear();
  }
  refreshNodeReasons(state, now);
  for (Arena& arena : state.arenas) {
    if (arena.pass == state.pass) announceBookings(state, arena);
  }
  for (const WorkloadId id : std::exchange(state.unexplained, {})) {
    if (isInLine(state, id)) explain(state, id, decisions);
  }
}

std::optional<Time> nextAlarm(const State& state) {
  std::optional<Time> next = state.nextSample;
  for (const auto& [queue, time] : state.alarms) next = std::min(next.value_or(time), time);
  if (state.reasonsStale) next = std::min(next.value_or(state.reasonsDue), state.reasonsDue);
  return next;
}

}  // namespace

Engine::Engine(const api::Config& config) : state_(std::make_unique<State>()) {
  state_->options = optionsOf(config);
}

Engine::Engine(const Engine& other) : state_(std::make_unique<State>(*other.state_)) {}
Engine::Engine(Engine&& other) noexcept = default;
Engine::~Engine() = default;

Engine& Engine::operator=(Engine other) noexcept {
  state_ = std::move(other.state_);
  return *this;
}

bool Engine::hasWork() const {
  const State& state = *state_;
  return state.objectsChanged || !state.reshaped.empty() || !state.woken.empty() ||
         !state.unfiled.empty() || state.historyUnstarted || state.site.changes().any ||
         (!state.blocked() && !(state.parked.empty() && state.toldBlocked.empty()));
}

void Engine::keepQuiet() {
  state_->quiet = true;
}

Decisions Engine::schedule(Time now) {
  State& state = *state_;
  ++state.pass;
  state.now = now;
  catchUp(state);
  sampleHistory(state, now);
  if (state.site.changes().any) wakeForNodes(state, true, now);
  for (const NodeId root : rootsOf(state, std::exchange(state.reshaped, {})))
    reviewTree(state, root);

  Decisions decisions;
  Actions actions(state, now);
  for (const NodeId root : treesToVisit(state, fileNewcomers(state, decisions), now)) {
    if (const ArenaId arena = state.queues[root].arena; arena != kNone) {
      playArena(state, state.arenas[arena], actions, now);
    } else {
      playRounds(state, root, actions, now);
    }
  }
  actions.finish(decisions);
  if (state.site.changes().any) wakeForNodes(state, false, now);
  explainWaits(state, decisions, now);
  decisions.lookAgain = nextAlarm(state);
  return decisions;
}

}  // namespace muster::engine
