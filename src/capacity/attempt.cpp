#include "capacity/attempt.h"

#include <algorithm>
#include <tuple>

#include "capacity/part_seating.h"
#include "capacity/strategies.h"

namespace muster::capacity {
namespace {

struct Strategy {
  Order order;
  GroupId preferred = kNoGroup;
  // From Confinements, or empty for anywhere.
  std::string domain;
  // Parts share a node only if their reaches fit side by side. Otherwise they fill it to the brim.
  bool apart = true;
};

// Less is better.
struct Score {
  std::int64_t unseated = 0;
  std::int64_t tiers = 0;
  int machines = 0;
  bool loose = false;
  fit::Amount cost = 0;

  auto operator<=>(const Score&) const = default;
};

class Search {
 public:
  Search(const Layout& layout, const State& base, const Gang& gang, bool mayBuy)
      : layout_(layout),
        base_(base),
        gang_(gang),
        mayBuy_(mayBuy),
        confinements_(layout, base, gang) {
    for (const Part& part : gang.parts) {
      candidates_.push_back(candidatesFor(layout, part, base, gang.holder));
    }
  }

  Attempt run() && {
    tryDomain({});
    for (const std::string& domain : confinements_.domains()) tryDomain(domain);
    return std::move(*best_);
  }

 private:
  void tryDomain(const std::string& domain) {
    std::vector<GroupId> preferences{kNoGroup};
    if (mayBuy_) std::ranges::copy(sharedSizes(layout_, gang_), std::back_inserter(preferences));
    for (const GroupId preferred : preferences) {
      for (Order& order : ordersFor(layout_, gang_, preferred, candidates_)) {
        if (best_ && score_ == Score{}) return;
        Strategy strategy{std::move(order), preferred, domain, false};
        if (consider(strategy)) continue;
        strategy.apart = true;
        consider(strategy);
      }
    }
  }

  // Returns whether keeping the parts apart has nothing to add.
  bool consider(const Strategy& strategy) {
    Attempt attempt = play(strategy);
    const Score score = scoreOf(attempt);
    const bool better = !best_ || score < score_;
    const bool close = !best_ || std::tie(score.unseated, score.tiers, score.machines) <=
                                     std::tie(score_.unseated, score_.tiers, score_.machines);
    if (better) {
      best_ = std::move(attempt);
      score_ = score;
    }
    return !score.loose || !close;
  }

  Attempt play(const Strategy& strategy) const {
    Attempt attempt{base_, Seats(gang_.parts.size())};
    fit::Snapshot& snapshot = attempt.state.snapshot;
    const auto guarded = [&](HostId id) {
      return strategy.apart || (id < base_.snapshot.size() && base_.snapshot[id].hasReservations());
    };
    for (const std::size_t i : strategy.order) {
      const Part& part = gang_.parts[i];
      const auto admits = [&](const fit::Host& host, HostId id) {
        return confinements_.admits(strategy.domain, i, host, id) &&
               (!guarded(id) || part.staysClearOn(host));
      };
      attempt.seats[i] =
          seatPart(layout_, attempt.state, part,
                   {candidates_[i], base_.snapshot.size(), mayBuy_, strategy.preferred, admits});
      for (const auto& [id, pods] : attempt.seats[i]) {
        reserve(snapshot.edit(id), part, gang_.holder, pods);
        if (guarded(id)) reserveSlack(snapshot.edit(id), part, gang_.holder, pods);
      }
      if (const int missing = part.unbound - podsIn(attempt.seats[i]); missing > 0) {
        attempt.shortfall = {i, missing};
        return attempt;
      }
    }
    for (std::size_t i = 0; i < gang_.parts.size(); ++i) {
      for (const auto& [id, pods] : attempt.seats[i]) {
        if (!guarded(id)) reserveSlack(snapshot.edit(id), gang_.parts[i], gang_.holder, pods);
      }
    }
    cancelUnused(layout_, attempt.state, base_.snapshot.size());
    attempt.firm = isFirm(attempt);
    checkSpread(attempt);
    return attempt;
  }

  bool isFirm(const Attempt& attempt) const {
    for (std::size_t i = 0; i < gang_.parts.size(); ++i) {
      for (const auto& entry : attempt.seats[i]) {
        const fit::Host& host = attempt.state.snapshot[entry.first];
        for (const fit::Demand::Item& item : gang_.parts[i].filter.demand().items) {
          if (host.reserved(item.resource) > host.free(item.resource)) return false;
        }
      }
    }
    return true;
  }

  // A spread sees the machines of later parts too and, once steered, sees only its own nodes.
  void checkSpread(Attempt& attempt) const {
    const auto spreads = [](const Part& part) { return !part.constraints().spread.empty(); };
    if (std::ranges::none_of(gang_.parts, spreads)) return;
    Gang gang = gang_;
    while (true) {
      const std::vector<int> unseated =
          unseatedByNeighbours(attempt.state.snapshot, gang, attempt.seats);
      const auto worst = std::ranges::max_element(unseated);
      if (*worst == 0) return;
      const auto i = static_cast<std::size_t>(worst - unseated.begin());
      if (!gang.parts[i].steered || !spreads(gang.parts[i])) {
        attempt.shortfall = {i, *worst};
        return;
      }
      gang.parts[i].steered = false;
      attempt.unsteered.push_back(i);
    }
  }

  Score scoreOf(const Attempt& attempt) const {
    Score score;
    if (attempt.shortfall) {
      for (std::size_t i = 0; i < gang_.parts.size(); ++i) {
        score.unseated += gang_.parts[i].unbound - podsIn(attempt.seats[i]);
      }
      score.unseated = std::max<std::int64_t>(score.unseated, attempt.shortfall->pods);
      return score;
    }
    score.loose = !attempt.firm;
    for (GroupId group = 0; group < layout_.models.size(); ++group) {
      const int machines = attempt.state.targetSizes[group] - base_.targetSizes[group];
      score.machines += machines;
      score.tiers += std::int64_t{machines} * layout_.models[group].tier;
      score.cost += machines * layout_.models[group].cost;
    }
    return score;
  }

  const Layout& layout_;
  const State& base_;
  const Gang& gang_;
  bool mayBuy_;
  Confinements confinements_;
  // By part.
  std::vector<std::vector<HostId>> candidates_;
  std::optional<Attempt> best_;
  Score score_;
};

}  // namespace

Attempt bestAttempt(const Layout& layout, const State& base, const Gang& gang, bool mayBuy) {
  return Search(layout, base, gang, mayBuy).run();
}

}  // namespace muster::capacity
