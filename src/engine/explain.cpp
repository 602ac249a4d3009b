#include "engine/explain.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/backfill.h"
#include "engine/berths.h"
#include "engine/nominee.h"

namespace muster::engine {
namespace {

// A condition's message has a limit, and its reader has a lower one.
constexpr std::size_t kMostFlavorsNamed = 8;

const Charge* firstUnfit(const Ledger& ledger, NodeId queue, const Usage& usage) {
  const auto& cells = ledger.node(queue).cells;
  auto unfit = std::ranges::find_if(
      usage, [&](const Charge& charge) { return charge.amount > cells[charge.cell].capacity; });
  if (unfit != usage.end()) return &*unfit;
  unfit = std::ranges::find_if(usage, [&](const Charge& charge) {
    return charge.amount > std::min(ledger.available(queue, charge.cell, Held),
                                    ledger.available(queue, charge.cell, Promised));
  });
  return unfit == usage.end() ? nullptr : &*unfit;
}

std::string describeShortage(const Ledger& ledger, NodeId queue, const Charge& charge,
                             const std::string& requester) {
  const Ledger::Node& node = ledger.node(queue);
  const Ledger::Cell& cell = node.cells[charge.cell];
  const auto& [flavor, resource] = ledger.pair(charge.pair);
  std::string text = fmt::format(
      "insufficient {}quota for {} in flavor {}: {} {}, and ClusterQueue {} has a quota of {}",
      charge.amount > cell.capacity ? "" : "unused ", resource, flavor, requester,
      quantityOf(resource, charge.amount).text(), node.name,
      quantityOf(resource, cell.quota).text());
  if (cell.capacity == cell.quota) return text;
  return fmt::format("{} and can reach {} in cohort {}", text,
                     quantityOf(resource, cell.capacity).text(), ledger.node(node.parent).name);
}

std::string requesterOf(const Need& need, const Assignment& soFar, const Charge& charge) {
  const Need::Part& part = need.parts[soFar.flavors.size()];
  const bool shared = std::ranges::count(soFar.usage, charge.pair, &Charge::pair) > 0;
  const bool reduced = need.spare > 0 && part.podSet == need.reducible;
  return fmt::format("pod set {}{} requests{}", need.demand->podSets[part.podSet].name,
                     shared ? ", with those before it," : "", reduced ? " at least" : "");
}

// Why each flavor fails the next part.
std::string describePart(State& state, NodeId queue, const Need& need, const Assignment& soFar) {
  const Ledger& ledger = state.ledger;
  const Need::Part& part = need.parts[soFar.flavors.size()];
  std::vector<std::string> shortages;
  std::vector<std::string> mismatches;
  for (std::size_t i = 0; i < part.group->flavors.size(); ++i) {
    const Group::Flavor& flavor = part.group->flavors[i];
    std::string text =
        mismatch(need.demand->podSets[part.podSet], flavor, *part.group, *need.groups);
    if (!text.empty()) {
      mismatches.push_back(std::move(text));
      continue;
    }
    const auto index = static_cast<std::uint16_t>(i);
    const Usage wanted = soFar.wanted(need, index);
    const Charge* unfit = firstUnfit(ledger, queue, wanted);
    shortages.push_back(
        unfit != nullptr ? describeShortage(ledger, queue, *unfit, requesterOf(need, soFar, *unfit))
                         : fmt::format("no room in flavor {}: {}", flavor.object->metadata.key.name,
                                       placerWith(state, need, soFar, index).shortage()));
  }
  shortages.insert(shortages.end(), mismatches.begin(), mismatches.end());
  if (const std::size_t all = shortages.size(); all > kMostFlavorsNamed) {
    shortages.resize(kMostFlavorsNamed);
    shortages.push_back(fmt::format("and {} more flavors", all - kMostFlavorsNamed));
  }
  return fmt::to_string(fmt::join(shortages, "; "));
}

// Empty if there is room for its smallest size.
std::string shortageOf(State& state, NodeId queue, const Need& need) {
  if (!need.problem.empty()) return need.problem;
  Assignment soFar{.dropped = need.spare};
  for (const Need::Part& part : need.parts) {
    const auto flavor = std::ranges::find_if(part.eligible, [&](std::uint16_t each) {
      return firstUnfit(state.ledger, queue, soFar.wanted(need, each)) == nullptr &&
             (!need.placed || placerWith(state, need, soFar, each).fits(NodeView::Now));
    });
    if (flavor == part.eligible.end()) return describePart(state, queue, need, soFar);
    soFar.choose(need, *flavor);
  }
  return {};
}

std::shared_ptr<const WaitingReason> reasonOf(const char* reason, std::string message) {
  return std::make_shared<const WaitingReason>(WaitingReason{reason, std::move(message)});
}

const std::shared_ptr<const WaitingReason>& bucketShortage(State& state, Bucket& bucket) {
  if (std::exchange(bucket.explainedIn, state.pass) == state.pass) return bucket.shortage;
  std::string message = shortageOf(state, bucket.key.queue, *bucket.need);
  if (message.empty()) return bucket.shortage = nullptr;
  if (state.queues[bucket.key.queue].strict)
    message += "; the queue is StrictFIFO, so it admits in order";
  if (state.queues[bucket.key.queue].backfills())
    message += "; the queue has backfill, so free room may be reserved";
  if (!bucket.shortage || bucket.shortage->message != message) {
    bucket.shortage = reasonOf("Pending", std::move(message));
  }
  return bucket.shortage;
}

// Null if its room is free.
std::shared_ptr<const WaitingReason> claimShortage(const State& state, const Claim& claim) {
  const Usage& usage = claim.assignment.usage;
  auto unfit = std::ranges::find_if(usage, [&](const Charge& charge) {
    return charge.amount > state.ledger.available(claim.queue, charge.cell, Held);
  });
  if (unfit == usage.end() && (state.blocked() || usage.empty())) return nullptr;
  if (unfit == usage.end() && claim.berths) {
    return reasonOf("Pending", "nodes are kept for it while preempted or stopping pods leave them");
  }
  if (unfit == usage.end()) unfit = usage.begin();
  return reasonOf(
      "Pending", describeShortage(state.ledger, claim.queue, *unfit, "the Workload requests") +
                     "; the quota is kept for it while preempted or stopping Workloads release it");
}

std::string describeHold(const State& state, const Booked& booked, const Bucket& bucket) {
  const Queue& queue = state.queues[bucket.key.queue];
  std::string why = "it has no maximum execution time, so it could delay that one";
  if (bucket.key.limit != kEndless) {
    why = fmt::format("it may run for {}, so it could delay that one",
                      formatDuration(std::chrono::seconds(bucket.key.limit)));
  } else if (!queue.spec().admissionChecksStrategy.admissionChecks.empty()) {
    why = "its admission checks may take any time, so it could delay that one";
  }
  return fmt::format(
      "the room that it needs is reserved for an earlier Workload of ClusterQueue {}; {}",
      state.ledger.node(booked.queue).name, why);
}

std::string describeOwnBooking(const Booked& booked, Time now) {
  if (booked.start == kNever) {
    return "it is first in line, but its start has no time, because it waits for a Workload that "
           "has no maximum execution time";
  }
  if (booked.start <= now) return "it is first in line, and starts once stopping pods are gone";
  return "it is first in line, with a start reserved for " + formatTime(booked.start);
}

// For a Workload that there is room for.
std::pair<Cause, std::shared_ptr<const WaitingReason>> obstacleTo(State& state, WorkloadId id) {
  if (const Booked* booked = bookingInTheWay(state, id)) {
    const Bucket& bucket = state.buckets[state.workloads[id].bucket];
    return {Cause::Booked, reasonOf("Pending", describeHold(state, *booked, bucket))};
  }
  if (state.blocked()) {
    static const auto kBlocked =
        reasonOf("Waiting",
                 "waiting for all admitted workloads to be in PodsReady condition, because "
                 "waitForPodsReady.blockAdmission is on");
    return {Cause::Blocked, kBlocked};
  }
  const NodeId queueId = state.locals[state.workloads[id].local].queue;
  const Queue& queue = state.queues[queueId];
  const std::string& name = state.ledger.node(queueId).name;
  if (queue.strict && (!queue.claimants.empty() || headOf(state, queueId).place.workload != id)) {
    return {
        Cause::Behind,
        reasonOf("Pending", fmt::format("waiting behind earlier Workloads, because ClusterQueue "
                                        "{} is StrictFIFO",
                                        name))};
  }
  return {
      Cause::Lasting,
      reasonOf("Pending", fmt::format("insufficient unused quota in ClusterQueue {}: what is free "
                                      "is needed by a Workload ahead of it in the cohort",
                                      name))};
}

}  // namespace

void tell(State& state, WorkloadId id, const std::shared_ptr<const WaitingReason>& why,
          Decisions& decisions) {
  Workload& workload = state.workloads[id];
  if (workload.why && *workload.why == *why) return;
  workload.why = why;
  decisions.waits.push_back({workload.identity.key, why});
}

void explain(State& state, WorkloadId id, Decisions& decisions) {
  Workload& workload = state.workloads[id];
  std::shared_ptr<const WaitingReason> why =
      workload.bucket != kNone ? bucketShortage(state, state.buckets[workload.bucket])
                               : claimShortage(state, state.claims.at(id));
  workload.cause = Cause::Lasting;
  if (!why) std::tie(workload.cause, why) = obstacleTo(state, id);
  if (workload.cause == Cause::Blocked) state.toldBlocked.insert(id);
  if (workload.cause == Cause::Booked) state.toldOfBookings.insert(id);
  if (const Booked* own = why->reason == "Pending" ? bookingOf(state, id) : nullptr) {
    why = reasonOf("Pending", why->message + "; " + describeOwnBooking(*own, state.now));
    state.toldOfBookings.insert(id);
  }
  if (workload.bucket != kNone && !workload.evicted.empty() && why->reason == "Pending") {
    why =
        reasonOf("Pending", why->message + "; it has preempted before, and takes no victim twice");
  }
  tell(state, id, why, decisions);
}

}  // namespace muster::engine
