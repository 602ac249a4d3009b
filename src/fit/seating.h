#pragma once

#include <vector>

#include "fit/neighbours.h"

namespace muster::fit {

struct Seat {
  HostId host = 0;
  int pods = 0;

  bool operator==(const Seat&) const = default;
};

// Seats copies of one pod, first fit, in an order in which kube-scheduler could bind them. It does
// not change the snapshot. The arguments are those of Neighbours.
class Seating {
 public:
  Seating(const Snapshot& snapshot, api::PodViewPtr pod,
          const std::set<HostId>* steeredTo = nullptr)
      : neighbours_(snapshot, std::move(pod), steeredTo) {}

  Neighbours& neighbours() { return neighbours_; }

  // Each host is offered once, with no more room than a NodeFilter gives it.
  void offer(HostId host, int room);
  // Seats up to this many more, and returns how many it did.
  int seat(int count);
  // Those that have pods, in the order of their offers.
  std::vector<Seat> seats() const;

 private:
  struct Offer {
    Seat seat;
    int room = 0;
  };

  int seatAt(Offer& offer, int count);

  Neighbours neighbours_;
  std::vector<Offer> offers_;
  // The offers that have room left.
  std::vector<std::size_t> open_;
};

}  // namespace muster::fit
