#include "fit/topology/placer.h"

#include <fmt/format.h>

#include <algorithm>

#include "fit/topology/shortage.h"

namespace muster::fit::topology {

Placer::Placer(Site& site, std::vector<Gang> gangs)
    : site_(site), gangs_(std::move(gangs)), rooms_(gangs_.size()), seats_(gangs_.size()) {
  site.settle();
  for (std::size_t index = 0; index < gangs_.size(); ++index) {
    const Gang& gang = gangs_[index];
    const auto partner = std::ranges::find_if(units_, [&](const Unit& unit) {
      const Gang& other = gangs_[unit.gang];
      return !gang.group.empty() && other.group == gang.group && !unit.leader &&
             (other.count == 1 || gang.count == 1);
    });
    if (partner != units_.end() && gangs_[partner->gang].levels != gang.levels) {
      splitGroup_ = gang.group;
    } else if (partner == units_.end()) {
      units_.push_back({index});
    } else if (gangs_[partner->gang].count == 1) {
      *partner = {index, partner->gang};
    } else {
      partner->leader = index;
    }
  }
}

Room& Placer::roomOf(std::size_t gang, View view) {
  std::shared_ptr<Room>& room = rooms_[gang][static_cast<std::size_t>(view)];
  const Gang& asked = gangs_[gang];
  if (!room) room = site_.room(asked.levels, asked.pod, asked.slicings, view);
  room->catchUp(site_.fleet());
  return *room;
}

bool Placer::fitsAlone(std::size_t gang, View view) {
  const Gang& asked = gangs_[gang];
  return roomOf(gang, view).takes(asked.widestDepth(), inWholeSlices(asked.count, asked.slicings));
}

bool Placer::fits(View view) {
  for (std::size_t gang = 0; gang < gangs_.size(); ++gang) {
    if (!fitsAlone(gang, view)) return false;
  }
  // Nothing can be tried out on idle nodes, so there the answer is only an upper bound.
  return gangs_.size() <= 1 || view == View::Idle || seatAll(view);
}

std::optional<std::vector<api::TopologyAssignment>> Placer::place(View view) {
  if (!seatAll(view)) return std::nullopt;
  std::vector<api::TopologyAssignment> assignments;
  assignments.reserve(gangs_.size());
  for (std::size_t gang = 0; gang < gangs_.size(); ++gang) {
    assignments.push_back(site_.tree(gangs_[gang].levels)->assignmentOf(seats_[gang]));
  }
  return assignments;
}

std::vector<std::pair<Demand, Seats>> Placer::seat(View view) {
  std::vector<std::pair<Demand, Seats>> seated;
  if (!seatAll(view)) return seated;
  for (std::size_t gang = 0; gang < gangs_.size(); ++gang) {
    seated.emplace_back(roomOf(gang, view).demand(), seats_[gang]);
  }
  return seated;
}

bool Placer::seatAll(View view) {
  if (!splitGroup_.empty()) return false;
  if (seatInOrder(units_, view)) return true;
  // A small pod set that went first may have broken up the only domain that a strict one fits.
  std::vector<Unit> hardestFirst = units_;
  std::ranges::stable_sort(hardestFirst, std::greater{}, [&](const Unit& unit) {
    const Gang& gang = gangs_[unit.gang];
    return std::pair(gang.mode == Gang::Mode::Required || !gang.slicings.empty(), gang.count);
  });
  return !std::ranges::equal(hardestFirst, units_, {}, &Unit::gang, &Unit::gang) &&
         seatInOrder(hardestFirst, view);
}

bool Placer::seatInOrder(const std::vector<Unit>& units, View view) {
  Site::Trial trial(site_);
  for (const Unit& unit : units) {
    if (!(unit.leader ? seatGroup(unit, view) : seatGang(unit.gang, view))) return false;
    if (&unit == &units.back()) break;
    trial.add(roomOf(unit.gang, view).demand(), seats_[unit.gang]);
    if (unit.leader) trial.add(roomOf(*unit.leader, view).demand(), seats_[*unit.leader]);
  }
  return true;
}

bool Placer::seatGang(std::size_t gang, View view) {
  if (!fitsAlone(gang, view)) return false;
  const Gang& asked = gangs_[gang];
  const Room& room = roomOf(gang, view);
  if (asked.mode == Gang::Mode::Unconstrained) {
    seats_[gang] = room.fillGaps(asked.count);
    return true;
  }
  std::optional<Spot> domain;
  for (std::size_t depth = asked.depth; !domain; --depth) {
    domain = room.tightest(depth, inWholeSlices(asked.count, asked.slicings));
  }
  seats_[gang] = room.gather(*domain, asked.count);
  return true;
}

bool Placer::seatGroup(const Unit& unit, View view) {
  const Gang& workers = gangs_[unit.gang];
  for (std::size_t depth = workers.depth + 1; depth-- > workers.widestDepth();) {
    const Room& room = roomOf(unit.gang, view);
    const Room& forLeader = roomOf(*unit.leader, view);
    std::vector<Spot> domains;
    for (Spot spot{depth, 0}; spot.index < room.tree().width(depth); ++spot.index) {
      if (room.in(spot) >= workers.count && forLeader.in(spot) > 0) domains.push_back(spot);
    }
    std::ranges::stable_sort(domains, {}, [&](Spot spot) { return room.in(spot); });
    for (const Spot domain : domains) {
      if (seatGroupIn(unit, domain, view)) return true;
    }
  }
  return false;
}

bool Placer::seatGroupIn(const Unit& unit, Spot domain, View view) {
  const std::size_t leader = *unit.leader;
  const int count = gangs_[unit.gang].count;
  const Tree& tree = roomOf(unit.gang, view).tree();
  {
    // The leader goes as near to the first worker as it can.
    Site::Trial trial(site_);
    seats_[unit.gang] = roomOf(unit.gang, view).gather(domain, count);
    trial.add(roomOf(unit.gang, view).demand(), seats_[unit.gang]);
    const Spot first = *tree.spotOf(seats_[unit.gang].front().host);
    for (std::size_t depth = first.depth + 1; depth-- > domain.depth;) {
      const Room& room = roomOf(leader, view);
      if (room.in(tree.above(first, depth)) == 0) continue;
      seats_[leader] = room.gather(tree.above(first, depth), 1);
      return true;
    }
  }
  // The workers took every node that suits it, so it chooses first.
  const Tree::Range hosts = tree.below(domain, tree.hostDepth());
  for (std::uint32_t index = hosts.begin; index < hosts.end; ++index) {
    if (roomOf(leader, view).in({tree.hostDepth(), index}) == 0) continue;
    Site::Trial trial(site_);
    seats_[leader] = {{tree.host(index), 1}};
    trial.add(roomOf(leader, view).demand(), seats_[leader]);
    const Room& room = roomOf(unit.gang, view);
    if (room.in(domain) < count) continue;
    seats_[unit.gang] = room.gather(domain, count);
    return true;
  }
  return false;
}

std::vector<const Key*> Placer::neighboursOf(const Key& workload) const {
  std::vector<HostId> nearby;
  const std::optional<HostId> host = site_.hostOf(workload);
  for (const Gang& gang : gangs_) {
    const std::size_t depth = gang.widestDepth() == 0 && !gang.slicings.empty()
                                  ? gang.slicings.front().depth
                                  : gang.widestDepth();
    if (depth == 0 || !host) continue;
    const std::shared_ptr<const Tree> tree = site_.tree(gang.levels);
    const std::optional<Spot> spot = tree->spotOf(*host);
    if (!spot) continue;
    const Tree::Range hosts = tree->below(tree->above(*spot, depth), tree->hostDepth());
    for (std::uint32_t index = hosts.begin; index < hosts.end; ++index) {
      nearby.push_back(tree->host(index));
    }
  }
  return site_.placedOn(nearby);
}

std::string Placer::shortage() {
  if (!splitGroup_.empty()) {
    return fmt::format("the pod sets of group {} would have different topologies", splitGroup_);
  }
  std::vector<std::string_view> names;
  names.reserve(gangs_.size());
  for (std::size_t gang = 0; gang < gangs_.size(); ++gang) {
    if (!fitsAlone(gang, View::Now)) return shortageOf(site_, gangs_[gang]);
    names.emplace_back(gangs_[gang].name);
  }
  for (const Unit& unit : units_) {
    if (!unit.leader || seatGroup(unit, View::Now)) continue;
    const Gang& workers = gangs_[unit.gang];
    return fmt::format("pod set {} and its leader {} do not fit {} together", workers.name,
                       gangs_[*unit.leader].name, scopeOf(workers));
  }
  return fmt::format("the free nodes have room for each of the pod sets {}, but not for all",
                     fmt::join(names, ", "));
}

}  // namespace muster::fit::topology
