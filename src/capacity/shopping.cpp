#include "capacity/shopping.h"

#include <algorithm>
#include <span>
#include <tuple>

namespace muster::capacity {
namespace {

int machinesToSeat(std::int64_t pods, const Offer& offer) {
  return static_cast<int>((pods + offer.room - 1) / offer.room);
}

// Branch and bound over how many machines each offer gives. Its first try takes the roomiest
// machines, which is the fewest unless a limit on cores, memory or GPUs is in the way.
class FewestMachines {
 public:
  // The offers are sorted by room.
  FewestMachines(std::span<const Offer> offers, Footprint headroom)
      : offers_(offers), headroom_(std::move(headroom)), counts_(offers.size()) {}

  // Empty if they do not suffice.
  std::vector<Offer> solve(int pods) {
    search(0, pods, {});
    std::vector<Offer> machines;
    for (std::size_t i = 0; i < bestCounts_.size(); ++i) {
      machines.insert(machines.end(), static_cast<std::size_t>(bestCounts_[i]), offers_[i]);
    }
    return machines;
  }

 private:
  // Machines, then their cost.
  using Price = std::pair<int, fit::Amount>;

  static constexpr int kMaxSteps = 20'000;

  void search(std::size_t index, std::int64_t pods, Price price) {
    if (pods <= 0) {
      if (!best_ || price < *best_) std::tie(best_, bestCounts_) = std::pair(price, counts_);
      return;
    }
    if (++steps_ > kMaxSteps || !mayImprove(offers_.subspan(index), pods, price)) return;
    const Offer& offer = offers_[index];
    const Footprint& footprint = offer.model->footprint;
    const int most = std::min(offer.available, machinesToSeat(pods, offer));
    for (int count = timesWithin(headroom_, footprint, most); count >= 0; --count) {
      counts_[index] = count;
      addTimes(headroom_, footprint, -count);
      search(index + 1, pods - (std::int64_t{count} * offer.room),
             {price.first + count, price.second + (count * offer.model->cost)});
      addTimes(headroom_, footprint, count);
    }
  }

  bool mayImprove(std::span<const Offer> rest, std::int64_t pods, Price price) const {
    std::int64_t left = pods;
    int machines = 0;
    for (const Offer& offer : rest) {
      const int count = left > 0 ? std::min(offer.available, machinesToSeat(left, offer)) : 0;
      left -= std::int64_t{count} * offer.room;
      machines += count;
    }
    if (left > 0 || machines > headroom_.front() || !mayKeepLimits(rest, pods)) return false;
    const auto cost = [](const Offer& offer) { return offer.model->cost; };
    const fit::Amount cheapest = cost(*std::ranges::min_element(rest, {}, cost));
    return !best_ || Price{price.first + machines, price.second + (machines * cheapest)} < *best_;
  }

  // Each limit must hold at least for the offer that is most sparing with it.
  bool mayKeepLimits(std::span<const Offer> rest, std::int64_t pods) const {
    for (std::size_t limit = 0; limit < headroom_.size(); ++limit) {
      const auto within = [&](const Offer& offer) {
        const fit::Amount each = offer.model->footprint[limit];
        return each == 0 || each * pods / offer.room <= headroom_[limit];
      };
      if (std::ranges::none_of(rest, within)) return false;
    }
    return true;
  }

  std::span<const Offer> offers_;
  Footprint headroom_;
  std::vector<int> counts_;
  std::vector<int> bestCounts_;
  std::optional<Price> best_;
  int steps_ = 0;
};

}  // namespace

void sortOffers(std::vector<Offer>& offers) {
  std::ranges::sort(offers, {}, [](const Offer& offer) {
    return std::tuple(offer.tier, -offer.room, offer.model->cost, offer.group);
  });
}

std::vector<Offer> machinesFor(int pods, std::vector<Offer> offers, const Footprint& headroom) {
  sortOffers(offers);
  std::vector<Offer> machines;
  Footprint left = headroom;
  int unseated = pods;
  for (auto tier = offers.begin(); tier != offers.end();) {
    const auto end = std::ranges::upper_bound(offers, tier->tier, {}, &Offer::tier);
    const std::vector<Offer> rest = FewestMachines({tier, end}, left).solve(unseated);
    machines.insert(machines.end(), rest.begin(), rest.end());
    if (!rest.empty()) return machines;
    for (; tier != end; ++tier) {
      const int most = std::min(tier->available, machinesToSeat(unseated, *tier));
      const int count = timesWithin(left, tier->model->footprint, most);
      machines.insert(machines.end(), static_cast<std::size_t>(count), *tier);
      addTimes(left, tier->model->footprint, -count);
      if (count == machinesToSeat(unseated, *tier)) return machines;
      unseated -= count * tier->room;
    }
  }
  if (offers.empty() || offers.front().tier == offers.back().tier) return machines;
  // The preferred groups may have used up a limit that the others would have kept.
  for (Offer& offer : offers) offer.tier = 0;
  sortOffers(offers);
  std::vector<Offer> regardless = FewestMachines(offers, headroom).solve(pods);
  return regardless.empty() ? machines : regardless;
}

}  // namespace muster::capacity
