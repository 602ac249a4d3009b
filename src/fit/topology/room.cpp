#include "fit/topology/room.h"

#include <algorithm>

#include "fit/matching.h"

namespace muster::fit::topology {
namespace {

Seats cutTo(Seats seats, int count) {
  for (Seat& seat : seats) {
    seat.pods = std::min(seat.pods, count);
    count -= seat.pods;
  }
  std::erase_if(seats, [](const Seat& seat) { return seat.pods == 0; });
  return seats;
}

}  // namespace

Room::Room(Fleet& fleet, std::shared_ptr<const Tree> tree, Pod pod, Slicings slicings, View view)
    : tree_(std::move(tree)),
      pod_(std::move(pod)),
      slicings_(std::move(slicings)),
      view_(view),
      demand_(fleet.demandOf(pod_.footprint)),
      sliceAt_(tree_->hostDepth() + 1, 1),
      sums_(tree_->hostDepth() + 1) {
  for (const Slicing& each : slicings_) {
    sliceAt_[each.depth] = std::max(sliceAt_[each.depth], each.size);
  }
  recount(fleet);
}

bool Room::isFor(const Tree& tree, const Pod& pod, const Slicings& slicings, View view) const {
  return tree_.get() == &tree && view_ == view && slicings_ == slicings && pod_ == pod;
}

int Room::copiesOn(const Fleet& fleet, HostId host) const {
  const int copies = fleet.copiesOn(host, demand_, view_);
  return copies > 0 && pod_.mayStartOn(*fleet.node(host)) ? copies : 0;
}

void Room::recount(const Fleet& fleet) {
  const std::size_t hosts = tree_->hostDepth();
  for (std::size_t depth = 0; depth <= hosts; ++depth) sums_[depth].assign(tree_->width(depth), 0);
  for (std::uint32_t index = 0; index < tree_->width(hosts); ++index) {
    sums_[hosts][index] = copiesOn(fleet, tree_->host(index));
  }
  for (std::size_t depth = hosts; depth > 0; --depth) {
    for (std::uint32_t index = 0; index < sums_[depth].size(); ++index) {
      const int room = in({depth, index});
      if (room > 0) sums_[depth - 1][tree_->above({depth, index}, depth - 1).index] += room;
    }
  }
  version_ = fleet.version(view_);
}

void Room::catchUp(const Fleet& fleet) {
  if (version_ == fleet.version(view_)) return;
  census_.reset();
  const auto changed = fleet.changesSince(view_, version_);
  if (!changed) return recount(fleet);
  version_ += changed->size();
  for (const HostId host : *changed) {
    const std::optional<Spot> leaf = tree_->spotOf(host);
    if (!leaf) continue;
    Spot spot = *leaf;
    for (int change = copiesOn(fleet, host) - in(spot); change != 0;) {
      const int before = in(spot);
      sums_[spot.depth][spot.index] += change;
      if (spot.depth == 0) break;
      change = in(spot)-before;
      spot = tree_->above(spot, spot.depth - 1);
    }
  }
}

const Census& Room::census(const Fleet& fleet) {
  if (census_) return *census_;
  Census& census = census_.emplace();
  for (HostId host = 0; host < fleet.size(); ++host) {
    const api::Node* node = fleet.node(host);
    if (node == nullptr || !selectsNode(pod_.filter, *node)) continue;
    if (const std::string* level = missingLevel(*node, tree_->levels())) {
      ++census.unusable["no label " + *level];
    } else if (!pod_.mayStartOn(*node)) {
      ++census.unusable[pod_.obstacleOn(*node)];
    } else {
      ++census.usable;
    }
  }
  return census;
}

bool Room::takes(std::size_t depth, std::int64_t count) const {
  if (in({}) < count) return false;
  for (Spot spot{depth, 0}; spot.index < sums_[depth].size(); ++spot.index) {
    if (in(spot) >= count) return true;
  }
  return false;
}

std::optional<Spot> Room::tightest(std::size_t depth, std::int64_t count) const {
  std::optional<Spot> best;
  if (in({}) < count) return best;
  for (Spot spot{depth, 0}; spot.index < sums_[depth].size(); ++spot.index) {
    const int room = in(spot);
    if (room < count || (best && room >= in(*best))) continue;
    best = spot;
    if (room == count) break;
  }
  return best;
}

std::optional<Spot> Room::roomiest(std::size_t depth) const {
  std::optional<Spot> best;
  for (Spot spot{depth, 0}; spot.index < sums_[depth].size(); ++spot.index) {
    if (!best || in(spot) > in(*best)) best = spot;
  }
  return best;
}

std::vector<Room::Share> Room::byRisingRoom(Spot within, std::size_t depth) const {
  std::vector<Share> shares;
  const Tree::Range range = tree_->below(within, depth);
  for (std::uint32_t index = range.begin; index < range.end; ++index) {
    if (const int room = in({depth, index}); room > 0) shares.push_back({index, room});
  }
  std::ranges::stable_sort(shares, {}, &Share::pods);
  return shares;
}

// The roomiest children are filled until one can take all the rest, and that is the tightest.
void Room::descend(Spot spot, int count, Seats& seats) const {
  if (spot.depth == tree_->hostDepth()) return seats.push_back({tree_->host(spot.index), count});
  std::vector<Share> open = byRisingRoom(spot, spot.depth + 1);
  std::vector<Share> taken;
  while (count > 0) {
    const int wanted = std::min(count, open.back().pods);
    const auto child = std::ranges::lower_bound(open, wanted, {}, &Share::pods);
    taken.push_back({child->index, wanted});
    count -= wanted;
    open.erase(child);
  }
  descendAll(spot.depth + 1, std::move(taken), seats);
}

void Room::descendAll(std::size_t depth, std::vector<Share> shares, Seats& seats) const {
  std::ranges::sort(shares, {}, &Share::index);
  for (const Share& share : shares) descend({depth, share.index}, share.pods, seats);
}

Seats Room::gather(Spot within, int count) const {
  Seats seats;
  descend(within, static_cast<int>(inWholeSlices(count, slicings_)), seats);
  return cutTo(std::move(seats), count);
}

Seats Room::fillGaps(int count) const {
  const std::size_t depth = slicings_.empty() ? tree_->levels().size() : slicings_.front().depth;
  auto left = static_cast<int>(inWholeSlices(count, slicings_));
  if (const std::optional<Spot> one = tightest(depth, left)) return gather(*one, count);
  std::vector<Share> taken;
  for (const Share& gap : byRisingRoom({}, depth)) {
    taken.push_back({gap.index, std::min(gap.pods, left)});
    left -= taken.back().pods;
    if (left == 0) break;
  }
  Seats seats;
  descendAll(depth, std::move(taken), seats);
  return cutTo(std::move(seats), count);
}

}  // namespace muster::fit::topology
