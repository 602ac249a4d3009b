#include "capacity/part_seating.h"

#include <algorithm>
#include <tuple>

#include "capacity/expanders.h"
#include "capacity/node_template.h"
#include "capacity/shopping.h"
#include "fit/seating.h"

namespace muster::capacity {
namespace {

bool wantsGpus(const Part& part, const fit::Catalog& catalog) {
  return std::ranges::any_of(part.filter.demand().items, [&](const fit::Demand::Item& item) {
    return isGpu(catalog.resourceName(item.resource));
  });
}

// One go at a part, from an empty start.
class Round {
 public:
  Round(const Layout& layout, State& state, const Part& part, const SeatingTerms& terms)
      : layout_(layout),
        state_(state),
        part_(part),
        terms_(terms),
        seating_(state.snapshot, part.filter.pod()),
        left_(part.unbound) {}

  std::vector<fit::Seat> play() {
    for (const HostId id : terms_.candidates) offer(id);
    for (HostId id = terms_.firstBought; id < state_.snapshot.size(); ++id) offer(id);
    left_ -= seating_.seat(left_);
    while (left_ > 0 && terms_.mayBuy && buyMore()) continue;
    return seating_.seats();
  }

 private:
  void offer(HostId id) {
    const fit::Host& host = state_.snapshot[id];
    const int room = part_.filter.room(host);
    if (room > 0 && terms_.admits(host, id)) seating_.offer(id, room);
  }

  bool buyMore() {
    std::vector<Offer> offers = offersNow();
    // Under a spread each machine changes where the next one is needed.
    if (!part_.constraints().spread.empty()) {
      sortOffers(offers);
      return std::ranges::any_of(offers, [&](const Offer& each) { return take(each, offers); });
    }
    std::erase_if(offers, [&](const Offer& each) { return !wouldBeUsed(each.group); });
    const int before = left_;
    for (const Offer& machine : machinesFor(left_, offers, state_.headroom)) {
      if (left_ == 0 || !take(machine, offers)) break;
    }
    return left_ < before;
  }

  std::vector<Offer> offersNow() const {
    std::vector<Offer> offers;
    for (GroupId group = 0; group < layout_.models.size(); ++group) {
      const Model& model = layout_.models[group];
      if (!model.blank || layout_.inventory.groups[group].backedOff) continue;
      const Offer offer{group, &model, std::min(part_.filter.room(*model.blank), left_),
                        layout_.affordable(state_, group),
                        (2 * model.tier) + (isPreferred(model) ? 0 : 1)};
      if (offer.room > 0 && offer.available > 0 &&
          terms_.admits(*model.blank, terms_.firstBought)) {
        offers.push_back(offer);
      }
    }
    return offers;
  }

  bool isPreferred(const Model& model) const {
    return terms_.preferred != kNoGroup &&
           model.blank->node().allocatable ==
               layout_.models[terms_.preferred].blank->node().allocatable;
  }

  // Buys a machine, unless the pods of other nodes would keep the part off it.
  std::optional<HostId> buyIfUsable(GroupId group) {
    if (layout_.affordable(state_, group) == 0) return std::nullopt;
    const HostId id = layout_.buy(state_, group);
    seating_.neighbours().include(id);
    if (seating_.neighbours().allowance(id) > 0) return id;
    giveBack(id);
    return std::nullopt;
  }

  void giveBack(HostId id) {
    seating_.neighbours().exclude(id);
    layout_.cancel(state_, id);
  }

  bool wouldBeUsed(GroupId group) {
    const auto id = buyIfUsable(group);
    if (id) giveBack(*id);
    return id.has_value();
  }

  GroupId smallestLike(const Offer& wanted, const std::vector<Offer>& offers) const {
    const auto rank = [&](GroupId group) {
      return std::pair(layout_.affordable(state_, group) == 0, state_.targetSizes[group]);
    };
    GroupId smallest = wanted.group;
    for (const Offer& other : offers) {
      if (other.room == wanted.room && other.tier == wanted.tier &&
          rank(other.group) < rank(smallest) && areSimilar(layout_, wanted.group, other.group)) {
        smallest = other.group;
      }
    }
    return smallest;
  }

  bool take(const Offer& wanted, const std::vector<Offer>& offers) {
    std::optional<HostId> id;
    if (layout_.inventory.policy.balanceSimilarGroups)
      id = buyIfUsable(smallestLike(wanted, offers));
    if (!id) id = buyIfUsable(wanted.group);
    if (!id) return false;
    seating_.offer(*id, part_.filter.room(state_.snapshot[*id]));
    left_ -= seating_.seat(left_);
    return true;
  }

  const Layout& layout_;
  State& state_;
  const Part& part_;
  const SeatingTerms& terms_;
  fit::Seating seating_;
  int left_;
};

}  // namespace

std::vector<HostId> candidatesFor(const Layout& layout, const Part& part, const State& state,
                                  fit::Holder own) {
  const bool usesGpus = wantsGpus(part, state.snapshot.catalog());
  std::vector<std::tuple<bool, Stage, bool, int, HostId>> ranked;
  for (HostId id = 0; id < state.snapshot.size(); ++id) {
    const fit::Host& host = state.snapshot[id];
    const int room = part.filter.room(host);
    if (room == 0) continue;
    const bool held = id < layout.state.snapshot.size() && layout.state.snapshot[id].isHeldBy(own);
    ranked.emplace_back(!held, layout.stageOf(id), !usesGpus && gpusIn(host.node().allocatable) > 0,
                        room, id);
  }
  std::ranges::sort(ranked);
  std::vector<HostId> candidates;
  candidates.reserve(ranked.size());
  for (const auto& entry : ranked) candidates.push_back(std::get<HostId>(entry));
  return candidates;
}

PodsByHost seatPart(const Layout& layout, State& state, const Part& part,
                    const SeatingTerms& terms) {
  if (part.unbound == 0) return {};
  std::vector<fit::Seat> seats;
  // kube-scheduler will see every new node from the start, and an empty one can tighten a spread.
  for (bool settled = false; !settled;) {
    const std::size_t hosts = state.snapshot.size();
    seats = Round(layout, state, part, terms).play();
    settled = part.constraints().spread.empty() || state.snapshot.size() == hosts;
  }
  PodsByHost pods;
  for (const fit::Seat& seat : seats) pods.emplace(seat.host, seat.pods);
  return pods;
}

void cancelUnused(const Layout& layout, State& state, HostId firstBought) {
  for (HostId id = state.snapshot.size(); id-- > firstBought;) {
    const fit::Host& host = state.snapshot[id];
    if (host.present && !host.hasReservations()) layout.cancel(state, id);
  }
}

Purchase purchaseBetween(const Layout& layout, const State& before, const State& after) {
  Purchase purchase;
  for (GroupId group = 0; group < layout.models.size(); ++group) {
    const int added = after.targetSizes[group] - before.targetSizes[group];
    if (added > 0) purchase[layout.inventory.groups[group].name] = added;
  }
  return purchase;
}

}  // namespace muster::capacity
