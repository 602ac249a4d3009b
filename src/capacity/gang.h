#pragma once

#include <map>
#include <vector>

#include "capacity/booking.h"
#include "capacity/layout.h"
#include "fit/node_filter.h"

// A booking in the terms of one board.
//
// Steering is one node label for each pod set, so kube-scheduler may put more of a set on one of
// its nodes than was planned, up to its reach: all that fits there. A set therefore reserves its
// whole reach, and joins others on a node only if their reaches fit side by side.
namespace muster::capacity {

using PodsByHost = std::map<HostId, int>;

// One pod set.
struct Part {
  fit::NodeFilter filter;
  int unbound = 0;
  bool steered = false;
  PodsByHost bound;

  const api::PodConstraints& constraints() const { return *filter.pod()->constraints; }
  int reachOn(const fit::Host& host) const;
  // Whether it can come to this host without ever taking room that is reserved there.
  bool staysClearOn(const fit::Host& host) const;
};

struct Gang {
  fit::Holder holder = 0;
  std::vector<Part> parts;
};

// Where the unbound pods go, by part.
using Seats = std::vector<PodsByHost>;

Gang gangOf(Layout& layout, const Booking& booking);
int podsIn(const PodsByHost& pods);

void reserve(fit::Host& host, const Part& part, fit::Holder holder, int pods);
// Adds what the part may take there beyond its `planned` pods.
void reserveSlack(fit::Host& host, const Part& part, fit::Holder holder, int planned);

// By part, the seated pods that affinity or spread would keep from their seats, now that all the
// gang's nodes are known.
std::vector<int> unseatedByNeighbours(fit::Snapshot snapshot, const Gang& gang, const Seats& seats);

// Whether any term of one part's affinity is about another.
bool isDrawnTo(const Part& part, const Part& other, const fit::Catalog& catalog);

Standing standingOf(const Layout& layout, Booking booking, const Gang& gang, const Seats& seats);

}  // namespace muster::capacity
