#include "engine/prospect.h"

#include <algorithm>

namespace muster::engine {
namespace {

// Whichever flavor serves a lane, the queue stands no better than with the best of them.
Standing bestStanding(const State& state, NodeId id, const Lanes& least) {
  std::array<std::optional<Standing>, kLanes> byLane;
  for (const LaneCell& each : state.queues[id].laneCells) {
    if (least[each.lane] == 0) continue;
    const Standing with =
        state.ledger.standingWith(id, {{each.pair, each.cell, atLeast(least[each.lane])}}, id);
    const Standing before = byLane[each.lane].value_or(with);
    byLane[each.lane] = {before.borrows && with.borrows, std::min(before.share, with.share)};
  }
  Standing best;
  for (const std::optional<Standing>& lane : byLane) {
    if (lane) best = {best.borrows || lane->borrows, std::max(best.share, lane->share)};
  }
  return best;
}

}  // namespace

void renewProspect(State& state, NodeId id) {
  const Queue& queue = state.queues[id];
  Prospect& prospect = state.prospects[id] = {.known = true, .waits = !queue.lines.empty()};
  if (!prospect.waits) return;
  prospect.cohort = state.ledger.node(id).parent;
  if (prospect.cohort != kNone) prospect.layout = queue.layout;
  prospect.least.fill(std::numeric_limits<Lane>::max());
  for (const auto& [local, line] : queue.lines) {
    prospect.least = narrower(prospect.least, line.least());
  }
  if (state.options.fairSharing() && !queue.strict) {
    prospect.best = bestStanding(state, id, prospect.least);
  }
}

}  // namespace muster::engine
