#include "engine/history.h"

#include <algorithm>
#include <cmath>

namespace muster::engine {
namespace {

// The weight of present usage against the past, after some time.
double alphaAfter(const api::AdmissionFairSharingConfig& config, Duration elapsed) {
  if (config.usageHalfLifeTime <= Duration::zero()) return 0;
  return 1 - std::pow(0.5, std::chrono::duration<double>(elapsed) / config.usageHalfLifeTime);
}

double penaltyFactor(const State& state) {
  return alphaAfter(*state.options.history, state.options.history->usageSamplingInterval);
}

void consume(State& state, LocalId id, PairId pair, Amount amount, double factor) {
  const std::string& resource = state.ledger.pair(pair).resource;
  state.locals[id].history.consumed[resource] += factor * unitsOf(resource, amount);
}

void sampleLocal(State& state, LocalId id, Time now) {
  Local& local = state.locals[id];
  History& history = local.history;
  const double alpha = alphaAfter(*state.options.history, now - history.lastUpdate.value_or(now));
  for (auto& [resource, consumed] : history.consumed) consumed *= 1 - alpha;
  for (const auto& [pair, amount] : local.counts.admittedUsage) {
    consume(state, id, pair, amount, alpha);
  }
  history.lastUpdate = now;
  rescore(state, id);
  state.changedLocals.insert(id);
  if (!local.waiting.empty()) state.woken.insert(local.queue);
}

}  // namespace

void restoreHistory(State& state, LocalId id, const api::LocalQueueStatus& status) {
  if (!state.options.history) return;
  History& history = state.locals[id].history;
  const bool started = history.lastUpdate.has_value();
  if (status.fairSharing && status.fairSharing->admissionFairSharingStatus) {
    const api::AdmissionFairSharingStatus& stored = *status.fairSharing->admissionFairSharingStatus;
    if (!started || stored.lastUpdate > *history.lastUpdate) {
      history.lastUpdate = stored.lastUpdate;
      history.consumed.clear();
      for (const auto& [resource, quantity] : stored.consumedResources) {
        history.consumed[resource] = std::max(quantity.approximate(), 0.0);
      }
    }
  }
  state.historyUnstarted |= !started && state.ordersByUsage(state.locals[id].queue);
  rescore(state, id);
}

void sampleHistory(State& state, Time now) {
  const bool due = state.nextSample && now >= *state.nextSample;
  if (!std::exchange(state.historyUnstarted, false) && !due) return;
  // The stored time has whole seconds, so a shorter interval could not be told from none.
  const Duration interval = std::chrono::ceil<std::chrono::seconds>(
      std::max(state.options.history->usageSamplingInterval, Duration(1)));
  state.nextSample.reset();
  for (const auto& [key, id] : state.localIds) {
    if (!state.ordersByUsage(state.locals[id].queue)) continue;
    const std::optional<Time>& last = state.locals[id].history.lastUpdate;
    if (!last || now >= *last + interval) sampleLocal(state, id, wholeSeconds(now));
    state.nextSample = std::min(state.nextSample.value_or(Time::max()), *last + interval);
  }
}

void settlePenalty(State& state, LocalId id, const Usage& usage) {
  for (const Charge& charge : usage) {
    consume(state, id, charge.pair, charge.amount, penaltyFactor(state));
  }
  rescore(state, id);
}

void rescore(State& state, LocalId id) {
  const auto& weights = state.options.history->resourceWeights;
  const auto weightOf = [&](const std::string& resource) {
    const auto listed = weights.find(resource);
    return listed == weights.end() ? 1 : listed->second;
  };
  Local& local = state.locals[id];
  double sum = 0;
  for (const auto& [resource, consumed] : local.history.consumed)
    sum += weightOf(resource) * consumed;
  for (const auto& [pair, amount] : local.history.penalized) {
    const std::string& resource = state.ledger.pair(pair).resource;
    sum += weightOf(resource) * penaltyFactor(state) * unitsOf(resource, amount);
  }
  const double weight = local.spec ? local.spec->fairSharing.weight.approximate() : 1;
  local.history.score = weight > 0 ? sum / weight : std::numeric_limits<double>::infinity();
}

api::AdmissionFairSharingStatus historyStatus(const History& history) {
  constexpr double kLargestInMillis = 9e15;
  constexpr double kLargestWhole = 9e18;
  api::AdmissionFairSharingStatus status{.lastUpdate = *history.lastUpdate};
  for (const auto& [resource, consumed] : history.consumed) {
    status.consumedResources[resource] =
        consumed < kLargestInMillis
            ? Quantity::milli(std::llround(consumed * 1000))
            : Quantity::whole(std::llround(std::min(consumed, kLargestWhole)));
  }
  return status;
}

}  // namespace muster::engine
