#include "engine/planner.h"

#include <algorithm>
#include <utility>

#include "engine/berths.h"

namespace muster::engine {
namespace {

class Planner {
 public:
  Planner(State& state, NodeId queue, WorkloadId id, const Need& need, Time now, Licence licence)
      : state_(state),
        ledger_(state.ledger),
        queue_(queue),
        spec_(state.queues[queue].spec()),
        id_(id),
        need_(need),
        now_(now),
        licence_(licence),
        heedsBookings_(licence.foresight != nullptr ||
                       (!licence.earmarked && hasBookings(state, queue))) {}

  // The most pods that fit or find victims. If none do, the plan for all of them.
  Plan planLargest() {
    Plan best = planWithout(0);
    if (best.acts()) return best;
    std::int32_t tooFew = 0;
    std::int32_t enough = need_.spare + 1;
    while (enough - tooFew > 1) {
      const std::int32_t dropped = tooFew + (enough - tooFew) / 2;
      Plan plan = planWithout(dropped);
      (plan.acts() ? enough : tooFew) = dropped;
      if (plan.acts()) best = std::move(plan);
    }
    return best;
  }

 private:
  Plan planWithout(std::int32_t dropped) {
    Plan plan = planInOrder(dropped);
    if (plan.acts() || need_.parts.size() < 2) return plan;
    // The first part may have taken the only flavor that a later one fits.
    for (std::size_t skipped = 1; skipped < need_.parts.front().eligible.size(); ++skipped) {
      if (Plan free = assignFree(dropped, skipped); free.acts()) return free;
    }
    return plan;
  }

  Plan planInOrder(std::int32_t dropped) {
    Plan plan = assign(dropped, 0);
    if (need_.parts.size() == 1 || plan.outlook == Outlook::NoFit || plan.outlook == Outlook::Fit) {
      return plan;
    }
    // Each part was rated alone, but one set of victims must serve them all.
    const bool expectedVictims = plan.acts();
    Rating whole = need_.placed ? rateOn({state_.site, gangsOf(need_, plan.assignment).now},
                                         plan.assignment.usage)
                                : rate(plan.assignment.usage);
    plan.outlook = std::max(whole.outlook, Outlook::NoVictims);
    plan.victims = std::move(whole.victims);
    if (plan.acts() || !expectedVictims) return plan;
    // The scan may have stopped short of flavors that need no victims.
    Plan free = assignFree(dropped, 0);
    return free.acts() ? free : plan;
  }

  Plan assignFree(std::int32_t dropped, std::size_t skipped) {
    onlyFree_ = true;
    Plan plan = assign(dropped, skipped);
    onlyFree_ = false;
    return plan;
  }

  // The first part passes over `skipped` of its flavors.
  Plan assign(std::int32_t dropped, std::size_t skipped) {
    Plan plan;
    plan.outlook = Outlook::Fit;
    plan.assignment.dropped = dropped;
    for (const Need::Part& part : need_.parts) {
      Rating best;
      std::uint16_t chosen = 0;
      for (std::size_t i = std::exchange(skipped, 0); i < part.eligible.size(); ++i) {
        const std::uint16_t flavor = part.eligible[i];
        const Usage wanted = plan.assignment.wanted(need_, flavor);
        Rating rating = need_.placed
                            ? rateOn(placerWith(state_, need_, plan.assignment, flavor), wanted)
                            : rate(wanted);
        const bool stop = endsScan(rating);
        if (stop || isBetter(rating, best)) {
          best = std::move(rating);
          chosen = flavor;
        }
        if (stop) break;
      }
      plan.outlook = std::min(plan.outlook, best.outlook);
      if (plan.outlook == Outlook::NoFit) break;
      plan.borrowLevel = std::max(plan.borrowLevel, best.borrowLevel);
      plan.victims = std::move(best.victims);
      plan.assignment.choose(need_, chosen);
    }
    return plan;
  }

  bool endsScan(const Rating& rating) const {
    if (!state_.options.fungibility) return rating.outlook == Outlook::Fit;
    const api::FlavorFungibility& rule = spec_.flavorFungibility;
    constexpr auto kStop = api::FungibilityPolicy::MayStopSearch;
    return rating.acts() && (rating.outlook == Outlook::Fit || rule.whenCanPreempt == kStop) &&
           (rating.borrowLevel == 0 || rule.whenCanBorrow == kStop);
  }

  bool isBetter(const Rating& a, const Rating& b) const {
    if (!state_.options.fungibility) return a.outlook > b.outlook;
    const bool levelFirst =
        a.acts() && b.acts() &&
        spec_.flavorFungibility.preference == api::FungibilityPreference::PreemptionOverBorrowing;
    if (a.borrowLevel == b.borrowLevel || (a.outlook != b.outlook && !levelFirst)) {
      return a.outlook > b.outlook;
    }
    return a.borrowLevel < b.borrowLevel;
  }

  Rating rateOn(Placer nodes, const Usage& usage) {
    nodes_ = &nodes;
    Rating rating = rate(usage);
    nodes_ = nullptr;
    return rating;
  }

  bool fitsNodes(NodeView view) const { return nodes_ == nullptr || nodes_->fits(view); }

  Rating rate(const Usage& usage) {
    if (!heedsBookings_) return rateNow(usage);
    Overtaking overtaking(state_, queue_, id_, usage, nodes_ != nullptr, licence_.foresight);
    Rating rating = licence_.foresight != nullptr ? rateLater(usage) : rateNow(usage);
    if (rating.acts() && overtaking.delayed(rating.borrowLevel, rating.victims) != nullptr)
      return {};
    return rating;
  }

