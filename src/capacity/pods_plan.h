#pragma once

#include "capacity/booking.h"
#include "capacity/layout.h"

namespace muster::capacity {

// See Board::planPods.
PodsPlan planPendingPods(Layout& layout, const Shared<api::ClusterPod>& pods);

}  // namespace muster::capacity
