#pragma once

#include <optional>
#include <span>

#include "api/domains.h"
#include "base/json.h"
#include "fit/topology/repair.h"

// Which pod of a placed pod set goes to which of its domains.
namespace muster::fit::topology {

// The places in one pod set's domains, and the pods that have taken them.
class Pinboard {
 public:
  // `needed` is how many pods it may still run at once.
  Pinboard(const api::TopologyAssignment& assignment, int needed, std::vector<Outage> outages);

  // Whether the node selector names a domain, of the assignment or not.
  bool isPin(const StringMap& nodeSelector) const;
  // Counts a pod that has its domain. Returns false if there is no place for it there.
  bool occupy(const StringMap& nodeSelector);
  // The node selector for each waiting pod, or nothing for one that must wait on. Each pod gets the
  // domain of its rank if that has a place, and the others take what is left.
  std::vector<std::optional<StringMap>> assign(std::span<const std::optional<std::int64_t>> ranks);
  // The vacant places on failed nodes that need other nodes. `podsWait` says that some pod has no
  // node: without one, a node that is merely barred may have run its share to the end.
  std::vector<Outage> losses(bool podsWait) const;

 private:
  struct Slot {
    api::Domain domain;
    int taken = 0;
    bool failed = false;
  };

  // Null for a rank that the assignment lacks.
  Slot* slotOfRank(std::optional<std::int64_t> rank);
  std::optional<StringMap> take(Slot& slot) const;

  Levels levels_;
  std::vector<Slot> slots_;
  std::map<std::vector<std::string>, std::size_t> slotOf_;
  // For each entry of the assignment, the rank after its last and its slot.
  std::vector<std::pair<std::int64_t, std::size_t>> entries_;
  std::vector<Outage> outages_;
  // Places for which no pod will come.
  std::int64_t spare_ = 0;
};

}  // namespace muster::fit::topology
