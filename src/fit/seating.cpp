#include "fit/seating.h"

#include <algorithm>

namespace muster::fit {

void Seating::offer(HostId host, int room) {
  if (room <= 0) return;
  open_.push_back(offers_.size());
  offers_.push_back({{host}, room});
}

int Seating::seatAt(Offer& offer, int count) {
  int seated = 0;
  while (seated < count && offer.room > 0) {
    const int pods = std::min({count - seated, offer.room, neighbours_.allowance(offer.seat.host)});
    if (pods == 0) break;
    neighbours_.place(offer.seat.host, pods);
    offer.room -= pods;
    offer.seat.pods += pods;
    seated += pods;
  }
  return seated;
}

int Seating::seat(int count) {
  int seated = 0;
  // A pod in one domain can make way for more in another, so go round until nothing changes.
  while (seated < count) {
    const int before = seated;
    for (const std::size_t index : open_) {
      seated += seatAt(offers_[index], count - seated);
      if (seated == count) break;
    }
    if (seated == before) break;
    std::erase_if(open_, [&](std::size_t index) {
      return offers_[index].room == 0 || neighbours_.isBarredFrom(offers_[index].seat.host);
    });
  }
  return seated;
}

std::vector<Seat> Seating::seats() const {
  std::vector<Seat> taken;
  for (const Offer& offer : offers_) {
    if (offer.seat.pods > 0) taken.push_back(offer.seat);
  }
  return taken;
}

}  // namespace muster::fit
