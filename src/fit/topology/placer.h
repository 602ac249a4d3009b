#pragma once

#include "fit/topology/site.h"

namespace muster::fit::topology {

// Finds domains for the gangs of one Workload, and leaves the site as it found it. For one gang,
// or a leader and its workers, it finds a placement whenever there is one. Several are placed one
// after the other. No node may be set or removed while it lives.
class Placer {
 public:
  Placer(Site& site, std::vector<Gang> gangs);

  bool fits(View view);
  // One for each gang. The view is Now or Soon.
  std::optional<std::vector<api::TopologyAssignment>> place(View view);
  // The same as a `Site::Trial` takes it. Empty if they do not fit.
  std::vector<std::pair<Demand, Seats>> seat(View view);
  // Why they do not fit now, such as "pod set main needs 32 GPUs in one rack; the best, r7, has 24
  // free".
  std::string shortage();
  // The Workloads that are placed in a domain with this one, at a level that a gang or its slices
  // must keep to. Empty if there is no such level.
  std::vector<const Key*> neighboursOf(const Key& workload) const;

 private:
  // A gang, and the one pod that leads it.
  struct Unit {
    std::size_t gang = 0;
    std::optional<std::size_t> leader;
  };

  Room& roomOf(std::size_t gang, View view);
  bool fitsAlone(std::size_t gang, View view);
  // These fill in `seats_`.
  bool seatAll(View view);
  bool seatInOrder(const std::vector<Unit>& units, View view);
  bool seatGang(std::size_t gang, View view);
  bool seatGroup(const Unit& unit, View view);
  bool seatGroupIn(const Unit& unit, Spot domain, View view);

  Site& site_;
  std::vector<Gang> gangs_;
  std::vector<Unit> units_;
  // A group whose pod sets have flavors with different topologies, or empty.
  std::string splitGroup_;
  // By gang.
  std::vector<std::array<std::shared_ptr<Room>, kViews>> rooms_;
  std::vector<Seats> seats_;
};

}  // namespace muster::fit::topology
