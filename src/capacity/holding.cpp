#include "capacity/holding.h"

#include <algorithm>

#include "capacity/gang.h"
#include "fit/neighbours.h"

namespace muster::capacity {
namespace {

// Puts one booking back on the board.
class Holding {
 public:
  Holding(Layout& layout, Booking booking)
      : layout_(layout),
        snapshot_(layout.state.snapshot),
        booking_(std::move(booking)),
        gang_(gangOf(layout, booking_)),
        seats_(gang_.parts.size()) {
    for (const Part& part : gang_.parts) left_.push_back(part.unbound);
    for (Place& place : booking_.places) place.pods.resize(gang_.parts.size());
  }

  void keepNodes() {
    const bool consumed = std::ranges::all_of(left_, [](int pods) { return pods == 0; });
    for (const Place& place : booking_.places) {
      const auto id = layout_.find(place.node);
      if (consumed || !id || !taken_.insert(*id).second) continue;
      for (std::size_t i = 0; i < gang_.parts.size(); ++i) {
        const Part& part = gang_.parts[i];
        const auto bound = part.bound.find(*id);
        const int here = bound == part.bound.end() ? 0 : bound->second;
        const int pods = std::min(
            {std::max(place.pods[i], 0) - here, left_[i], part.filter.room(snapshot_[*id])});
        // A reservation for no pod still keeps the node while the rest of the gang arrives.
        if (pods > 0 || here > 0) seat(i, *id, std::max(pods, 0));
      }
    }
  }

  void keepSlack() {
    for (const HostId id : taken_) addSlack(id);
  }

  // Machines of one group are alike, so each goes to the oldest booking that still awaits one.
  void claimMachines() {
    const Place* previous = nullptr;
    std::size_t next = 0;
    for (Place& place : booking_.places) {
      const GroupId group = place.node.empty() ? layout_.findGroup(place.group) : kNoGroup;
      if (group == kNoGroup) continue;
      for (std::size_t i = 0; i < left_.size(); ++i) {
        place.pods[i] = std::clamp(place.pods[i], 0, left_[i]);
      }
      if (std::ranges::all_of(place.pods, [](int pods) { return pods == 0; })) continue;
      if (previous == nullptr || *previous != place) next = 0;
      previous = &place;
      const std::vector<HostId>& hosts = layout_.models[group].hosts;
      while (next < hosts.size() && !suits(hosts[next], place)) ++next;
      if (next < hosts.size()) claim(hosts[next], place);
    }
  }

  Standing standing() && {
    Standing standing = standingOf(layout_, std::move(booking_), gang_, seats_);
    if (standing.consumed()) return standing;
    const std::vector<int> unseated = unseatedByNeighbours(snapshot_, gang_, seats_);
    for (std::size_t i = 0; i < unseated.size(); ++i) {
      const bool known = gang_.parts[i].filter.unknown().empty();
      standing.podsWithoutRoom += known ? unseated[i] : podsIn(seats_[i]);
    }
    return standing;
  }

 private:
  void seat(std::size_t part, HostId id, int pods) {
    reserve(snapshot_.edit(id), gang_.parts[part], gang_.holder, pods);
    left_[part] -= pods;
    if (pods > 0) seats_[part][id] = pods;
  }

  void addSlack(HostId id) {
    for (std::size_t i = 0; i < seats_.size(); ++i) {
      const Part& part = gang_.parts[i];
      const auto planned = seats_[i].find(id);
      if (planned != seats_[i].end()) {
        reserveSlack(snapshot_.edit(id), part, gang_.holder, planned->second);
      } else if (part.bound.contains(id)) {
        reserveSlack(snapshot_.edit(id), part, gang_.holder, 0);
      }
    }
  }

  void claim(HostId id, const Place& place) {
    taken_.insert(id);
    for (std::size_t i = 0; i < place.pods.size(); ++i) {
      if (place.pods[i] > 0) seat(i, id, place.pods[i]);
    }
    addSlack(id);
  }

  bool suits(HostId id, const Place& place) {
    if (taken_.contains(id)) return false;
    const bool shared = snapshot_[id].hasReservations();
    std::optional<fit::Host> trial;
    for (std::size_t i = 0; i < place.pods.size(); ++i) {
      const Part& part = gang_.parts[i];
      const fit::Host& host = trial ? *trial : snapshot_[id];
      if (place.pods[i] == 0) continue;
      if (part.filter.room(host) < place.pods[i] || (shared && !part.staysClearOn(host)) ||
          neighboursOf(i).isRepelledFrom(id)) {
        return false;
      }
      if (!trial) trial = host;
      reserve(*trial, part, gang_.holder, place.pods[i]);
      if (shared) reserveSlack(*trial, part, gang_.holder, place.pods[i]);
    }
    return true;
  }

  fit::Neighbours& neighboursOf(std::size_t part) {
    return neighbours_.try_emplace(part, snapshot_, gang_.parts[part].filter.pod()).first->second;
  }

  Layout& layout_;
  fit::Snapshot& snapshot_;
  Booking booking_;
  Gang gang_;
  Seats seats_;
  // By part, the unbound pods without a seat.
  std::vector<int> left_;
  std::set<HostId> taken_;
  std::map<std::size_t, fit::Neighbours> neighbours_;
};

}  // namespace

std::vector<Standing> holdBookings(Layout& layout, std::vector<Booking> bookings) {
  std::vector<Holding> holdings;
  holdings.reserve(bookings.size());
  for (Booking& booking : bookings) holdings.emplace_back(layout, std::move(booking));
  // Each step is done for all before the next, so that no booking loses what it has to what
  // another would like.
  for (Holding& holding : holdings) holding.keepNodes();
  for (Holding& holding : holdings) holding.keepSlack();
  for (Holding& holding : holdings) holding.claimMachines();
  std::vector<Standing> standings;
  standings.reserve(holdings.size());
  for (Holding& holding : holdings) standings.push_back(std::move(holding).standing());
  return standings;
}

}  // namespace muster::capacity
