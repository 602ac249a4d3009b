#pragma once

#include <string>
#include <vector>

#include "capacity/gang.h"

// The ways in which a gang is tried. No one way packs every gang best.
namespace muster::capacity {

// Indexes of parts.
using Order = std::vector<std::size_t>;

// The largest first, by several measures of size against the `preferred` group's machine or, with
// none, against the largest. Then the part with the fewest candidates first, and the given order.
std::vector<Order> ordersFor(const Layout& layout, const Gang& gang, GroupId preferred,
                             const std::vector<std::vector<HostId>>& candidates);

// One group for each size of machine that several parts could share.
std::vector<GroupId> sharedSizes(const Layout& layout, const Gang& gang);

// Pod affinity ties a gang to the domain of its first pod, so that domain must be chosen well.
class Confinements {
 public:
  Confinements(const Layout& layout, const State& state, const Gang& gang);

  // The most promising of those that have nodes, and those that new machines would be in.
  const std::vector<std::string>& domains() const { return domains_; }
  bool admits(const std::string& domain, std::size_t part, const fit::Host& host, HostId id) const;

 private:
  std::string domainOf(const fit::Host& host, HostId id) const;
  void addRoomiest(const State& state, const Gang& gang);

  HostId firstBought_;
  std::vector<std::string> keys_;
  // By part, whether an affinity ties it.
  std::vector<bool> tied_;
  std::vector<std::string> domains_;
};

}  // namespace muster::capacity
