#pragma once

#include "fit/topology/site.h"

// Says why a gang has no room, in words that a person can act on.
namespace muster::fit::topology {

// "rack" for example.com/topology-rack, and "node" for the host name.
std::string nounOf(std::string_view level);
// "in one rack" or "on the free nodes".
std::string scopeOf(const Gang& gang);
// The gang must not fit now.
std::string shortageOf(Site& site, const Gang& gang);

}  // namespace muster::fit::topology