  Rating rateLater(const Usage& usage) const {
    if (!ledger_.fits(queue_, usage, Promised) || !fitsNodes(NodeView::Soon)) return {};
    return rated(Outlook::Fit, usage);
  }

  Rating rateNow(const Usage& usage) {
    const bool unpromised = ledger_.fits(queue_, usage, Kept);
    if (unpromised && ledger_.fits(queue_, usage, Held) && fitsNodes(NodeView::Now)) {
      return rated(Outlook::Fit, usage);
    }
    if (onlyFree_) return {};
    if (unpromised && fitsNodes(NodeView::Soon))
      return mayAwaitLeavers(usage) ? rated(Outlook::OtherVictims, usage) : unserved(usage);
    // It fits but for what a StrictFIFO head withholds.
    if (!unpromised && ledger_.fits(queue_, usage, Promised)) return {};
    if (!mayPreemptFor(usage, Promised) || !fitsNodes(NodeView::Idle)) return {};
    if (!licence_.evict || !preempts(state_.queues[queue_]))
      return rated(Outlook::NoVictims, usage);
    return rateWithVictims(usage);
  }

  Rating rated(Outlook outlook, const Usage& usage) const {
    return {outlook, ledger_.borrowLevel(queue_, usage, Promised)};
  }

  Rating unserved(const Usage& usage) const {
    return mayPreemptFor(usage, Held) ? rated(Outlook::NoVictims, usage) : Rating{};
  }

  Rating rateWithVictims(const Usage& usage) {
    Search search(state_, queue_, id_, usage, Promised, now_, nodes_);
    while (
        !(state_.options.fairSharing() ? findFairVictims(search) : findClassicalVictims(search))) {
      if (!search.confineToNextDomain()) return rated(Outlook::NoVictims, usage);
    }
    if (!leavesWithheld(search.victims(), usage)) return {};
    const bool own = std::ranges::any_of(search.victims(), [&](const Victim& victim) {
      return holdingOf(victim.workload).queue == queue_;
    });
    Rating rating = rated(own ? Outlook::OwnVictims : Outlook::OtherVictims, usage);
    rating.victims = search.victims();
    return rating;
  }

  const Holding& holdingOf(WorkloadId id) const {
    return state_.holdings[state_.workloads[id].holding];
  }

  bool leavesWithheld(const std::vector<Victim>& victims, const Usage& usage) {
    const auto chargeVictims = [&](int sign) {
      for (const Victim& victim : victims) {
        const Holding& holding = holdingOf(victim.workload);
        ledger_.charge(holding.queue, holding.usage, Kept, sign);
      }
    };
    chargeVictims(-1);
    const bool fits = ledger_.fits(queue_, usage, Kept);
    chargeVictims(+1);
    return fits;
  }

  bool reclaims() const {
    return spec_.preemption.reclaimWithinCohort != api::PreemptionPolicy::Never;
  }

  bool mayPreemptFor(const Usage& usage, View view) const {
    const Ledger::Node& node = ledger_.node(queue_);
    const bool whileBorrowing =
        spec_.preemption.borrowWithinCohort.policy != api::PreemptionPolicy::Never ||
        (state_.options.fairSharing() && reclaims());
    return std::ranges::all_of(usage, [&](const Charge& charge) {
      const Ledger::Cell& cell = node.cells[charge.cell];
      if (charge.amount > cell.capacity) return false;
      if (whileBorrowing || charge.amount <= cell.limits.nominal) return true;
      if (charge.amount <= ledger_.available(queue_, charge.cell, view)) return true;
      const NodeId lender = ledger_.coveredAt(queue_, charge, view);
      return lender != kNone && lender != node.root;
    });
  }

  // Room that is being vacated is kept only for a Workload that could have taken it by force.
  // Any other competes for it once it is free.
  bool mayAwaitLeavers(const Usage& usage) {
    if (licence_.earmarked) return true;
    if (!preempts(state_.queues[queue_])) return false;
    Search search(state_, queue_, id_, usage, Held, now_, nodes_);
    const bool inCohort = ledger_.node(queue_).parent != kNone;
    if (reclaims() && inCohort && ledger_.borrowLevel(queue_, search.contested(), Held) == 0)
      return true;
    return search.peek(queue_) != nullptr ||
           std::ranges::any_of(state_.queues[queue_].leavers, [&](WorkloadId leaver) {
             return outranks(spec_.preemption.withinClusterQueue, search.preemptor(),
                             state_.workloads[leaver].place) &&
                    search.usesContested(leaver);
           });
  }

  State& state_;
  Ledger& ledger_;
  NodeId queue_;
  const api::ClusterQueueSpec& spec_;
  WorkloadId id_;
  const Need& need_;
  Time now_;
  Licence licence_;
  bool heedsBookings_;
  bool onlyFree_ = false;
  // Set while a usage is rated that also needs room on nodes.
  Placer* nodes_ = nullptr;
};

}  // namespace

bool preempts(const Queue& queue) {
  const api::Preemption& policy = queue.preemption;
  return policy.withinClusterQueue != api::PreemptionPolicy::Never ||
         policy.reclaimWithinCohort != api::PreemptionPolicy::Never;
}

Plan planFor(State& state, NodeId queue, WorkloadId id, const Need& need, Time now,
             Licence licence) {
  if (!need.problem.empty()) return {};
  return Planner(state, queue, id, need, now, licence).planLargest();
}

}  // namespace muster::engine
