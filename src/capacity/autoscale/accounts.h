#pragma once

#include <cstdint>

#include "capacity/autoscale/round.h"

// A group's replicas, and the record of what muster has done to them.
namespace muster::capacity::autoscale {

// Brings the record up to date with what others have done, and dooms machines that failed or are
// late.
void audit(Round& round, Group& group);

enum class Trust : std::uint8_t {
  Full,
  // A purchase went wrong lately, so it is used only where no other group will do.
  LastResort,
  BackedOff,
};

Trust trustIn(Round& round, const Group& group);

// Machines for a gang go back if the gang does not use them.
enum class Buyer : std::uint8_t { Gang, Cluster };

void buy(Round& round, const Purchase& purchase, Buyer buyer, std::string_view purpose);
// Takes a marked member out of the replicas.
void drop(Round& round, Group& group, Member& member);
// The one write that changes the replicas and the record together.
void writeGroup(Round& round, Group& group);

}  // namespace muster::capacity::autoscale
