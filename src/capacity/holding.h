#pragma once

#include <vector>

#include "capacity/booking.h"
#include "capacity/layout.h"

namespace muster::capacity {

// See Board::hold.
std::vector<Standing> holdBookings(Layout& layout, std::vector<Booking> bookings);

}  // namespace muster::capacity
