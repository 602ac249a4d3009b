#include "capacity/board.h"

#include <algorithm>

#include "capacity/gang_plan.h"
#include "capacity/holding.h"
#include "capacity/pods_plan.h"

namespace muster::capacity {

Board::Board(Inventory inventory) : layout_(std::make_unique<Layout>(std::move(inventory))) {}
Board::Board(Board&&) noexcept = default;
Board& Board::operator=(Board&&) noexcept = default;
Board::~Board() = default;

std::vector<Standing> Board::hold(std::vector<Booking> bookings) {
  return holdBookings(*layout_, std::move(bookings));
}

Plan Board::book(const Booking& booking, bool mayBuy) {
  return planGang(*layout_, booking, mayBuy);
}

void Board::release(const Key& request) {
  layout_->state.snapshot.release(layout_->holderFor(request));
}

PodsPlan Board::planPods(const Shared<api::ClusterPod>& pods) {
  return planPendingPods(*layout_, pods);
}

int Board::spareUpcoming(std::string_view group) const {
  const GroupId id = layout_->findGroup(group);
  if (id == kNoGroup) return 0;
  const State& state = layout_->state;
  int spare = 0;
  for (HostId host = layout_->sites.size(); host < state.snapshot.size(); ++host) {
    if (layout_->groupOf(state, host) == id && !state.snapshot[host].hasReservations()) ++spare;
  }
  return spare;
}

bool Board::isSpare(std::string_view node) const {
  const auto id = layout_->find(node);
  return id && !layout_->state.snapshot[*id].hasReservations() &&
         std::ranges::all_of(layout_->sites[*id].pods,
                             [](const auto* pod) { return belongsToNode(**pod); });
}

}  // namespace muster::capacity
