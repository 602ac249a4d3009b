#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "capacity/booking.h"
#include "capacity/inventory.h"

namespace muster::capacity {

struct Layout;

// The cluster's room at one moment, and who has been promised it. One pass of an autoscaler makes a
// board, holds the bookings that exist, books or repairs gangs from the oldest on, plans for plain
// pods, and then judges nodes. Each step sees the room and the machines that earlier ones took.
class Board {
 public:
  explicit Board(Inventory inventory);
  Board(Board&&) noexcept;
  Board& operator=(Board&&) noexcept;
  ~Board();

  // Keeps the room of these bookings, as far as it is still there and their pods are not yet bound.
  // Give the oldest first. The result is in the same order. A later call gets only what is left.
  std::vector<Standing> hold(std::vector<Booking> bookings);

  // Finds room for all of a gang's unbound pods: its own places, then free room, then machines on
  // order, then new ones. The board then keeps that room and counts the purchase. A refusal changes
  // nothing. To repair a booking, pass the one from `hold`.
  Plan book(const Booking& booking, bool mayBuy = true);

  // Gives up what `hold` or `book` kept for a request. Its machines stay on order.
  void release(const Key& request);

  // Finds room for as many of these pending pods as it can, keeps it and counts the purchase. It
  // passes over pods that are not unschedulable, consume a request, belong to a DaemonSet, wait for
  // a preemption or are below the priority threshold.
  PodsPlan planPods(const Shared<api::ClusterPod>& pods);

  // How many of a group's machines without a Node nobody counts on.
  int spareUpcoming(std::string_view group) const;
  // Whether nobody counts on this node, and it runs only DaemonSet and mirror pods.
  bool isSpare(std::string_view node) const;

  const Layout& layout() const { return *layout_; }

 private:
  std::unique_ptr<Layout> layout_;
};

}  // namespace muster::capacity
