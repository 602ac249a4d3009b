#pragma once

#include "fit/topology/site.h"

// Finds other nodes for the pods of a failed one, and leaves the rest where they are.
namespace muster::fit::topology {

// A node of a placement on which its pods cannot start.
struct Outage {
  enum class Kind : std::uint8_t {
    Gone,
    NotReady,
    // By a cordon, a taint or its labels. The pods that are there may well run on.
    Barred,
  };

  std::string podSet;
  std::string hostname;
  Kind kind = Kind::Gone;
  // Such as "cordoned".
  std::string why;
  // How many are placed there, or for a repair, how many of them must move.
  int pods = 0;

  bool operator==(const Outage&) const = default;
};

// Empty unless the assignment names nodes. Sick GPUs are no outage.
std::vector<Outage> outagesOf(Site& site, const Berth& berth);

// The gang's domains with those of the outage replaced, at the same ranks and as near as possible.
// `partner` holds those of the other gang of its group. The new seats are added to the trial.
Result<std::vector<api::Domain>> repair(Site& site, Site::Trial& trial, const Gang& gang,
                                        std::vector<api::Domain> domains, Outage outage,
                                        std::span<const api::Domain> partner);

}  // namespace muster::fit::topology
